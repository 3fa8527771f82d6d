//! What is being explored, as the user is told of it.

use std::path::{Path, PathBuf};

const ADVICE: &str = "An exporter writes a span when it ends, and most do so in batches every few seconds.\n\n\
    With no trace file, `tracetail run --watch -- COMMAND` records a program, and `tracetail listen` receives OTLP.";

#[derive(Default)]
pub struct InputSource {
    pub title: String,
    /// Shown until there is a span.
    pub advice: String,
    /// Tells of a fault outside the engine, such as the receiver's full disk.
    pub trouble: Option<Box<dyn Fn() -> Option<String>>>,
}

impl InputSource {
    pub fn of(paths: &[PathBuf]) -> Self {
        let title = match paths {
            [] => String::new(),
            [only] => name_of(only),
            [first, others @ ..] => format!("{} +{}", name_of(first), others.len()),
        };
        Self {
            title,
            advice: ADVICE.into(),
            trouble: None,
        }
    }
}

fn name_of(path: &Path) -> String {
    if path.as_os_str() == "-" {
        return "stdin".into();
    }
    let name = path.file_name().unwrap_or(path.as_os_str());
    name.to_string_lossy().into_owned()
}

/// The program that `run --watch` started.
pub trait WatchedProgram: Send + Sync {
    /// The end of what it has printed.
    fn output(&self) -> String;
    /// How many bytes it has printed.
    fn written(&self) -> u64;
    /// `None` while it runs.
    fn exit_status(&self) -> Option<i32>;
}
