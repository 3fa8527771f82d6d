//! Where recordings go that the user has not named, and which recordings there are.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use etcetera::BaseStrategy;

use crate::base::now;
use crate::base::units::local_time;

const EXTENSION: &str = "jsonl";
/// So many of the recordings that the user has named are remembered.
const NAMED: usize = 20;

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

/// The file with the paths of the named recordings, the latest first. Losing it loses no recording.
fn list_of_named() -> Option<PathBuf> {
    let folders = etcetera::choose_base_strategy().ok()?;
    Some(
        folders
            .cache_dir()
            .join("tracetail")
            .join("recordings.json"),
    )
}

fn named() -> Vec<PathBuf> {
    let json = list_of_named().and_then(|list| fs::read(list).ok());
    serde_json::from_slice(&json.unwrap_or_default()).unwrap_or_default()
}

/// Has a file that the user has named count among the [`recordings`].
pub fn remember_recording(path: &Path) -> anyhow::Result<()> {
    let list = list_of_named().context("there is no home folder")?;
    let path = std::path::absolute(path)?;
    let mut paths = named();
    paths.retain(|known| *known != path);
    paths.insert(0, path);
    paths.truncate(NAMED);
    fs::create_dir_all(list.with_file_name(""))?;
    Ok(fs::write(list, serde_json::to_vec(&paths)?)?)
}

fn unnamed() -> Vec<PathBuf> {
    let Some(Ok(entries)) = folder().map(fs::read_dir) else {
        return Vec::new();
    };
    let paths = entries.flatten().map(|entry| entry.path());
    paths
        .filter(|path| path.extension() == Some(EXTENSION.as_ref()))
        .collect()
}

/// Those that hold anything, the one that was written last first.
pub fn recordings() -> Vec<PathBuf> {
    let mut found = BTreeSet::new();
    for path in unnamed().into_iter().chain(named()) {
        if let Ok(metadata) = path.metadata()
            && metadata.is_file()
            && metadata.len() > 0
        {
            found.insert((metadata.modified().ok(), path));
        }
    }
    found.into_iter().rev().map(|(_, path)| path).collect()
}
