//! Where output goes: styled text to a terminal, and files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use crossterm::style::ContentStyle;
use parking_lot::Mutex;
use ratatui::backend::IntoCrossterm;
use rayon::prelude::*;
use tempfile::TempPath;

use crate::ingest::source::Store;
use crate::render::text::Page;
use crate::render::text::style::{Looks, PLAIN, ascii};

/// The files that are being written under temporary names.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A private file in `folder` that is removed when its path is dropped, or by [`remove_unfinished`].
pub fn temporary_file(folder: &Path) -> io::Result<(File, TempPath)> {
    // Taken first, so that no signal falls between making the file and listing it.
    let mut unfinished = UNFINISHED.lock();
    let file = tempfile::Builder::new()
        .prefix(".tracetail-")
        .tempfile_in(folder)?;
    unfinished.push(file.path().into());
    Ok(file.into_parts())
}

pub fn write_page(out: &mut impl Write, page: &Page, looks: Looks) -> io::Result<()> {
    for line in &page.lines {
        let last = line
            .spans
            .iter()
            .rposition(|span| !span.content.trim().is_empty())
            .map_or(0, |at| at + 1);
        for (at, span) in line.spans[..last].iter().enumerate() {
            let text = if at + 1 == last {
                span.content.trim_end()
            } else {
                &span.content
            };
            let converted = looks
                .ascii
                .then(|| text.chars().map(ascii).collect::<String>());
            let text = converted.as_deref().unwrap_or(text);
            if looks.no_colour || span.style == PLAIN {
                out.write_all(text.as_bytes())?;
            } else {
                write!(
                    out,
                    "{}",
                    IntoCrossterm::<ContentStyle>::into_crossterm(span.style).apply(text)
                )?;
            }
        }
        out.write_all(b"\n")?;
    }
    Ok(())
}

/// Runs of items that each weigh about as much as `limit`.
pub fn groups<T>(items: &[T], limit: usize, weight: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let mut load = 0;
    let is_last = |item: &T| {
        load = if load >= limit { 0 } else { load } + weight(item);
        load >= limit
    };
    items.split_inclusive(is_last).collect()
}

/// Works through `items` in groups on all cores, and hands over the results in order. Few are held at once.
pub fn in_order<T: Sync, R: Send>(
    items: &[T],
    weight: impl Fn(&T) -> usize,
    work: impl Fn(&[T]) -> R + Sync,
    mut take: impl FnMut(R) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    /// About so many spans make a group.
    const GROUP: usize = 2048;
    let groups = groups(items, GROUP, weight);
    if let [only] = groups[..] {
        return take(work(only));
    }
    // One round is taken while the next is worked on.
    let mut done = Vec::new();
    for round in groups.chunks(2 * rayon::current_num_threads()) {
        let mut next = Vec::new();
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| {
                round
                    .par_iter()
                    .map(|group| work(group))
                    .collect_into_vec(&mut next)
            });
            done.drain(..).try_for_each(&mut take)
        })?;
        done = next;
    }
    done.into_iter().try_for_each(take)
}

/// A file that only its owner can read, which gets its name when it is finished.
pub struct Output {
    writer: BufWriter<Box<dyn Write + Send>>,
    path: PathBuf,
    /// Absent for standard output, devices and pipes.
    temporary: Option<TempPath>,
    force: bool,
    condition: fn() -> anyhow::Result<()>,
}

impl Output {
    /// `-` is standard output. An existing file needs `force`, and one of the `inputs` is always refused.
    pub fn create(path: &Path, force: bool, inputs: &Store) -> anyhow::Result<Self> {
        let context = || format!("cannot write {}", path.display());
        let (writer, temporary): (Box<dyn Write + Send>, _) = match fs::metadata(path) {
            _ if path == Path::new("-") => (Box::new(io::stdout()), None),
            Ok(found) if found.is_dir() => bail!("{} is a folder", path.display()),
            Ok(found) if !found.is_file() => (
                Box::new(
                    File::options()
                        .write(true)
                        .open(path)
                        .with_context(context)?,
                ),
                None,
            ),
            found => {
                ensure!(
                    !inputs.has_read(path),
                    "{} is an input, and inputs are never written",
                    path.display()
                );
                ensure!(
                    force || found.is_err(),
                    "{} exists; --force replaces it",
                    path.display()
                );
                let folder = std::path::absolute(path)?.with_file_name("");
                let (file, temporary) = temporary_file(&folder).with_context(context)?;
                (Box::new(file), Some(temporary))
            }
        };
        Ok(Self {
            writer: BufWriter::with_capacity(1 << 16, writer),
            path: path.into(),
            temporary,
            force,
            condition: || Ok(()),
        })
    }

    /// Has [`Output::finish`] fail, and leave no file, unless this then holds.
    pub fn provided(self, condition: fn() -> anyhow::Result<()>) -> Self {
        Self { condition, ..self }
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        self.flush()?;
        (self.condition)()?;
        let Some(file) = self.temporary else {
            return Ok(());
        };
        let named = if self.force {
            file.persist(&self.path)
        } else {
            file.persist_noclobber(&self.path)
        };
        named
            .map_err(|failure| failure.error)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(
            error.kind(),
            format!("cannot write {}: {error}", self.path.display()),
        )
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes).map_err(|error| self.named(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|error| self.named(error))
    }
}

/// For a process that a signal is about to end. No temporary file can be made afterwards.
pub fn remove_unfinished() {
    let unfinished = UNFINISHED.lock();
    for path in unfinished.iter() {
        fs::remove_file(path).ok();
    }
    std::mem::forget(unfinished);
}
