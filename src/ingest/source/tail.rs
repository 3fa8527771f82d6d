//! Reads one file from its start, and notices when what was read is no longer there.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use same_file::Handle;

use super::Store;
use super::store::read_at;

/// Records of one emitter begin and end alike, so the fingerprint must be long enough to take in ids.
const FINGERPRINT: usize = 4096;

pub struct Tail {
    file: Arc<Handle>,
    store: Arc<Store>,
    position: u64,
    /// The bytes just before `position`.
    fingerprint: Vec<u8>,
    /// Present when following; set once the file has been truncated.
    truncated: Option<Arc<AtomicBool>>,
}

impl Tail {
    pub fn new(file: Arc<Handle>, store: Arc<Store>, truncated: Option<Arc<AtomicBool>>) -> Self {
        Self {
            file,
            store,
            position: 0,
            fingerprint: Vec::new(),
            truncated,
        }
    }

    fn is_intact(&self) -> io::Result<bool> {
        let found = &mut [0; FINGERPRINT][..self.fingerprint.len()];
        let length = read_at(
            self.file.as_file(),
            found,
            self.position - found.len() as u64,
        )?;
        Ok(found[..length] == self.fingerprint)
    }
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = read_at(self.file.as_file(), buffer, self.position)?;
        if let Some(truncated) = &self.truncated {
            // Checked after the read: a file can be emptied and outgrow the old offset at any moment.
            if truncated.load(Relaxed) || !self.is_intact()? {
                truncated.store(true, Relaxed);
                return Ok(0);
            }
            if length == 0 && !buffer.is_empty() {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            self.fingerprint
                .extend_from_slice(&buffer[length.saturating_sub(FINGERPRINT)..length]);
            self.fingerprint
                .drain(..self.fingerprint.len().saturating_sub(FINGERPRINT));
        }
        self.position += length as u64;
        self.store.bytes_read.fetch_add(length as u64, Relaxed);
        Ok(length)
    }
}
