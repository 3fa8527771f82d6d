//! The explorer's loop: it sleeps until a key, a signal, a snapshot or a page comes, and then draws once.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, select_biased};
use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{self, Event, MouseEventKind};

use parking_lot::FairMutex;

use super::terminal::{self, Screen};
use super::{App, Request, Source};
use crate::engine::{Engine, Options, Phase};
use crate::render::text::style::Looks;

/// How long a frame waits for its pages.
const PATIENCE: Duration = Duration::from_millis(6);
/// Arriving data is drawn at most this often.
const FRAME: Duration = Duration::from_millis(25);
/// How often the clock and the terminal are looked at.
const TICK: Duration = Duration::from_millis(500);

/// The longest that a pager waits for the keyboard. crossterm sleeps for the whole milliseconds that are left, and
/// spins for the rest, so this is just over a whole number.
const KEY_POLL: Duration = Duration::from_micros(100_150);

pub fn run(options: Options, source: Source, looks: Looks, query: &str) -> anyhow::Result<()> {
    // The program at the other end of a pipe shares our terminal, and may print on it.
    let is_shared = options.paths.iter().any(|path| path.as_os_str() == "-");
    let (app, signals) = (
        App::new(source, looks, options.prices.clone(), query),
        signals()?,
    );
    let mut session = Session {
        app,
        engine: Engine::follow(options),
        screen: Screen::open()?,
        signals,
        is_shared,
        updated: None,
    };
    let ended = session.run();
    drop(session.screen);
    // A file that is being saved is worth waiting for.
    session.app.finish_chore(Duration::from_secs(60));
    ended.or_else(|error| {
        if io::stdout().is_terminal() {
            Err(error)
        } else {
            Ok(())
        }
    })
}

struct Session {
    app: App,
    engine: Engine,
    screen: Screen,
    signals: Receiver<Request>,
    is_shared: bool,
    /// When the latest snapshot was taken.
    updated: Option<Instant>,
}

impl Session {
    fn run(&mut self) -> anyhow::Result<()> {
        let (keyboard, mut shown) = (Keyboard::open(), None);
        loop {
            if shown.replace(self.app.outside_state()) != shown {
                self.app.settle(self.screen.0.size()?.into(), PATIENCE);
                // A frame may say that a request is done, so those come first.
                if self.app.requests.is_empty() {
                    self.screen.0.draw(|frame| self.app.draw(frame))?;
                }
            }
            let is_changed = !self.app.requests.is_empty() || self.wait(&keyboard)?;
            for request in std::mem::take(&mut self.app.requests) {
                if request == Request::Quit {
                    return Ok(());
                }
                let _keys_are_theirs = keyboard.turn.lock();
                if let Err(error) = serve(request, &mut self.screen) {
                    self.app.message = Some(format!("{error:#}"));
                }
            }
            shown = shown.filter(|_| !is_changed);
        }
    }

    /// Returns whether the screen is out of date.
    fn wait(&mut self, keyboard: &Keyboard) -> anyhow::Result<bool> {
        let rest = self.updated.map_or(Duration::ZERO, |updated| {
            FRAME.saturating_sub(updated.elapsed())
        });
        let is_reading = matches!(self.app.snapshot.phase, Phase::Loading | Phase::Following);
        let changes = if rest.is_zero() && is_reading {
            self.engine.changes.clone()
        } else {
            crossbeam_channel::never()
        };
        select_biased! {
            recv(self.signals) -> request => self.app.requests.extend(request),
            recv(keyboard.events) -> first => {
                // Keys that have piled up are all taken before the next frame.
                for event in [first?].into_iter().chain(keyboard.events.try_iter()) {
                    self.app.handle(&event?);
                    self.app.prepare(self.screen.0.size()?.into());
                }
            }
            recv(changes) -> _ => self.take_snapshot()?,
            recv(self.app.wake) -> _ => {}
            default(if rest.is_zero() { TICK } else { rest }) => {
                self.app.requests.extend((!io::stdout().is_terminal()).then_some(Request::Quit));
                let may_be_spoiled = self.is_shared && is_reading && rest.is_zero();
                may_be_spoiled.then(|| self.screen.repaint());
                return Ok(may_be_spoiled);
            }
        }
        Ok(true)
    }

