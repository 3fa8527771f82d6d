//! The span forest: one immutable petgraph graph per trace, rebuilt when spans arrive for it. It does no I/O.

mod graph;
mod span;
mod trace;

pub use graph::SpanIndex;
pub use span::{Arrivals, LogRecord, Span};
pub use trace::Trace;
