//! Braintrust's rows. They have no attributes, so their fields become the standard ones.

use bumpalo::Bump;

use super::{Field, Layout, Nature, Spellings};
use crate::ingest::format::time::read_time;
use crate::ingest::format::{RawSpan, SpanId, Status, Value};

pub static ROW: Layout = Layout::new(
    Nature::Span,
    |keys| keys.has_all(&["root_span_id", "span_attributes", "metrics"]),
    &[FIELDS],
    finish,
);

const FIELDS: Spellings = &[
    (Field::TraceId, &["root_span_id"]),
    (Field::SpanId, &["span_id"]),
    (Field::StatusMessage, &["error"]),
];

/// Each attribute of a model request, with its metric.
const USAGE: [(&str, &str); 4] = [
    ("gen_ai.usage.input_tokens", "prompt_tokens"),
    ("gen_ai.usage.output_tokens", "completion_tokens"),
    (
        "gen_ai.usage.cache_read.input_tokens",
        "prompt_cached_tokens",
    ),
    (
        "gen_ai.usage.cache_creation.input_tokens",
        "prompt_cache_creation_tokens",
    ),
];

fn finish<'a>(span: &mut RawSpan<'a>, arena: &'a Bump) {
    let [own, metrics, metadata, parents] =
        ["span_attributes", "metrics", "metadata", "span_parents"]
            .map(|key| span.first_loose(&[key]).structure(arena));
    span.name = own.get(&["name"]);
    span.start = read_time(metrics.get(&["start"]));
    span.end = read_time(metrics.get(&["end"]));
    if let Some(parent) = parents.elements().first() {
        span.parent = SpanId::read(*parent);
    }
    if span.status_message.is_set() {
        span.status = Status::Error;
    }
    let kind = own.get(&["type"]);
    let [input_key, output_key] = if kind.is("llm") {
        span.set("gen_ai.operation.name", Value::literal("chat"));
        span.set("gen_ai.request.model", metadata.get(&["model"]));
        for (key, metric) in USAGE {
            span.set(key, metrics.get(&[metric]));
        }
        ["gen_ai.input.messages", "gen_ai.output.messages"]
    } else if kind.is("tool") {
        span.set("gen_ai.operation.name", Value::literal("execute_tool"));
        span.set("gen_ai.tool.name", span.name);
        ["gen_ai.tool.call.arguments", "gen_ai.tool.call.result"]
    } else {
        ["input.value", "output.value"]
    };
    span.set(input_key, span.first_loose(&["input"]));
    span.set(output_key, span.first_loose(&["output"]));
    span.set_each("braintrust.metadata.", metadata, arena);
    span.loose.clear();
}
