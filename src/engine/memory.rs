//! The limit on memory, at which reading stops.

use std::time::{Duration, Instant};

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

const INTERVAL: Duration = Duration::from_millis(25);
/// No machine has so little that half of it is less, so below this it is not even asked.
const SURELY_ALLOWED: u64 = 64 << 20;

pub struct MemoryGuard {
    limit: Option<u64>,
    checked: Instant,
}

impl MemoryGuard {
    pub fn new(limit: Option<u64>) -> Self {
        Self {
            limit,
            checked: Instant::now(),
        }
    }

    /// The limit, if it has been reached.
    pub fn exceeded(&mut self) -> Option<u64> {
        if self.checked.elapsed() < INTERVAL {
            return None;
        }
        self.checked = Instant::now();
        let used = memory_stats::memory_stats()?.physical_mem as u64;
        if used > SURELY_ALLOWED {
            self.limit.get_or_insert_with(half_of_the_machine);
        }
        self.limit.filter(|limit| used > *limit)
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
