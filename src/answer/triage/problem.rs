//! One cause of trouble, with what it costs and where to see it.

use std::borrow::Cow;

use foldhash::HashSet;
use serde::Serialize;

use super::MissCause;
use crate::answer::Disclosure;
use crate::answer::place::Place;
use crate::base::units::{count, duration, money};
use crate::base::{Nanos, SECOND};
use crate::conversation::{ConversationKey, Tally};
use crate::ingest::format::{SpanId, TraceId};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum ProblemKind {
    ToolFailure,
    ModelFailure,
    CacheMiss,
    LargeResult,
    Loop,
    SlowTool,
    OutputRetry,
    OutputTruncated,
    LowScore,
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub kind: ProblemKind,
    /// Of a cache miss.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<MissCause>,
    /// The tools, models or evaluations that it is about.
    pub subject: Vec<String>,
    pub count: usize,
    #[serde(skip)]
    pub conversations: Vec<ConversationKey>,
    /// An estimate; `None` if it costs no money that can be told.
    pub cost_usd: Option<f64>,
    pub seconds: f64,
    pub failed_turns: usize,
    /// For a row of a list.
    #[serde(skip)]
    pub headline: String,
    pub summary: String,
    pub evidence: Vec<String>,
    pub advice: String,
    #[serde(flatten)]
    ids: Option<Ids>,
    #[serde(skip)]
    pub(super) signature: Signature,
    #[serde(skip)]
    pub example: Place,
    /// The example first, and the others in the order of their conversations.
    #[serde(skip)]
    pub occurrences: Vec<Place>,
}

/// What tells two failures of one tool or model apart, in digests.
#[derive(Clone, Debug, Default)]
pub(super) struct Signature {
    /// The key of the argument that explains them.
    pub argument: Option<u64>,
    pub errors: HashSet<u64>,
}

impl Signature {
    /// A smaller run may have too few calls to show the argument.
    fn agrees_with(&self, other: &Self) -> bool {
        let mut arguments = self.argument.zip(other.argument).into_iter();
        arguments.all(|(own, other)| own == other)
            && (self.errors.is_empty() || !self.errors.is_disjoint(&other.errors))
    }
}

/// The ids of a problem's conversations and of its example, as far as they may be shown.
#[derive(Clone, Debug, Serialize)]
struct Ids {
    conversations: Vec<Option<Cow<'static, str>>>,
    example: ExampleIds,
}

#[derive(Clone, Debug, Serialize)]
struct ExampleIds {
    conversation: Option<Cow<'static, str>>,
    trace_id: TraceId,
    span_id: SpanId,
}

/// One occurrence, with what it cost.
#[derive(Clone, Debug)]
pub(super) struct Occurrence {
    pub place: Place,
    pub nanodollars: u64,
    pub time: Nanos,
    pub has_failed_turn: bool,
}

impl Occurrence {
    pub fn at(place: &Place) -> Self {
        Self {
            place: place.clone(),
            nanodollars: 0,
            time: 0,
            has_failed_turn: false,
        }
    }
}

impl Problem {
    /// With its figures, and no words yet. `None` if there is no occurrence.
    pub(super) fn new(
        kind: ProblemKind,
        subject: Vec<String>,
        found: Vec<Occurrence>,
    ) -> Option<Self> {
        let harm = |at: &usize| {
            (
                found[*at].has_failed_turn,
                found[*at].nanodollars,
                found[*at].time,
            )
        };
        let worst = (0..found.len()).rev().max_by_key(harm)?;
        let mut conversations: Vec<_> = found.iter().map(|one| one.place.conversation).collect();
        let mut seen = HashSet::default();
        conversations.retain(|key| seen.insert(*key));
        let failed = found.iter().filter(|one| one.has_failed_turn);
        let failed_turns: HashSet<_> = failed.map(|one| one.place.turn.key()).collect();
        let nanodollars: f64 = found.iter().map(|one| one.nanodollars as f64).sum();
        let nanos: f64 = found.iter().map(|one| one.time as f64).sum();
        let mut occurrences: Vec<_> = found.into_iter().map(|one| one.place).collect();
        occurrences[..=worst].rotate_right(1);
        Some(Self {
            kind,
            cause: None,
            subject,
            count: occurrences.len(),
            conversations,
            cost_usd: (nanodollars > 0.0).then(|| (nanodollars / 1e3).round() / 1e6),
            seconds: (nanos / 1e6).round() / 1e3,
            failed_turns: failed_turns.len(),
            headline: String::new(),
            summary: String::new(),
            evidence: Vec::new(),
            advice: String::new(),
            ids: None,
            signature: Signature::default(),
            example: occurrences[0].clone(),
            occurrences,
        })
    }

    pub(super) fn write_ids(&mut self, disclosure: Disclosure) {
        let id = |key: &ConversationKey| disclosure.conversation_id(*key);
        self.ids = Some(Ids {
            conversations: self.conversations.iter().map(id).collect(),
            example: ExampleIds {
                conversation: id(&self.example.conversation),
                trace_id: self.example.turn.trace.id,
                span_id: self.example.span_id(),
            },
        });
    }

    /// Whether two runs have the same problem.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let shares_subject = self.subject.iter().any(|name| other.subject.contains(name));
        let is_same_thing = self.cause.is_some() || shares_subject || self.subject == other.subject;
        self.kind == other.kind
            && self.cause == other.cause
            && is_same_thing
            && self.signature.agrees_with(&other.signature)
    }

    /// The one figure that says most: `$3.31`, `40.2s` or `34×`.
    pub fn price(&self) -> String {
        use ProblemKind::{CacheMiss, LargeResult, Loop, OutputRetry, SlowTool};
        match (self.kind, self.cost_usd) {
            (CacheMiss | LargeResult | Loop | OutputRetry, Some(dollars)) if dollars >= 0.005 => {
                if dollars < 0.1 {
                    format!("${dollars:.2}")
                } else {
                    money((dollars * 1e9) as u128)
                }
            }
            (SlowTool, _) => duration((self.seconds * SECOND as f64) as Nanos),
            _ => format!("{}×", count(self.count as u64)),
        }
    }

    /// Its shares of the input's money, time and turns, as one number to rank by.
    pub(super) fn weight(&self, all: &Tally) -> f64 {
        /// Waiting costs less than paying, and a mere occurrence far less than a failed turn.
        const TIME: f64 = 0.5;
        const OCCURRENCE: f64 = 0.1;
        let share = |part: f64, whole: f64| {
            if whole > 0.0 {
                (part / whole).min(1.0)
            } else {
                0.0
            }
        };
        let turns = f64::from(all.turns);
        share(self.cost_usd.unwrap_or(0.0) * 1e9, all.nanodollars as f64)
            + share(self.failed_turns as f64, turns)
            + TIME * share(self.seconds * 1e9, all.nanos as f64)
            + OCCURRENCE * share(self.count as f64, turns)
    }
}
