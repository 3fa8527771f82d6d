//! Expectations in `tracetail.toml`.

use serde_json::json;

use super::{folder_with, turn};
use crate::support::assert_has;

#[test]
fn named_expectations_come_before_those_of_the_options() {
    let spans = [
        turn("asks", 1, 0, &[&["refund"]]),
        turn("chats", 2, 0, &[&[]]),
    ];
    let folder = folder_with(&spans.concat());
    folder.write(
        "ci/old.json",
        folder.run(&["report", "run", "--json"]).stdout,
    );
    let settings = r#"
        [[expect]]
        name = "refunds are logged"
        where = "tool=refund"
        always = "tool=log"

        [[expect]]
        before = ["tool=verify", "tool=refund"]

        [[expect]]
        name = "budget"
        baseline = "old.json"
        max_increase = { cost = "20%", failures = 0 }
    "#;
    folder.write("ci/tracetail.toml", settings);
    let ran = folder.run(&[
        "check",
        "run",
        "--json",
        "--config",
        "ci/tracetail.toml",
        "--never",
        "failed",
    ]);
    let verdicts = ran.json()["expectations"].as_array().unwrap().clone();
    let found = verdicts
        .iter()
        .map(|each| json!([each["name"], each["conversations"]]));
    assert_eq!(
        json!(found.collect::<Vec<_>>()),
        json!([
            ["refunds are logged", ["asks"]],
            ["tool=verify before tool=refund", ["asks"]],
            ["budget (max-increase cost=20%)", []],
            ["budget (max-increase failures=0)", []],
            ["never failed", []],
        ])
    );
}

#[test]
fn a_mistake_in_an_entry_gets_its_line_and_cause() {
    let folder = folder_with(&turn("c", 1, 0, &[&[]]));
    for (entry, cause) in [
        ("nevr = 'failed'", "did you mean `never`"),
        ("never = '(failed'", "parenthesis"),
        ("name = 'nothing'", "has one of"),
        ("never = 'failed'\nalways = 'failed'", "has one of"),
        ("baseline = 'old.json'", "go together"),
    ] {
        folder.write("tracetail.toml", format!("[[expect]]\n{entry}"));
        let ran = folder.run(&["check", "run"]);
        assert_eq!(ran.status, 2);
        assert_has(&ran.stderr, &["tracetail.toml", "line", cause]);
    }
}