    /// An input that is of no use ends the explorer, unless there is something on the screen to lose.
    fn take_snapshot(&mut self) -> anyhow::Result<()> {
        let snapshot = self.engine.snapshot();
        let is_first =
            self.app.snapshot.phase == Phase::Loading && snapshot.phase != Phase::Loading;
        let errors = &snapshot.input.errors;
        anyhow::ensure!(
            errors.is_empty()
                || !is_first && snapshot.tally.spans > 0
                || snapshot.phase == Phase::Loading,
            "{}",
            errors.join("\n")
        );
        if self.is_shared && snapshot.phase == Phase::Ended {
            self.screen.repaint();
        }
        self.app.set_snapshot(snapshot);
        self.updated = Some(Instant::now());
        Ok(())
    }
}

fn serve(request: Request, screen: &mut Screen) -> anyhow::Result<()> {
    match request {
        Request::Quit => {}
        Request::Redraw => screen.lend(|| ())?,
        Request::Copy(text) => {
            crossterm::execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?
        }
        Request::Page(text) => screen.lend(|| {
            terminal::open_in(
                &["PAGER"],
                if cfg!(windows) { "more.com" } else { "less" },
                &text,
            )
        })??,
        Request::Edit(text) => screen.lend(|| {
            terminal::open_in(
                &["VISUAL", "EDITOR"],
                if cfg!(windows) { "notepad" } else { "vi" },
                &text,
            )
        })??,
        Request::Suspend => screen.lend(|| suspend(true))??,
        Request::Stop => screen.lend(|| suspend(false))??,
    }
    Ok(())
}

struct Keyboard {
    events: Receiver<io::Result<Event>>,
    /// Whoever holds this reads the keys: our thread, or a pager.
    turn: Arc<FairMutex<()>>,
}

impl Keyboard {
    fn open() -> Self {
        let ((sender, events), turn) =
            (crossbeam_channel::unbounded(), Arc::new(FairMutex::new(())));
        let own_turn = turn.clone();
        std::thread::spawn(move || {
            loop {
                let _turn = own_turn.lock();
                match event::poll(KEY_POLL)
                    .and_then(|is_ready| is_ready.then(event::read).transpose())
                    .transpose()
                {
                    None => {}
                    Some(Ok(Event::Mouse(mouse))) if mouse.kind == MouseEventKind::Moved => {}
                    Some(event @ Err(_)) => return sender.send(event),
                    Some(event) => sender.send(event)?,
                }
            }
        });
        Self { events, turn }
    }
}

#[cfg(unix)]
fn suspend(with_pipeline: bool) -> io::Result<()> {
    use rustix::process::{Signal, getpid, kill_current_process_group, kill_process};
    Ok(if with_pipeline {
        kill_current_process_group(Signal::STOP)
    } else {
        kill_process(getpid(), Signal::STOP)
    }?)
}

#[cfg(unix)]
fn signals() -> io::Result<Receiver<Request>> {
    use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
    let mut signals =
        signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT])?;
    [SIGTERM, SIGHUP].into_iter().try_for_each(|signal| {
        signal_hook::flag::register(signal, terminal::IS_ENDING.clone()).map(drop)
    })?;
    let (sender, requests) = crossbeam_channel::unbounded();
    std::thread::spawn(move || {
        for signal in &mut signals {
            match (signal, terminal::is_taken()) {
                // While a pager has the terminal, its keys signal us too.
                (SIGTSTP, false) => drop(suspend(false)),
                (SIGINT | SIGQUIT, false) => {}
                (SIGTSTP, true) => drop(sender.send(Request::Stop)),
                (SIGCONT, _) => drop(sender.send(Request::Redraw)),
                _ => drop(sender.send(Request::Quit)),
            }
        }
    });
    Ok(requests)
}

#[cfg(not(unix))]
fn suspend(_: bool) -> io::Result<()> {
    Ok(())
}

#[cfg(not(unix))]
fn signals() -> io::Result<Receiver<Request>> {
    Ok(crossbeam_channel::never())
}
