//! Coding agents' logs and telemetry. The recordings' totals are cases under `tests/data/coding-agents`.

mod claude_code;
mod codex;
mod folders;
mod live;
mod other_programs;
mod telemetry;
pub mod transcript;

use std::path::Path;

use serde_json::Value as Json;

use crate::support::{Folder, data, load, report};

fn recording(path: &str) -> String {
    data(&format!("coding-agents/{path}"))
}

fn lines(rows: &[Json]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

/// A folder with these logs in `logs`.
fn folder_with(logs: &[(&str, &[Json])]) -> Folder {
    let folder = Folder::new();
    for (name, rows) in logs {
        folder.write(&format!("logs/{name}"), lines(rows));
    }
    folder
}

fn report_on(logs: &[(&str, &[Json])]) -> Json {
    report(&load(&[folder_with(logs).path("logs")]))
}

fn totals_of(paths: &[impl AsRef<Path>]) -> Json {
    report(&load(paths))["totals"].take()
}

#[track_caller]
fn assert_totals(totals: &Json, wanted: Json) {
    for (name, figure) in wanted.as_object().unwrap() {
        assert_eq!(totals[name], *figure, "{name} in {totals}");
    }
}

/// So many seconds into a day.
fn at(second: u32) -> String {
    format!("2027-01-04T10:{:02}:{:02}.000Z", second / 60, second % 60)
}
