//! Tells when a file repeats another, as a backup does. Its spans may have been evicted too long ago to be known.

use foldhash::HashMap;

use crate::ingest::source::SegmentId;

/// What a chunk tells of the file that it is from.
#[derive(Clone, Copy)]
pub struct ChunkExtent {
    /// A digest of its first span or log record, with its place. Files that agree in this are copies.
    pub first_record: Option<u64>,
    /// In the unpacked stream.
    pub end: u64,
}

#[derive(Default)]
pub struct Copies {
    first_records: HashMap<SegmentId, u64>,
    /// By first record, how far any of the copies has been read.
    read_up_to: HashMap<u64, u64>,
}

impl Copies {
    /// Returns whether all of it was read from another copy. The chunks of a segment must come in their order.
    pub fn add(&mut self, segment: SegmentId, extent: ChunkExtent) -> bool {
        let Some(own) = extent.first_record else {
            return false;
        };
        let first_record = *self.first_records.entry(segment).or_insert(own);
        let read_up_to = self.read_up_to.entry(first_record).or_default();
        let is_repeat = extent.end <= *read_up_to;
        *read_up_to = extent.end.max(*read_up_to);
        is_repeat
    }
}
