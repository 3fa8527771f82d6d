//! From bytes to borrowed spans. Nothing here knows what an attribute means.
//!
//! A stream is **unpacked** until JSON text is left, and the [`Framer`] cuts that into **chunks** which parse
//! independently. The [`Reader`] goes through a chunk's **containers**, the lists and wrappers around spans, down to
//! each **record**: one span or log record, which it reads by its **layout**. A **document** is a container too large
//! to be held whole.

mod attributes;
mod buffer;
mod container;
pub mod decode_budget;
mod decoded;
mod document;
mod encode;
pub mod event_log;
mod foreign;
mod framer;
mod ids;
pub mod json;
mod layouts;
mod object;
pub mod otlp_json;
mod protobuf;
mod reader;
pub mod records;
mod resync;
mod runs;
mod span;
pub mod string_end;
mod template;
pub mod time;
mod unpack;
mod value;
mod walk;
mod writer;

pub use decoded::{Attributes, Event, Origin, Record};
pub use encode::{OtlpWriter, SpanEdit};
pub use framer::{Bookmark, Chunk, Frame, Framer};
pub use ids::{SpanId, TraceId};
pub use reader::{ReadOutcome, Reader, Visitor};
pub use records::{RecordFault, Suspicion};
pub use span::{Attribute, RawSpan, Status};
pub use template::Templates;
pub use value::Value;

/// The most that one span, log record or binary message may take.
pub const RECORD_LIMIT: usize = 256 << 20;
