//! From one span to its facts, in whatever vocabulary its emitter speaks. This runs on the parse workers,
//! and keeps nothing of the span's bytes.

mod content;
mod extract;
mod facts;
mod keys;
mod reading;
mod standard;
mod usage;
mod vendors;

pub use extract::{Extractor, Vocabulary};
pub use facts::{Emitter, EmitterFacts, Facts, Flags, Kind, Ordinal, Shape, ShapeFacts};
pub use keys::{Slot, keys_for, slot_of};
pub use standard::{CALL_ID, CONVERSATION_ID, OPERATION, TURN_INDEX, USAGE_KEYS};
pub use usage::Usage;
pub use vendors::NORMALISED;

use reading::Reading;

/// One emitter's vocabulary.
struct Dialect {
    /// Its spellings of the facts. Where a span has several, the earlier dialect and the earlier key win.
    keys: &'static [(Slot, &'static [&'static str])],
    /// Keys, starts of scope names and starts of span names: any one of them calls for `refine`.
    marker_keys: &'static [&'static str],
    marker_scopes: &'static [&'static str],
    marker_names: &'static [&'static str],
    /// What a table cannot say.
    refine: fn(&mut Reading<'_, '_>),
}

impl Dialect {
    const PLAIN: Self = Self { keys: &[], marker_keys: &[], marker_scopes: &[], marker_names: &[], refine: |_| {} };
}
