//! From one span to its facts, in whatever vocabulary its emitter speaks. This runs on the parse workers,
//! and keeps nothing of the span's bytes.
//!
//! - An **emitter** is the library that wrote a span: a resource and an instrumentation scope.
//! - A **dialect** is an emitter's vocabulary, stated in a TOML file (`docs/dialects.md`). The **catalog** has them all.
//! - A **slot** is one thing that a span can say, such as its model. A **reading** is a span while the dialects fill
//!   its slots.
//! - The **facts** are what is kept of a span. Those that many spans share are interned, as its **class**.

mod catalog;
mod class;
mod content;
pub mod definition;
mod emitter;
pub mod exit_code;
mod extract;
mod facts;
mod interpret;
mod keys;
mod literal;
pub mod messages;
mod model;
mod reading;
mod standard;
mod usage;

pub use catalog::{Catalog, DialectFile};
pub use class::{ClassFacts, Flags, Kind, SpanClass};
pub use emitter::{Emitter, EmitterFacts};
pub use extract::{Extractor, Vocabulary};
pub use facts::{Facts, Ordinal};
pub use keys::{Slot, keys_for, slot_of};
pub use standard::{
    CALL_ID, CONVERSATION_ID, NORMALISED, OPERATION, OPERATIONS, TURN_INDEX, USAGE_KEYS,
};
pub use usage::{Billing, LoggedUsage, Usage};

use reading::Reading;
