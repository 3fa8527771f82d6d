//! Small things that every layer uses.

pub mod intern;
pub mod key_map;
pub mod pack;
pub mod privacy;
pub mod secrets;
pub mod text;
pub mod units;

use std::hash::{BuildHasher, Hash};
use std::time::{SystemTime, UNIX_EPOCH};

use rayon::slice::ParallelSliceMut;

/// Nanoseconds: a duration, or a time since the Unix epoch, where 0 means unknown.
pub type Nanos = u64;

pub const SECOND: Nanos = 1_000_000_000;

pub fn now() -> Nanos {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_nanos() as Nanos)
}

/// 0 if the clock ran backwards, or if the end is a date and the start is unknown.
pub fn elapsed(start: Nanos, end: Nanos) -> Nanos {
    if start == 0 && end > 1 << 50 {
        0
    } else {
        end.saturating_sub(start)
    }
}

/// A hash that is the same in every run, so that it can stand for a value or break a tie.
#[inline]
pub fn digest(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// Takes all cores for a list as long as only a huge trace has.
#[inline]
pub fn sort_unstable_by_key<T: Send, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K + Sync) {
    if items.len() < 1 << 15 {
        items.sort_unstable_by_key(key)
    } else {
        items.par_sort_unstable_by_key(key)
    }
}

/// Gives a type the comparisons that follow from its `Ord`.
macro_rules! ordered_by_cmp {
    ($type:ty) => {
        impl PartialOrd for $type {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                Some(self.cmp(other))
            }
        }

        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                self.cmp(other).is_eq()
            }
        }

        impl Eq for $type {}
    };
}

pub(crate) use ordered_by_cmp;
