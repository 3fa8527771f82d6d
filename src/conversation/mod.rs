//! Across traces: turns into conversations, the runtime's log, and prices.
//!
//! Each turn of a trace is boiled down to a small [`Turn`], which is kept in a [`Conversation`].

mod chains;
mod finding;
mod prices;
mod reconcile;
mod runtime_log;
mod shortfall;
mod state;
mod summary;
mod tally;
mod timeline;

pub use chains::{AgentKey, Index};
pub use finding::Finding;
pub use prices::Prices;
pub use reconcile::{Grace, Reconciliation};
pub use runtime_log::{LoggedCall, RuntimeLog};
pub use shortfall::Shortfall;
pub use state::{Change, Continuations, Conversation, ConversationKey, Mode};
pub use summary::{Turn, TurnKey, Turns};
pub use tally::Tally;
pub use timeline::{Entry, Number, Presence, whole_turns};
