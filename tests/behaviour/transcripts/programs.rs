//! The forms that programs read: JSON, the outline, pages and request bodies.

use serde_json::{Value as Json, json};

use super::{CALL, SECOND_REQUEST, recorded, show, two_turns};
use crate::support::{Folder, assert_has, assert_lacks, data, demo, load, repository};

fn parsed(text: &str) -> Json {
    serde_json::from_str(text).unwrap()
}

fn column(list: &Json, key: &str) -> Json {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[key].clone())
        .collect()
}

#[test]
fn json_has_the_steps_and_the_turns() {
    let document = parsed(&show(&recorded(two_turns), "c1", &["--json"]));
    let kinds = json!([
        "system", "question", "request", "call", "request", "question", "request"
    ]);
    assert_eq!(column(&document["steps"], "type"), kinds);
    let call = &document["steps"][3];
    assert_eq!(
        (&call["span_id"], &call["exit_code"]),
        (&json!(CALL), &json!(1))
    );
    assert_eq!(call["arguments"], json!({"command": "pytest -q"}));
    assert_eq!(document["turns"][1]["scores"][0]["value"], 0.25);
}

#[test]
fn json_keeps_to_its_schema() {
    let schema = parsed(&std::fs::read_to_string(repository("docs/show.schema.json")).unwrap());
    let (schema, folder) = (jsonschema::validator_for(&schema).unwrap(), Folder::new());
    for input in [demo(), data("corpus/pydantic-ai/spans.jsonl")] {
        for conversation in load(&[&input]).oldest_first() {
            let id = conversation.key.to_string();
            for flags in [
                &["--json"][..],
                &["--json", "--no-content"],
                &["--json", "--max-size=2k"],
            ] {
                let document = folder.run(&[&["show", &id, &input], flags].concat()).json();
                let errors: Vec<_> = schema
                    .iter_errors(&document)
                    .map(|error| error.to_string())
                    .collect();
                assert!(errors.is_empty(), "{id} {flags:?}: {errors:?}");
            }
        }
    }
}

#[test]
fn the_outline_has_a_line_and_an_id_for_each_step() {
    let outline = show(&recorded(two_turns), "c1", &["--outline"]);
    assert_has(
        &outline,
        &[
            &format!("{CALL} bash  pytest -q  ✗ exit 1  → TypeError: no"),
            "helpful 0.25",
        ],
    );
}

#[test]
fn no_form_without_content_has_any() {
    let folder = recorded(two_turns);
    for form in ["json", "outline", "markdown", "html", "otlp"] {
        let text = show(&folder, "c1", &["--no-content", "--format", form]);
        assert_has(&text, &["bash"]);
        assert_lacks(&text, &["Ada", "tests", "pytest", "TypeError", "Welcome"]);
    }
}

fn long_turn() -> Folder {
    recorded(|agent| {
        agent.system.clear();
        agent
            .hear("Read.")
            .call("read", json!({}), "line\n".repeat(1000));
        for step in 0..8 {
            agent.call("read", json!({"page": step}), "word ".repeat(100));
        }
        agent.say("Done.").end_turn();
    })
}

#[test]
fn capped_text_says_how_to_get_the_rest() {
    let folder = long_turn();
    let (mut joined, mut offset) = (String::new(), "0".to_owned());
    loop {
        let page = show(&folder, "c1", &["--max-size", "4k", "--offset", &offset]);
        assert!(page.len() <= 4000);
        let Some((text, advice)) = page.split_once("\n[") else {
            break joined += &page;
        };
        joined += text;
        offset = advice
            .split("--offset ")
            .nth(1)
            .unwrap()
            .split(' ')
            .next()
            .unwrap()
            .into();
    }
    assert_eq!(joined, show(&folder, "c1", &[]));
}

#[test]
fn capped_json_is_whole_documents_of_whole_steps() {
    let folder = long_turn();
    let (mut steps, mut offset) = (Vec::new(), json!(0));
    while !offset.is_null() {
        let page = show(
            &folder,
            "c1",
            &["--json", "--max-size=4k", &format!("--offset={offset}")],
        );
        assert!(page.len() <= 4000);
        steps.extend(parsed(&page)["steps"].as_array().unwrap().clone());
        offset = parsed(&page)["next_offset"].clone();
    }
    let whole = parsed(&show(&folder, "c1", &["--json"]));
    assert_eq!(
        steps
            .iter()
            .filter(|step| step["content_bytes"].is_number())
            .count(),
        1
    );
    assert_eq!(
        column(&steps.into(), "span_id"),
        column(&whole["steps"], "span_id")
    );
}

#[test]
fn a_request_as_openai_takes_it() {
    let body = parsed(&show(&recorded(two_turns), SECOND_REQUEST, &["--request"]));
    let function = json!({"name": "bash", "arguments": r#"{"command":"pytest -q"}"#});
    let messages = json!([
        {"role": "system", "content": "You are Ada."},
        {"role": "user", "content": "Run the tests."},
        {"role": "assistant", "content": null, "tool_calls": [{"id": "call_0", "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": "call_0", "content": r#"{"exit_code":1,"stdout":"ran\nTypeError: no"}"#},
    ]);
    assert_eq!(
        (&body["model"], &body["messages"]),
        (&json!("gpt-4.1"), &messages)
    );
    assert_eq!(body["tools"][1]["function"]["name"], "track");
}

#[test]
fn a_request_as_anthropic_takes_it() {
    let body = parsed(&show(
        &recorded(two_turns),
        SECOND_REQUEST,
        &["--request=anthropic"],
    ));
    assert_eq!(body["system"], "You are Ada.");
    assert_eq!(
        column(&body["messages"], "role"),
        json!(["user", "assistant", "user"])
    );
    assert_eq!(
        body["messages"][1]["content"][0]["input"],
        json!({"command": "pytest -q"})
    );
    assert_eq!(body["messages"][2]["content"][0]["tool_use_id"], "call_0");
}

#[test]
fn only_a_request_has_a_body() {
    let ran = recorded(two_turns).run(&["show", CALL, "spans.jsonl", "--request"]);
    assert_eq!((ran.status, ran.stdout.as_str()), (2, ""));
    assert_has(&ran.stderr, &["no model request"]);
}
