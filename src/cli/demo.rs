//! `demo`: plays a recording into a temporary file, which is followed like any other.

use std::io::{self, Write};
use std::time::Duration;

use regex::{Captures, Regex};

use super::console::Console;
use super::input::Paths;
use super::settings::Settings;
use crate::base::{Nanos, SECOND, now};
use crate::render::output::temporary_file;
use crate::tui::InputSource;

/// One span to a line, by end time.
const RECORDING: &str = include_str!("../../assets/demo.jsonl");
/// The moment of the recording at which the replay starts.
const PRESENT: Nanos = 1_800_000_000 * SECOND;

struct DemoLine {
    end: Nanos,
    line: String,
}

pub fn run(settings: &Settings) -> anyhow::Result<()> {
    let start = now();
    let mut past = moved_to(start)?;
    let is_live = Console::out(false).is_terminal;
    let future = past.split_off(past.partition_point(|span| span.end <= start || !is_live));
    let (mut file, path) = temporary_file(&std::env::temp_dir())?;
    for span in past {
        file.write_all(span.line.as_bytes())?;
    }
    std::thread::spawn(move || -> io::Result<()> {
        for span in future {
            std::thread::sleep(Duration::from_nanos(span.end.saturating_sub(now())));
            file.write_all(span.line.as_bytes())?;
        }
        Ok(())
    });
    let source = InputSource {
        title: "demo".into(),
        ..InputSource::default()
    };
    settings.explore(Paths::of(vec![path.to_path_buf()]), Some(source))
}

/// The recording, with its present at `start`.
fn moved_to(start: Nanos) -> anyhow::Result<Vec<DemoLine>> {
    let times = Regex::new(r#"(imeUnixNano":")([0-9]+)"#)?;
    let mut spans = Vec::new();
    for line in RECORDING.lines() {
        let mut end = 0;
        let moved = times.replace_all(line, |found: &Captures<'_>| {
            let recorded = found[2].parse::<Nanos>().unwrap_or(PRESENT);
            let time = (recorded + start).saturating_sub(PRESENT);
            end = end.max(time);
            format!("{}{time}", &found[1])
        });
        let line = format!("{moved}\n");
        spans.push(DemoLine { end, line });
    }
    Ok(spans)
}
