//! Answers as pages of styled lines, which the explorer shows and the commands print alike.

pub mod content;
pub mod conversation;
pub mod diff;
pub mod edit;
pub mod finding;
pub mod graph;
pub mod input;
mod json;
mod markdown;

mod page;
pub mod prompt;
pub mod span;
pub mod style;
pub mod summary;
pub mod tokens;
pub mod transcript;
pub mod value;
pub mod words;

pub use page::{Page, Spans};
