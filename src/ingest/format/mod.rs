//! From bytes to borrowed spans: unpacking, framing into chunks that parse independently, and one reader
//! for every JSON layout. Nothing here knows what an attribute means.

mod buffer;
pub mod decode_budget;
mod document;
mod encode;
pub mod event_log;
mod framer;
mod ids;
pub mod json;
mod layouts;
mod object;
pub mod otlp_json;
mod protobuf;
mod reader;
mod record;
pub mod records;
mod span;
mod template;
pub mod time;
mod unpack;
mod value;

pub use encode::{Edit, OtlpWriter};
pub use framer::{Bookmark, Chunk, Frame, Framer};
pub use ids::{SpanId, TraceId};
pub use reader::{Outcome, Reader, Visitor};
pub use record::{Attributes, Event, Origin, Record};
pub use records::{Problem, Suspicion};
pub use span::{Attribute, RawSpan, Status};
pub use template::Templates;
pub use value::Value;

/// The most that one span, log record or binary message may take.
pub const RECORD_LIMIT: usize = 256 << 20;
