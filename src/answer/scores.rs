//! What evaluators and users thought of the agent's work.
//!
//! A *score* is one `gen_ai.evaluation.result`. It is a log record or an event of the span that it judges, or the
//! attributes of a span of its own.

use std::fmt;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Serialize;
use serde_json::Value as Json;

use super::{Disclosure, WholeTurn, records};
use crate::base::privacy;
use crate::base::text::unquoted;
use crate::conversation::Turn;
use crate::dialect::Flags;
use crate::ingest::format::{Attributes, Record};
use crate::ingest::source::{Gone, Store};
use crate::trace::{NodeId, NodeRef};

const NAME: &str = "gen_ai.evaluation.name";
const VALUE: &str = "gen_ai.evaluation.score.value";
const LABEL: &str = "gen_ai.evaluation.score.label";
const EXPLANATION: &str = "gen_ai.evaluation.explanation";

/// It has a value, a label or both.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Score {
    /// What was judged, such as `correctness`.
    pub name: String,
    pub value: Option<f64>,
    pub label: Option<String>,
    /// This is content: it may quote the conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
}

impl Score {
    fn of(attributes: &Attributes) -> Option<Self> {
        let text = |key| match attributes.get(key)? {
            Json::Null => None,
            Json::String(text) if text.is_empty() => None,
            value => Some(unquoted(value)),
        };
        let name = text(NAME)?;
        let value = attributes.get(VALUE).and_then(|value| {
            let number = value.as_bool().map(f64::from).or(records::number(value));
            number.filter(|number| number.is_finite())
        });
        let label = text(LABEL);
        // An evaluation that failed has neither.
        (value.is_some() || label.is_some()).then(|| Self {
            name,
            value,
            label,
            explanation: text(EXPLANATION),
        })
    }

    /// Those of a record that is already decoded, in the order in which they were written.
    pub fn all_in(record: &Record) -> Vec<Self> {
        let of_events = record.events.iter().map(|event| &event.attributes);
        let carriers = [&record.attributes].into_iter().chain(of_events);
        carriers.filter_map(Self::of).collect()
    }

    pub fn disclosed(self, disclosure: Disclosure) -> Self {
        match disclosure {
            Disclosure::WithContent => self,
            Disclosure::WithoutContent => Self {
                name: privacy::name(&self.name).into(),
                value: self.value,
                label: self.label.map(|label| privacy::name(&label).into()),
                explanation: None,
            },
        }
    }

    /// Its label, or else its value.
    pub fn verdict(&self) -> String {
        match (&self.label, self.value) {
            (Some(label), _) => label.clone(),
            (None, value) => value.map(|value| value.to_string()).unwrap_or_default(),
        }
    }
}

/// As in `correctness 0.9 pass`.
impl fmt::Display for Score {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)?;
        if let Some(value) = self.value {
            write!(formatter, " {value}")?;
        }
        if let Some(label) = &self.label {
            write!(formatter, " {label}")?;
        }
        Ok(())
    }
}

pub fn of_span(node: NodeRef<'_>, store: &Store) -> Result<Vec<Score>, Gone> {
    static KEY: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(NAME));
    if !may_have_scores(node) {
        return Ok(Vec::new());
    }
    let detail = records::read_if(node, store, |bytes| KEY.find(bytes).is_some())?;
    Ok(detail.map_or_else(Vec::new, |detail| Score::all_in(&detail.record)))
}

/// Most spans are known to have none, and their records need not be read.
fn may_have_scores(node: NodeRef<'_>) -> bool {
    node.class.is(Flags::HAS_EVENTS)
        || node.class.keys.iter().any(|key| key.as_str() == NAME)
        || !node.analysis.trace.logs(node.span().id).is_empty()
}

/// Each with the span that has it.
pub fn of_turn(turn: &Turn, store: &Store) -> Result<Vec<(NodeId, Score)>, Gone> {
    let mut scores = Vec::new();
    for node in turn.analysis().members(turn.index) {
        scores.extend(
            of_span(node, store)?
                .into_iter()
                .map(|score| (node.id, score)),
        );
    }
    Ok(scores)
}

/// The last score of each evaluation, since a user may change their mind. They are sorted by name.
pub fn latest(mut scores: Vec<Score>) -> Vec<Score> {
    scores.reverse();
    scores.sort_by(|a, b| a.name.cmp(&b.name));
    scores.dedup_by(|a, b| a.name == b.name);
    scores
}

impl WholeTurn {
    pub fn scores(&self, store: &Store) -> Result<Vec<Score>, Gone> {
        let mut scores = Vec::new();
        for part in self.parts() {
            scores.extend(of_turn(part, store)?.into_iter().map(|(_, score)| score));
        }
        Ok(scores)
    }
}
