//! Reads the file of a segment, and notices when what was read is no longer there.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::file::{fill_at, read_at};
use super::{SegmentId, Store};
use crate::base::digest;

/// Records of one emitter begin and end alike, so the fingerprint must be long enough to take in ids.
const FINGERPRINT: u64 = 4096;

/// How far a followed file has been read.
#[derive(Clone, Copy, Default)]
pub(super) struct ReadMark {
    pub length: u64,
    /// The digest of the last bytes of that.
    fingerprint: u64,
    /// The file was once seen without them.
    pub is_broken: bool,
}

impl ReadMark {
    /// The last bytes that were read, if the file has them at the same place.
    fn last_bytes_in(self, file: &File) -> Option<Vec<u8>> {
        if self.length == 0 {
            return Some(Vec::new());
        }
        let length = self.length.min(FINGERPRINT);
        let mut bytes = vec![0; length as usize];
        let is_there = fill_at(file, &mut bytes, self.length - length);
        (is_there && digest(&bytes) == self.fingerprint).then_some(bytes)
    }

    pub fn holds_for(self, file: &File) -> bool {
        !self.is_broken && self.last_bytes_in(file).is_some()
    }
}

/// It has no handle of its own, so any number of them may wait.
pub struct Tail {
    store: Arc<Store>,
    segment: SegmentId,
    offset: u64,
    /// For a file that is read once, the size that it had. With none, a read at its end fails with `WouldBlock`.
    promised: Option<u64>,
}

impl Tail {
    /// Reads a file to its present end.
    pub fn once(store: Arc<Store>, segment: SegmentId) -> io::Result<Self> {
        let size = store.open(segment)?.metadata()?.len();
        Ok(Self {
            store,
            segment,
            offset: 0,
            promised: Some(size),
        })
    }

    pub fn following(store: Arc<Store>, segment: SegmentId, offset: u64) -> io::Result<Self> {
        // One that is not found may turn up under another name.
        if let Err(error) = store.open(segment)
            && error.kind() != ErrorKind::NotFound
        {
            return Err(error);
        }
        Ok(Self {
            store,
            segment,
            offset,
            promised: None,
        })
    }

    fn read_once(&self, buffer: &mut [u8], promised: u64) -> io::Result<usize> {
        let length = read_at(&*self.store.open(self.segment)?, buffer, self.offset)?;
        if length == 0 && !buffer.is_empty() && self.offset < promised {
            return Err(io::Error::other("it was truncated while it was being read"));
        }
        Ok(length)
    }

    fn follow(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut progress = self.store.segment(self.segment).progress.lock();
        let file = match self.store.open(self.segment) {
            // The next scan finds its new name, or closes the segment.
            Err(error) if error.kind() == ErrorKind::NotFound && !progress.is_broken => {
                return Err(ErrorKind::WouldBlock.into());
            }
            Err(_) if progress.is_broken => return Ok(0),
            opened => opened?,
        };
        let length = read_at(&file, buffer, self.offset)?;
        // Checked after the read: a file can be emptied and outgrow the old offset at any moment.
        let last_bytes = progress.last_bytes_in(&file);
        progress.is_broken |= last_bytes.is_none();
        if progress.is_broken {
            return Ok(0);
        }
        if length == 0 && !buffer.is_empty() {
            return Err(ErrorKind::WouldBlock.into());
        }
        let end = self.offset + length as u64;
        if end > progress.length {
            let new = (end - progress.length).min(FINGERPRINT) as usize;
            let mut last_bytes = last_bytes.unwrap_or_default();
            last_bytes.extend_from_slice(&buffer[length - new..length]);
            last_bytes.drain(..last_bytes.len().saturating_sub(FINGERPRINT as usize));
            progress.length = end;
            progress.fingerprint = digest(&last_bytes);
        }
        Ok(length)
    }
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = match self.promised {
            Some(promised) => self.read_once(buffer, promised)?,
            None => self.follow(buffer)?,
        };
        self.offset += length as u64;
        self.store.bytes_read.fetch_add(length as u64, Relaxed);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ingest::source::Follower;

    #[test]
    fn a_file_that_is_truncated_under_a_command_does_not_just_end() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "0123456789").unwrap();
        let store = Arc::new(Store::default());
        let scan = Follower::new(&[file.path().into()], store.clone(), None).scan(false);
        let mut tail = Tail::once(store, scan.streams[0].segment).unwrap();
        tail.read_exact(&mut [0; 4]).unwrap();
        std::fs::write(&file, "").unwrap();
        let error = tail.read(&mut [0; 4]).unwrap_err();
        assert!(error.to_string().contains("truncated"));
    }
}
