//! Bytes in memory that is used again by the same thread, so that a load neither allocates nor clears any.

use std::cell::RefCell;
use std::ops::Deref;

/// A thread keeps so many spare allocations, of at most this size.
const SPARES: usize = 2;
const SPARE_LIMIT: usize = 4 << 20;

thread_local!(static SPARE: RefCell<Vec<Vec<u8>>> = RefCell::default());

#[derive(Default)]
pub struct Buffer {
    /// What lies past the bytes is left over, and there to be read into.
    memory: Vec<u8>,
    /// What was taken off the front. The rest moves up only when more is read, since it may be very large.
    start: usize,
    length: usize,
}

impl Buffer {
    /// Empty, in memory that an earlier buffer has left, if there is any.
    pub fn spare() -> Self {
        Self {
            memory: SPARE.with_borrow_mut(Vec::pop).unwrap_or_default(),
            start: 0,
            length: 0,
        }
    }

    fn copy_of(bytes: &[u8]) -> Self {
        let mut buffer = Self::spare();
        buffer.room(bytes.len()).copy_from_slice(bytes);
        buffer.advance(bytes.len());
        buffer
    }

    /// So many bytes after the end, to be written and then taken in by [`Buffer::advance`].
    pub fn room(&mut self, size: usize) -> &mut [u8] {
        if self.start > 0 {
            self.memory
                .copy_within(self.start..self.start + self.length, 0);
            self.start = 0;
        }
        if self.memory.len() < self.length + size {
            self.memory.resize(self.length + size, 0);
        }
        &mut self.memory[self.length..][..size]
    }

    pub fn advance(&mut self, size: usize) {
        self.length += size;
    }

    /// Takes the first bytes off. The smaller part is the one that is copied out.
    pub fn split_to(&mut self, length: usize) -> Self {
        if length < self.length / 2 {
            let front = Self::copy_of(&self[..length]);
            self.start += length;
            self.length -= length;
            return front;
        }
        let mut front = std::mem::replace(self, Self::copy_of(&self[length..]));
        front.length = length;
        front
    }

    /// Gives back the memory that is not in use, for an input that has gone quiet.
    pub fn shrink(&mut self) {
        if self.memory.len() > 4 * self.length {
            *self = self.to_vec().into();
        }
    }
}

impl From<Vec<u8>> for Buffer {
    fn from(memory: Vec<u8>) -> Self {
        Self {
            start: 0,
            length: memory.len(),
            memory,
        }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.memory[self.start..][..self.length]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let memory = std::mem::take(&mut self.memory);
        if !(1..=SPARE_LIMIT).contains(&memory.len()) {
            return;
        }
        // This fails only while the thread ends, and then the memory is simply freed.
        _ = SPARE.try_with(|spares| {
            let mut spares = spares.borrow_mut();
            if spares.len() < SPARES {
                spares.push(memory);
            }
        });
    }
}
