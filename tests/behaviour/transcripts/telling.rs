//! What a transcript tells, and that it tells it once.

use serde_json::json;

use super::{CALL, SECOND_REQUEST, recorded, show, two_turns};
use crate::support::{assert_has, assert_lacks};

#[test]
fn calls_with_no_spans_are_told_by_the_messages() {
    let folder = recorded(|agent| {
        agent.has_tool_spans = false;
        agent
            .hear("Where is it?")
            .call("lookup", json!({"id": "A7"}), "in Oslo")
            .say("Norway.")
            .end_turn();
    });
    let text = show(&folder, "c1", &[]);
    for once in ["Where is it?", "A7", "in Oslo", "Norway."] {
        assert_eq!(text.matches(once).count(), 1, "{once} in:\n{text}");
    }
}

#[test]
fn a_span_with_no_content_takes_it_from_the_requests_around_it() {
    let folder = recorded(|agent| {
        agent
            .hear("Where is it?")
            .call("lookup", json!({"id": "A7"}), "in Oslo");
        agent
            .with("gen_ai.tool.call.arguments", "")
            .with("gen_ai.tool.call.result", "");
        agent.say("Norway.").end_turn();
    });
    assert_has(&show(&folder, CALL, &[]), &["A7", "in Oslo"]);
}

#[test]
fn spans_that_cannot_be_told_apart_leave_their_calls_to_the_messages() {
    let folder = recorded(|agent| {
        agent
            .hear("Compare.")
            .call("lookup", json!({"id": "A7"}), "in Oslo");
        for key in ["id", "arguments", "result"] {
            agent.with(&format!("gen_ai.tool.call.{key}"), "");
        }
        let twin = agent
            .spans
            .last()
            .unwrap()
            .clone()
            .with("span_id", "00000000000000ff");
        agent.spans.push(twin);
        let second = json!({"type": "tool_call", "id": "other", "name": "lookup", "arguments": {"id": "B8"}});
        agent.history[1]["parts"]
            .as_array_mut()
            .unwrap()
            .push(second);
        agent.spans[0].0["gen_ai.output.messages"] = json!([agent.history[1]]).to_string().into();
        agent.say("Done.").end_turn();
    });
    assert_has(&show(&folder, "c1", &[]), &["A7", "B8", "in Oslo"]);
}

#[test]
fn a_long_turn_tells_each_step_once_and_in_order() {
    let folder = recorded(|agent| {
        agent.system.clear();
        agent.hear("Count.");
        for step in 0..40 {
            agent.call(
                "next",
                json!({"after": step}),
                format!("result-{step}-{}", "x".repeat(100)),
            );
        }
        agent.say("Done.").end_turn();
    });
    let text = show(&folder, "c1", &[]);
    let told: Vec<_> = text
        .split("result-")
        .skip(1)
        .map(|rest| rest.split('-').next().unwrap())
        .collect();
    assert_eq!(
        told,
        (0..40).map(|step| step.to_string()).collect::<Vec<_>>()
    );
    assert_eq!(text.matches("Count.").count(), 1);
}

#[test]
fn a_trace_id_shows_its_turn_and_a_span_id_its_step() {
    let folder = recorded(two_turns);
    let second_turn = show(&folder, &format!("{:032x}", 1002), &[]);
    assert_has(&second_turn, &["Thanks.", "Welcome."]);
    assert_lacks(&second_turn, &["pytest"]);
    let call = show(&folder, CALL, &[]);
    assert_has(&call, &["Run the tests.", "pytest -q", "TypeError: no"]);
    assert_lacks(&call, &["They fail.", "Thanks."]);
}

#[test]
fn a_span_id_of_several_traces_asks_for_the_trace() {
    let folder = recorded(two_turns);
    let ran = folder.run(&["show", "0000000000000001", "spans.jsonl"]);
    assert_eq!(ran.status, 2);
    let advised = ran.stderr.trim().rsplit(' ').next().unwrap();
    assert_has(&show(&folder, advised, &[]), &["Turn "]);
}

#[test]
fn a_request_says_how_its_prompt_changed() {
    let folder = recorded(|agent| {
        agent.hear("Hi.").call("lookup", json!({}), "ok");
        agent.system.insert_str(0, "It is 08:14.\n");
        agent.say("Hello.").end_turn();
    });
    assert_has(
        &show(&folder, SECOND_REQUEST, &[]),
        &["line 1 of the system prompt", "It is 08:14."],
    );
}
