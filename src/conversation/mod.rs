//! Across traces: turns into conversations, the runtime's log, and prices.
//!
//! Each turn of a trace is boiled down to a small [`Turn`], which is kept in a [`Conversation`].
//!
//! - A [`Tally`] is the figures of a turn, a conversation or the whole input. A [`Shortfall`] is a reason
//!   why its totals are a lower bound.
//! - A conversation's *timeline* is its turns as they are shown, each an [`Entry`].
//! - A [`Reconciliation`] is its spans beside the [`RuntimeLog`], and *drift* is a difference between them.

mod chains;
mod finding;
#[cfg(test)]
mod finding_tests;
mod logged_calls;
mod prices;
mod reconcile;
mod runtime_log;
mod shortfall;
mod state;
mod summary;
mod tally;
mod timeline;
mod twins;

pub use chains::{AgentKey, Index};
pub use finding::Finding;
pub use prices::{Cost, CostSource, Prices};
pub use reconcile::{Grace, Reconciliation};
pub use runtime_log::{LoggedCall, RuntimeLog};
pub use shortfall::Shortfall;
pub use state::{Change, Continuations, Conversation, ConversationKey, Mode};
pub use summary::{Turn, TurnKey, Turns};
pub use tally::Tally;
pub use timeline::{Entry, Number, Presence, whole_turns};
pub use twins::Twins;
