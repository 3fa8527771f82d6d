//! The providers' usage shapes, under keys that no dialect knows.

use serde_json::{Value as Json, json};

use super::{span, totals};
use crate::support::spans::Span;

/// Input, output and cache read.
fn counts(operation: &str, attributes: Json) -> [u64; 3] {
    let totals = totals(&[span(operation, attributes)]);
    ["input_tokens", "output_tokens", "cached_tokens"].map(|field| totals[field].as_u64().unwrap())
}

fn in_response(text: &str) -> [u64; 3] {
    counts("chat", json!({"acme.response": text}))
}

fn is_marked(operation: &str, attributes: Json) -> bool {
    let known = span("chat", json!({"span_id": "0000000000000002"})).tokens(50, 5);
    totals(&[known, span(operation, attributes)])["is_lower_bound"] == true
}

#[test]
fn openai_chat() {
    let response = r#"{"usage": {"prompt_tokens": 900, "completion_tokens": 50, "total_tokens": 950,
        "prompt_tokens_details": {"cached_tokens": 800}, "completion_tokens_details": {"reasoning_tokens": 20}}}"#;
    assert_eq!(in_response(response), [900, 50, 800]);
}

#[test]
fn openai_responses() {
    let response = r#"{"usage": {"input_tokens": 900, "input_tokens_details": {"cached_tokens": 100},
        "output_tokens": 50, "output_tokens_details": {"reasoning_tokens": 20}}}"#;
    assert_eq!(in_response(response), [900, 50, 100]);
}

#[test]
fn anthropic_counts_the_cache_apart_even_when_it_is_the_smaller_part() {
    let response = r#"{"usage": {"input_tokens": 900, "output_tokens": 50, "cache_read_input_tokens": 100,
        "cache_creation_input_tokens": 30, "cache_creation": {"ephemeral_5m_input_tokens": 30}}}"#;
    assert_eq!(in_response(response), [1030, 50, 100]);
}

#[test]
fn gemini_counts_thinking_apart() {
    let response = r#"{"usageMetadata": {"promptTokenCount": 900, "candidatesTokenCount": 50,
        "thoughtsTokenCount": 20, "cachedContentTokenCount": 100}}"#;
    assert_eq!(in_response(response), [900, 70, 100]);
}

#[test]
fn bedrock() {
    let response = r#"{"usage": {"inputTokens": 900, "outputTokens": 50, "totalTokens": 1080,
        "cacheReadInputTokens": 100, "cacheWriteInputTokens": 30}}"#;
    assert_eq!(in_response(response), [1030, 50, 100]);
}

#[test]
fn langchain() {
    let response = r#"{"usage_metadata": {"input_tokens": 900, "output_tokens": 50, "total_tokens": 950,
        "input_token_details": {"cache_read": 100, "cache_creation": 0, "ephemeral_5m_input_tokens": 30}}}"#;
    assert_eq!(in_response(response), [900, 50, 100]);
}

#[test]
fn ollama() {
    let response =
        r#"{"done": true, "prompt_eval_count": 900, "eval_count": 50, "eval_duration": 7000}"#;
    assert_eq!(in_response(response), [900, 50, 0]);
}

#[test]
fn cohere_is_read_by_what_it_bills() {
    let response = r#"{"usage": {"billed_units": {"input_tokens": 90, "output_tokens": 50},
        "tokens": {"input_tokens": 290, "output_tokens": 52}}}"#;
    assert_eq!(in_response(response), [90, 50, 0]);
}

#[test]
fn a_python_repr() {
    let response = "ModelResponse(id='r1', choices=[Choices(text=\"it's {\")], usage=Usage(completion_tokens=50, \
        prompt_tokens=900, prompt_tokens_details=Details(audio_tokens=None, cached_tokens=100)))";
    assert_eq!(in_response(response), [900, 50, 100]);
}

#[test]
fn the_last_chunk_of_a_stream() {
    let chunks = r#"[{"usage": {"prompt_tokens": 900, "completion_tokens": 1}},
        {"usage": {"prompt_tokens": 900, "completion_tokens": 50}}]"#;
    assert_eq!(in_response(chunks), [900, 50, 0]);
}

