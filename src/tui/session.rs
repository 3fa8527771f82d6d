//! The explorer's loop: it sleeps until a key, a signal, a snapshot or a page comes, and then draws once.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, select_biased};
use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{self, Event, MouseEventKind};

use super::terminal::{self, Screen};
use super::{App, Request, Source};
use crate::engine::{Engine, Options, Phase};
use crate::view::style::Looks;

/// How long a frame waits for its pages.
const PATIENCE: Duration = Duration::from_millis(6);
/// Arriving data is drawn at most this often.
const FRAME: Duration = Duration::from_millis(25);
/// How often the clock and the terminal are looked at.
const TICK: Duration = Duration::from_millis(500);

pub fn run(options: Options, source: Source, looks: Looks, query: &str) -> anyhow::Result<()> {
    let mut app = App::new(source, looks, options.prices.clone(), query);
    let (engine, signals) = (Engine::follow(options), signals()?);
    let mut screen = Screen::open()?;
    let (events, resume) = keyboard();
    let (mut is_checked, mut updated, mut shown) = (false, Instant::now() - FRAME, None);
    loop {
        if shown.is_none() || shown != Some(app.outside_state()) {
            shown = Some(app.outside_state());
            app.settle(screen.0.size()?.into(), PATIENCE);
            screen.0.draw(|frame| app.draw(frame))?;
        }
        let (mut requests, mut is_reading) = (Vec::new(), true);
        let rest = FRAME.saturating_sub(updated.elapsed());
        let takes_data = rest.is_zero() && matches!(app.snapshot.phase, Phase::Loading | Phase::Following);
        let changes = if takes_data { engine.changes.clone() } else { crossbeam_channel::never() };
        let timeout = if rest.is_zero() { TICK } else { rest };
        select_biased! {
            recv(signals) -> request => requests.extend(request),
            recv(events) -> first => {
                let Ok(Ok(first)) = first else { return Ok(()) };
                is_reading = false;
                let mut next = Some(first);
                // Keys that have piled up are all taken before the next frame.
                while let Some(event) = next.take().filter(|_| requests.is_empty()) {
                    if !matches!(event, Event::Mouse(mouse) if mouse.kind == MouseEventKind::Moved) {
                        requests.extend(app.handle(&event));
                        app.prepare(screen.0.size()?.into());
                        shown = None;
                    }
                    next = (requests.is_empty() && event::poll(Duration::ZERO)?).then(event::read).transpose()?;
                }
            }
            recv(changes) -> _ => {
                let snapshot = engine.snapshot();
                if snapshot.phase != Phase::Loading && !std::mem::replace(&mut is_checked, true) || snapshot.phase == Phase::Ended {
                    anyhow::ensure!(snapshot.input.errors.is_empty(), "{}", snapshot.input.errors.join("\n"));
                }
                app.set_snapshot(snapshot);
                (updated, shown) = (Instant::now(), None);
            }
            recv(app.wake) -> _ => shown = None,
            default(timeout) => requests.extend((!io::stdout().is_terminal()).then_some(Request::Quit)),
        }
        for request in requests {
            if request == Request::Quit {
                return Ok(());
            }
            app.message =
                serve(request, &mut screen, !is_reading).err().map(|error| format!("{error:#}")).or(app.message.take());
            shown = None;
        }
        if !is_reading {
            resume.send(()).ok();
        }
    }
}

fn serve(request: Request, screen: &mut Screen, is_from_key: bool) -> anyhow::Result<()> {
    match request {
        Request::Quit => {}
        Request::Redraw => screen.take()?,
        Request::Copy(text) => crossterm::execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?,
        Request::Page(text) => {
            screen.lend(|| terminal::open_in(&["PAGER"], if cfg!(windows) { "more.com" } else { "less" }, &text))??
        }
        Request::Edit(text) => screen
            .lend(|| terminal::open_in(&["VISUAL", "EDITOR"], if cfg!(windows) { "notepad" } else { "vi" }, &text))??,
        Request::Suspend => screen.lend(|| suspend(is_from_key))??,
    }
    Ok(())
}

/// Reads one event, and then waits to be told to go on, so that it takes no keys from a pager.
fn keyboard() -> (Receiver<io::Result<Event>>, Sender<()>) {
    let ((sender, events), (resume, resumed)) = (crossbeam_channel::bounded(1), crossbeam_channel::bounded(1));
    std::thread::spawn(move || while sender.send(event::read()).is_ok() && resumed.recv().is_ok() {});
    (events, resume)
}

/// The key stops the whole pipeline, as it would have outside raw mode.
#[cfg(unix)]
fn suspend(is_from_key: bool) -> io::Result<()> {
    use rustix::process::{Signal, getpid, kill_current_process_group, kill_process};
    Ok(if is_from_key { kill_current_process_group(Signal::STOP) } else { kill_process(getpid(), Signal::STOP) }?)
}

#[cfg(unix)]
fn signals() -> io::Result<Receiver<Request>> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP])?;
    let (sender, requests) = crossbeam_channel::unbounded();
    std::thread::spawn(move || {
        for signal in &mut signals {
            match (signal, terminal::is_taken()) {
                // While a pager has the terminal, its keys signal us too.
                (SIGTSTP, false) => drop(suspend(false)),
                (SIGINT | SIGQUIT, false) => {}
                (SIGTSTP, true) => drop(sender.send(Request::Suspend)),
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
