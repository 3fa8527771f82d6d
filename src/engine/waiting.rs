//! What has come for traces that are not shown: log records whose span has not come, and spans from before `since`.
//! Either may yet be needed, when a span of that trace comes that is wanted.

use foldhash::HashMap;

use super::remembered::Remembered;
use crate::base::{Nanos, SECOND};
use crate::ingest::format::TraceId;
use crate::trace::Arrivals;

/// The most that is kept from before `since`, in spans.
const OUTDATED_LIMIT: usize = 1 << 18;
/// A trace itself takes as much memory as so many spans.
const TRACE_WEIGHT: usize = 6;
/// While following, log records wait this long for their span.
const LOG_PATIENCE: Nanos = 3600 * SECOND;
const SWEEP_INTERVAL: Nanos = 60 * SECOND;

#[derive(Default)]
struct WaitingTrace {
    arrivals: Arrivals,
    /// It has something from before `since`.
    is_outdated: bool,
    /// When it was last added to, by our clock.
    touched: Nanos,
}

impl WaitingTrace {
    fn outdated_weight(&self) -> usize {
        if self.is_outdated {
            self.arrivals.len() + TRACE_WEIGHT
        } else {
            0
        }
    }
}

pub struct Waiting {
    entries: HashMap<TraceId, WaitingTrace>,
    outdated_weight: usize,
    /// The traces that have lost what they had from before `since`.
    cut: Remembered,
    swept: Nanos,
}

impl Waiting {
    pub fn new(cut: Remembered) -> Self {
        Self {
            entries: HashMap::default(),
            outdated_weight: 0,
            cut,
            swept: 0,
        }
    }

    pub fn add(&mut self, id: TraceId, arrivals: Arrivals, is_outdated: bool, now: Nanos) {
        let entry = self.entries.entry(id).or_default();
        self.outdated_weight -= entry.outdated_weight();
        entry.arrivals.append(arrivals);
        entry.is_outdated |= is_outdated;
        entry.touched = now;
        self.outdated_weight += entry.outdated_weight();
        if self.outdated_weight > OUTDATED_LIMIT {
            self.cut_half();
        }
    }

    /// All that a trace had before its first wanted span, marked if some of that was dropped.
    #[inline]
    pub fn take(&mut self, id: TraceId) -> Option<Arrivals> {
        let entry = self.remove(id);
        if !self.cut.contains(id) {
            return entry;
        }
        let mut arrivals = entry.unwrap_or_default();
        arrivals.is_cut = true;
        Some(arrivals)
    }

    fn remove(&mut self, id: TraceId) -> Option<Arrivals> {
        let entry = self.entries.remove(&id)?;
        self.outdated_weight -= entry.outdated_weight();
        Some(entry.arrivals)
    }

    /// A root ends last, so the traces that have theirs are the least likely to go on.
    fn cut_half(&mut self) {
        let outdated = self.entries.iter().filter(|(_, entry)| entry.is_outdated);
        let mut order: Vec<_> = outdated
            .map(|(id, entry)| (!entry.arrivals.has_root(), entry.touched, *id))
            .collect();
        order.sort_unstable();
        for (_, _, id) in order {
            if self.outdated_weight <= OUTDATED_LIMIT / 2 {
                break;
            }
            // A request that has lost the usage in its log record is flagged for that.
            if self.remove(id).is_some_and(|lost| lost.has_spans()) {
                self.cut.insert(id);
            }
        }
    }

    /// Drops the log records that have waited too long: their trace was not sampled, or its spans go elsewhere.
    pub fn expire_logs(&mut self, now: Nanos) {
        if now >= self.swept + SWEEP_INTERVAL {
            self.swept = now;
            self.drop_logs_until(now.saturating_sub(LOG_PATIENCE));
        }
    }

    /// Drops the older half of the log records if there are more traces of them than `allowed`.
    pub fn thin_logs(&mut self, allowed: usize) {
        let logs = self.entries.values().filter(|entry| !entry.is_outdated);
        let mut times: Vec<_> = logs.map(|entry| entry.touched).collect();
        if times.len() > allowed {
            let middle = times.len() / 2;
            self.drop_logs_until(*times.select_nth_unstable(middle).1);
        }
    }

    fn drop_logs_until(&mut self, time: Nanos) {
        self.entries
            .retain(|_, entry| entry.is_outdated || entry.touched > time);
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::SpanClass;
    use crate::ingest::format::{SpanId, Value};
    use crate::ingest::source::Locator;
    use crate::trace::Span;

    fn waiting() -> Waiting {
        Waiting::new(Remembered::within(u64::MAX))
    }

    fn id(number: usize) -> TraceId {
        TraceId::read(Value::String(format!("{number:032x}").as_bytes()))
    }

    #[test]
    fn a_trace_whose_old_spans_were_dropped_comes_back_marked() {
        let mut waiting = waiting();
        let traces = OUTDATED_LIMIT / (TRACE_WEIGHT + 1) + 1;
        for number in 1..=traces {
            let mut arrivals = Arrivals::default();
            let span = Span::new(
                SpanId::default(),
                1,
                2,
                Locator::default(),
                SpanClass::missing(),
            );
            arrivals.add(span, SpanId::default(), &[]);
            waiting.add(id(number), arrivals, true, number as Nanos);
        }
        assert!(waiting.len() < traces * 2 / 3);
        assert!(waiting.take(id(1)).unwrap().is_cut);
        assert!(!waiting.take(id(traces)).unwrap().is_cut);
        assert!(waiting.take(id(traces + 1)).is_none());
    }

    #[test]
    fn log_records_with_no_span_expire() {
        let mut waiting = waiting();
        waiting.add(id(1), Arrivals::default(), false, SECOND);
        waiting.add(id(2), Arrivals::default(), false, LOG_PATIENCE);
        waiting.expire_logs(LOG_PATIENCE + 2 * SECOND);
        assert!(waiting.take(id(1)).is_none());
        assert!(waiting.take(id(2)).is_some());
    }
}
