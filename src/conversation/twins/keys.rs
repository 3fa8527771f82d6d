//! What two records of one request have in common, as numbers to look them up by.

use smallvec::SmallVec;

use crate::base::{Nanos, SECOND, digest};
use crate::dialect::Usage;
use crate::trace::{MOMENT, earliest_twin};

/// Requests are looked up by the slots of time that they touch.
const SLOT: Nanos = 60 * SECOND;
/// A request that lasts longer is looked up by its last slots only.
const MOST_SLOTS: u64 = 16;

pub(super) type TwinKeys = SmallVec<u64, 8>;

/// Adds the keys that find a twin with no response id. Requests that failed have only their time in common.
pub(super) fn add_usage_keys(
    keys: &mut TwinKeys,
    (start, end): (Nanos, Nanos),
    usage: Usage,
    has_failed: bool,
) {
    if usage.is_zero() && !has_failed {
        return;
    }
    // The twin may leave the cache, or either part of it, out of its input.
    let without = |part: u32| usage.input.saturating_sub(part);
    let mut inputs = SmallVec::<u32, 4>::from([
        usage.input,
        without(usage.cache_read),
        without(usage.cache_write),
        without(usage.cache_read.saturating_add(usage.cache_write)),
    ]);
    inputs.sort_unstable();
    inputs.dedup();
    let last = end.saturating_add(MOMENT) / SLOT;
    let first = (earliest_twin(start, end) / SLOT).max(last.saturating_sub(MOST_SLOTS));
    for slot in first..=last {
        for input in &inputs {
            keys.push(digest((slot, input, usage.output)));
        }
    }
}
