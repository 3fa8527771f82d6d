//! Finds the bytes of a record again, in its file or in a private copy, and proves that they are the same.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::base::digest;
use parking_lot::{Mutex, RwLock};
use same_file::Handle;

/// The most that is copied aside. Past it figures stay right, but new records cannot be read back.
const SPOOL_LIMIT: u64 = 8 << 30;
const OFFSET_BITS: u32 = 44;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SegmentId(u32);

/// Where a span or log record was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Locator {
    position: u64,
    length: u32,
    checksum: u16,
    /// Equal for spans that were written together, as one line of an appended file.
    batch: u16,
}

impl Locator {
    pub fn new(segment: SegmentId, offset: u64, bytes: &[u8], batch: u16) -> Self {
        let position = u64::from(segment.0) << OFFSET_BITS | offset;
        Self {
            position,
            length: bytes.len() as u32,
            checksum: checksum(bytes),
            batch,
        }
    }

    pub fn segment(self) -> SegmentId {
        SegmentId((self.position >> OFFSET_BITS) as u32)
    }

    pub fn offset(self) -> u64 {
        self.position & ((1 << OFFSET_BITS) - 1)
    }

    pub fn length(self) -> usize {
        self.length as usize
    }

    fn is_of(self, bytes: &[u8]) -> bool {
        checksum(bytes) == self.checksum
    }

    /// Size and checksum: the same for every copy of a record.
    pub fn content(self) -> (u32, u16) {
        (self.length, self.checksum)
    }

    /// Whether this was appended to the same file as `other`, in a later write.
    pub fn was_written_after(self, other: Self) -> bool {
        self.segment() == other.segment()
            && self.batch != other.batch
            && self.position > other.position
    }
}

fn checksum(bytes: &[u8]) -> u16 {
    digest(bytes) as u16
}

/// A record's bytes are no longer where they were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gone;

impl fmt::Display for Gone {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .write_str("its record is gone: the file was truncated or rewritten after it was read")
    }
}

impl std::error::Error for Gone {}

struct Segment {
    label: String,
    file: Option<Arc<Handle>>,
    copies: RwLock<Vec<Copied>>,
}

struct Copied {
    offset: u64,
    length: u64,
    spool_offset: u64,
}

/// Every segment read so far, with the spool that holds copies of bytes that may not be there again.
#[derive(Default)]
pub struct Store {
    segments: boxcar::Vec<Segment>,
    /// Unlinked, so that it is private and vanishes with the process.
    spool: OnceLock<io::Result<File>>,
    spooled: Mutex<u64>,
    pub(super) bytes_found: AtomicU64,
    pub(super) bytes_read: AtomicU64,
}

impl Store {
    pub(super) fn add(&self, label: String, file: Option<Arc<Handle>>) -> SegmentId {
        SegmentId(self.segments.push(Segment {
            label,
            file,
            copies: RwLock::default(),
        }) as u32)
    }

    fn segment(&self, id: SegmentId) -> &Segment {
        &self.segments[id.0 as usize]
    }

    /// The path that a segment was opened under.
    pub fn label(&self, id: SegmentId) -> &str {
        &self.segment(id).label
    }

    /// Whether a path names a file that was read, under that name or another.
    pub fn has_read(&self, path: &std::path::Path) -> bool {
        let is_input = |file: Handle| {
            let is_it = |segment: &Segment| {
                segment.file.as_deref().map_or_else(
                    || Handle::stdin().is_ok_and(|stdin| stdin == file),
                    |own| *own == file,
                )
            };
            self.segments.iter().any(|(_, segment)| is_it(segment))
        };
        Handle::from_path(path).is_ok_and(is_input)
    }

    pub fn is_pipe(&self, id: SegmentId) -> bool {
        self.segment(id).file.is_none()
    }

    /// Bytes read from files, and how many the files held when they were found.
    pub fn progress(&self) -> (u64, u64) {
        (
            self.bytes_read.load(Relaxed),
            self.bytes_found.load(Relaxed),
        )
    }

