//! The explorer. It draws from the latest snapshot and never waits for the engine, nor for a record.

mod actions;
mod app;
mod chores;
mod handover;
mod keys;
mod listing;
mod pages;
mod panes;
mod prompt;
mod seek;
mod session;
mod task;
mod terminal;
mod tree;
mod views;

use std::path::PathBuf;

pub use app::{App, Request};
pub use keys::manual as key_manual;
pub use session::run;

/// What is being explored, as the user is told of it.
#[derive(Default)]
pub struct Source {
    pub title: String,
    /// Shown until there is a span.
    pub advice: String,
    /// Tells of a fault outside the engine, such as the receiver's full disk.
    pub trouble: Option<Box<dyn Fn() -> Option<String>>>,
}

impl Source {
    pub fn of(paths: &[PathBuf]) -> Self {
        let name = |path: &PathBuf| {
            path.file_name()
                .unwrap_or(path.as_os_str())
                .to_string_lossy()
                .into_owned()
        };
        let first = paths
            .first()
            .map(name)
            .map(|name| if name == "-" { "stdin".into() } else { name })
            .unwrap_or_default();
        Self {
            title: if paths.len() > 1 { format!("{first} +{}", paths.len() - 1) } else { first },
            advice: "An exporter writes a span when it ends, and most do so in batches every few seconds.\n\n\
                With no trace file, `tracetail run -- COMMAND` records a program, and `tracetail listen` receives OTLP."
                .into(),
            trouble: None,
        }
    }
}
