//! The file that requests are appended to, a whole line or nothing.

use std::fs::{DirBuilder, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use etcetera::BaseStrategy;

use crate::base::now;
use crate::base::units::local_time;

/// A new name in the user's state folder. Nothing is created until the receiver starts.
pub fn default_output() -> anyhow::Result<PathBuf> {
    let folders = etcetera::choose_base_strategy()
        .context("cannot find your home folder: name a file with --out")?;
    let name = format!(
        "{}-{}.jsonl",
        local_time(now(), "%Y-%m-%d-%H%M%S"),
        std::process::id()
    );
    Ok(folders
        .state_dir()
        .unwrap_or_else(|| folders.data_dir())
        .join("tracetail")
        .join(name))
}

pub struct Output {
    path: PathBuf,
    file: File,
}

impl Output {
    pub fn open(path: PathBuf) -> anyhow::Result<Self> {
        let cannot_open = || format!("cannot open {} (--out)", path.display());
        let mut file = open_private(&path).with_context(cannot_open)?;
        ensure!(
            !is_binary(&mut file).with_context(cannot_open)?,
            "{} is compressed or binary, so lines cannot be added to it: name another file with --out",
            path.display()
        );
        Ok(Self { path, file })
    }

    pub fn append(&mut self, line: &[u8]) -> anyhow::Result<()> {
        self.append_in_turn(line)
            .with_context(|| format!("cannot write to {}", self.path.display()))
    }

    fn append_in_turn(&mut self, line: &[u8]) -> io::Result<()> {
        // Nobody could read what goes to a deleted file.
        if !self.path.exists() {
            self.file = open_private(&self.path)?;
        }
        // Receivers may share a file, and one must not cut back the other's line. On Windows a lock stops readers too.
        let is_locked = cfg!(unix) && self.file.lock().is_ok();
        let written = self.append_or_undo(line);
        if is_locked {
            self.file.unlock().ok();
        }
        written
    }

    fn append_or_undo(&mut self, line: &[u8]) -> io::Result<()> {
        let length = self.file.metadata()?.len();
        let mut last = *b"\n";
        if length > 0 {
            self.file.seek(SeekFrom::Start(length - 1))?;
            self.file.read_exact(&mut last)?;
        }
        let end_of_torn_line: &[u8] = if last == *b"\n" { b"" } else { b"\n" };
        self.file
            .write_all(end_of_torn_line)
            .and_then(|()| self.file.write_all(line))
            .inspect_err(|_| {
                // If this fails too, the next line starts by ending the torn one.
                self.file.set_len(length).ok();
            })
    }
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
fn is_binary(file: &mut File) -> io::Result<bool> {
    let mut start = [b' '; 2];
    if file.metadata()?.len() >= 2 {
        file.read_exact(&mut start)?;
    }
    Ok(matches!(start, [0x1f, 0x8b] | [0x28, 0xb5] | [0, _]))
}
