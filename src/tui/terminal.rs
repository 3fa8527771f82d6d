//! Takes the terminal, lends it to other programs, and always gives it back.

use std::io::{self, BufWriter, Stdout, Write};
use std::mem::ManuallyDrop;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, ensure};
use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableMouseCapture, EnableMouseCapture};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Rect;
use ratatui::{Frame, Terminal};

use super::TerminalRequest;
use super::input::{KEYBOARD, suspend};

const PAGER: &str = if cfg!(windows) { "more.com" } else { "less" };
const EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

/// Set by a signal handler.
pub static IS_ENDING: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Never dropped: ratatui would panic there if the terminal has gone.
pub struct Screen(ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>);

#[cfg(unix)]
pub fn is_taken() -> bool {
    IS_TAKEN.load(Relaxed)
}

fn give_back() {
    if IS_TAKEN.swap(false, Relaxed) {
        execute!(
            io::stdout(),
            DisableMouseCapture,
            LeaveAlternateScreen,
            cursor::Show
        )
        .ok();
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
        let mut screen = Self(ManuallyDrop::new(Terminal::new(CrosstermBackend::new(
            BufWriter::with_capacity(1 << 16, io::stdout()),
        ))?));
        screen.take()?;
        Ok(screen)
    }

    fn take(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Relaxed);
        execute!(
            io::stdout(),
            EnterAlternateScreen,
            EnableMouseCapture,
            Clear(ClearType::All)
        )?;
        self.repaint();
        Ok(())
    }

    /// Has the next frame written whole, over whatever another program has printed.
    pub fn repaint(&mut self) {
        let unlike_any_frame = self.0.current_buffer_mut();
        unlike_any_frame.set_style(unlike_any_frame.area, ratatui::style::Modifier::RAPID_BLINK);
        self.0.swap_buffers();
    }

    pub fn area(&self) -> io::Result<Rect> {
        Ok(self.0.size()?.into())
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        self.0.draw(draw)?;
        Ok(())
    }

    /// Quitting is left to the caller.
    pub fn serve(&mut self, request: TerminalRequest) -> anyhow::Result<()> {
        let _keys_are_theirs = KEYBOARD.turn.lock();
        match request {
            TerminalRequest::Quit => {}
            TerminalRequest::Redraw => self.lend(|| ())?,
            TerminalRequest::Copy(text) => {
                execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?
            }
            TerminalRequest::Page(text) => self.lend(|| open_in(&["PAGER"], PAGER, &text))??,
            TerminalRequest::Edit(text) => {
                self.lend(|| open_in(&["VISUAL", "EDITOR"], EDITOR, &text))??
            }
            TerminalRequest::Suspend => self.lend(|| suspend(true))??,
            TerminalRequest::Stop => self.lend(|| suspend(false))??,
        }
        Ok(())
    }

    fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        give_back();
        let result = borrower();
        // A job that is killed while it is stopped wakes up in the background, where it must not touch the terminal.
        if !IS_ENDING.load(Relaxed) {
            self.take()?;
        }
        Ok(result)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

/// Opens text in the program that the first of these variables names. No shell is involved.
fn open_in(variables: &[&str], fallback: &str, text: &str) -> anyhow::Result<()> {
    let named = variables
        .iter()
        .filter_map(|variable| std::env::var(variable).ok())
        .find(|command| !command.trim().is_empty());
    let words = words_of(named.as_deref().unwrap_or(fallback), cfg!(windows))?;
    let (program, arguments) = words.split_first().context("no program is named")?;
    let suffix = if text.starts_with(['{', '[']) {
        ".json"
    } else {
        ".txt"
    };
    let mut file = tempfile::Builder::new()
        .prefix("tracetail-")
        .suffix(suffix)
        .tempfile()?;
    file.write_all(text.as_bytes())?;
    // Our own input may be the pipe that the spans come through.
    let keyboard = std::fs::File::open(if cfg!(windows) { "CONIN$" } else { "/dev/tty" })
        .map_or_else(|_| Stdio::null(), Stdio::from);
    let status = Command::new(program)
        .args(arguments)
        .arg(file.path())
        .stdin(keyboard)
        .status();
    let status = status.with_context(|| {
        format!(
            "cannot start {program}; set ${}",
            variables[variables.len() - 1]
        )
    })?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}

/// On Windows a backslash separates folders, and escapes nothing.
fn words_of(command: &str, is_windows: bool) -> Result<Vec<String>, shell_words::ParseError> {
    if is_windows {
        shell_words::split(&command.replace('\\', r"\\"))
    } else {
        shell_words::split(command)
    }
}

#[cfg(test)]
mod tests {
    use super::words_of;

    #[test]
    fn a_windows_path_keeps_its_backslashes() {
        assert_eq!(
            words_of(r"C:\tools\vim.exe -R", true).unwrap(),
            [r"C:\tools\vim.exe", "-R"]
        );
        assert_eq!(
            words_of(r#""\\host\Program Files\code.exe" --wait"#, true).unwrap(),
            [r"\\host\Program Files\code.exe", "--wait"]
        );
        assert_eq!(words_of(r"my\ editor", false).unwrap(), ["my editor"]);
    }
}