    /// Copies bytes aside. A full spool or disk only means that they cannot be read back.
    pub fn keep(&self, id: SegmentId, offset: u64, bytes: &[u8]) {
        let mut spooled = self.spooled.lock();
        let length = bytes.len() as u64;
        let Ok(mut spool) = self.spool.get_or_init(tempfile::tempfile).as_ref() else {
            return;
        };
        if *spooled + length > SPOOL_LIMIT {
            return;
        }
        // Windows moves the cursor on a positioned read, so it is set for each write.
        if io::Seek::seek(&mut spool, io::SeekFrom::Start(*spooled))
            .and_then(|_| spool.write_all(bytes))
            .is_err()
        {
            return;
        }
        let mut copies = self.segment(id).copies.write();
        match copies.last_mut() {
            Some(last)
                if last.offset + last.length == offset
                    && last.spool_offset + last.length == *spooled =>
            {
                last.length += length;
            }
            _ => {
                let at = copies.partition_point(|copy| copy.offset < offset);
                copies.insert(
                    at,
                    Copied {
                        offset,
                        length,
                        spool_offset: *spooled,
                    },
                );
            }
        }
        *spooled += length;
    }

    /// Fills `bytes` with the record at `locator`.
    pub fn read(&self, locator: Locator, bytes: &mut Vec<u8>) -> Result<(), Gone> {
        bytes.resize(locator.length(), 0);
        self.read_from(locator, bytes)
            .filter(|()| locator.is_of(bytes))
            .ok_or(Gone)
    }

    /// Fills `bytes` with many records, with one read for those that lie close together. Returns where each is.
    pub fn read_all(
        &self,
        locators: &[Locator],
        bytes: &mut Vec<u8>,
    ) -> Vec<Result<Range<usize>, Gone>> {
        /// Reading this much in vain costs less than another call.
        const GAP: u64 = 2048;
        let mut order: Vec<_> = locators.iter().copied().zip(0..).collect();
        order.sort_unstable_by_key(|(locator, _)| locator.position);
        let (mut places, mut filled) = (vec![Err(Gone); locators.len()], 0);
        let end_of = |locator: Locator| locator.position + u64::from(locator.length);
        for run in order.chunk_by(|a, b| b.0.position <= end_of(a.0) + GAP) {
            let (first, base) = (run[0].0, filled);
            filled += (run
                .iter()
                .map(|(locator, _)| end_of(*locator))
                .max()
                .unwrap_or(0)
                - first.position) as usize;
            bytes.resize(bytes.len().max(filled), 0);
            let is_read = self.read_from(first, &mut bytes[base..filled]).is_some();
            for &(locator, at) in run {
                let start = base + (locator.position - first.position) as usize;
                let own = &mut bytes[start..start + locator.length()];
                // A run may reach from the file into the spool, or over the end of a copy there.
                if is_read && locator.is_of(own)
                    || self.read_from(locator, own).is_some() && locator.is_of(own)
                {
                    places[at] = Ok(start..start + locator.length());
                }
            }
        }
        places
    }

    fn read_from(&self, locator: Locator, bytes: &mut [u8]) -> Option<()> {
        let (segment, offset) = (self.segment(locator.segment()), locator.offset());
        let copied = {
            let copies = segment.copies.read();
            let copy = copies[..copies.partition_point(|copy| copy.offset <= offset)].last();
            copy.filter(|copy| offset < copy.offset + copy.length)
                .map(|copy| copy.spool_offset + offset - copy.offset)
        };
        let (file, offset) = match (copied, self.spool.get()) {
            (Some(spool_offset), Some(Ok(spool))) => (spool, spool_offset),
            _ => (segment.file.as_ref()?.as_file(), offset),
        };
        (read_at(file, bytes, offset).ok()? == bytes.len()).then_some(())
    }
}

/// Reads at an offset, so that threads can share the file.
pub(super) fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, bytes, offset);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, bytes, offset);
}
