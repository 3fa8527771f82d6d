//! A log record on its own: from Python's console exporter, or a program's JSON log that names the current span.

use super::{Field, Layout, Nature, RecordKeys, flat, nothing_more, otlp};

pub static LOG_RECORD: Layout = Layout::new(
    Nature::Log,
    claims,
    &[
        otlp::LOG,
        otlp::SPAN,
        flat::USUAL,
        &[(Field::Body, &["message", "msg"])],
    ],
    nothing_more,
);

fn claims(keys: &RecordKeys<'_>) -> bool {
    let has_severity = keys.has_any(&[
        "severityNumber",
        "severity_number",
        "severityText",
        "severity_text",
    ]);
    let is_logged = || {
        keys.has_any(&["level", "levelname", "severity"])
            && keys.has_any(&["message", "msg"])
            && keys.has_any(&["span_id", "spanId"])
    };
    (has_severity || is_logged()) && !keys.0.iter().any(|member| is_of_spans_only(member.key))
}

/// A log record is one moment: it has no start, end or parent, and declares no operation.
fn is_of_spans_only(key: &[u8]) -> bool {
    let field = flat::FLAT.meaning(key).field;
    matches!(
        field,
        Field::End | Field::EndNanos | Field::Duration(_) | Field::Parent
    ) || key.starts_with(b"start") && matches!(field, Field::Start | Field::StartNanos)
        || key == b"gen_ai.operation.name"
}
