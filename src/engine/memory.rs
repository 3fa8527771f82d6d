//! The limit on memory. A load stops there; a follower evicts before it gets there.

use std::time::{Duration, Instant};

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

const INTERVAL: Duration = Duration::from_millis(25);
/// No machine has so little that half of it is less, so below this a load does not even ask.
const SURELY_ALLOWED: u64 = 64 << 20;

/// In percent of the limit: where eviction begins, how much more use is taken for growth, and where the use is so
/// low that the allowance is lifted.
const HIGH: u64 = 70;
const GROWTH: u64 = 3;
const LOW: u64 = 50;
/// From this percentage on, work that takes as much memory as the spans do would pass the limit.
const SHORT: u64 = 45;
/// The allocator takes this long to give memory back.
const RETURN_TIME: Duration = Duration::from_secs(2);
/// Evicting from fewer spans than this frees nothing to speak of.
const FEW_SPANS: usize = 256;

#[derive(Debug, PartialEq, Eq)]
pub enum Pressure {
    None,
    /// So many spans are to go.
    Evict(usize),
    /// Reading must stop at this limit.
    Exceeded(u64),
}

pub struct MemoryGuard {
    limit: Option<u64>,
    /// Present while following.
    allowance: Option<SpanAllowance>,
    checked: Instant,
    has_been_short: bool,
}

impl MemoryGuard {
    pub fn new(limit: Option<u64>, is_following: bool) -> Self {
        Self {
            limit: limit.or_else(|| is_following.then(half_of_the_machine)),
            allowance: is_following.then(SpanAllowance::default),
            checked: Instant::now(),
            has_been_short: false,
        }
    }

    /// The limit that a follower stays within; none for a load.
    pub fn follower_limit(&self) -> Option<u64> {
        self.allowance.as_ref().and(self.limit)
    }

    /// Once it is, it stays so: giving up such work frees memory, and taking it up again would not fit.
    pub fn is_short(&self) -> bool {
        self.has_been_short
    }

    /// `held` is how many spans are in memory.
    pub fn check(&mut self, held: usize) -> Pressure {
        if self.checked.elapsed() < INTERVAL {
            return Pressure::None;
        }
        self.checked = Instant::now();
        let used = memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64);
        if used > SURELY_ALLOWED {
            self.limit.get_or_insert_with(half_of_the_machine);
        }
        self.has_been_short |= self.limit.is_some_and(|limit| used > limit / 100 * SHORT);
        match (self.limit, &mut self.allowance) {
            (Some(limit), Some(allowance)) => allowance.judge(used, limit, held, self.checked),
            (Some(limit), None) if used > limit => Pressure::Exceeded(limit),
            _ => Pressure::None,
        }
    }
}

/// How many spans a follower may hold. Freed memory is mostly used again rather than returned, so the size of the
/// process tells only when the allowance is too large, and not when enough has been evicted.
#[derive(Default)]
struct SpanAllowance {
    spans: Option<usize>,
    /// When it was last lowered, and the least that has been in use since.
    lowered: Option<(Instant, u64)>,
}

impl SpanAllowance {
    fn judge(&mut self, used: u64, limit: u64, held: usize, now: Instant) -> Pressure {
        let percent = |share: u64| limit / 100 * share;
        if used < percent(LOW) {
            *self = Self::default();
        }
        let (has_grown, has_waited) = match &mut self.lowered {
            Some((when, least)) => {
                *least = used.min(*least);
                (used > *least + percent(GROWTH), now - *when >= RETURN_TIME)
            }
            None => (true, false),
        };
        let is_stuck = used > limit && has_waited;
        if is_stuck && held <= FEW_SPANS {
            return Pressure::Exceeded(limit);
        }
        if is_stuck || used > percent(HIGH) && has_grown {
            let allowed = if is_stuck { held / 4 } else { held / 8 * 7 };
            self.spans = Some(allowed.max(FEW_SPANS));
            self.lowered = Some((now, used));
        }
        match self.spans {
            Some(allowed) if held > allowed => Pressure::Evict(held - allowed / 8 * 7),
            _ => Pressure::None,
        }
    }
}

fn half_of_the_machine() -> u64 {
    let system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
    );
    let total = system.map_or(0, |system| {
        system
            .cgroup_limits()
            .map_or(system.total_memory(), |container| container.total_memory)
    });
    if total == 0 { u64::MAX } else { total / 2 }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: u64 = 100_000_000;

    #[test]
    fn a_follower_settles_below_the_limit_though_no_memory_is_returned() {
        let (mut allowance, now) = (SpanAllowance::default(), Instant::now());
        let (mut held, mut peak) = (0, 0);
        for _ in 0..10_000 {
            held += 5000;
            peak = peak.max(20_000_000 + 200 * held as u64);
            match allowance.judge(peak, LIMIT, held, now) {
                Pressure::Evict(spans) => held -= spans,
                pressure => assert_eq!(pressure, Pressure::None),
            }
        }
        assert!(peak < LIMIT && held > 150_000, "{peak} {held}");
    }

    #[test]
    fn reading_stops_only_when_nothing_is_left_to_evict() {
        let (mut allowance, now) = (SpanAllowance::default(), Instant::now());
        let mut judge = |held, time| allowance.judge(2 * LIMIT, LIMIT, held, time);
        assert!(matches!(judge(8000, now), Pressure::Evict(_)));
        assert!(matches!(judge(6000, now + RETURN_TIME), Pressure::Evict(_)));
        assert_eq!(judge(10, now + 2 * RETURN_TIME), Pressure::Exceeded(LIMIT));
    }
}
