//! From one span to its facts, in whatever vocabulary its emitter speaks. This runs on the parse workers,
//! and keeps nothing of the span's bytes.

mod content;
mod declaration;
mod extract;
mod facts;
mod keys;
pub mod messages;
mod reading;
mod standard;
mod usage;
mod vendors;

pub use declaration::{Declaration, Part, Sign, Translations};
pub use extract::{Extractor, Vocabulary};
pub use facts::{ClassFacts, Emitter, EmitterFacts, Facts, Flags, Kind, Ordinal, SpanClass};
pub use keys::{Slot, keys_for, slot_of};
pub use reading::SPAN_NAME;
pub use standard::{CALL_ID, CONVERSATION_ID, OPERATION, OPERATIONS, TURN_INDEX, USAGE_KEYS};
pub use usage::{Billing, LoggedUsage, Usage};
pub use vendors::{DIALECTS, NORMALISED};

use reading::Reading;

/// One emitter's vocabulary.
pub struct Dialect {
    /// Its spellings of the facts. Where a span has several, the earlier dialect and the earlier key win.
    keys: &'static [(Slot, &'static [&'static str])],
    /// Keys, starts of scope names and starts of span names: any one of them calls for `refine`.
    pub marker_keys: &'static [&'static str],
    pub marker_scopes: &'static [&'static str],
    pub marker_names: &'static [&'static str],
    /// What `refine` does to the kind, in order. The Collector configuration is made from this.
    pub declarations: &'static [Declaration],
    /// What a table cannot say.
    refine: fn(&mut Reading<'_, '_>),
}

impl Dialect {
    const PLAIN: Self = Self {
        keys: &[],
        marker_keys: &[],
        marker_scopes: &[],
        marker_names: &[],
        declarations: &[],
        refine: |_| {},
    };
}
