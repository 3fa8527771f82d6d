//! `run --watch`: the explorer has the terminal, and the program runs behind it.

use std::ffi::OsString;
use std::io::{self, Write};
use std::sync::Arc;

use super::recent_trouble;
use super::recording::Recording;
use crate::cli::console::say;
use crate::cli::input::Paths;
use crate::cli::settings::Settings;
use crate::receiver::Receiver;
use crate::receiver::captured::CapturedChild;
use crate::receiver::child::Launch;
use crate::tui::{InputSource, WatchedProgram};

const ADVICE: &str = "The program has started. An exporter sends a span when it ends, so a model request shows \
    once it is answered.\n\nIf nothing comes, the program's output may tell why: press `0`.";

impl WatchedProgram for CapturedChild {
    fn output(&self) -> String {
        String::from_utf8_lossy(&self.printed()).into_owned()
    }

    fn written(&self) -> u64 {
        self.bytes_printed()
    }

    fn exit_status(&self) -> Option<i32> {
        self.status()
    }
}

/// Returns the program's exit status. Leaving the explorer stops a program that still runs.
pub fn watch(
    settings: &Settings,
    launch: Launch,
    command: &[OsString],
    receiver: &Receiver,
    recording: &Recording,
) -> anyhow::Result<i32> {
    let program = Arc::new(launch.capture()?);
    let source = InputSource {
        title: shell_words::join(command.iter().map(|word| word.to_string_lossy())),
        advice: ADVICE.into(),
        trouble: Some(recent_trouble(receiver.status())),
    };
    let input = Paths::of(vec![recording.path.clone()]);
    let explored = settings.explore_program(input, source, program.clone());
    if program.status().is_none() {
        say("Stopping the program.");
    }
    let status = program.stop()?;
    replay(&program);
    explored.map(|()| status)
}

/// Leaves on the terminal what it would have had without the explorer.
fn replay(program: &CapturedChild) {
    let printed = program.printed();
    if program.bytes_printed() > printed.len() as u64 {
        say("The end of the program's output:");
    }
    let mut out = io::stdout();
    // A terminal that has gone must not cost the summary or the exit status.
    out.write_all(&printed).and_then(|()| out.flush()).ok();
}
