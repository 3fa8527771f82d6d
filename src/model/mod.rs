//! The span forest: one immutable petgraph graph per trace, rebuilt when spans arrive for it. It does no I/O.

mod span;
mod trace;

pub use span::{Arrivals, LogRecord, Span};
pub use trace::{SpanIndex, Trace};
