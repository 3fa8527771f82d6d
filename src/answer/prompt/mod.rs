//! A request's prompt: what fills it, and how it differs from the one before.
//!
//! A *thread* is the requests that build on one another: those of one agent across a conversation's
//! turns, or those of one run of a sub-agent. A request should find the prompt of the one before it
//! in the provider's cache; where it does not, that is a *miss*.

mod cache;
mod changes;
mod context;
mod difference;
mod request;

pub use cache::{Miss, MissCause, Prompts, could_miss, find_miss};
pub use changes::Changes;
pub use context::{Context, ContextFilling, ContextPart};
pub use difference::{Difference, Line, ToolChanges, system_prompt};
pub use request::{Request, Thread};
