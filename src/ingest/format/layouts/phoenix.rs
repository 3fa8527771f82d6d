//! Phoenix's `get_spans_dataframe()` records and REST spans: a column per attribute, the kind in `span_kind`.

use bumpalo::Bump;

use super::{Field, Layout, Nature, Spellings, flat, otlp};
use crate::ingest::format::attributes::push_flattened;
use crate::ingest::format::{Attribute, RawSpan};

pub static SPAN: Layout = Layout::new(
    Nature::Span,
    |keys| keys.has_any(&["context.span_id", "span_kind"]),
    &[IDS, otlp::SPAN, flat::USUAL],
    finish,
);

const IDS: Spellings = &[
    (Field::TraceId, &["context.trace_id"]),
    (Field::SpanId, &["context.span_id"]),
];

const KINDS: [&str; 9] = [
    "LLM",
    "CHAIN",
    "TOOL",
    "AGENT",
    "EMBEDDING",
    "RETRIEVER",
    "RERANKER",
    "GUARDRAIL",
    "EVALUATOR",
];

fn finish<'a>(span: &mut RawSpan<'a>, arena: &'a Bump) {
    // Home-made exporters use `span_kind` for OpenTelemetry's own kinds.
    match span.take_loose("span_kind") {
        kind if KINDS.iter().any(|known| kind.is(known)) => {
            span.set("openinference.span.kind", kind)
        }
        kind => span.kind = span.kind.or(kind),
    }
    for Attribute { key, value } in span.loose.drain(..) {
        push_flattened(
            key.strip_prefix(b"attributes.").unwrap_or(key),
            value,
            &mut span.attributes,
            arena,
        );
    }
}
