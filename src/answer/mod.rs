//! Questions put to a snapshot. An *answer* is owned data in which every figure is final: `render` and the explorer
//! put it in words, and never merge, correct or sum.
//!
//! [`Totals`] are the figures of any part of the input. A [`WholeTurn`] is a turn resolved against its conversation,
//! and gives its totals, its calls and its spans. A [`Filter`] picks conversations, and the spans in them. A
//! [`Disclosure`] says whether an answer may hold content. [`groups`] split the totals by a key, and [`diff`] explains
//! how two runs differ.

mod asked;
pub mod brief;
mod call;
pub mod content;
mod conversation;
mod detail;
pub mod diff;
mod disclosure;
mod exchange;
mod filter;
pub mod flags;
pub mod gate;
pub mod graph;
pub mod groups;
pub mod keys;
mod models;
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
pub use disclosure::Disclosure;
pub use exchange::Exchange;
pub use filter::{FIELDS, Filter, UnreadCount};
pub use models::{ModelNames, undated};
pub use order::Order;
pub use pick::pick;
pub use span::{SpanAnswer, agent_of};
pub use time::{Moment, Time};
pub use totals::{Totals, by_rule};
pub use turn::{TurnAnswer, WholeTurn};
