//! The explorer. It draws from the latest snapshot and never waits for the engine, nor for a record.
//!
//! A *pane* is a box on the screen, and a *view* is what the main pane shows. A *page* is text that is written in the
//! background and then scrolled. Each frame has three phases: [`App::handle`] takes a key, [`App::prepare`] decides
//! which rows are visible and asks for what they need, and [`App::draw`] only reads.

mod actions;
mod app;
mod arrangement;
mod captions;
mod costs;
mod history;
mod input;
mod inspector;
mod jobs;
mod keys;
mod layout;
mod listing;
mod memo;
mod mouse;
mod open_external;
mod panes;
mod problems;
mod prompt;
mod reader;
mod save;
mod scroll;
mod seek;
mod session;
mod source;
mod start;
mod task;
mod terminal;
mod tree;
mod views;

pub use app::App;
pub use history::History;
pub use jobs::TerminalRequest;
pub use keys::manual as key_manual;
pub use session::run;
pub use source::{InputSource, WatchedProgram};
pub use start::{Offer, choose};
