//! The search language of `/` and `--where`: which conversations match, and which of their spans.

mod parse;
mod text;

use std::cmp::Ordering;
use std::ops::Range;

pub use parse::FIELDS;
use rayon::prelude::*;
use text::Needle;

use super::Detail;
use crate::base::{Nanos, now};
use crate::conversation::{Conversation, Mode, Tally};
use crate::dialect::Kind;
use crate::engine::Snapshot;
use crate::ingest::source::Store;
use crate::rules::{RuleId, Severity};
use crate::trace::NodeRef;

/// Which side of a number is wanted.
#[derive(Clone, Copy, Debug)]
struct Bound {
    sides: &'static [Ordering],
    number: f64,
}

impl Bound {
    fn admits(self, value: f64) -> bool {
        self.sides.contains(&value.total_cmp(&self.number))
    }
}

#[derive(Clone, Debug)]
enum Test {
    Id(Needle),
    Mode(Mode),
    Rule(RuleId),
    Severity(Severity),
    Running,
    Since(Nanos),
    Figure(fn(&Tally) -> f64, Bound),
    /// Of one span. With a `Subject`, `Failed` and `Duration` are asked of that very span.
    Subject(Kind, Needle),
    Failed,
    Duration(Bound),
    Text(Needle),
    Attribute(Needle, Result<Needle, Bound>),
}

#[derive(Clone, Debug)]
struct Term {
    test: Test,
    is_negated: bool,
}

/// All of its terms must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// The cheapest first.
    terms: Vec<Term>,
}

