//! True figures from OpenTelemetry GenAI spans: conversations, turns, calls, tokens and findings.
//!
//! [`load`] reads files to their end, and [`Engine`] follows them. Both give a [`Snapshot`].
//!
//! ```
//! let snapshot = tracetail::load(&tracetail::Options::new(["assets/demo.jsonl"]), |_| {})?;
//! for conversation in snapshot.oldest_first() {
//!     let tally = &conversation.tally;
//!     println!("{}: {}, {} turns", conversation.key, conversation.mode().name(), tally.turns);
//!     assert!(tally.input_tokens <= tally.naive_input_tokens);
//! }
//! # anyhow::Ok(())
//! ```
//!
//! What is exported here is the stable API. The modules are public for the binary and the tests, and may
//! change in any release. Each imports only from those that are listed before it.

#[doc(hidden)]
pub mod base;

#[doc(hidden)]
pub mod ingest;

#[doc(hidden)]
pub mod dialect;

#[doc(hidden)]
pub mod trace;

#[doc(hidden)]
pub mod rules;

#[doc(hidden)]
pub mod conversation;

#[doc(hidden)]
pub mod engine;

#[doc(hidden)]
pub mod answer;

#[cfg(feature = "render")]
#[doc(hidden)]
pub mod render;

#[cfg(feature = "receiver")]
#[doc(hidden)]
pub mod receiver;

#[cfg(feature = "explorer")]
#[doc(hidden)]
pub mod tui;

#[cfg(feature = "mcp")]
#[doc(hidden)]
pub mod mcp;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

#[doc(inline)]
pub use base::text::safe_line;
#[doc(inline)]
pub use conversation::{Conversation, ConversationKey, Finding, Mode, Tally, Turn};
#[doc(inline)]
pub use engine::{Engine, Options, Snapshot, load};
#[doc(inline)]
pub use rules::Severity;
