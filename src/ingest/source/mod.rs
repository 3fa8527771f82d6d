//! Bytes: which files to read, following them as they grow and rotate, and reading a range again later.

mod follow;
mod pipe;
mod store;
mod tail;
mod wake;

use std::io::Read;

pub use follow::Follower;
pub use store::{Gone, Locator, SegmentId, Store};
pub use wake::Waker;

/// One unbroken run of bytes: a file until it is truncated, or a pipe.
pub struct Stream {
    pub segment: SegmentId,
    /// While following, this fails with `WouldBlock` where it has nothing more for now.
    pub reader: Box<dyn Read + Send>,
    /// How many bytes were on disk at the start, to be read again from there. Later ones need a copy.
    pub on_disk: u64,
    /// Found in a folder, so it may well be no trace at all.
    pub unsolicited: bool,
}
