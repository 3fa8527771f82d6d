//! The file that requests are appended to, a whole line or nothing.

use std::fs::{DirBuilder, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};

use crate::ingest::source::{FileId, announce_write};

pub struct Appender {
    path: PathBuf,
    file: Arc<File>,
    id: FileId,
    /// The path without links, as followers know it.
    real_path: PathBuf,
    /// The files that were written since the last sync. After a rotation there are two.
    unsynced: Vec<Arc<File>>,
}

impl Appender {
    pub fn open(path: PathBuf) -> anyhow::Result<Self> {
        let cannot_open = || format!("cannot open {} (--out)", path.display());
        let appender = Self::at(&path).with_context(cannot_open)?;
        ensure!(
            !is_binary(&appender.file).with_context(cannot_open)?,
            "{} is compressed or binary, so lines cannot be added to it: name another file with --out",
            path.display()
        );
        Ok(appender)
    }

    fn at(path: &Path) -> io::Result<Self> {
        let file = open_private(path)?;
        Ok(Self {
            path: path.into(),
            id: FileId::of(&file)?,
            file: Arc::new(file),
            real_path: path.canonicalize().unwrap_or_else(|_| path.into()),
            unsynced: Vec::new(),
        })
    }

    pub fn append(&mut self, line: &[u8]) -> anyhow::Result<()> {
        self.append_under_the_name(line)
            .with_context(|| format!("cannot write to {}", self.path.display()))
    }

    /// The caller syncs them, so that no request has to wait for the disk.
    pub fn take_unsynced(&mut self) -> Vec<Arc<File>> {
        std::mem::take(&mut self.unsynced)
    }

    /// Lets go of a file whose name another has taken, so that rotation frees the disk even while nothing arrives.
    pub fn release_if_replaced(&mut self) {
        if FileId::named(&self.path).is_some_and(|id| id != self.id) {
            // The next line tries again, and reports a failure.
            self.reopen().ok();
        }
    }

    /// A file that was rotated away is about to be compressed or deleted. If that happens during the write, the line
    /// goes to the new file too: a span that is read twice counts once.
    fn append_under_the_name(&mut self, line: &[u8]) -> io::Result<()> {
        if !self.has_name() {
            self.reopen()?;
        }
        self.write(line)?;
        if !self.has_name() {
            self.reopen()?;
            self.write(line)?;
        }
        Ok(())
    }

    fn has_name(&self) -> bool {
        FileId::named(&self.path) == Some(self.id)
    }

    fn reopen(&mut self) -> io::Result<()> {
        tracing::debug!(path = ?self.path, "rotated, so opened again");
        let reopened = Self::at(&self.path)?;
        *self = Self {
            unsynced: self.take_unsynced(),
            ..reopened
        };
        Ok(())
    }

    fn write(&mut self, line: &[u8]) -> io::Result<()> {
        let is_current = |file| Arc::ptr_eq(file, &self.file);
        if !self.unsynced.iter().any(is_current) {
            self.unsynced.push(self.file.clone());
        }
        // Receivers may share a file, and one must not cut back the other's line. On Windows a lock stops readers too.
        let is_locked = cfg!(unix) && self.file.lock().is_ok();
        let written = append_or_undo(&self.file, line);
        if is_locked {
            self.file.unlock().ok();
        }
        announce_write(&self.real_path);
        written
    }
}

fn append_or_undo(mut file: &File, line: &[u8]) -> io::Result<()> {
    let length = file.metadata()?.len();
    let mut last = *b"\n";
    if length > 0 {
        file.seek(SeekFrom::Start(length - 1))?;
        // A file that was emptied just now has no last byte, and needs no line break.
        file.read_exact(&mut last).ok();
    }
    let end_of_torn_line: &[u8] = if last == *b"\n" { b"" } else { b"\n" };
    let written = file
        .write_all(end_of_torn_line)
        .and_then(|()| file.write_all(line));
    if written.is_err() {
        // If this fails too, the next line starts by ending the torn one.
        file.set_len(length).ok();
    }
    written
}

/// Creates the file and its folders for this user alone, since traces hold prompts.
fn open_private(path: &Path) -> io::Result<File> {
    let (mut folders, mut options) = (DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        options.mode(0o600);
    }
    if let Some(parent) = path.parent() {
        folders.recursive(true).create(parent)?;
    }
    options.read(true).append(true).create(true).open(path)
}

/// Whether it starts as gzip, zstd or the Collector's length prefix, which a line of text would spoil.
fn is_binary(mut file: &File) -> io::Result<bool> {
    let mut start = [b' '; 2];
    if file.metadata()?.len() >= 2 {
        file.read_exact(&mut start)?;
    }
    Ok(matches!(start, [0x1f, 0x8b] | [0x28, 0xb5] | [0, _]))
}
