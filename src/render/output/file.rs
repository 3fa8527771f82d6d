//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
use tempfile::TempPath;

use crate::ingest::source::Store;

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
        let mut temporary = None;
        let writer: Box<dyn Write + Send> = match fs::metadata(path) {
            _ if path == Path::new("-") => Box::new(io::stdout()),
            Ok(found) if found.is_dir() => bail!("{} is a folder", path.display()),
            Ok(found) if !found.is_file() => {
                let device = File::options().write(true).open(path);
                Box::new(device.with_context(context)?)
            }
            found => {
                let name = path.display();
                ensure!(
                    !inputs.has_read(path),
                    "{name} is an input, and inputs are never written"
                );
                ensure!(
                    force || found.is_err(),
                    "{name} exists; --force replaces it"
                );
                let folder = std::path::absolute(path)?.with_file_name("");
                let (file, its_path) = temporary_file(&folder).with_context(context)?;
                temporary = Some(its_path);
                Box::new(file)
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
