//! Runs the rules: on a class of spans, on one span, and on a pair of turns.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Effect, FindingKey, Pair, RULES, RuleId, span_verdicts};
use crate::base::digest;
use crate::base::intern::{Interned, Pool, Pooled};
use crate::dialect::ClassFacts;
use crate::trace::{Analysis, NodeRef, Trace, TwinVerdict};

/// The rules that every span of a class breaks. The class remembers the slot of its list.
struct Broken(Vec<RuleId>);

impl Pooled for Broken {
    fn pool() -> &'static Pool<Self> {
        static POOL: Pool<Broken> = Pool::empty();
        &POOL
    }
}

#[inline]
fn broken_by(class: &ClassFacts) -> &'static [RuleId] {
    let slot = class.verdict.get_or_init(|| {
        let rules: Vec<_> = RuleId::all()
            .filter(|rule| rule.class.is_some_and(|check| check(class)))
            .collect();
        if rules.is_empty() {
            return 0;
        }
        Interned::by_digest(digest(&rules), || Broken(rules)).slot()
    });
    Interned::<Broken>::from_slot(*slot).map_or(&[], |broken| &broken.get().0)
}

/// The rule that quarantines spans of this class.
#[inline]
pub fn quarantine(class: &ClassFacts) -> Option<RuleId> {
    let mut broken = broken_by(class).iter().copied();
    broken.find(|rule| rule.grade_for(class).1 == Effect::Quarantines)
}

/// Analyses a trace, holding back the tokens of the spans that the rules quarantine.
///
/// While a trace `is_live`, a turn that lacks its agent is running instead of orphaned.
pub fn analyse(trace: Arc<Trace>, is_live: bool) -> Analysis {
    analyse_with(trace, is_live, &[])
}

/// The same, with what other traces show of its requests.
pub(crate) fn analyse_with(trace: Arc<Trace>, is_live: bool, verdicts: &[TwinVerdict]) -> Analysis {
    Analysis::new(trace, is_live, verdicts, |class| {
        quarantine(class).is_some()
    })
}

impl NodeRef<'_> {
    /// The findings at this span, but for those that only its conversation shows.
    pub fn marks(self) -> impl Iterator<Item = FindingKey> + use<> {
        let mut marks = SmallVec::<FindingKey, 4>::new();
        check_span(self, |mark| marks.push(mark));
        marks.into_iter()
    }
}

#[inline]
pub(crate) fn check_span(node: NodeRef<'_>, mut found: impl FnMut(FindingKey)) {
    for rule in broken_by(node.class) {
        found(FindingKey::at(*rule, node));
    }
    let verdicts = span_verdicts(node);
    if verdicts == [false; _] {
        return;
    }
    for (id, is_broken) in RuleId::all().zip(verdicts) {
        if is_broken {
            found(FindingKey::at(id, node));
        }
    }
}

pub(crate) fn check_pair(pair: Pair<'_>, mut found: impl FnMut(FindingKey)) {
    for (id, rule) in RuleId::all().zip(RULES) {
        if rule.pair.is_some_and(|check| check(pair)) {
            let mut mark = pair.after.with_node(|node| FindingKey::between(id, node));
            if pair.before.is_some_and(|before| before.turn.is_running()) {
                mark.effect = Effect::None;
            }
            found(mark);
        }
    }
}