#[test]
fn an_object_that_is_cut_short_is_not_trusted() {
    assert_eq!(
        in_response(r#"{"usage": {"prompt_tokens": 900, "completion_tokens": 5"#),
        [0; 3]
    );
}

#[test]
fn keys_of_their_own() {
    let attributes =
        json!({"acme.promptTokens": 900, "acme.completionTokens": 50, "acme.max_tokens": 4096});
    assert_eq!(counts("chat", attributes), [900, 50, 0]);
}

#[test]
fn the_providers_object_corrects_the_emitters_counts() {
    let attributes = json!({
        "gen_ai.usage.input_tokens": 900,
        "gen_ai.usage.output_tokens": 50,
        "acme.metadata": r#"{"usage": {"input_tokens": 900, "output_tokens": 50, "cache_read_input_tokens": 100}}"#,
    });
    assert_eq!(counts("chat", attributes), [1000, 50, 100]);
}

#[test]
fn the_usage_in_a_history_is_not_the_requests() {
    let history = r#"[{"role": "assistant", "usage": {"input_tokens": 900, "output_tokens": 50}}]"#;
    assert_eq!(counts("chat", json!({"acme.request": history})), [0; 3]);
}

#[test]
fn arguments_that_a_model_wrote_are_no_usage() {
    let reply = r#"[{"name": "estimate", "arguments": {"usage": {"input_tokens": 900, "output_tokens": 50}}}]"#;
    assert_eq!(
        counts("chat", json!({"gen_ai.output.messages": reply})),
        [0; 3]
    );
}

#[test]
fn usage_on_an_undeclared_span_marks_the_total() {
    assert!(is_marked(
        "POST",
        json!({"acme.tokens.in": 900, "acme.tokens.out": 50})
    ));
}

#[test]
fn numbers_that_are_no_usage_mark_nothing() {
    let attributes =
        json!({"auth.token.ttl": 900, "memory.usage": 50, "ratelimit.remaining_input_tokens": 7});
    assert!(!is_marked("POST", attributes));
}

#[test]
fn what_else_is_said_of_a_cache_is_no_read() {
    let attributes =
        json!({"gen_ai.usage.input_tokens": 900, "acme.cache.established_tokens": 800});
    assert_eq!(counts("chat", attributes), [900, 0, 0]);
}

#[test]
fn a_total_under_unknown_keys_that_the_requests_do_not_reach_marks_it() {
    let stated = |input: u32| {
        let around = span(
            "POST",
            json!({"acme.usage.input": input, "acme.usage.output": 5}),
        );
        let request = Span::new(1, 2, 1, "chat", [10, 20]).tokens(50, 5);
        totals(&[around, request])["is_lower_bound"].take()
    };
    assert_eq!([stated(50), stated(90)], [false, true]);
}

#[test]
fn a_count_of_messages_is_no_count_of_tokens() {
    assert_eq!(
        counts("chat", json!({"usage.prompt_context.message_count": 3})),
        [0; 3]
    );
}

#[test]
fn an_unknown_part_of_langfuses_input_is_still_input() {
    let details = r#"{"input": 900, "input_cached_tokens": 100, "input_sonar": 7, "input_text": 3, "output": 50}"#;
    let attributes = json!({"langfuse.observation.usage_details": details});
    assert_eq!(counts("chat", attributes), [1010, 50, 100]);
}

/// Input and output, and whether they are a lower bound.
fn figures(stated: Option<[u64; 2]>, response: Json) -> (u64, u64, bool) {
    let mut request = span("chat", json!({"acme.response": response.to_string()}));
    if let Some([input, output]) = stated {
        request = request.tokens(input, output);
    }
    super::figures(&[request])
}

#[test]
fn anthropics_stream_has_its_output_at_the_end() {
    let start = json!({"message": {"usage": {"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 1}}});
    let end = json!({"usage": {"output_tokens": 50}});
    assert_eq!(figures(None, json!([start, end])), (30, 50, false));
    assert_eq!(figures(Some([30, 1]), json!([start, end])), (30, 50, false));
    let events = json!([
        {"name": "message_start", "attributes": {"data": start.to_string()}},
        {"name": "message_delta", "attributes": {"data": end.to_string()}},
    ]);
    assert_eq!(counts("chat", json!({"events": events})), [30, 50, 20]);
}

#[test]
fn the_providers_output_replaces_that_of_a_first_chunk() {
    let response = json!({"usage": {"prompt_tokens": 1000, "completion_tokens": 50}});
    assert_eq!(figures(Some([1000, 1]), response), (1000, 50, false));
}

#[test]
fn a_usage_object_with_more_than_is_stated_marks_the_total() {
    let response = json!({"usage": {"prompt_tokens": 1000, "completion_tokens": 50}});
    assert_eq!(figures(Some([812, 41]), response.clone()), (812, 41, true));
    assert_eq!(figures(Some([1200, 41]), response), (1200, 41, true));
}

#[test]
fn a_history_a_running_total_and_a_loops_last_response_contradict_nothing() {
    let usage = |input: u32, output: u32| json!({"input_tokens": input, "output_tokens": output});
    for response in [
        json!([{"usage": usage(5000, 90)}, {"usage": usage(812, 41)}]),
        json!({"accumulated_usage": usage(5000, 90)}),
        json!({"usage": usage(500, 20)}),
    ] {
        assert_eq!(figures(Some([812, 41]), response), (812, 41, false));
    }
}

#[test]
fn vercels_nested_input_includes_its_cache() {
    let response = r#"{"usage": {"inputTokens": {"total": 1000, "noCache": 100, "cacheRead": 800, "cacheWrite": 100},
        "outputTokens": {"total": 50, "text": 30, "reasoning": 20}}}"#;
    assert_eq!(in_response(response), [1000, 50, 800]);
}

fn with_iteration(kind: &str, [input, output]: [u32; 2]) -> Json {
    json!({"usage": {"input_tokens": input, "output_tokens": output, "iterations": [
        {"input_tokens": 100, "cache_read_input_tokens": 500, "output_tokens": 30, "type": kind},
        {"input_tokens": 400, "output_tokens": 20, "type": "message"},
    ]}})
}

#[test]
fn anthropics_compaction_is_added_once() {
    for stated in [None, Some([400, 20]), Some([1000, 50])] {
        let response = with_iteration("compaction", [400, 20]);
        assert_eq!(figures(stated, response), (1000, 50, false), "{stated:?}");
    }
    let summed = with_iteration("compaction", [1000, 50]);
    assert_eq!(figures(None, summed), (1000, 50, false));
}

#[test]
fn a_request_that_stops_after_its_compaction_has_those_tokens() {
    let response = "BetaMessage(usage=BetaUsage(input_tokens=0, iterations=[BetaCompactionIterationUsage(\
        cache_creation=None, input_tokens=600, output_tokens=30, type='compaction')], output_tokens=0))";
    assert_eq!(in_response(response), [600, 30, 0]);
}

#[test]
fn anthropics_advisor_marks_the_total() {
    let response = with_iteration("advisor_message", [400, 20]);
    assert_eq!(figures(None, response), (400, 20, true));
}

#[test]
fn the_size_of_a_text_is_no_usage() {
    let trimming = json!({"app.prompt_tokens": 1800, "app.max_tokens": 1000});
    assert!(!is_marked("POST", trimming));
    let counting = json!({"http.response.body": r#"{"input_tokens": 1800}"#});
    assert!(!is_marked("POST", counting));
}

#[test]
fn a_lone_count_with_a_sign_of_a_request_marks_the_total() {
    for attributes in [
        json!({"app.usage.prompt_tokens": 1800}),
        json!({"app.prompt_tokens": 1800, "app.total_tokens": 1800}),
        json!({"app.prompt_tokens": 1800, "app.model": "voyage-3"}),
        json!({"app.prompt_tokens": 1800, "name": "embed_documents"}),
    ] {
        assert!(is_marked("POST", attributes.clone()), "{attributes}");
    }
}
