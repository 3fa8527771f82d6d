//! LiteLLM's callback, which names a request by the Python function that made it.

use crate::dialect::declaration::{Declaration, Part, Sign};
use crate::dialect::reading::{SPAN_NAME, STRUCTURE};
use crate::dialect::{Dialect, Flags, Kind, OPERATION, Reading};

const REQUEST_TYPE: &str = "llm.request.type";
const MIRROR: &str = "raw_gen_ai_request";

pub const DIALECT: Dialect = Dialect {
    marker_scopes: &["litellm"],
    marker_names: &["litellm_request", MIRROR],
    declarations: &[
        Declaration::Translated(OPERATION, Part::Whole, &CALL_TYPES),
        Declaration::Translated(REQUEST_TYPE, Part::Whole, &CALL_TYPES),
        Declaration::Fixed {
            over: &[],
            signs: &[&[Sign::Is(SPAN_NAME, MIRROR)]],
            kind: Kind::Structure,
        },
    ],
    refine,
    ..Dialect::PLAIN
};

const CALL_TYPES: [(&str, &str); 10] = [
    ("completion", "chat"),
    ("acompletion", "chat"),
    ("responses", "chat"),
    ("aresponses", "chat"),
    ("anthropic_messages", "chat"),
    ("chat", "chat"),
    ("text_completion", "text_completion"),
    ("atext_completion", "text_completion"),
    ("embedding", "embeddings"),
    ("aembedding", "embeddings"),
];

fn refine(reading: &mut Reading<'_, '_>) {
    if reading.span.name.is(MIRROR) {
        reading.declare(SPAN_NAME, STRUCTURE);
        reading.flags |= Flags::MIRROR;
    } else {
        reading.translate(OPERATION, &CALL_TYPES);
        reading.translate(REQUEST_TYPE, &CALL_TYPES);
    }
}
