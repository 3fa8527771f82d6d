//! The file that requests are appended to, a whole line or nothing.

use std::fs::{DirBuilder, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};

use crate::ingest::source::{FileId, announce_write};

pub struct Appender {
    path: PathBuf,
    /// `None` after a rotation, until the next line comes.
    current: Option<OpenFile>,
    /// The files that were written since the last sync. After a rotation there are two.
    unsynced: Vec<Arc<File>>,
}

struct OpenFile {
    file: Arc<File>,
    id: FileId,
    /// The path without links, as followers know it.
    real_path: PathBuf,
}

impl OpenFile {
    fn at(path: &Path) -> io::Result<Self> {
        let file = open_private(path)?;
        Ok(Self {
            id: FileId::of(&file)?,
            file: Arc::new(file),
            real_path: path.canonicalize().unwrap_or_else(|_| path.into()),
        })
    }
}

impl Appender {
    pub fn open(path: PathBuf) -> anyhow::Result<Self> {
        let cannot_open = || format!("cannot open {} (--out)", path.display());
        let current = OpenFile::at(&path).with_context(cannot_open)?;
        ensure!(
            !is_binary(&current.file).with_context(cannot_open)?,
            "{} is compressed or binary, so lines cannot be added to it: name another file with --out",
            path.display()
        );
        Ok(Self {
            path,
            current: Some(current),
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

    /// Lets go of a file that has lost its name, so that rotation frees the disk even while nothing arrives.
    pub fn release_if_rotated(&mut self) {
        let is_rotated = |current: &mut OpenFile| FileId::named(&self.path) != Some(current.id);
        if self.current.take_if(is_rotated).is_some() {
            tracing::debug!(path = ?self.path, "rotated, so closed");
        }
    }

    /// A file that was rotated away is about to be compressed or deleted. If that happens during the write, the line
    /// goes to the new file too: a span that is read twice counts once.
    fn append_under_the_name(&mut self, line: &[u8]) -> io::Result<()> {
        self.release_if_rotated();
        self.write(line)?;
        self.release_if_rotated();
        if self.current.is_none() {
            self.write(line)?;
        }
        Ok(())
    }

    fn write(&mut self, line: &[u8]) -> io::Result<()> {
        let current = match &mut self.current {
            Some(current) => current,
            closed => closed.insert(OpenFile::at(&self.path)?),
        };
        let is_current = |file| Arc::ptr_eq(file, &current.file);
        if !self.unsynced.iter().any(is_current) {
            self.unsynced.push(current.file.clone());
        }
        // Receivers may share a file, and one must not cut back the other's line. On Windows a lock stops readers too.
        let is_locked = cfg!(unix) && current.file.lock().is_ok();
        let written = append_or_undo(&current.file, line);
        if is_locked {
            current.file.unlock().ok();
        }
        announce_write(&current.real_path);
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

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_deleted_file_is_closed_and_made_again_only_for_a_line() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.jsonl");
        let mut appender = Appender::open(path.clone()).unwrap();
        std::fs::remove_file(&path).unwrap();
        appender.release_if_rotated();
        assert!(appender.current.is_none() && !path.exists());
        appender.append(b"{}\n").unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"{}\n");
    }
}
