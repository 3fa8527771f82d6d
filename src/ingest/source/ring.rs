//! Copies of bytes within a fixed capacity, where the newest overwrite the oldest.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

use super::file::fill_at;

/// Small copies that follow each other are joined up to this size, so that the index stays small.
const JOINED: u64 = 256 << 10;

pub enum Backing {
    Memory(Vec<u8>),
    /// Made on first use, and unlinked, so that it is private and vanishes with the process.
    TemporaryFile(Option<File>),
}

impl Backing {
    fn write(&mut self, bytes: &[u8], at: u64) -> io::Result<()> {
        match self {
            Self::Memory(memory) => {
                let mut cursor = io::Cursor::new(memory);
                cursor.set_position(at);
                cursor.write_all(bytes)
            }
            Self::TemporaryFile(slot) => {
                let file = match slot {
                    Some(file) => file,
                    None => slot.insert(tempfile::tempfile()?),
                };
                file.seek(SeekFrom::Start(at))?;
                file.write_all(bytes)
            }
        }
    }

    fn fill(&self, bytes: &mut [u8], at: u64) -> bool {
        match self {
            Self::Memory(memory) => {
                bytes.copy_from_slice(&memory[at as usize..][..bytes.len()]);
                true
            }
            Self::TemporaryFile(file) => file.as_ref().is_some_and(|file| fill_at(file, bytes, at)),
        }
    }
}

/// Where a copy lies in the backing.
#[derive(Clone, Copy)]
struct KeptCopy {
    start: u64,
    length: u64,
}

pub struct Ring {
    backing: Backing,
    pub capacity: u64,
    /// Where the next copy goes.
    cursor: u64,
    /// By the position of the original.
    copies: BTreeMap<u64, KeptCopy>,
    oldest_first: VecDeque<u64>,
    /// Why a write failed, if one has.
    pub failure: Option<io::Error>,
}

impl Ring {
    pub fn new(backing: Backing, capacity: u64) -> Self {
        Self {
            backing,
            capacity,
            cursor: 0,
            copies: BTreeMap::new(),
            oldest_first: VecDeque::new(),
            failure: None,
        }
    }

    /// A full disk only means that the ring starts over sooner.
    pub fn keep(&mut self, position: u64, bytes: &[u8]) {
        let length = bytes.len() as u64;
        if length > self.capacity {
            return;
        }
        if self.cursor + length <= self.capacity && self.write(position, bytes) {
            return;
        }
        self.forget_up_to(u64::MAX);
        self.cursor = 0;
        self.write(position, bytes);
    }

    fn write(&mut self, position: u64, bytes: &[u8]) -> bool {
        let (start, length) = (self.cursor, bytes.len() as u64);
        self.forget_up_to(start + length);
        if let Err(error) = self.backing.write(bytes, start) {
            tracing::debug!(%error, "cannot write to the spool");
            self.failure = Some(error);
            return false;
        }
        self.cursor += length;
        if let Some(&newest) = self.oldest_first.back()
            && let Some(copy) = self.copies.get_mut(&newest)
            && newest + copy.length == position
            && copy.start + copy.length == start
            && copy.length < JOINED
        {
            copy.length += length;
        } else {
            self.copies.insert(position, KeptCopy { start, length });
            self.oldest_first.push_back(position);
        }
        true
    }

    /// Forgets the copies that start between the cursor and `end`. They are always the oldest.
    fn forget_up_to(&mut self, end: u64) {
        while let Some(oldest) = self.oldest_first.front() {
            let is_clear = |copy: &KeptCopy| !(self.cursor..end).contains(&copy.start);
            if self.copies.get(oldest).is_some_and(is_clear) {
                return;
            }
            self.copies.remove(oldest);
            self.oldest_first.pop_front();
        }
    }

    /// Whether it had all the bytes from `position` on.
    pub fn fill(&self, mut bytes: &mut [u8], mut position: u64) -> bool {
        while !bytes.is_empty() {
            let Some((first, copy)) = self.copies.range(..=position).next_back() else {
                return false;
            };
            let skipped = position - first;
            let length = copy.length.saturating_sub(skipped).min(bytes.len() as u64);
            let (part, rest) = bytes.split_at_mut(length as usize);
            if length == 0 || !self.backing.fill(part, copy.start + skipped) {
                return false;
            }
            bytes = rest;
            position += length;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_reads_as_it_was_written_or_not_at_all() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut ring = Ring::new(Backing::TemporaryFile(None), 1000);
        let mut written = Vec::new();
        let mut position = 0;
        for byte in 0..=255 {
            let bytes = vec![byte; rng.usize(1..300)];
            position += rng.u64(..2);
            ring.keep(position, &bytes);
            written.push((position, bytes.clone()));
            position += bytes.len() as u64;

            let mut held = 0;
            for (position, original) in &written {
                let mut copy = vec![0; original.len()];
                if ring.fill(&mut copy, *position) {
                    assert_eq!(&copy, original);
                    held += copy.len();
                } else {
                    assert_ne!(original, &bytes, "the newest is always there");
                }
            }
            assert!(held <= 1000);
        }
    }
}
