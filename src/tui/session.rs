//! The explorer's loop: it sleeps until a key, a signal, a snapshot or a page comes, and then draws once.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use anyhow::ensure;
use crossbeam_channel::{Receiver, select_biased};

use super::input::{self, KEYBOARD};
use super::terminal::Screen;
use super::{App, TerminalRequest};
use crate::engine::{Engine, Options, Phase};

/// How long a frame waits for its pages.
const PAGE_WAIT: Duration = Duration::from_millis(6);
/// Arriving data is drawn at most this often.
const FRAME: Duration = Duration::from_millis(25);
/// How often the clock and the terminal are looked at.
const TICK: Duration = Duration::from_millis(500);
/// How long the end waits for a file that is being saved.
const SAVE_WAIT: Duration = Duration::from_secs(60);

pub fn run(app: App, options: Options) -> anyhow::Result<()> {
    let mut session = Session {
        app,
        is_shared: options.paths.iter().any(|path| path.as_os_str() == "-"),
        signals: input::signals()?,
        engine: Engine::follow(options),
        screen: Screen::open()?,
        updated: None,
    };
    let ended = session.run();
    drop(session.screen);
    if session.app.jobs.is_saving {
        session.app.finish_job(SAVE_WAIT);
    }
    // A terminal that has gone is no error, and there is nobody to tell.
    if io::stdout().is_terminal() {
        ended
    } else {
        Ok(())
    }
}

struct Session {
    app: App,
    engine: Engine,
    screen: Screen,
    signals: Receiver<TerminalRequest>,
    /// The program at the other end of a pipe shares our terminal, and may print on it.
    is_shared: bool,
    /// When the latest snapshot was taken.
    updated: Option<Instant>,
}

impl Session {
    fn run(&mut self) -> anyhow::Result<()> {
        let mut is_stale = true;
        let mut drawn_state = 0;
        let mut has_program_ended = false;
        loop {
            if !has_program_ended && self.app.exit_status().is_some() {
                has_program_ended = true;
                self.engine.end_grace();
            }
            let state = self.app.outside_state();
            if is_stale || state != drawn_state {
                drawn_state = state;
                self.app.settle(self.screen.area()?, PAGE_WAIT);
                // A frame may say that a request is done, so those come first.
                if !self.app.jobs.has_requests() {
                    self.screen.draw(|frame| self.app.draw(frame))?;
                }
            }
            is_stale = self.app.jobs.has_requests() || self.wait()?;
            for request in self.app.take_requests() {
                if request == TerminalRequest::Quit {
                    return Ok(());
                }
                if let Err(error) = self.screen.serve(request) {
                    self.app.dialog.say(format!("{error:#}"));
                }
            }
        }
    }

    /// Returns whether the screen is out of date.
    fn wait(&mut self) -> anyhow::Result<bool> {
        let until_next_frame = match self.updated {
            Some(updated) => FRAME.saturating_sub(updated.elapsed()),
            None => Duration::ZERO,
        };
        let is_due = until_next_frame.is_zero();
        let is_reading = matches!(
            self.app.data.snapshot.phase,
            Phase::Loading | Phase::Following
        );
        let changes = if is_due && is_reading {
            self.engine.changes.clone()
        } else {
            crossbeam_channel::never()
        };
        select_biased! {
            recv(self.signals) -> request => self.app.jobs.request(request?),
            recv(KEYBOARD.events) -> first => {
                // Keys that have piled up are all taken before the next frame.
                for event in std::iter::once(first?).chain(KEYBOARD.events.try_iter()) {
                    self.app.handle(&event?);
                    self.app.prepare(self.screen.area()?);
                }
            }
            recv(changes) -> _ => self.take_snapshot()?,
            recv(self.app.wake) -> _ => {}
            default(if is_due { TICK } else { until_next_frame }) => {
                if !io::stdout().is_terminal() {
                    self.app.jobs.request(TerminalRequest::Quit);
                }
                let may_be_spoiled = self.is_shared && is_reading && is_due;
                if may_be_spoiled {
                    self.screen.repaint();
                }
                return Ok(may_be_spoiled);
            }
        }
        Ok(true)
    }

    /// An input that is of no use ends the explorer, unless there is something on the screen to lose.
    fn take_snapshot(&mut self) -> anyhow::Result<()> {
        let snapshot = self.engine.snapshot();
        let was_loading = self.app.data.snapshot.phase == Phase::Loading;
        let has_something_to_lose = !was_loading && snapshot.tally.spans > 0;
        if snapshot.phase != Phase::Loading && !has_something_to_lose {
            let errors = &snapshot.input.errors;
            ensure!(errors.is_empty(), "{}", errors.join("\n"));
        }
        if self.is_shared && snapshot.phase == Phase::Ended {
            self.screen.repaint();
        }
        self.app.set_snapshot(snapshot);
        self.updated = Some(Instant::now());
        Ok(())
    }
}
