//! Bytes: which files to read, following them as they grow and rotate, and reading a range again later.
//!
//! - A **segment** is one unbroken run of bytes: a pipe, or a file until it is truncated. It outlives a rename.
//! - A **scan** looks at the paths that may have changed, and tells which segments are new or have grown.
//! - A **backup** is what a rotation leaves beside a named file.
//! - The **spool** is a temporary file with copies of what cannot be read again: pipes and packed files.

mod backup;
mod departed;
#[cfg(unix)]
mod fifo;
mod file;
mod files;
mod follow;
mod handles;
mod locator;
mod pipe;
mod poll_schedule;
mod ring;
mod store;
mod tail;
mod watch;

use std::io::Read;
use std::path::{Path, PathBuf};

pub use file::FileId;
pub use follow::Follower;
pub use locator::{Locator, SegmentId};
pub use store::{Composer, Gone, SPOOL_LIMIT, Store};
pub use tail::Tail;
pub use watch::{InputWaker, announce_write};

/// Says by its path whether a file in a folder is to be opened.
pub type FileFilter = fn(&Path) -> bool;

/// What one look at the paths found.
#[derive(Default)]
pub struct Scan {
    pub streams: Vec<Stream>,
    /// Known segments that may have more to read, or have ended.
    pub touched: Vec<SegmentId>,
    /// The paths that have come to be unread, and with `None` those that no longer are.
    pub unread: Vec<(PathBuf, Option<Unread>)>,
}

/// A new segment.
pub struct Stream {
    pub segment: SegmentId,
    /// Absent for a file, which is read through a [`Tail`].
    pub pipe: Option<Box<dyn Read + Send>>,
    /// How many of its bytes were there before we came.
    pub backlog: u64,
    /// The user named it. A file that was found in a folder may well be no trace at all.
    pub is_named: bool,
}

/// Why a path is not read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unread {
    /// A named path that does not exist, or not yet.
    Missing(String),
    Failed {
        cause: String,
        is_named: bool,
    },
    /// Something in a folder that is not meant to be read.
    Ignored(&'static str),
}
