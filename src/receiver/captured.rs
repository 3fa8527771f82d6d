//! A child that runs behind the explorer, which has the terminal and shows its output on request.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::child::status_number;

/// So much of the end of the output is kept.
const KEPT: usize = 256 << 10;
/// How long a program that is asked to end has for sending its last spans.
#[cfg(unix)]
const TIME_TO_END: Duration = Duration::from_secs(3);
/// How long the output is awaited after the program's end. Something that it started may keep the pipe open.
const TIME_TO_DRAIN: Duration = Duration::from_millis(200);

#[derive(Default)]
struct Printed {
    end: VecDeque<u8>,
    total: u64,
}

struct OutputKeeper(Arc<Mutex<Printed>>);

impl Write for OutputKeeper {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut printed = self.0.lock();
        printed.total += bytes.len() as u64;
        printed.end.extend(bytes);
        let excess = printed.end.len().saturating_sub(KEPT);
        printed.end.drain(..excess);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct CapturedChild {
    child: Mutex<Child>,
    printed: Arc<Mutex<Printed>>,
    reader: JoinHandle<io::Result<u64>>,
}

impl CapturedChild {
    pub(super) fn spawn(mut command: Command) -> io::Result<Self> {
        let (mut output, writer) = io::pipe()?;
        command
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        // In a group of its own, all that it starts can be stopped with it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let child = Mutex::new(command.spawn()?);
        let printed = Arc::<Mutex<Printed>>::default();
        let mut keeper = OutputKeeper(printed.clone());
        let reader = thread::spawn(move || io::copy(&mut output, &mut keeper));
        Ok(Self {
            child,
            printed,
            reader,
        })
    }

    /// The end of what it has printed, to either stream.
    pub fn printed(&self) -> Vec<u8> {
        self.printed.lock().end.make_contiguous().to_vec()
    }

    /// How many bytes it has printed.
    pub fn bytes_printed(&self) -> u64 {
        self.printed.lock().total
    }

    /// `None` while it runs.
    pub fn status(&self) -> Option<i32> {
        self.child.lock().try_wait().ok()?.map(status_number)
    }

    /// Ends it if it still runs, as gently as it allows, and returns its exit status.
    pub fn stop(&self) -> io::Result<i32> {
        let mut child = self.child.lock();
        if child.try_wait()?.is_none() {
            self.end(&mut child);
        }
        let status = child.wait()?;
        wait_until(TIME_TO_DRAIN, || self.reader.is_finished());
        Ok(status_number(status))
    }

    #[cfg(unix)]
    fn end(&self, child: &mut Child) {
        use rustix::process::{Pid, Signal, kill_process_group};
        let group = Pid::from_child(child);
        // A shell may end before the program that it started, which keeps the output open.
        let mut has_ended = || !matches!(child.try_wait(), Ok(None)) && self.reader.is_finished();
        for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
            if has_ended() || kill_process_group(group, signal).is_err() {
                return;
            }
            wait_until(TIME_TO_END, &mut has_ended);
        }
    }

    #[cfg(not(unix))]
    fn end(&self, child: &mut Child) {
        child.kill().ok();
    }
}

fn wait_until(longest: Duration, mut is_done: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_done() && began.elapsed() < longest {
        thread::sleep(Duration::from_millis(10));
    }
}
