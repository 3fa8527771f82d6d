//! The keyboard and the signals. Each is opened once, and serves every screen of the process.

use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use crossbeam_channel::Receiver;
use crossterm::event::{self, Event, MouseEventKind};
use parking_lot::FairMutex;

use super::TerminalRequest;

/// The longest that a pager waits for the keyboard. crossterm sleeps for the whole milliseconds that are left, and
/// spins for the rest, so this is just over a whole number.
const KEY_POLL: Duration = Duration::from_micros(100_150);

pub static KEYBOARD: LazyLock<Keyboard> = LazyLock::new(Keyboard::open);

pub struct Keyboard {
    pub events: Receiver<io::Result<Event>>,
    /// Whoever holds this reads the keys: our thread, or a pager.
    pub turn: Arc<FairMutex<()>>,
}

impl Keyboard {
    fn open() -> Self {
        let (sender, events) = crossbeam_channel::unbounded();
        let turn = Arc::new(FairMutex::new(()));
        let own_turn = turn.clone();
        std::thread::spawn(move || {
            loop {
                let _turn = own_turn.lock();
                match next_event() {
                    Ok(None) => {}
                    Ok(Some(event)) => sender.send(Ok(event))?,
                    Err(error) => return sender.send(Err(error)),
                }
            }
        });
        Self { events, turn }
    }
}

fn next_event() -> io::Result<Option<Event>> {
    if !event::poll(KEY_POLL)? {
        return Ok(None);
    }
    Ok(match event::read()? {
        Event::Mouse(mouse) if mouse.kind == MouseEventKind::Moved => None,
        event => Some(event),
    })
}

#[cfg(unix)]
pub fn suspend(with_pipeline: bool) -> io::Result<()> {
    use rustix::process::{Signal, getpid, kill_current_process_group, kill_process};
    if with_pipeline {
        kill_current_process_group(Signal::STOP)?;
    } else {
        kill_process(getpid(), Signal::STOP)?;
    }
    Ok(())
}

/// The signals, as what they ask of the terminal's owner.
#[cfg(unix)]
pub fn signals() -> io::Result<Receiver<TerminalRequest>> {
    use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};

    use super::terminal;

    static REQUESTS: std::sync::OnceLock<Receiver<TerminalRequest>> = std::sync::OnceLock::new();
    if let Some(requests) = REQUESTS.get() {
        return Ok(requests.clone());
    }
    let mut signals =
        signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT])?;
    for signal in [SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, terminal::IS_ENDING.clone())?;
    }
    let (sender, requests) = crossbeam_channel::unbounded();
    std::thread::spawn(move || {
        for signal in &mut signals {
            let request = match (signal, terminal::is_taken()) {
                // While a pager has the terminal, its keys signal us too.
                (SIGINT | SIGQUIT, false) => continue,
                (SIGTSTP, false) => {
                    suspend(false).ok();
                    continue;
                }
                (SIGTSTP, true) => TerminalRequest::Stop,
                (SIGCONT, _) => TerminalRequest::Redraw,
                _ => TerminalRequest::Quit,
            };
            sender.send(request).ok();
        }
    });
    Ok(REQUESTS.get_or_init(|| requests).clone())
}

#[cfg(not(unix))]
pub fn suspend(_: bool) -> io::Result<()> {
    Ok(())
}

#[cfg(not(unix))]
pub fn signals() -> io::Result<Receiver<TerminalRequest>> {
    Ok(crossbeam_channel::never())
}
