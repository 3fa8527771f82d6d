//! LangSmith's runs. Their fields become the attributes that LangSmith's own OpenTelemetry export would have set.

use bumpalo::Bump;

use super::{Field, Layout, Nature, RecordKeys, Spellings};
use crate::ingest::format::{RawSpan, Status, Value};

pub static RUN: Layout = Layout::new(Nature::Span, claims, &[FIELDS], finish);

/// Not `session_id`, which is the project.
const FIELDS: Spellings = &[
    (Field::TraceId, &["trace_id"]),
    (Field::SpanId, &["id", "run_id"]),
    (Field::Parent, &["parent_run_id"]),
    (Field::Name, &["name"]),
    (Field::Start, &["start_time"]),
    (Field::End, &["end_time"]),
    (Field::StatusMessage, &["error"]),
    (Field::Children, &["child_runs"]),
];

fn claims(keys: &RecordKeys<'_>) -> bool {
    keys.has_any(&["run_type", "dotted_order"])
        && keys.has_any(&["id", "run_id"])
        && !keys.has_any(&["span_id", "spanId"])
}

fn finish<'a>(span: &mut RawSpan<'a>, arena: &'a Bump) {
    let kind = span.first_loose(&["run_type"]).or(Value::literal("chain"));
    let extra = span.first_loose(&["extra"]).structure(arena);
    let metadata = extra.get(&["metadata"]).or(span.first_loose(&["metadata"]));
    let outputs = span.first_loose(&["outputs"]);
    span.set("langsmith.span.kind", kind);
    span.set("langsmith.trace.name", span.name);
    span.set("gen_ai.prompt", span.first_loose(&["inputs"]));
    span.set("gen_ai.completion", outputs);
    span.set_each("langsmith.metadata.", metadata, arena);
    if span.status_message.is_set() {
        span.status = Status::Error;
    }
    if kind.is("tool") {
        let answered = outputs.get(&["output"]).get(&["tool_call_id"]);
        span.set("gen_ai.tool.name", span.name);
        span.set(
            "gen_ai.tool.call.id",
            extra.get(&["tool_call_id"]).or(answered),
        );
    } else if kind.is("llm") || kind.is("embedding") {
        let parameters = extra.get(&["invocation_params"]);
        let model = metadata
            .get(&["ls_model_name"])
            .or(parameters.get(&["model", "model_name"]));
        span.set("gen_ai.request.model", model);
        span.set("gen_ai.system", metadata.get(&["ls_provider"]));
        span.set("gen_ai.tool.definitions", parameters.get(&["tools"]));
        span.set("gen_ai.usage.cost", span.first_loose(&["total_cost"]));
        set_usage(span, outputs.structure(arena));
    }
    span.loose.clear();
}

/// The server adds counts to a run. Before that they are only in what the model answered.
fn set_usage<'a>(span: &mut RawSpan<'a>, outputs: Value<'a>) {
    const USAGE: &str = "langsmith.metadata.usage_metadata";
    let first = |list: Value<'a>| list.elements().first().copied().unwrap_or(list);
    let message = first(first(outputs.get(&["generations"]))).get(&["message"]);
    let message = message.get(&["kwargs"]).or(message);
    if !span.attribute(USAGE).is_set() {
        let answered = message
            .get(&["usage_metadata"])
            .or(outputs.get(&["usage_metadata"]));
        span.set(USAGE, answered);
    }
    let usage = span
        .attribute(USAGE)
        .or(outputs.get(&["llm_output"]).get(&["token_usage"]))
        .or(outputs.get(&["usage"]));
    for (key, names) in [
        (
            "gen_ai.usage.input_tokens",
            ["input_tokens", "prompt_tokens"],
        ),
        (
            "gen_ai.usage.output_tokens",
            ["output_tokens", "completion_tokens"],
        ),
    ] {
        span.set(key, usage.get(&names).or(span.first_loose(&names)));
    }
    let details = usage
        .get(&["input_token_details"])
        .or(span.first_loose(&["prompt_token_details"]));
    span.set(
        "gen_ai.usage.cache_read.input_tokens",
        details.get(&["cache_read"]),
    );
    span.set(
        "gen_ai.usage.cache_creation.input_tokens",
        details.get(&["cache_creation"]),
    );
}
