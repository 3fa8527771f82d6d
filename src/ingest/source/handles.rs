//! The few files that are kept open. The others are opened again when they are needed.

use std::collections::VecDeque;
use std::fs::File;
use std::sync::Arc;

use super::SegmentId;

const LIMIT: usize = 48;

/// The most recently used is first.
#[derive(Default)]
pub struct Handles(VecDeque<(SegmentId, Arc<File>)>);

impl Handles {
    pub fn get(&mut self, segment: SegmentId) -> Option<Arc<File>> {
        let file = self.remove(segment)?;
        self.0.push_front((segment, file.clone()));
        Some(file)
    }

    pub fn insert(&mut self, segment: SegmentId, file: Arc<File>) {
        self.remove(segment);
        self.0.truncate(LIMIT - 1);
        self.0.push_front((segment, file));
    }

    pub fn remove(&mut self, segment: SegmentId) -> Option<Arc<File>> {
        let at = self.0.iter().position(|(known, _)| *known == segment)?;
        self.0.remove(at).map(|(_, file)| file)
    }
}
