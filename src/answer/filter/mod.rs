//! The query language of `/`, `--where` and the expectations of `check`.
//!
//! A *query* is *terms*, joined by "and", "or" and "not". A [`Filter`] is a query that is ready to be asked of
//! conversations, of their calls or of single spans. `docs/search.md` describes the language.

mod lexer;
mod parse;
mod problems;
mod query;
mod search;
mod term;
mod text;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub use parse::FIELDS;
use problems::Occurrences;
use query::Query;
use rayon::prelude::*;
use search::Search;
use term::{Figure, Term, Test};

use super::triage::{Thresholds, Triage};
use super::{CallAnswer, Disclosure, WholeTurn};
use crate::conversation::{Conversation, Prices, Turn};
use crate::dialect::Kind;
use crate::engine::Snapshot;
use crate::ingest::source::{Gone, Store};
use crate::trace::{NodeId, NodeRef};

/// The default one matches everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    query: Query,
    /// These two are for `problem:` terms.
    thresholds: Thresholds,
    problems: Arc<Occurrences>,
}

/// How many spans a search could not look into, because their records are gone.
pub type UnreadCount = AtomicU64;

impl Filter {
    /// The error says what the query lacks, so that it can stand beside one that is half typed.
    pub fn parse(text: &str) -> Result<Self, String> {
        Ok(Self {
            query: parse::query(text)?,
            ..Self::default()
        })
    }

    /// Sets what counts as a problem.
    pub fn with_thresholds(self, thresholds: Thresholds) -> Self {
        Self { thresholds, ..self }
    }

    /// Whether it has a `problem:` term, which holds nowhere until the filter is [`Filter::prepared`].
    pub fn needs_problems(&self) -> bool {
        self.has_term(|term| matches!(term, Term::Problem(_)))
    }

    /// Finds the snapshot's problems, if it needs them.
    pub fn prepared(&self, snapshot: &Snapshot) -> Self {
        let mut occurrences = Occurrences::default();
        if self.needs_problems() {
            // Prices only rank the problems.
            let mut triage = Triage::new(self.thresholds, Prices::off());
            for problem in triage.of(snapshot).problems {
                if self
                    .has_term(|term| matches!(term, Term::Problem(kind) if *kind == problem.kind))
                {
                    occurrences.add(&problem);
                }
            }
        }
        Self {
            problems: occurrences.into(),
            ..self.clone()
        }
    }

