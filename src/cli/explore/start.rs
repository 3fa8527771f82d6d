//! What a bare `tracetail` offers to open.

use std::path::{Path, PathBuf};

use crate::base::units::{age, bytes};
use crate::cli::console::Console;
use crate::cli::demo;
use crate::cli::input::Paths;
use crate::cli::settings::Settings;
use crate::receiver;
use crate::tui::{self, Offer};

/// So many of the latest recordings are offered.
const RECORDINGS: usize = 6;

enum Choice {
    Read(Vec<PathBuf>),
    Demo,
}

pub fn run(settings: &Settings) -> anyhow::Result<()> {
    let mut choices = Vec::new();
    let mut offers = Vec::new();
    for path in receiver::recordings().into_iter().take(RECORDINGS) {
        if let Some(offer) = recording(&path) {
            offers.push(offer);
            choices.push(Choice::Read(vec![path]));
        }
    }
    offers.push(Offer {
        name: "The demo".into(),
        note: "a built-in recording, replayed live".into(),
    });
    choices.push(Choice::Demo);
    let Some(chosen) = tui::choose(&offers, Console::out(settings.ascii).looks)? else {
        return Ok(());
    };
    match choices.swap_remove(chosen) {
        Choice::Read(paths) => settings.explore(Paths::of(paths), None),
        Choice::Demo => demo::run(settings),
    }
}

fn recording(path: &Path) -> Option<Offer> {
    let metadata = path.metadata().ok()?;
    let elapsed = metadata.modified().ok()?.elapsed().unwrap_or_default();
    Some(Offer {
        name: format!("Recording {}", path.file_stem()?.to_string_lossy()),
        note: format!(
            "{} · {}",
            bytes(metadata.len()),
            age(elapsed.as_nanos() as u64)
        ),
    })
}
