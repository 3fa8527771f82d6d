//! Our own results as JSON. Read as spans, their rows would replace the real spans whose ids they have.

use super::{Layout, Nature, RecordKeys, nothing_more};

pub static ROW: Layout = Layout::new(
    Nature::Lookalike("a result that tracetail wrote, which holds no spans"),
    claims,
    &[],
    nothing_more,
);

/// Every table starts with the first four. The others tell one that has lost those to `jq` or a database.
fn claims(keys: &RecordKeys<'_>) -> bool {
    keys.has_all(&["conversation", "mode", "turn", "ordinal"])
        || keys.has_any(&["naive_input_tokens", "is_llm_call", "sibling_set"])
        || keys.has_all(&["schema", "conversation"])
        || keys.has_all(&["rule", "severity", "conversation"])
}
