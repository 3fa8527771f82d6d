//! The command line.

mod args;
mod check;
mod commands;
mod console;
mod debug_log;
mod demo;
mod diff;
mod explore;
mod export;
mod input;
mod load;
mod mcp;
mod receive;
mod report;
mod settings;
mod show;
mod signals;
mod split;
mod triage;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::Parser;

use crate::base::text::safe_block;

/// `check` found something.
const FOUND: u8 = 1;
/// Usage, or unreadable input.
const FAILED: u8 = 2;

pub fn main() -> ExitCode {
    signals::survive_a_file_size_limit().ok();
    match commands::run(args::Cli::parse()) {
        Ok(status) => status.into(),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => complain(&error).into(),
    }
}

/// Returns the exit status for it.
fn complain(error: &anyhow::Error) -> u8 {
    console::say(&format!("error: {}", safe_block(&format!("{error:#}"))));
    FAILED
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == ErrorKind::BrokenPipe)
}
