//! `run`. The program keeps standard output, so all of ours goes to standard error.

use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use clap::Args;

use super::recording::Recording;
use super::summary::conclude;
use super::watch::watch;
use super::{trouble, warn};
use crate::cli::check::Gate;
use crate::cli::console::{Console, say};
use crate::cli::settings::Settings;
use crate::cli::{FOUND, complain, signals};
use crate::receiver::child::Launch;
use crate::receiver::{self, Endpoint, Receiver};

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
    /// Check this run afterwards; an expectation implies it
    #[arg(long)]
    pub check: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub gate: Gate,
}

/// Returns the program's exit status or, if that is 0, the check's.
pub fn run(settings: &Settings, args: RunArgs) -> anyhow::Result<u8> {
    // A wrong option or a missing baseline must show before the program has run.
    let is_checked = args.check || args.gate.has_expectations();
    let policy = is_checked
        .then(|| settings.policy_for(&args.gate))
        .transpose()?;
    let recording = Recording::new(args.out.clone())?;
    let receiver = Receiver::start(receiver::ReceiverOptions {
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

    let judged = match conclude(settings, policy.as_ref(), &recording, &status, own) {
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
