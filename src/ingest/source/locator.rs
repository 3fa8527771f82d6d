//! Where a record lies, in sixteen bytes.

use crate::base::digest;

/// This leaves room for two million segments of 4 TiB each.
const OFFSET_BITS: u32 = 43;
/// The highest bit of an offset marks a composed record.
const COMPOSED: u64 = 1 << (OFFSET_BITS - 1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SegmentId(pub(super) u32);

impl SegmentId {
    /// One number for a segment and an offset in it.
    pub(super) fn position(self, offset: u64) -> u64 {
        u64::from(self.0) << OFFSET_BITS | offset
    }
}

/// Where a span or log record was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Locator {
    pub(super) position: u64,
    length: u32,
    checksum: u16,
    /// Equal for spans that were written together, as one line of an appended file.
    batch: u16,
}

impl Locator {
    pub fn new(segment: SegmentId, offset: u64, bytes: &[u8], batch: u16) -> Self {
        Self {
            position: segment.position(offset),
            length: bytes.len() as u32,
            checksum: checksum(bytes),
            batch,
        }
    }

    /// Of a record that is in no file, but is made on demand by the store's composer. `size` is an estimate.
    pub fn composed(segment: SegmentId, index: u32, size: u32) -> Self {
        Self {
            position: segment.position(COMPOSED | u64::from(index)),
            length: size,
            ..Self::default()
        }
    }

    pub fn is_composed(self) -> bool {
        self.position & COMPOSED != 0
    }

    pub fn segment(self) -> SegmentId {
        SegmentId((self.position >> OFFSET_BITS) as u32)
    }

    /// For a composed record, its index.
    pub fn offset(self) -> u64 {
        self.position & (COMPOSED - 1)
    }

    pub fn length(self) -> usize {
        self.length as usize
    }

    /// The position just after the record.
    pub(super) fn end(self) -> u64 {
        self.position + u64::from(self.length)
    }

    pub(super) fn is_of(self, bytes: &[u8]) -> bool {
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
