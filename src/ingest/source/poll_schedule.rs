//! Which paths a poll looks at. Some mounts send no notifications, and yet a large folder must cost little at rest.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsString;
use std::ops::Bound::{Excluded, Unbounded};
use std::path::{Path, PathBuf};

/// So many of the paths that changed last are looked at in every poll.
const ACTIVE: usize = 16;
/// So many of all paths take their turn in a poll.
const SLOW_SWEEP: usize = 64;
/// And so many once a poll has found what no notification told, for the next `FAST_POLLS` polls.
const FAST_SWEEP: usize = 4096;
const FAST_POLLS: u32 = 60;

#[derive(Default)]
pub struct PollSchedule {
    active: VecDeque<PathBuf>,
    /// The last path that had its turn.
    cursor: OsString,
    fast_polls_left: u32,
}

impl PollSchedule {
    pub fn note_change(&mut self, path: &Path) {
        self.active.retain(|known| known.as_os_str() != path);
        self.active.truncate(ACTIVE - 1);
        self.active.push_front(path.to_owned());
    }

    pub fn active(&self) -> Vec<PathBuf> {
        self.active.iter().cloned().collect()
    }

    pub fn speed_up(&mut self) {
        self.fast_polls_left = FAST_POLLS;
    }

    /// The paths whose turn it is.
    pub fn sweep<T>(&mut self, all: &BTreeMap<OsString, T>) -> Vec<PathBuf> {
        let length = match self.fast_polls_left {
            0 => SLOW_SWEEP,
            _ => FAST_SWEEP,
        };
        self.fast_polls_left = self.fast_polls_left.saturating_sub(1);
        let later = all.range::<OsString, _>((Excluded(&self.cursor), Unbounded));
        let due = later.chain(all).take(length.min(all.len()));
        let paths: Vec<PathBuf> = due.map(|(path, _)| path.into()).collect();
        if let Some(last) = paths.last() {
            self.cursor = last.into();
        }
        paths
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_poll_costs_the_same_in_any_folder_and_every_path_gets_its_turn() {
        let all: BTreeMap<OsString, ()> = (0..1000).map(|n| (n.to_string().into(), ())).collect();
        let mut poll_schedule = PollSchedule::default();
        let mut seen = std::collections::BTreeSet::new();
        for _ in 0..all.len().div_ceil(SLOW_SWEEP) {
            let due = poll_schedule.sweep(&all);
            assert_eq!(due.len(), SLOW_SWEEP);
            seen.extend(due);
        }
        assert_eq!(seen.len(), all.len());
        poll_schedule.speed_up();
        assert_eq!(poll_schedule.sweep(&all).len(), all.len());
    }
}
