//! Four-byte handles for values that many spans share. Interned values live as long as the process.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::Deref;

use hashbrown::HashTable;
use parking_lot::Mutex;

use super::digest;

pub struct Pool<T> {
    items: boxcar::Vec<T>,
    index: Mutex<HashTable<(u64, NonZeroU32)>>,
}

impl<T> Pool<T> {
    pub const fn empty() -> Self {
        Self {
            items: boxcar::Vec::new(),
            index: Mutex::new(HashTable::new()),
        }
    }
}

/// A type with a pool of its own.
pub trait Pooled: Sized + Send + Sync + 'static {
    fn pool() -> &'static Pool<Self>;
}

pub struct Interned<T>(NonZeroU32, PhantomData<T>);

impl<T: Pooled> Interned<T> {
    /// The value with this 64-bit digest, made on first use.
    pub fn by_digest(digest: u64, make: impl FnOnce() -> T) -> Self {
        Self::find_or_make(digest, |_| true, make)
    }

    fn find_or_make(digest: u64, is_it: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> Self {
        let pool = T::pool();
        let mut index = pool.index.lock();
        let matches = |&(known, id): &(u64, NonZeroU32)| {
            known == digest && is_it(Self(id, PhantomData).get())
        };
        let entry = index
            .entry(digest, matches, |entry| entry.0)
            .or_insert_with(|| {
                (
                    digest,
                    NonZeroU32::MIN.saturating_add(pool.items.push(make()) as u32),
                )
            });
        Self(entry.get().1, PhantomData)
    }

    #[inline]
    pub fn get(self) -> &'static T {
        &T::pool().items[self.0.get() as usize - 1]
    }

    /// Unique within the type, but dependent on arrival order: for grouping, never for output.
    pub fn slot(self) -> u32 {
        self.0.get()
    }

    /// The value that has this slot; `None` for 0.
    pub fn from_slot(slot: u32) -> Option<Self> {
        NonZeroU32::new(slot).map(|slot| Self(slot, PhantomData))
    }
}

impl<T: Pooled> Deref for Interned<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.get()
    }
}

impl<T> Clone for Interned<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Interned<T> {}

impl<T> PartialEq for Interned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Interned<T> {}

impl<T> Hash for Interned<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: Pooled + fmt::Debug> fmt::Debug for Interned<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(formatter)
    }
}

/// An interned string. Names sort by their text.
pub type Name = Interned<Box<str>>;

impl Pooled for Box<str> {
    fn pool() -> &'static Pool<Self> {
        static POOL: Pool<Box<str>> = Pool::empty();
        &POOL
    }
}

impl Name {
    pub fn new(text: &str) -> Self {
        Self::find_or_make(digest(text), |known| **known == *text, || text.into())
    }

    pub fn as_str(self) -> &'static str {
        self.get()
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other {
            Ordering::Equal
        } else {
            self.as_str().cmp(other.as_str())
        }
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl serde::Serialize for Name {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
