//! Runs a program with its OTLP exporter pointed at the receiver.

use std::ffi::OsString;
use std::io;
use std::net::SocketAddr;
use std::process::{Command, ExitStatus};

use anyhow::Context;

use super::captured::CapturedChild;
use super::environment::Environment;
use super::traits::{CodingAgent, CommandTraits};

pub const NOTHING_ARRIVED: &str = "\
No spans arrived. The likely reasons:
  - The program sets up no OpenTelemetry SDK with an OTLP exporter, or nothing in it is instrumented.
  - It ended before its last batch was sent: shut the tracer provider down before it exits.
  - Its code or configuration names an endpoint, which wins over OTEL_EXPORTER_OTLP_ENDPOINT.
  - A sampler dropped every trace: see OTEL_TRACES_SAMPLER.
  - It runs in a container or on another machine, where 127.0.0.1 is not this one: use `tracetail listen`.";

/// A program that is ready to start.
pub struct Launch {
    command: Command,
    environment: Environment,
    /// The user's settings that switch telemetry off, and that the program will not see.
    pub overridden: Vec<String>,
}

impl Launch {
    pub fn new(
        words: &[OsString],
        endpoint: SocketAddr,
        captures_content: bool,
    ) -> anyhow::Result<Self> {
        let name = words
            .first()
            .context("no command to run: put one after `--`")?;
        let traits = CommandTraits::of(words);
        let inherited = Environment(std::env::vars_os().collect());
        let mut environment = inherited.clone();
        environment.export_to(endpoint, &traits);
        if captures_content {
            environment.capture_content(&traits);
        }
        let mut words = words.to_vec();
        if traits.agent == Some(CodingAgent::Codex)
            && let Some(at) = traits.agent_arguments_at
        {
            let settings = codex_settings(endpoint, captures_content);
            words.splice(at..at, settings.into_iter().map(OsString::from));
        }
        // Windows itself finds only `.exe` files, and `npm` is `npm.cmd`.
        #[cfg(windows)]
        let name = which::which(name).map_or(name.clone(), OsString::from);
        let mut command = Command::new(name);
        command.args(&words[1..]);
        Ok(Self {
            command,
            overridden: environment.overridden_opt_outs(&inherited),
            environment,
        })
    }

    /// Returns the program's exit status. It shares this process's terminal and process group, so job control and
    /// prompts work as without us. Afterwards the signals that were passed on are ignored, until they get a handler.
    pub fn run(self) -> anyhow::Result<i32> {
        self.start(|mut command| supervise(&mut command).map(status_number))
    }

    /// Starts the program in the background, with no terminal.
    pub fn capture(mut self) -> anyhow::Result<CapturedChild> {
        // Python holds back what it prints to a pipe.
        self.environment.set_default("PYTHONUNBUFFERED", "1");
        self.start(CapturedChild::spawn)
    }

    fn start<T>(mut self, start: impl FnOnce(Command) -> io::Result<T>) -> anyhow::Result<T> {
        self.command.env_clear().envs(self.environment.0);
        let context = format!("cannot run {}", self.command.get_program().display());
        start(self.command).context(context)
    }
}

/// Codex reads no variables for this, but takes settings before its other arguments.
fn codex_settings(endpoint: SocketAddr, captures_content: bool) -> Vec<String> {
    let exporter = |signal| {
        format!(r#"{{otlp-http={{endpoint="http://{endpoint}/v1/{signal}",protocol="binary"}}}}"#)
    };
    let mut settings = vec![
        format!("--config=otel.exporter={}", exporter("logs")),
        format!("--config=otel.trace_exporter={}", exporter("traces")),
    ];
    if captures_content {
        settings.push("--config=otel.log_user_prompt=true".into());
    }
    settings
}

/// As a shell gives it: 128 plus the signal, if one ended the program.
pub(super) fn status_number(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

#[cfg(unix)]
fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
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
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for origin in signals.wait() {
            // The terminal sends its keys to the whole group, and many programs take a second Ctrl-C as "abort".
            let is_from_keyboard = matches!(origin.signal, SIGINT | SIGQUIT)
                && may_be_from_terminal(origin.process.is_some());
            if origin.signal != SIGCHLD
                && !is_from_keyboard
                && let Some(signal) = Signal::from_named_raw(origin.signal)
            {
                kill_process(Pid::from_child(&child), signal).ok();
            }
        }
    }
}

/// Linux names no sender for a key. Other systems always name one, so there it counts who has the keyboard.
#[cfg(unix)]
fn may_be_from_terminal(has_sender: bool) -> bool {
    if cfg!(target_os = "linux") {
        return !has_sender;
    }
    std::fs::File::open("/dev/tty").is_ok_and(|terminal| {
        rustix::termios::tcgetpgrp(terminal) == Ok(rustix::process::getpgrp())
    })
}

/// The console sends Ctrl-C to the child itself; this process only has to outlive it.
#[cfg(not(unix))]
fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    signal_hook::flag::register(signal_hook::consts::SIGINT, Default::default())?;
    command.status()
}
