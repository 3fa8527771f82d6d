//! `--agents`.

use serde_json::json;

use super::transcript::Transcript;
use super::{assert_totals, lines};
use crate::support::{Folder, assert_has};

const REPORT: [&str; 4] = ["report", "--agents", "--json", "--totals"];

fn log(session: &'static str) -> String {
    let mut transcript = Transcript::new(session);
    transcript.exchange(session);
    lines(&transcript.rows)
}

/// Runs with no variables but those of the folder and these, so that nobody's real logs are found.
fn report(home: &Folder, variables: &[(&str, &str)]) -> std::process::Output {
    let mut command = home.command(&REPORT);
    command.env_clear().envs(home.environment());
    for (name, folder) in variables {
        command.env(name, home.path(folder));
    }
    command.output().unwrap()
}

fn totals(home: &Folder, variables: &[(&str, &str)]) -> serde_json::Value {
    let printed = report(home, variables).stdout;
    serde_json::from_slice::<serde_json::Value>(&printed).unwrap()["totals"].take()
}

#[test]
fn it_reads_each_programs_usual_folder() {
    let home = Folder::new();
    home.write(".claude/projects/shop/a.jsonl", log("a"));
    home.write(".codex/sessions/2027/b.jsonl", log("b"));
    home.write(".codex/archived_sessions/c.jsonl", log("c"));
    home.write(".gemini/tmp/shop/chats/d.jsonl", log("d"));
    home.write(".pi/agent/sessions/shop/e.jsonl", log("e"));
    assert_totals(&totals(&home, &[]), json!({"conversations": 5}));
}

#[test]
fn a_programs_variable_takes_the_place_of_its_usual_folder() {
    for (variable, usual, moved) in [
        ("CLAUDE_CONFIG_DIR", ".claude/projects", "projects"),
        ("CODEX_HOME", ".codex/sessions", "sessions"),
        (
            "GEMINI_CLI_HOME",
            ".gemini/tmp/shop/chats",
            ".gemini/tmp/shop/chats",
        ),
        ("PI_CODING_AGENT_DIR", ".pi/agent/sessions", "sessions"),
    ] {
        let home = Folder::new();
        home.write(&format!("{usual}/a.jsonl"), log("a"));
        home.write(&format!("other/{moved}/b.jsonl"), log("b"));
        home.write(&format!("other/{moved}/c.jsonl"), log("c"));
        assert_totals(
            &totals(&home, &[(variable, "other")]),
            json!({"conversations": 2}),
        );
    }
}

#[test]
fn it_opens_nothing_but_the_logs() {
    let home = Folder::new();
    home.write(".claude/projects/shop/a.jsonl", log("a"));
    for other in [
        ".claude/.credentials.json",
        ".claude/history.jsonl",
        ".claude/projects/shop/settings.json",
        ".claude/projects/shop/memory/notes.jsonl",
        ".claude/projects/shop/a/tool-results/output.jsonl",
        ".codex/auth.json",
        ".gemini/tmp/shop/logs.json",
        ".gemini/tmp/shop/tool-outputs/output.jsonl",
    ] {
        home.write(other, log(other));
    }
    assert_totals(&totals(&home, &[]), json!({"conversations": 1}));
}

#[test]
fn it_says_so_when_there_are_no_logs() {
    let output = report(&Folder::new(), &[]);
    assert_eq!(output.status.code(), Some(2));
    assert_has(&String::from_utf8_lossy(&output.stderr), &["found no logs"]);
}
