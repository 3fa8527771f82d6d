//! Files that were deleted or moved out of sight. A few stay open, since their writer may not have noticed yet and
//! their content may be asked for; the others are closed, so that rotation frees the disk.

use std::collections::VecDeque;
use std::fs::File;
use std::sync::Arc;

use super::file::{FileId, Stamp, is_deleted};
use super::{SegmentId, Store};

/// So many stay open once they are read to their end, and so many at the very most.
const KEPT: usize = 4;
const LIMIT: usize = 64;
/// The most disk space that deleted files keep in use, once they are read and no longer written.
const DELETED_BYTES: u64 = 32 << 20;

struct Held {
    id: FileId,
    segment: SegmentId,
    file: Arc<File>,
}

/// The one that left last is first.
#[derive(Default)]
pub struct Departed(VecDeque<Held>);

impl Departed {
    pub fn add(&mut self, id: FileId, segment: SegmentId, file: Arc<File>) {
        self.0.push_front(Held { id, segment, file });
    }

    /// For one that has turned up under a name again.
    pub fn remove(&mut self, id: FileId) {
        self.0.retain(|held| held.id != id);
    }

    /// Adds those with unread bytes to `touched`, and returns those that are given up.
    pub fn review(&mut self, store: &Store, touched: &mut Vec<SegmentId>) -> Vec<FileId> {
        let mut given_up = Vec::new();
        let mut kept = 0;
        let mut deleted_bytes = 0;
        self.0.retain(|held| {
            let Ok(metadata) = held.file.metadata() else {
                given_up.push(held.id);
                return false;
            };
            let stamp = Stamp::of(&metadata);
            let progress = *store.segment(held.segment).progress.lock();
            let has_more = stamp.size > progress.length && !progress.is_broken;
            if is_deleted(&metadata) {
                deleted_bytes += stamp.size;
            }
            let is_in_the_way = kept >= KEPT || deleted_bytes > DELETED_BYTES && stamp.is_settled();
            if kept >= LIMIT || is_in_the_way && !has_more {
                given_up.push(held.id);
                return false;
            }
            if has_more {
                touched.push(held.segment);
            }
            kept += 1;
            true
        });
        given_up
    }
}
