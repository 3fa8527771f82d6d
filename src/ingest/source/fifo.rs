//! A named pipe that takes one writer after another, even if each makes it anew.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};

use super::FileId;

/// How often a FIFO with no writer is asked for the next one's bytes.
const WRITER_POLL: Duration = Duration::from_millis(50);

/// It never ends: a read waits for the next writer.
pub struct Fifo {
    path: PathBuf,
    file: File,
}

impl Fifo {
    /// Nobody else can open what a shell passes as `/dev/stdin` or `/dev/fd/63`.
    pub fn is_at(path: &Path) -> bool {
        let is_fifo = path
            .metadata()
            .is_ok_and(|found| found.file_type().is_fifo());
        is_fifo
            && path
                .canonicalize()
                .is_ok_and(|real| !real.starts_with("/dev/fd"))
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        // A plain open would wait for a writer, and never notice that the FIFO was replaced meanwhile.
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
        let file = rustix::fs::open(path, flags, Mode::empty())?;
        rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
        Ok(Self {
            path: path.into(),
            file: file.into(),
        })
    }
}

impl Read for Fifo {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.file.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let is_replaced = FileId::named(&self.path) != Some(FileId::of(&self.file)?);
            if is_replaced && let Ok(new) = Self::open(&self.path) {
                *self = new;
            } else {
                std::thread::sleep(WRITER_POLL);
            }
        }
    }
}
