//! The folder where recordings go that the user has not named.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::Context;
use etcetera::BaseStrategy;

use crate::base::now;
use crate::base::units::local_time;

const EXTENSION: &str = "jsonl";

fn folder() -> Option<PathBuf> {
    let folders = etcetera::choose_base_strategy().ok()?;
    let state = folders.state_dir().unwrap_or_else(|| folders.data_dir());
    Some(state.join("tracetail"))
}

/// A new name in that folder. Nothing is created until the receiver starts.
pub fn new_recording() -> anyhow::Result<PathBuf> {
    let folder = folder().context("cannot find your home folder: name a file with --out")?;
    let time = local_time(now(), "%Y-%m-%d-%H%M%S");
    Ok(folder.join(format!("{time}-{}.{EXTENSION}", std::process::id())))
}

/// Those in that folder that hold anything, the one that was written last first.
pub fn recordings() -> Vec<PathBuf> {
    let Some(Ok(entries)) = folder().map(std::fs::read_dir) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for path in entries.flatten().map(|entry| entry.path()) {
        if path
            .extension()
            .is_some_and(|extension| extension == EXTENSION)
            && let Ok(metadata) = path.metadata()
            && metadata.is_file()
            && metadata.len() > 0
        {
            found.push(Reverse((metadata.modified().ok(), path)));
        }
    }
    found.sort();
    found.into_iter().map(|Reverse((_, path))| path).collect()
}
