//! Across traces: turns into conversations, the runtime's log, and prices.
//!
//! Each turn of a trace is boiled down to a small [`Turn`], which is kept in a [`Conversation`].

pub(crate) mod joints;
mod prices;
mod reconcile;
mod runtime_log;
mod state;
mod summary;
mod tally;
mod timeline;

pub use joints::{AgentKey, Index};
pub use prices::Prices;
pub use reconcile::{Grace, Reconciliation};
pub use runtime_log::{LoggedCall, RuntimeLog};
pub use state::{Change, Continuations, Conversation, ConversationKey, Mode};
pub use summary::{Turn, TurnKey, Turns};
pub use tally::Tally;
pub use timeline::{Entry, Number, Presence, whole_turns};