/// How many spans a search could not look into, because their records are gone.
pub type Unread = std::sync::atomic::AtomicU64;

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// Whether it compares costs, and so needs prices.
    pub fn mentions_cost(text: &str) -> bool {
        text.to_lowercase().contains("cost")
    }

    /// Whether its verdicts change with the time alone.
    pub fn ages(&self) -> bool {
        self.terms
            .iter()
            .any(|term| matches!(term.test, Test::Since(_)))
    }

    fn wanted(&self) -> impl Iterator<Item = &Test> {
        self.terms
            .iter()
            .filter(|term| !term.is_negated)
            .map(|term| &term.test)
    }

    fn has_subject(&self) -> bool {
        self.wanted().any(|test| matches!(test, Test::Subject(..)))
    }

    /// The part of a snapshot that matches, and how many records could not be read.
    pub fn apply(&self, snapshot: &Snapshot) -> (Snapshot, u64) {
        if self.is_empty() {
            return (snapshot.clone(), 0);
        }
        let (all, unread): (Vec<_>, _) = (snapshot.newest_first().collect(), Unread::default());
        let chosen: Vec<_> = all
            .into_par_iter()
            .filter(|conversation| self.matches(conversation, &snapshot.store, &unread))
            .cloned()
            .collect();
        (snapshot.with_only(chosen), unread.into_inner())
    }

    pub fn matches(&self, conversation: &Conversation, store: &Store, unread: &Unread) -> bool {
        let tally = &conversation.tally;
        let any_span = |term: &Term| {
            conversation.turns.iter().rev().any(|turn| {
                turn.analysis()
                    .members(turn.index)
                    .any(|site| self.holds_at(term, site, store, unread))
            })
        };
        self.terms.iter().all(|term| {
            let holds = match &term.test {
                Test::Failed | Test::Duration(_) if self.has_subject() => return true,
                Test::Id(needle) => needle.is_in(&conversation.key.to_string()),
                Test::Mode(mode) => conversation.mode() == *mode,
                Test::Rule(rule) => tally.count(|mark| mark.rule == *rule) > 0,
                Test::Severity(severity) => tally.of_severity(*severity) > 0,
                Test::Running => tally.running > 0,
                Test::Since(age) => conversation.end() >= now().saturating_sub(*age),
                Test::Figure(figure, bound) => bound.admits(figure(tally)),
                Test::Failed => tally.failures > 0,
                Test::Duration(bound) => conversation
                    .turns
                    .iter()
                    .any(|turn| bound.admits(turn.duration() as f64)),
                Test::Text(needle) if needle.is_in(&conversation.key.to_string()) => true,
                Test::Text(_) | Test::Subject(..) | Test::Attribute(..) => any_span(term),
            };
            holds != term.is_negated
        })
    }

    /// Whether any term is about single spans.
    pub fn picks_spans(&self) -> bool {
        self.wanted().any(|test| {
            !matches!(
                test,
                Test::Id(_) | Test::Mode(_) | Test::Running | Test::Since(_) | Test::Figure(..)
            )
        })
    }

    /// Whether a span is one of the reasons why its conversation matches.
    pub fn is_hit(&self, site: NodeRef<'_>, store: &Store) -> bool {
        let is_own_term = |term: &&Term| {
            !(term.is_negated
                || self.has_subject() && matches!(term.test, Test::Failed | Test::Duration(_)))
        };
        self.terms
            .iter()
            .filter(is_own_term)
            .any(|term| self.holds_at(term, site, store, &Unread::default()))
    }

    fn holds_at(&self, term: &Term, site: NodeRef<'_>, store: &Store, unread: &Unread) -> bool {
        let read = |needle: &Needle| {
            let found = needle
                .may_be_in(site, store)
                .and_then(|may_be| may_be.then(|| Detail::of(site, store)).transpose());
            found
                .inspect_err(|_| _ = unread.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
                .ok()
                .flatten()
        };
        match &term.test {
            _ if site.kind == Kind::Missing => false,
            Test::Subject(kind, needle) => {
                let is_of_kind = match kind {
                    Kind::Tool => site.call.is_some(),
                    Kind::Inference => site.is_request,
                    _ => site.kind == *kind,
                };
                let qualifies = |other: &Term| match other.test {
                    Test::Failed => site.is_failure() != other.is_negated,
                    Test::Duration(bound) => {
                        bound.admits(site.span().duration() as f64) != other.is_negated
                    }
                    _ => true,
                };
                is_of_kind
                    && needle.is_in(site.shape.label())
                    && (term.is_negated || self.terms.iter().all(qualifies))
            }
            Test::Failed => site.is_failure(),
            Test::Duration(bound) => {
                site.id == site.outline().head
                    && bound.admits((site.outline().end - site.outline().start) as f64)
            }
            Test::Rule(rule) => site.marks().any(|mark| mark.rule == *rule),
            Test::Severity(severity) => site.marks().any(|mark| mark.severity == *severity),
            Test::Text(needle) => {
                needle.names(site)
                    || read(needle).is_some_and(|detail| needle.is_in_record(&detail.record))
            }
            Test::Attribute(key, wanted) => {
                let admits = |value: &serde_json::Value| match wanted {
                    Ok(needle) => needle.is_in_value(value),
                    Err(bound) => value
                        .as_f64()
                        .or_else(|| value.as_str()?.parse().ok())
                        .is_some_and(|number| bound.admits(number)),
                };
                site.shape
                    .emitter
                    .origin
                    .resource
                    .get(&key.text)
                    .is_some_and(admits)
                    || read(key).is_some_and(|detail| {
                        detail.record.attributes.get(&key.text).is_some_and(admits)
                    })
            }
            Test::Id(_) | Test::Mode(_) | Test::Running | Test::Since(_) | Test::Figure(..) => {
                false
            }
        }
    }

    /// Where the wanted words are in some text.
    pub fn highlights<'f>(&'f self, text: &'f str) -> impl Iterator<Item = Range<usize>> {
        let needles = self.wanted().filter_map(|test| match test {
            Test::Text(needle)
            | Test::Subject(_, needle)
            | Test::Id(needle)
            | Test::Attribute(_, Ok(needle)) => Some(needle),
            _ => None,
        });
        needles.flat_map(|needle| needle.find_all(text))
    }
}
