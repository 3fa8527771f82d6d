//! The command: its text, its settings, and what it keeps private.

use serde_json::json;

use crate::support::agent::fleet;
use crate::support::spans::lines;
use crate::support::{Folder, assert_has, assert_lacks};

fn folder() -> Folder {
    let spans = fleet(12, |agent, number| {
        let customer = if number <= 4 { "SECRET" } else { "plain" };
        agent
            .hear("Help.")
            .call("lookup", json!({"customer": customer}), "ok");
        if number <= 4 {
            agent
                .with("error.type", "KeyError")
                .with("gen_ai.tool.call.result", "no SECRET \u{1b}]0;x");
        }
        agent.system.insert_str(0, "SECRET time\n");
        agent.say("Done.").end_turn();
        agent.with(
            "gen_ai.conversation.id",
            format!("https://x.test/SECRET/{number}"),
        );
    });
    let folder = Folder::new();
    folder.write("spans.jsonl", lines(&spans));
    folder
}

#[test]
fn the_text_gives_the_evidence_and_an_example() {
    let text = folder().run(&["triage", "spans.jsonl"]).stdout;
    assert_has(
        &text,
        &[
            "2 problems in 12 conversations",
            "estimates",
            "customer is SECRET",
            "example: tracetail show ",
        ],
    );
    assert_lacks(&text, &["\u{1b}"]);
}

#[test]
fn no_content_quotes_nothing() {
    let ran = folder().run(&["triage", "spans.jsonl", "--json", "--no-content"]);
    assert_eq!(ran.json()["problems"].as_array().unwrap().len(), 2);
    assert_lacks(&ran.stdout, &["SECRET"]);
}

#[test]
fn thresholds_are_settings() {
    let folder = folder();
    folder.write(
        "tracetail.toml",
        "[triage]\ncache_min_tokens = 9000\nmin_count = 5\n",
    );
    assert_has(
        &folder.run(&["triage", "spans.jsonl"]).stdout,
        &["No problem stands out"],
    );
    folder.write("tracetail.toml", "[triage]\nmin_cuont = 5\n");
    assert_has(
        &folder.run(&["triage", "spans.jsonl"]).stderr,
        &["line 2", "did you mean `min_count`"],
    );
}
