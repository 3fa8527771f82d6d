//! Learns which emitters leave the cache out of their input.
//!
//! A request proves that only if its cached part is the larger. Its emitter counts its other requests in the same way.

use foldhash::HashSet;

use crate::base::intern::Name;
use crate::dialect::{ClassFacts, Flags, Usage};
use crate::trace::{NodeRef, Trace};

/// The name and version of an instrumentation scope, and a model.
type Counter = (Option<Name>, Option<Name>);

fn counter_of(class: &ClassFacts) -> Counter {
    (class.emitter.name, class.model)
}

#[derive(Default)]
pub(super) struct CacheHabits {
    /// It only grows, so arrival does not matter.
    proven: HashSet<Counter>,
    has_news: bool,
}

impl CacheHabits {
    pub fn learn_from(&mut self, trace: &Trace) {
        let has_logs = trace.log_count() > 0;
        for span in trace.spans() {
            let class = span.class();
            let is_shown_by_log = has_logs
                && class.is(Flags::CACHE_UNDECIDED)
                && trace.written_usage(span).1.contains(Flags::CACHE_APART);
            if (class.is(Flags::CACHE_APART) || is_shown_by_log)
                && class.kind.is_model()
                && self.proven.insert(counter_of(class))
            {
                tracing::debug!(emitter = ?class.emitter.name, "an emitter leaves the cache out of its input");
                self.has_news = true;
            }
        }
    }

    /// Whether anything was learnt since the last call.
    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }

    pub fn bear_on(&self, trace: &Trace) -> bool {
        !self.proven.is_empty() && trace.spans().any(|span| self.applies_to(span.class()))
    }

    pub fn corrected(&self, request: NodeRef<'_>) -> Usage {
        // A twin or a log record may have put it right already.
        let (stated, evidence) = request.analysis.trace.written_usage(request.span());
        let is_undecided = evidence.contains(Flags::CACHE_UNDECIDED);
        if is_undecided && self.applies_to(request.class) && request.usage.input == stated.input {
            request.usage.with_cache_added()
        } else {
            request.usage
        }
    }

    fn applies_to(&self, class: &ClassFacts) -> bool {
        class.is(Flags::CACHE_UNDECIDED) && self.proven.contains(&counter_of(class))
    }
}
