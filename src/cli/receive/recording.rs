//! The file that `listen` or `run` appends to, and the latest of them as an input.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::Context;
use tempfile::TempPath;

use crate::base::text::safe_line;
use crate::cli::console::say;
use crate::cli::input::Paths;
use crate::receiver::{self, ReceiverStatus};
use crate::render::output::temporary_file;

pub struct Recording {
    pub path: PathBuf,
    /// The user chose its path.
    pub is_named: bool,
    /// Its length before this command, if it was there.
    earlier: Option<u64>,
}

impl Recording {
    /// With no `path`, a new one in the state folder.
    pub fn new(path: Option<PathBuf>) -> anyhow::Result<Self> {
        let is_named = path.is_some();
        let path = path.map_or_else(receiver::new_recording, Ok)?;
        Ok(Self {
            earlier: path.metadata().ok().map(|found| found.len()),
            path,
            is_named,
        })
    }

    /// So that it can be found as the latest recording, wherever it lies.
    pub fn remember(&self) {
        if self.is_named
            && let Err(error) = receiver::remember_recording(&self.path)
        {
            tracing::debug!(%error, "cannot remember the recording");
        }
    }

    /// Removes the file if this command made it, and nothing came. Returns whether it did.
    pub fn remove_if_unused(&self) -> bool {
        let is_empty = self.path.metadata().is_ok_and(|found| found.len() == 0);
        self.earlier.is_none() && is_empty && fs::remove_file(&self.path).is_ok()
    }

    /// It does not if it was rotated meanwhile, or is no file.
    pub fn holds_all_of(&self, status: &ReceiverStatus) -> bool {
        let expected = self.earlier.unwrap_or(0) + status.bytes();
        self.path
            .metadata()
            .is_ok_and(|found| found.len() >= expected)
    }

    /// A copy of what this command has added, if that is not all of the file.
    pub fn own_part(&self) -> io::Result<Option<TempPath>> {
        let Some(start @ 1..) = self.earlier else {
            return Ok(None);
        };
        let (mut copy, path) = temporary_file(&std::env::temp_dir())?;
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(start))?;
        io::copy(&mut file, &mut copy)?;
        Ok(Some(path))
    }

    pub fn how_to_open(&self) -> String {
        let path = self.path.to_string_lossy();
        let word = shell_words::quote(&path);
        format!("Open it with: tracetail {}", safe_line(&word))
    }
}

impl Paths {
    /// The latest recording, if the user has named nothing to read.
    pub fn or_latest_recording(self) -> anyhow::Result<Self> {
        if !self.is_empty() {
            return Ok(self);
        }
        let latest = receiver::recordings().into_iter().next().context(
            "there is no recording yet: name a file or a folder, or make one with `tracetail run -- COMMAND`",
        )?;
        let name = latest.to_string_lossy();
        say(&format!(
            "Reading the latest recording, {}",
            safe_line(&name)
        ));
        Ok(Self::of(vec![latest]))
    }
}
