//! Questions put to a snapshot. An *answer* is owned data in which every figure is final: `render` and the explorer
//! put it in words, and never merge, correct or sum.
//!
//! [`Totals`] are the figures of any part of the input. A [`WholeTurn`] is a turn resolved against its conversation,
//! and gives its totals, its calls and its spans. A [`Filter`] picks conversations, and the spans in them.

pub mod brief;
mod call;
pub mod content;
mod conversation;
mod detail;
pub mod diff;
mod filter;
pub mod flags;
pub mod gate;
pub mod graph;
mod order;
pub mod overview;
mod pick;
pub mod place;
pub mod prompt;
mod records;
pub mod report;
pub mod request_body;
pub mod scores;
mod span;
pub mod steps;
pub mod thresholds;
mod time;
pub mod timing;
mod totals;
pub mod transcript;
pub mod triage;
mod turn;

pub use call::{CallAnswer, CallSet, CallSpans};
pub use conversation::{ConversationAnswer, FindingAnswer, ReconciliationAnswer, id_of};
pub use detail::{Detail, with_raw};
pub use filter::{FIELDS, Filter, Unread};
pub use order::Order;
pub use pick::pick;
pub use span::{SpanAnswer, agent_of};
pub use time::Time;
pub use totals::{Totals, by_rule};
pub use turn::{TurnAnswer, WholeTurn};
