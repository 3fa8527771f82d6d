//! Whether a term holds in a conversation, for a call, or at a span.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;

use super::problems::Occurrences;
use super::term::{NamedWork, Test};
use super::text::Needle;
use super::{Query, Term, UnreadCount};
use crate::answer::asked::AskedCall;
use crate::answer::content::Content;
use crate::answer::keys::error_of;
use crate::answer::models::{asked_for, undated};
use crate::answer::records::{self, Wanted};
use crate::answer::{CallAnswer, scores};
use crate::base::privacy;
use crate::conversation::{Conversation, Turn};
use crate::dialect::Kind;
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeRef;

#[derive(Clone, Copy)]
pub struct Search<'s> {
    pub store: &'s Store,
    pub unread: &'s UnreadCount,
    pub problems: &'s Occurrences,
}

impl<'s> Search<'s> {
    /// A record that is gone has nothing in it, and is counted.
    fn or_nothing<T: Default>(self, read: Result<T, Gone>) -> T {
        if read.is_err() {
            self.unread.fetch_add(1, Relaxed);
        }
        read.unwrap_or_default()
    }

    pub fn asked_calls(self, turn: &Turn) -> Vec<AskedCall> {
        self.or_nothing(AskedCall::all_in(turn, self.store))
    }

    pub fn unless_gone<T>(self, found: T) -> Result<T, Gone> {
        match self.unread.load(Relaxed) {
            0 => Ok(found),
            _ => Err(Gone),
        }
    }

    pub fn holds_in(self, term: &Term, conversation: &Conversation) -> bool {
        let tally = &conversation.tally;
        let at_some_span = || {
            conversation.turns.iter().rev().any(|turn| {
                let analysis = turn.analysis();
                let mut spans = analysis.members(turn.index);
                spans.any(|node| self.holds_at(term, node))
            })
        };
        let for_an_asked_call = || {
            conversation.turns.iter().any(|turn| {
                let asked = self.asked_calls(turn);
                asked.iter().any(|call| holds_for_asked(term, call))
            })
        };
        match term {
            Term::Id(needle) => is_id_of(needle, conversation),
            Term::Mode(mode) => conversation.mode() == *mode,
            Term::Running => tally.running > 0,
            Term::Since(moment) => conversation.end() >= moment.time(),
            Term::Until(moment) => conversation.start() <= moment.time(),
            Term::Figure(figure, bound) => bound.admits(figure.of(tally)),
            Term::Rule(rule) => tally.count(|finding| finding.rule == *rule) > 0,
            Term::Severity(severity) => tally.of_severity(*severity) > 0,
            Term::Failed => tally.failures > 0,
            Term::Problem(kind) => self.problems.has_conversation(*kind, conversation.key),
            Term::Duration(bound) => {
                let mut turns = conversation.turns.iter();
                turns.any(|turn| bound.admits(turn.duration() as f64))
            }
            Term::Subject(subject) if subject.kind == Kind::Tool => {
                at_some_span() || has_logged_call(subject, conversation) || for_an_asked_call()
            }
            Term::Arguments(..) => at_some_span() || for_an_asked_call(),
            Term::Text(needle) => is_id_of(needle, conversation) || at_some_span(),
            Term::Error(_) => tally.failures > 0 && at_some_span(),
            Term::Subject(_) | Term::Attribute(..) | Term::Score(..) => at_some_span(),
        }
    }

    /// A term that is about a whole conversation holds at none of its spans.
    pub fn holds_at(self, term: &Term, node: NodeRef<'_>) -> bool {
        if node.kind == Kind::Missing {
            return false;
        }
        match term {
            Term::Rule(rule) => node.marks().any(|finding| finding.rule == *rule),
            Term::Severity(severity) => node.marks().any(|finding| finding.severity == *severity),
            Term::Failed => node.has_failed(),
            Term::Error(needle) => error_of(node).is_some_and(|error| needle.matches(error)),
            Term::Problem(kind) => self.problems.has_span(*kind, node),
            Term::Duration(bound) => {
                let turn = node.outline();
                node.id == turn.head && bound.admits((turn.end - turn.start) as f64)
            }
            Term::Subject(subject) => {
                let mut qualifiers = subject.qualifiers.iter();
                is_named(subject, node)
                    && qualifiers.all(|own| own.holds(&|term| self.holds_of_itself(term, node)))
            }
            Term::Arguments(name, test) if node.call.is_some() => {
                let content = self.or_nothing(Content::of_call(node, self.store));
                test.admits_arguments(name.as_deref(), &content.arguments)
            }
            Term::Text(needle) => self.has_text(needle, node),
            Term::Attribute(wanted, test) => self.has_attribute(wanted, test, node),
            Term::Score(evaluation, test) => {
                let mut scores = self.or_nothing(scores::of_span(node, self.store));
                if let Some(name) = evaluation {
                    scores.retain(|score| score.name.eq_ignore_ascii_case(name));
                }
                scores.iter().any(|score| test.admits_score(score))
            }
            _ => false,
        }
    }

    /// As [`Search::holds_at`], but a duration is the span's own and not its turn's.
    fn holds_of_itself(self, term: &Term, node: NodeRef<'_>) -> bool {
        match term {
            Term::Duration(bound) => bound.admits(node.span().duration() as f64),
            _ => self.holds_at(term, node),
        }
    }

    fn has_attribute(self, wanted: &Wanted, test: &Test, node: NodeRef<'_>) -> bool {
        if wanted
            .in_resource(node)
            .is_some_and(|value| test.admits(value))
        {
            return true;
        }
        let values = self.or_nothing(wanted.values_at(node, self.store));
        values.iter().any(|value| test.admits(value))
    }

