//! Runs a program with its OTLP exporter pointed at the receiver.

use std::ffi::OsString;
use std::io;
use std::net::SocketAddr;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Context;

use super::environment::Environment;

pub const NOTHING_ARRIVED: &str = "\
No spans arrived. The likely reasons:
  - The program sets up no OpenTelemetry SDK with an OTLP exporter, or nothing in it is instrumented.
  - It ended before its last batch was sent: shut the tracer provider down before it exits.
  - Its code or configuration names an endpoint, which wins over OTEL_EXPORTER_OTLP_ENDPOINT.
  - A sampler dropped every trace: see OTEL_TRACES_SAMPLER.
  - It runs in a container or on another machine, where 127.0.0.1 is not this one: use `tracetail listen`.";

/// Returns the program's exit status, or 128 plus the signal that ended it.
///
/// The program shares this process's terminal and process group, so job control and prompts work as without us.
pub fn run_child(
    command: &[OsString],
    endpoint: SocketAddr,
    capture_content: bool,
) -> anyhow::Result<i32> {
    let (program, arguments) = command
        .split_first()
        .context("no command to run: put one after `--`")?;
    let mut environment = Environment(std::env::vars_os().collect());
    environment.export_to(endpoint);
    if capture_content {
        environment.capture_content(program);
    }
    supervise(
        Command::new(program)
            .args(arguments)
            .env_clear()
            .envs(environment.0),
    )
    .with_context(|| format!("cannot run {}", program.display()))
}

#[cfg(unix)]
fn supervise(command: &mut Command) -> io::Result<i32> {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithOrigin;

    let mut signals =
        SignalsInfo::<WithOrigin>::new([SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
    let mut child = command.spawn()?;
    // Only now, so that under `nohup` the child has inherited that it is ignored.
    signals.add_signal(SIGHUP)?;
    // One thread both reaps and signals, so a signal never goes to a process id that was reused.
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        for origin in signals.wait() {
            // The terminal sends its keys to the whole group, and many programs take a second Ctrl-C as "abort".
            let is_from_keyboard =
                matches!(origin.signal, SIGINT | SIGQUIT) && origin.process.is_none();
            if origin.signal != SIGCHLD
                && !is_from_keyboard
                && let Some(signal) = Signal::from_named_raw(origin.signal)
            {
                kill_process(Pid::from_child(&child), signal).ok();
            }
        }
    };
    // A signal whose handler is dropped stays ignored, and what comes next must be interruptible.
    for signal in [SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::new(AtomicBool::new(true)))?;
    }
    Ok(status
        .code()
        .unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}

/// The console sends Ctrl-C to the child itself; this process only has to outlive it.
#[cfg(not(unix))]
fn supervise(command: &mut Command) -> io::Result<i32> {
    let has_ended = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_default(
        signal_hook::consts::SIGINT,
        has_ended.clone(),
    )?;
    let status = command.status();
    has_ended.store(true, std::sync::atomic::Ordering::Relaxed);
    Ok(status?.code().unwrap_or(1))
}
