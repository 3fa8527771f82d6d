//! Standard output and standard error: their width and colours, and the progress bar.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::base::units::plural;
use crate::engine::Snapshot;
use crate::render::output::write_page;
use crate::render::text::Page;
use crate::render::text::style::Looks;

/// A quicker load shows no bar.
const PATIENCE: Duration = Duration::from_millis(400);
/// Where no terminal sets a width, nothing is cut.
const UNLIMITED: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Console {
    is_stderr: bool,
    pub is_terminal: bool,
    pub looks: Looks,
}

/// A line on standard error. If that is closed, there is nobody to tell.
pub fn say(text: &str) {
    writeln!(io::stderr(), "{text}").ok();
}

pub fn stdout() -> impl Write {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

impl Console {
    pub fn out(ascii: bool) -> Self {
        Self::new(false, io::stdout().is_terminal(), ascii)
    }

    pub fn err(ascii: bool) -> Self {
        Self::new(true, io::stderr().is_terminal(), ascii)
    }

    fn new(is_stderr: bool, is_terminal: bool, ascii: bool) -> Self {
        let is_unwanted = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self {
            is_stderr,
            is_terminal,
            looks: Looks {
                no_colour: is_unwanted || !is_terminal,
                ascii,
            },
        }
    }

    pub fn page(self) -> Page {
        let size = self
            .is_terminal
            .then(crossterm::terminal::size)
            .and_then(Result::ok);
        Page::new(
            size.filter(|(columns, _)| *columns > 0)
                .map_or(UNLIMITED, |(columns, _)| columns.into()),
        )
    }

    pub fn print(self, write: impl FnOnce(&mut Page)) -> io::Result<()> {
        let mut page = self.page();
        write(&mut page);
        let mut out: Box<dyn Write> = if self.is_stderr {
            Box::new(BufWriter::new(io::stderr().lock()))
        } else {
            Box::new(stdout())
        };
        let written = write_page(&mut out, &page, self.looks).and_then(|()| out.flush());
        if self.is_stderr { Ok(()) } else { written }
    }
}

/// Shows how far a load is, on a terminal, and goes when it is dropped.
pub fn progress() -> impl FnMut(&Snapshot) {
    let (began, mut bar) = (Instant::now(), None);
    move |snapshot| {
        if began.elapsed() > PATIENCE {
            let style = || {
                ProgressStyle::with_template("{bar:30} {decimal_bytes} {msg}")
                    .unwrap_or_else(|_| ProgressStyle::default_bar())
                    .progress_chars("=> ")
            };
            let bar = bar.get_or_insert_with(|| ProgressBar::no_length().with_style(style()));
            let (read, found) = snapshot.store.progress();
            bar.set_message(plural(snapshot.tally.spans, "span"));
            bar.set_length(found.max(read));
            bar.set_position(read);
        }
    }
}
