//! Questions put to a snapshot. The answers are data; `view` and `report` put them in words.

pub mod brief;
pub mod content;
mod detail;
pub mod diff;
mod filter;
pub mod flags;
pub mod gate;
pub mod graph;
pub mod overview;
mod pick;
pub mod place;
pub mod prompt;
pub mod request_body;
pub mod steps;
pub mod thresholds;
pub mod timing;
pub mod transcript;
pub mod triage;

pub use detail::{Detail, with_raw};
pub use filter::{FIELDS, Filter, Unread};
pub use pick::{Order, pick};
