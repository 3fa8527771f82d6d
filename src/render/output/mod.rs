//! Where output goes, and how it gets there in order from all cores.

mod file;
mod parallel;
mod terminal;

pub use file::{Output, remove_unfinished, temporary_file};
pub use parallel::{groups, in_order};
pub use terminal::write_page;
