//! What the row of a step says, in a narrow pane and a wide one.

use serde_json::json;

use super::debugging::{LARGE, SMALL, long_turn, open};
use crate::support::agent::Agent;
use crate::support::spans::Span;

fn failing_call(error_type: &str, message: &str) -> Vec<Span> {
    let mut agent = Agent::new(1);
    agent
        .hear("Where is it?")
        .call("lookup", json!({"order": "EU-1"}), "");
    agent
        .with("error.type", error_type)
        .with("status_message", message)
        .end_turn();
    agent.spans
}

/// Its first answer fails validation.
fn structured_answer() -> Vec<Span> {
    let mut agent = Agent::new(1);
    agent
        .hear("Do you ship?")
        .call("search", json!({"query": "shipping"}), "2 hits");
    agent.has_tool_spans = false;
    let complaint = json!([{"loc": ["confidence"], "msg": "Input should be at most 1"}]);
    agent.call(
        "final_result",
        json!({"reply": "We do.", "confidence": 85}),
        complaint,
    );
    agent.call(
        "final_result",
        json!({"reply": "We do.", "confidence": 0.85}),
        "ok",
    );
    agent.end_turn();
    agent.spans
}

#[test]
fn an_error_has_its_message_first_and_its_type_where_there_is_room() {
    let spans = failing_call(
        "pydantic_ai.exceptions.ToolRetryError",
        "upstream 502 from orders",
    );
    let (mut explorer, _folder) = open(SMALL, &spans);
    explorer
        .has(&["✗ upstream 502"])
        .press("e")
        .is_on("✗ upstream 502 from")
        .lacks(&["pydantic_ai", "ToolRetry"]);
    explorer
        .resize(LARGE)
        .is_on("✗ upstream 502 from orders  ToolRetryError");
}

#[test]
fn an_error_with_no_message_has_the_end_of_its_type() {
    let (mut explorer, _folder) = open(SMALL, &failing_call("httpx.errors.ReadTimeout", ""));
    explorer.press("e").is_on("✗ ReadTimeout");
}

#[test]
fn a_refused_request_shows_its_status_and_not_its_type_twice() {
    let mut agent = Agent::new(1);
    agent
        .hear("Hello?")
        .is_refused("pydantic_ai.exceptions.ModelRateLimitError");
    agent
        .with(
            "status_message",
            "ModelRateLimitError: status_code: 429, model_name: gpt-4.1",
        )
        .end_turn();
    let (mut explorer, _folder) = open(SMALL, &agent.spans);
    explorer
        .has(&["✗ status_code: 429"])
        .press("e")
        .is_on("✗ status_code: 429");
}

#[test]
fn a_narrow_pane_has_the_calls_their_results_and_the_answer() {
    let (mut explorer, _folder) = open(SMALL, &structured_answer());
    explorer
        .has(&["search shipping", "→ 2 hits", "← We do."])
        .lacks(&["asks for", "gpt-4.1"]);
    explorer
        .press("Enter")
        .has(&["chat gpt-4.1", "asks for search"]);
}

#[test]
fn a_narrow_pane_names_a_model_where_it_changes() {
    let mut agent = Agent::new(1);
    agent.hear("Hello?").say("Hm.");
    agent.model = "gpt-4o";
    agent.say("Hello.").end_turn();
    let (mut explorer, _folder) = open(SMALL, &agent.spans);
    explorer.has(&["← Hm.", "chat gpt-4o Hello."]);
}

#[test]
fn an_output_retry_has_its_complaint_on_its_row_and_atop_the_inspector() {
    let (mut explorer, _folder) = open(SMALL, &structured_answer());
    explorer
        .has(&["↻ confidence"])
        .press("Enter G")
        .is_on("↻ confidence: Input");
    let top = explorer.find("Summary")[1] + 1;
    assert_eq!(explorer.find("failed validation: confidence")[1], top);
    explorer.press("k").lacks(&["failed validation"]);
}

#[test]
fn results_stand_in_one_column() {
    let mut agent = Agent::new(1);
    agent.hear("Look around.");
    agent.call(
        "read_file",
        json!({"path": "billing/rounding_1.py"}),
        "first",
    );
    agent.call("grep", json!({"pattern": "x"}), "second");
    agent.call(
        "bash",
        json!({"command": "pytest -q"}),
        json!({"exit_code": 1, "stdout": "third"}),
    );
    agent.end_turn();
    let (mut explorer, _folder) = open(SMALL, &agent.spans);
    explorer.press("Enter");
    let columns = ["→ first", "→ second", "✗ exit 1"].map(|text| explorer.find(text)[0]);
    assert_eq!(columns, [columns[0]; 3], "{}", explorer.screen());
}

#[test]
fn a_step_is_reached_by_its_number() {
    let (mut explorer, _folder) = open(SMALL, &long_turn());
    explorer
        .press("Z :")
        .type_in("1.24")
        .press("Enter")
        .is_on("24 read");
    explorer
        .press(":")
        .type_in(".12")
        .press("Enter")
        .is_on("12 bash");
    for (typed, objection) in [
        ("1.41", "no such step"),
        ("2.1", "no such turn"),
        ("1.x", "type 3, or 3.24"),
    ] {
        explorer
            .press(":")
            .type_in(typed)
            .press("Enter")
            .has(&[objection]);
        explorer.press("Esc").is_on("12 bash");
    }
}
