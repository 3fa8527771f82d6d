//! The ordinary course of a coding session.

use serde_json::{Value as Json, json};

use super::{assert_quiet, only, turns};
use crate::journals::transcript::Transcript;
use crate::support::agent::Agent;
use crate::support::{Folder, assert_has};

fn run(agent: &mut Agent, command: impl Into<Json>, exit_code: u8) {
    let result = json!({"exit_code": exit_code, "output": ""});
    agent.call("bash", json!({"command": command.into()}), result);
}

#[test]
fn a_test_that_passes_after_an_edit_is_no_failure() {
    assert_quiet(&turns(8, |agent, _| {
        run(agent, "cd shop && pytest tests/test_cart.py", 1);
        agent.call("edit", json!({"path": "cart.py"}), "ok");
        run(agent, "pytest -q", 0);
    }));
}

#[test]
fn a_command_that_never_passes_is_a_failure() {
    let spans = turns(8, |agent, _| {
        run(agent, "cargo test", 101);
        agent.call("edit", json!({"path": "cart.rs"}), "ok");
        run(agent, "cargo fmt", 0);
    });
    assert_has(&only(&spans, "tool-failure").1, &["8× exit 101"]);
}

#[test]
fn a_search_that_finds_nothing_is_no_failure() {
    for command in [
        json!("grep -rE 'old|new' src 2>&1"),
        json!("cat log | /usr/bin/rg error"),
        json!("git diff --quiet"),
        json!(["bash", "-lc", "cd src && rg old"]),
    ] {
        assert_quiet(&turns(4, |agent, _| run(agent, command.clone(), 1)));
    }
    for (command, code) in [("grep -r old missing", 2), ("grep -l old src | make", 1)] {
        only(
            &turns(4, |agent, _| run(agent, command, code)),
            "tool-failure",
        );
    }
}

#[test]
fn a_refusal_by_the_user_is_no_failure() {
    let failing_with = |message: &str| {
        turns(4, |agent, _| {
            agent.call("bash", json!({"command": "rm -r build"}), message);
            agent.with("error.type", "tool_error");
        })
    };
    for refusal in [
        "The user doesn't want to proceed with this tool use. The tool use was rejected.",
        "exec command rejected by user",
        "The user rejected permission to use this specific tool call.",
    ] {
        assert_quiet(&failing_with(refusal));
    }
    only(&failing_with("declined by the user's bank"), "tool-failure");
}

#[test]
fn a_wait_for_permission_is_no_slow_tool() {
    let mut session = Transcript::new("a");
    for number in 0..4 {
        let call = format!("call{number}");
        session.prompt("Mend it");
        session.call(&format!("ask{number}"), [100, 10], &call, "Edit");
        for _second in 0..40 {
            session.add("progress", json!({}));
        }
        session.result(&call, "ok");
        session.answer(&format!("say{number}"), [100, 10], "Done");
    }
    let rows: Vec<_> = session.rows.iter().map(|row| format!("{row}\n")).collect();
    let folder = Folder::new();
    folder.write("a.jsonl", rows.concat());
    assert_has(
        &folder.run(&["triage", "a.jsonl"]).stdout,
        &["No problem stands out in 1 conversation"],
    );
}
