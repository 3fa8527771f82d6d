//! One trace: its petgraph graph, and its turns, calls and token buckets. It does no I/O.
//!
//! A [`Trace`] is what is kept of the spans: a graph in which each span has one place. Its [`Analysis`]
//! is made again when somebody looks closely. It has a [`Node`] for each span, which passes fill in.
//!
//! - A *placeholder* stands for a parent that is not in the input.
//! - *Work* is an inference, tool or agent span. A *turn* is the work that answers one prompt.
//! - A *request* is one exchange with a provider, and an *attempt* is one execution of a tool's *call*.
//! - *Twins* are spans that record the same request or attempt. One of them stands for it.
//! - A *roll-up* is a span that states the usage of requests which have spans of their own.

mod adoption;
mod analysis;
mod asking;
mod attempts;
mod calls;
mod doubts;
mod failures;
mod graph;
mod identity;
mod links;
mod logged;
mod matching;
mod preorder;
mod requests;
#[cfg(test)]
pub(crate) mod sketch;
mod span;
mod stored;
mod tokens;
mod turns;
mod units;
mod verdicts;

pub use analysis::{Analysis, NodeRef};
pub use attempts::{Attempt, Outcome};
pub use calls::{Call, SiblingSet};
pub use doubts::Doubt;
pub use failures::Failure;
pub use graph::SpanIndex;
pub use links::{ChainKind, Link, LinkRole};
pub(crate) use matching::{Account, MOMENT, Match, earliest_twin, match_up};
pub(crate) use preorder::call_digest;
pub use preorder::{Loss, Node, NodeId};
pub use span::{Arrivals, LogRecord, Span};
pub use stored::Trace;
pub use tokens::Bucket;
pub use turns::{Anchor, TurnOutline};
pub use verdicts::{RemoteTwin, TwinVerdict};
