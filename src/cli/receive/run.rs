//! `run`. The program keeps standard output, so all of ours goes to standard error.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use clap::Args;
use tempfile::TempPath;

use super::{how_to_open, received, remove_if_empty, trouble, warn};
use crate::answer::report::Report;
use crate::cli::check::Gate;
use crate::cli::console::{Console, say};
use crate::cli::input::Paths;
use crate::cli::load::Needs;
use crate::cli::settings::Settings;
use crate::cli::{FOUND, complain, signals};
use crate::receiver::child::{Launch, NOTHING_ARRIVED};
use crate::receiver::{self, Endpoint, Receiver, Status};
use crate::render::check::Check;
use crate::render::output::temporary_file;
use crate::render::report;

#[derive(Args)]
pub struct RunArgs {
    /// The file to append to [default: a new one in the user's state folder]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Switch on the capture of messages
    #[arg(long)]
    pub content: bool,
    /// Check the file afterwards
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub gate: Gate,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

/// The file that a run appends to.
struct Recording {
    path: PathBuf,
    /// Its length before this run, if it was there.
    earlier: Option<u64>,
}

impl Recording {
    /// A copy of what this run has added, if that is not all: a run is not judged by the runs before it.
    fn own_part(&self) -> io::Result<Option<TempPath>> {
        let mut file = File::open(&self.path)?;
        // A file that has become shorter was rotated meanwhile.
        let length = file.metadata()?.len();
        let Some(start) = self.earlier.filter(|start| (1..length).contains(start)) else {
            return Ok(None);
        };
        let (mut copy, path) = temporary_file(&std::env::temp_dir())?;
        file.seek(SeekFrom::Start(start))?;
        io::copy(&mut file, &mut copy)?;
        Ok(Some(path))
    }
}

/// Returns the program's exit status or, if that is 0, the check's.
pub fn run(settings: &Settings, args: RunArgs) -> anyhow::Result<u8> {
    let path = args.out.clone().map_or_else(receiver::new_recording, Ok)?;
    let earlier = path.metadata().ok().map(|found| found.len());
    let recording = Recording { path, earlier };
    let receiver = Receiver::start(receiver::Options {
        out: recording.path.clone(),
        addresses: vec![Endpoint {
            address: SocketAddr::from((Ipv4Addr::LOCALHOST, 0)),
            flag: "run",
        }],
        token: None,
        insecure: false,
    })?;
    let ended = run_program(settings, &args, &receiver, &recording.path);
    let status = receiver.status();
    receiver.shutdown();
    if earlier.is_none() {
        remove_if_empty(&recording.path);
    }
    signals::clean_up_on_exit()?;
    let own = u8::try_from(ended?).unwrap_or(u8::MAX);
    warn(trouble(&status).as_deref());

    let is_checked = args.check;
    let passes = if status.spans() + status.log_records() == 0 {
        say(NOTHING_ARRIVED);
        Ok(false)
    } else {
        let passes = sum_up(settings, args, &recording, &status);
        say(&how_to_open(&recording.path));
        passes
    };
    let judged = match passes {
        Ok(false) if is_checked => FOUND,
        Ok(_) => 0,
        Err(error) => complain(&error),
    };
    Ok(if own == 0 { judged } else { own })
}

fn run_program(
    _settings: &Settings,
    args: &RunArgs,
    receiver: &Receiver,
    _recording: &Path,
) -> anyhow::Result<i32> {
    let launch = Launch::new(&args.command, receiver.addresses()[0], args.content)?;
    if !launch.overridden.is_empty() {
        say(&format!(
            "note: overriding {} for this run, to record it on this machine",
            launch.overridden.join(", ")
        ));
    }
    launch.run()
}

/// Prints the totals, and the check if it was asked for. Returns whether that passes.
fn sum_up(
    settings: &Settings,
    args: RunArgs,
    recording: &Recording,
    status: &Status,
) -> anyhow::Result<bool> {
    let own_part = recording.own_part()?;
    let path = own_part.as_deref().unwrap_or(&recording.path);
    let Some(snapshot) = settings.load_if_any(Paths::of(vec![path.into()]), Needs::Both)? else {
        say(&format!(
            "{} received, but nothing in them tells of a model request or a tool call.",
            received(status)
        ));
        return Ok(false);
    };
    let check = Check::of(&snapshot, &settings.policy(args.gate));
    Console::err(settings.ascii).print(|page| {
        page.line([]);
        report::write(page, &Report::of_totals(&snapshot), 0);
        if args.check {
            check.write(page);
        }
    })?;
    Ok(check.passes())
}
