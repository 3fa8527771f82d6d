//! A set of digests that forgets the oldest, for recognising what was let go.

use std::hash::Hash;

use foldhash::HashSet;

use crate::base::digest;

/// What one digest takes in a hash set, at worst.
const BYTES_EACH: u64 = 20;

pub struct Remembered {
    current: HashSet<u64>,
    previous: HashSet<u64>,
    /// How many make a generation.
    capacity: usize,
}

impl Remembered {
    pub fn within(bytes: u64) -> Self {
        Self {
            current: HashSet::default(),
            previous: HashSet::default(),
            capacity: usize::try_from(bytes / BYTES_EACH / 2).unwrap_or(usize::MAX),
        }
    }

    pub fn insert(&mut self, value: impl Hash) {
        if self.current.len() >= self.capacity {
            std::mem::swap(&mut self.current, &mut self.previous);
            self.current.clear();
        }
        self.current.insert(digest(value));
    }

    pub fn is_empty(&self) -> bool {
        self.current.is_empty()
    }

    #[inline]
    pub fn contains(&self, value: impl Hash) -> bool {
        if self.is_empty() {
            return false;
        }
        let digest = digest(value);
        self.current.contains(&digest) || self.previous.contains(&digest)
    }
}
