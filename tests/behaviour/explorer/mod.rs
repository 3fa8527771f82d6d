//! The explorer, on rendered screens and in a pseudo-terminal.

mod debugging;
mod figures;
mod rows;
mod screens;
mod snapshots;
mod tasks;
#[cfg(unix)]
mod terminal;
mod untrusted;
