//! One trace: its petgraph graph, and its turns, calls and token buckets. It does no I/O.
//!
//! A [`Trace`] is what is kept of the spans. Its [`Analysis`] is made again when somebody looks closely.

mod adoption;
mod analysis;
mod attempts;
mod calls;
mod failures;
mod graph;
mod links;
mod preorder;
mod span;
mod stored;
mod tokens;
mod turns;

pub use analysis::{Analysis, NodeRef};
pub use attempts::{Attempt, Outcome};
pub use calls::{Call, SiblingSet};
pub use failures::Failure;
pub use graph::SpanIndex;
pub use links::{ChainKind, Link};
pub(crate) use preorder::call_digest;
pub use preorder::{Loss, Node, NodeId};
pub use span::{Arrivals, LogRecord, Span};
pub use stored::Trace;
pub use tokens::Bucket;
pub use turns::{Anchor, TurnOutline};
