//! What the spans mean: turns, calls, tokens and findings. Everything here is a pure function of its input.
//!
//! One trace becomes an [`Analysis`], which is boiled down to a small [`Turn`] for each of its turns. Turns
//! are kept, in a [`Conversation`]; the analysis is made again when somebody looks closely.

mod adoption;
mod analysis;
mod attempts;
mod calls;
mod conversation;
pub mod findings;
mod joints;
mod ledger;
mod outline;
mod prices;
mod reconcile;
mod summary;
mod tally;
mod timeline;
mod tokens;
mod turns;

pub use analysis::{Analysis, Site};
pub use attempts::{Attempt, Outcome};
pub use calls::{Call, SiblingSet};
pub use conversation::{Change, Continuations, Conversation, ConversationKey, Mode};
pub use joints::{AgentKey, Index};
pub use ledger::{Ledger, LoggedCall};
pub use outline::{Loss, Node, NodeId};
pub use prices::Prices;
pub use reconcile::{Grace, Reconciliation};
pub use summary::{Turn, TurnKey, Turns};
pub use tally::Tally;
pub use timeline::{Entry, Number, Presence, whole_turns};
pub use tokens::Bucket;
pub use turns::{Anchor, TurnOutline};
