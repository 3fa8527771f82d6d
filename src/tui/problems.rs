//! What triage finds in the listed conversations, kept current in the background, and the way through it.

use std::sync::Arc;

use parking_lot::Mutex;

use super::app::Data;
use super::listing::Listing;
use super::scroll::TO_START;
use super::task::{Task, Ticket, Waker};
use crate::answer::triage::{Problem, Triage};
use crate::base::digest;
use crate::engine::Phase;

/// A running turn is triaged again each time that it has grown by a sixteenth.
const GROWTH: f64 = 1.0625;
/// Problems change slowly, so triage rests longer than other work.
const REST_FACTOR: u32 = 24;

/// Triage takes as much memory as the spans do, so where that is short it reads only this share of them.
const SHARE_WHEN_SHORT: f64 = 0.125;

/// A triage remembers the turns that it last read, so a search gets a copy of its own.
struct Triages {
    of_all: Triage,
    /// With the subject of the search.
    of_found: Option<(u64, Triage)>,
}

impl Triages {
    fn new(data: &Data) -> Self {
        Self {
            of_all: Triage::new(data.thresholds, data.prices.clone()),
            of_found: None,
        }
    }

    fn of_search(&mut self, subject: u64) -> &mut Triage {
        self.of_found.take_if(|(earlier, _)| *earlier != subject);
        let (_, triage) = self
            .of_found
            .get_or_insert_with(|| (subject, self.of_all.clone()));
        triage
    }
}

pub struct ProblemList {
    /// Only the task locks them.
    triages: Option<Arc<Mutex<Triages>>>,
    task: Task<Vec<Arc<Problem>>>,
    /// The cursor is kept by the problem, as the ranking may change under it.
    selected: Option<Arc<Problem>>,
    /// Which of its occurrences was last visited.
    occurrence: usize,
}

impl ProblemList {
    pub fn new(waker: &Waker) -> Self {
        Self {
            triages: None,
            task: Task::resting(waker, REST_FACTOR),
            selected: None,
            occurrence: 0,
        }
    }

    /// Loading has the cores to itself, and a part of an input would give wrong rates.
    pub fn refresh(&mut self, listing: &Listing, data: &Data) {
        self.task.poll();
        let Some(scope) = listing.scope(data) else {
            return;
        };
        if scope.snapshot.phase == Phase::Loading {
            return;
        }
        let is_short_of_memory = data.snapshot.is_short_of_memory;
        if is_short_of_memory {
            // What a triage remembers is large, and would keep evicted turns in memory.
            self.triages = None;
        }
        let triages = self
            .triages
            .get_or_insert_with(|| Arc::new(Triages::new(data).into()))
            .clone();
        let is_narrowed = listing.is_narrowed();
        let subject = listing.subject();
        let version = coarse_version(&scope);
        self.task.ask(Ticket { subject, version }, move |_| {
            let mut triages = triages.lock();
            let found = if is_short_of_memory {
                let newest = scope.snapshot.newest_part(SHARE_WHEN_SHORT);
                drop(scope);
                triages.of_all.clone().of(&newest)
            } else if is_narrowed {
                triages.of_search(subject).of(&scope.snapshot)
            } else {
                triages.of_found = None;
                triages.of_all.of(&scope.snapshot)
            };
            tracing::debug!("triage found {} problems", found.problems.len());
            found.problems.into_iter().map(Arc::new).collect()
        });
    }

    /// The costliest first. `None` until they have been worked out.
    pub fn list(&self) -> Option<&[Arc<Problem>]> {
        self.task.answer().map(Vec::as_slice)
    }

    /// The list's length before a new search, so that the panes do not jump while one is typed.
    pub fn rows_needed(&self) -> usize {
        self.task
            .latest()
            .map_or(1, |problems| problems.len().max(1))
    }

    pub fn is_busy(&self) -> bool {
        self.task.is_busy()
    }

    pub fn cursor(&self) -> usize {
        let (Some(list), Some(selected)) = (self.list(), &self.selected) else {
            return 0;
        };
        let is_identical = |problem: &Arc<Problem>| Arc::ptr_eq(problem, selected);
        let is_same = |problem: &Arc<Problem>| problem.is_same_as(selected);
        let at = list.iter().position(is_identical);
        at.or_else(|| list.iter().position(is_same)).unwrap_or(0)
    }

    pub fn selected(&self) -> Option<&Arc<Problem>> {
        self.list()?.get(self.cursor())
    }

    pub fn move_by(&mut self, rows: isize) {
        let list = self.list().unwrap_or_default();
        let next = list.get(self.cursor().saturating_add_signed(rows));
        self.selected = next.or(list.last()).cloned();
    }

    /// After the last one comes the first.
    pub fn select_next(&mut self) {
        let is_last = self.cursor() + 1 >= self.rows_needed();
        self.move_by(if is_last { TO_START } else { 1 });
    }

    /// Keeps to the problem under the cursor, from its first occurrence on.
    pub fn start_visits(&mut self) {
        self.move_by(0);
        self.occurrence = 0;
    }

    /// The selected problem, and which of its occurrences is so many steps on, going round at either end.
    pub fn visit(&mut self, step: isize) -> Option<(Arc<Problem>, usize)> {
        let problem = self.selected()?.clone();
        let total = problem.occurrences.len() as isize;
        self.occurrence = (self.occurrence as isize + step).rem_euclid(total) as usize;
        Some((problem, self.occurrence))
    }
}

/// As [`Data::version`], but it stays the same while the newest turn runs and gains only a few spans. Triage reads a
/// turn whole, so doing that for each new span would take quadratic time.
fn coarse_version(data: &Data) -> u64 {
    let newest = data.snapshot.newest_first().next();
    let last_turn = newest.and_then(|conversation| conversation.turns.get_max());
    let Some(running) = last_turn.filter(|turn| turn.is_running) else {
        return data.version;
    };
    let spans_elsewhere = data
        .snapshot
        .tally
        .spans
        .wrapping_sub(running.size() as u32);
    let times_grown = (running.size() as f64).log(GROWTH) as u32;
    digest((spans_elsewhere, times_grown))
}