    fn has_text(self, needle: &Needle, node: NodeRef<'_>) -> bool {
        if needle.names(node) {
            return true;
        }
        let read = records::read_if(node, self.store, |bytes| needle.may_be_in(bytes));
        let detail = self.or_nothing(read);
        detail.is_some_and(|detail| needle.is_in_record(&detail.record))
    }

    pub fn among_calls(self, conversation: &'s Conversation) -> CallSearch<'s> {
        CallSearch {
            search: self,
            conversation,
            known: RefCell::default(),
        }
    }
}

/// Asks about the calls of one conversation.
pub struct CallSearch<'s> {
    search: Search<'s>,
    conversation: &'s Conversation,
    /// Whether each term holds in the conversation, by the term's address.
    known: RefCell<HashMap<*const Term, bool>>,
}

impl CallSearch<'_> {
    pub fn holds_for(&self, query: &Query, call: &CallAnswer) -> bool {
        let Some(spans) = &call.spans else {
            return query.holds(&|term| match term {
                Term::Subject(subject) => names_logged_call(subject, call.tool),
                _ if is_about_the_call(term) => false,
                _ => self.holds_in_conversation(term),
            });
        };
        [&spans.first, &spans.last].into_iter().any(|(turn, node)| {
            let analysis = turn.analysis();
            let own = analysis.node(*node).tool_call();
            let attempts = own.map_or(&[][..], |own| analysis.attempts(own));
            let mut attempts = attempts.iter().map(|attempt| analysis.node(attempt.node));
            attempts.any(|attempt| query.holds(&|term| self.holds_for_attempt(term, attempt)))
        })
    }

    pub fn holds_for_asked(&self, query: &Query, call: &AskedCall) -> bool {
        query.holds(&|term| {
            if is_about_the_call(term) {
                holds_for_asked(term, call)
            } else {
                self.holds_in_conversation(term)
            }
        })
    }

    /// What an attempt cannot tell of itself, such as its user or its model, its conversation tells.
    fn holds_for_attempt(&self, term: &Term, attempt: NodeRef<'_>) -> bool {
        let search = self.search;
        match term {
            Term::Subject(subject) if subject.kind == Kind::Agent => {
                let agent = attempt
                    .nearest_agent
                    .map(|agent| attempt.analysis.node(agent));
                agent.is_some_and(|agent| search.holds_at(term, agent))
            }
            Term::Subject(subject) if subject.kind == Kind::Tool => search.holds_at(term, attempt),
            Term::Failed
            | Term::Error(_)
            | Term::Duration(_)
            | Term::Arguments(..)
            | Term::Rule(_)
            | Term::Severity(_) => search.holds_of_itself(term, attempt),
            Term::Text(_) => {
                let mut records = [attempt].into_iter().chain(attempt.twins());
                records.any(|node| search.holds_at(term, node))
            }
            Term::Attribute(wanted, test) => {
                match &search.or_nothing(wanted.values_at(attempt, search.store))[..] {
                    [] => self.holds_in_conversation(term),
                    values => values.iter().any(|value| test.admits(value)),
                }
            }
            _ => self.holds_in_conversation(term),
        }
    }

    fn holds_in_conversation(&self, term: &Term) -> bool {
        let mut known = self.known.borrow_mut();
        let ask = || self.search.holds_in(term, self.conversation);
        *known.entry(term).or_insert_with(ask)
    }
}

/// Otherwise the conversation answers for a call that has no span.
fn is_about_the_call(term: &Term) -> bool {
    match term {
        Term::Subject(subject) => subject.kind == Kind::Tool,
        Term::Failed | Term::Error(_) | Term::Duration(_) | Term::Arguments(..) | Term::Text(_) => {
            true
        }
        _ => false,
    }
}

/// A message tells neither how a call ended nor how long it took.
fn holds_for_asked(term: &Term, call: &AskedCall) -> bool {
    match term {
        Term::Subject(subject) => {
            let mut qualifiers = subject.qualifiers.iter();
            subject.name.matches(&call.tool)
                && qualifiers.all(|own| own.holds(&|term| holds_for_asked(term, call)))
        }
        Term::Arguments(name, test) => test.admits_arguments(name.as_deref(), &call.arguments),
        Term::Text(needle) => needle.matches(&call.tool) || needle.matches_value(&call.arguments),
        _ => false,
    }
}

/// By its own id, or by the stand-in that `report` prints for it.
fn is_id_of(needle: &Needle, conversation: &Conversation) -> bool {
    let id = conversation.key.to_string();
    needle.matches(&id) || needle.text() == privacy::id(&id)
}

fn is_named(subject: &NamedWork, node: NodeRef<'_>) -> bool {
    let label = node.class.label();
    match subject.kind {
        Kind::Tool => node.call.is_some() && subject.name.matches(label),
        Kind::Inference => {
            let names = || [label, undated(label), asked_for(node.class)];
            node.is_request && names().into_iter().any(|name| subject.name.matches(name))
        }
        kind => node.kind == kind && subject.name.matches(label),
    }
}

/// Whether the subject is a call that only the runtime's log has.
fn has_logged_call(subject: &NamedWork, conversation: &Conversation) -> bool {
    if conversation.reconciliation.is_none() {
        return false;
    }
    let timeline = conversation.timeline();
    let mut calls = timeline.iter().flat_map(|entry| &entry.untraced_calls);
    calls.any(|call| names_logged_call(subject, call.tool.map(|tool| tool.as_str())))
}

/// The log tells neither how a call ended nor how long it took.
fn names_logged_call(subject: &NamedWork, tool: Option<&str>) -> bool {
    subject.kind == Kind::Tool
        && subject.qualifiers.is_empty()
        && tool.is_some_and(|tool| subject.name.matches(tool))
}