    fn search<'s>(&'s self, store: &'s Store, unread: &'s UnreadCount) -> Search<'s> {
        Search {
            store,
            unread,
            problems: &self.problems,
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(&self.query, Query::All(operands) if operands.is_empty())
    }

    fn has_term(&self, is_wanted: impl Fn(&Term) -> bool) -> bool {
        self.query
            .terms()
            .into_iter()
            .any(|(term, _)| is_wanted(term))
    }

    /// The terms that a match must satisfy, and not avoid.
    fn wanted_terms(&self) -> impl Iterator<Item = &Term> {
        let terms = self.query.terms().into_iter();
        terms.filter_map(|(term, is_negated)| (!is_negated).then_some(term))
    }

    pub fn needs_prices(&self) -> bool {
        self.has_term(|term| matches!(term, Term::Figure(Figure::Cost, _)))
    }

    /// Whether its verdicts change with the time alone.
    pub fn ages(&self) -> bool {
        self.has_term(|term| matches!(term, Term::Since(at) | Term::Until(at) if at.is_an_age()))
    }

    /// Whether it looks for words, which only captured content can have.
    pub fn searches_text(&self) -> bool {
        let mut terms = self.query.terms_and_qualifiers().into_iter();
        terms.any(|term| matches!(term, Term::Text(_) | Term::Arguments(None, _)))
    }

    /// The models, agents, scores, arguments and attributes that it asks about, and that occur nowhere.
    pub fn absent_from(&self, snapshot: &Snapshot) -> Vec<String> {
        let unread = &UnreadCount::default();
        let search = self.search(&snapshot.store, unread);
        let all: Vec<_> = snapshot.newest_first().collect();
        let terms = self.query.terms_and_qualifiers().into_iter();
        let mut absent = Vec::new();
        for (words, term) in terms.filter_map(Term::precondition) {
            if !absent.contains(&words) && !all.par_iter().any(|each| search.holds_in(&term, each))
            {
                absent.push(words);
            }
        }
        absent
    }

    /// Whether any term is about single spans.
    pub fn picks_spans(&self) -> bool {
        self.wanted_terms().any(Term::is_about_spans)
    }

    /// The names in its `tool` terms, each with whether it must be the whole name.
    pub fn tool_names(&self) -> Vec<(String, bool)> {
        let mut names = Vec::new();
        for (term, _) in self.query.terms() {
            if let Term::Subject(subject) = term
                && subject.kind == Kind::Tool
            {
                names.push((subject.name.text().into(), subject.name.is_whole()));
            }
        }
        names
    }

    /// The part of a snapshot that matches, and how many records could not be read.
    pub fn apply(&self, snapshot: &Snapshot) -> (Snapshot, u64) {
        if self.is_empty() {
            return (snapshot.clone(), 0);
        }
        let filter = self.prepared(snapshot);
        let unread = UnreadCount::default();
        let all: Vec<_> = snapshot.newest_first().collect();
        let chosen: Vec<_> = all
            .into_par_iter()
            .filter(|conversation| filter.matches(conversation, &snapshot.store, &unread))
            .cloned()
            .collect();
        (snapshot.with_only(chosen), unread.into_inner())
    }

    /// Each term may hold at another span of the conversation.
    pub fn matches(
        &self,
        conversation: &Conversation,
        store: &Store,
        unread: &UnreadCount,
    ) -> bool {
        let search = self.search(store, unread);
        self.query
            .holds(&|term| search.holds_in(term, conversation))
    }

    /// Whether its verdict on a conversation would be another if the totals that are lower bounds were far higher.
    pub fn hangs_on_a_bound(&self, conversation: &Conversation, store: &Store) -> bool {
        let tally = &conversation.tally;
        let is_open = |term: &Term| match term {
            Term::Figure(Figure::Tokens, _) => tally.is_lower_bound(),
            Term::Figure(Figure::Cost, _) => tally.is_cost_lower_bound(),
            _ => false,
        };
        if !self.has_term(is_open) {
            return false;
        }
        let unread = &UnreadCount::default();
        let search = self.search(store, unread);
        let if_higher = self.query.holds(&|term| match term {
            Term::Figure(_, bound) if is_open(term) => bound.admits(f64::INFINITY),
            _ => search.holds_in(term, conversation),
        });
        if_higher != self.matches(conversation, store, unread)
    }

    /// Whether a span is one of the reasons why its conversation matches.
    pub fn is_hit(&self, node: NodeRef<'_>, store: &Store) -> bool {
        let unread = &UnreadCount::default();
        let search = self.search(store, unread);
        self.wanted_terms().any(|term| search.holds_at(term, node))
    }

    /// The spans that are the reasons why a conversation matches, turn by turn.
    pub fn hits(
        &self,
        conversation: &Conversation,
        store: &Store,
    ) -> Result<Vec<(Arc<Turn>, NodeId)>, Gone> {
        let unread = &UnreadCount::default();
        let search = self.search(store, unread);
        let terms: Vec<_> = self.wanted_terms().collect();
        let mut hits = Vec::new();
        for turn in &conversation.turns {
            for node in turn.analysis().members(turn.index) {
                if terms.iter().any(|term| search.holds_at(term, node)) {
                    hits.push((turn.clone(), node.id));
                }
            }
        }
        search.unless_gone(hits)
    }

    /// The calls for which the whole query holds, at one of their attempts: a list for each of
    /// [`WholeTurn::all_of`]. Their names are as the spans have them.
    pub fn matching_calls(
        &self,
        conversation: &Arc<Conversation>,
        store: &Store,
    ) -> Result<Vec<Vec<CallAnswer>>, Gone> {
        let unread = &UnreadCount::default();
        let search = self.search(store, unread);
        let calls = search.among_calls(conversation);
        let mut matching = Vec::new();
        for turn in WholeTurn::all_of(conversation) {
            let own = turn.calls(Disclosure::WithContent);
            let mut own: Vec<_> = own
                .filter(|call| calls.holds_for(&self.query, call))
                .collect();
            for part in turn.parts() {
                let mut asked = search.asked_calls(part);
                asked.retain(|call| calls.holds_for_asked(&self.query, call));
                own.extend(asked.into_iter().map(|call| call.answer(part)));
            }
            matching.push(own);
        }
        search.unless_gone(matching)
    }

    /// Where the wanted words are in some text.
    pub fn highlights<'f>(&'f self, text: &'f str) -> impl Iterator<Item = Range<usize>> {
        let needles = self.wanted_terms().filter_map(|term| match term {
            Term::Text(needle)
            | Term::Id(needle)
            | Term::Attribute(_, Test::Text(needle))
            | Term::Score(_, Test::Text(needle)) => Some(needle),
            Term::Subject(subject) => Some(&subject.name),
            _ => None,
        });
        needles.flat_map(|needle| needle.find_all(text))
    }
}
