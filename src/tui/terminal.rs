//! Takes the terminal, lends it to other programs, and always gives it back.

use std::io::{self, BufWriter, Stdout, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, ensure};
use crossterm::event::DisableMouseCapture;
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Screen(pub Terminal<CrosstermBackend<BufWriter<Stdout>>>);

pub fn is_taken() -> bool {
    IS_TAKEN.load(Relaxed)
}

fn give_back() {
    if IS_TAKEN.swap(false, Relaxed) {
        execute!(io::stdout(), DisableMouseCapture, LeaveAlternateScreen, cursor::Show).ok();
        terminal::disable_raw_mode().ok();
    }
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
            // A screen whose engine has died would look like one with nothing new.
            std::process::exit(101);
        }));
        let mut screen = Self(Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))?);
        screen.take()?;
        Ok(screen)
    }

    /// Also has the next frame drawn whole.
    pub fn take(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Relaxed);
        execute!(io::stdout(), EnterAlternateScreen, crossterm::event::EnableMouseCapture, Clear(ClearType::All))?;
        self.0.swap_buffers();
        Ok(())
    }

    pub fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        give_back();
        let result = borrower();
        self.take().map(|()| result)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
        // ratatui would try this again as it is dropped, and panic if the terminal is gone.
        if self.0.show_cursor().is_err() {
            std::process::exit(0);
        }
    }
}

/// Opens text in the program that the first of these variables names. No shell is involved.
pub fn open_in(variables: &[&str], fallback: &str, text: &str) -> anyhow::Result<()> {
    let named =
        variables.iter().filter_map(|variable| std::env::var(variable).ok()).find(|command| !command.trim().is_empty());
    let words = shell_words::split(named.as_deref().unwrap_or(fallback))?;
    let (program, arguments) = words.split_first().context("no program is named")?;
    let suffix = if text.starts_with(['{', '[']) { ".json" } else { ".txt" };
    let mut file = tempfile::Builder::new().prefix("tracetail-").suffix(suffix).tempfile()?;
    file.write_all(text.as_bytes())?;
    // Our own input may be the pipe that the spans come through.
    let keyboard = std::fs::File::open(if cfg!(windows) { "CONIN$" } else { "/dev/tty" })
        .map_or_else(|_| Stdio::null(), Stdio::from);
    let status = Command::new(program).args(arguments).arg(file.path()).stdin(keyboard).status();
    let status = status.with_context(|| format!("cannot start {program}; set ${}", variables[variables.len() - 1]))?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}
