//! What a bare `tracetail` offers to open.

use std::path::Path;

use crate::base::text::listing;
use crate::base::units::{age, bytes};
use crate::cli::console::Console;
use crate::cli::demo;
use crate::cli::input::Paths;
use crate::cli::settings::Settings;
use crate::ingest::journal;
use crate::receiver;
use crate::tui::{self, Offer};

/// So many of the latest recordings are offered.
const RECORDINGS: usize = 6;

enum StartChoice {
    Read(Paths),
    Demo,
}

pub fn run(settings: &Settings) -> anyhow::Result<()> {
    let mut choices = Vec::new();
    let mut offers = Vec::new();
    if let Some(offer) = coding_agents() {
        offers.push(offer);
        choices.push(StartChoice::Read(Paths {
            agents: true,
            ..Paths::default()
        }));
    }
    for path in receiver::recordings().into_iter().take(RECORDINGS) {
        if let Some(offer) = recording(&path) {
            offers.push(offer);
            choices.push(StartChoice::Read(Paths::of(vec![path])));
        }
    }
    offers.push(Offer {
        name: "The demo".into(),
        note: "a built-in recording, replayed live".into(),
    });
    choices.push(StartChoice::Demo);
    let Some(chosen) = tui::choose(&offers, Console::out(settings.ascii).looks)? else {
        return Ok(());
    };
    match choices.swap_remove(chosen) {
        StartChoice::Read(paths) => settings.explore(paths, None),
        StartChoice::Demo => demo::run(settings),
    }
}

fn coding_agents() -> Option<Offer> {
    let folders = journal::usual_folders().into_iter();
    let mut programs: Vec<_> = folders.map(|(program, _)| program).collect();
    programs.dedup();
    (!programs.is_empty()).then(|| Offer {
        name: format!("The logs of {}", listing(programs)),
        note: "--agents".into(),
    })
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
