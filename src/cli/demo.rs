//! `demo`: plays a recording into a temporary file, which is followed like any other.

use std::io::Write;
use std::time::Duration;

use regex::{Captures, Regex};

use super::console::Console;
use super::input::Paths;
use super::settings::Settings;
use crate::base::{Nanos, SECOND, now};
use crate::tui::Source;

/// One span to a line, by end time.
const RECORDING: &str = include_str!("../../assets/demo.jsonl");
/// The moment of the recording at which the replay starts.
const PRESENT: Nanos = 1_800_000_000 * SECOND;

pub fn run(settings: &Settings) -> anyhow::Result<()> {
    let (times, start) = (Regex::new(r#"(imeUnixNano": ?")([0-9]+)"#)?, now());
    let mut lines = RECORDING
        .lines()
        .map(move |line| {
            let mut end = 0;
            let shifted = times.replace_all(line, |found: &Captures<'_>| {
                let time =
                    (found[2].parse::<Nanos>().unwrap_or(PRESENT) + start).saturating_sub(PRESENT);
                end = end.max(time);
                format!("{}{time}", &found[1])
            });
            (end, shifted.into_owned() + "\n")
        })
        .peekable();
    let (mut file, path) = tempfile::Builder::new()
        .prefix("tracetail-demo-")
        .tempfile()?
        .into_parts();
    let is_live = Console::out(false).is_terminal;
    while let Some((_, line)) = lines.next_if(|(end, _)| *end <= start || !is_live) {
        file.write_all(line.as_bytes())?;
    }
    std::thread::spawn(move || {
        lines.try_for_each(|(end, line)| {
            std::thread::sleep(Duration::from_nanos(end.saturating_sub(now())));
            file.write_all(line.as_bytes())
        })
    });
    settings.explore(
        Paths::of(vec![path.to_path_buf()]),
        Some(Source {
            title: "demo".into(),
            ..Source::default()
        }),
    )
}
