//! `run`. The program keeps standard output, so all of ours goes to standard error.

use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use clap::Args;

use super::recording::Recording;
use super::watch::watch;
use super::{received, trouble, warn};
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
use crate::render::report;

#[derive(Args)]
pub struct RunArgs {
    /// The file to append to [default: a new one in the user's state folder]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Switch on the capture of messages
    #[arg(long)]
    pub content: bool,
    /// Explore the traces while the program runs; key 0 shows its output
    #[arg(long)]
    pub watch: bool,
    /// Check the file afterwards
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub gate: Gate,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

/// Returns the program's exit status or, if that is 0, the check's.
pub fn run(settings: &Settings, args: RunArgs) -> anyhow::Result<u8> {
    let recording = Recording::new(args.out.clone())?;
    let receiver = Receiver::start(receiver::Options {
        out: recording.path.clone(),
        addresses: vec![Endpoint {
            address: SocketAddr::from((Ipv4Addr::LOCALHOST, 0)),
            flag: "run",
        }],
        token: None,
        insecure: false,
    })?;
    let ended = run_program(settings, &args, &receiver, &recording);
    let status = receiver.status();
    receiver.shutdown();
    if status.bytes() == 0 {
        recording.remove_if_unused();
    } else {
        recording.remember();
    }
    signals::clean_up_on_exit()?;
    let own = u8::try_from(ended?).unwrap_or(u8::MAX);
    warn(trouble(&status).as_deref());

    let is_checked = args.check;
    let judged = match conclude(settings, args, &recording, &status) {
        Ok(false) if is_checked => FOUND,
        Ok(_) => 0,
        Err(error) => complain(&error),
    };
    Ok(if own == 0 { judged } else { own })
}

fn run_program(
    settings: &Settings,
    args: &RunArgs,
    receiver: &Receiver,
    recording: &Recording,
) -> anyhow::Result<i32> {
    let launch = Launch::new(&args.command, receiver.addresses()[0], args.content)?;
    if !launch.overridden.is_empty() {
        say(&format!(
            "note: overriding {} for this run, to record it on this machine",
            launch.overridden.join(", ")
        ));
    }
    if args.watch && Console::out(settings.ascii).is_terminal {
        watch(settings, launch, &args.command, receiver, recording)
    } else {
        launch.run()
    }
}

/// Says what came of the run, and returns whether it passes a check.
fn conclude(
    settings: &Settings,
    args: RunArgs,
    recording: &Recording,
    status: &Status,
) -> anyhow::Result<bool> {
    if status.bytes() == 0 {
        // A refusal has been named already, and is the reason.
        if status.lost() == 0 {
            say(NOTHING_ARRIVED);
        }
        return Ok(false);
    }
    if !recording.holds_all_of(status) {
        say(&format!(
            "{} received, but not all of that is in {} now, so there is no summary and no check.",
            received(status),
            recording.path.display()
        ));
        return Ok(false);
    }
    let lacks_requests = status.lost() > 0 && args.check && !args.gate.allow_skipped;
    let passes = sum_up(settings, args, recording, status);
    if lacks_requests {
        say("The check fails for the requests that were refused; --allow-skipped lets it pass.");
    }
    say(&recording.how_to_open());
    Ok(passes? && !lacks_requests)
}

/// Prints the totals, and the check if it was asked for. Returns whether that passes.
fn sum_up(
    settings: &Settings,
    args: RunArgs,
    recording: &Recording,
    status: &Status,
) -> anyhow::Result<bool> {
    // A run is not judged by the runs before it.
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
