//! What spans can be told apart by: the keys of `report --by` and of `export --column`.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use jiff::tz::TimeZone;
use serde_json::Value as Json;
use strum::{Display, EnumString};

use super::records::Wanted;
use super::scores::{self, Score};
use super::{CallAnswer, Disclosure, ModelNames, WholeTurn, agent_of};
use crate::base::intern::Name;
use crate::base::text::unquoted;
use crate::base::units::timestamp;
use crate::base::{Nanos, SECOND, privacy};
use crate::dialect::Kind;
use crate::engine::Snapshot;
use crate::ingest::format::TraceId;
use crate::ingest::source::{Gone, Store};
use crate::trace::{NodeId, NodeRef};

/// The attributes that `project` and `user` stand for, the preferred one first.
pub(super) const PROJECT_KEYS: [&str; 2] = ["project", "openinference.project.name"];
pub(super) const USER_KEYS: [&str; 4] = ["user.id", "enduser.id", "user.email", "user"];

#[derive(Clone, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Key {
    Model,
    Tool,
    Agent,
    Day,
    Project,
    User,
    /// The type of a failure.
    Error,
    /// All the scores of a turn.
    Score,
    /// An attribute; or `score.` and the name of an evaluation.
    #[strum(default)]
    Attribute(String),
}

impl Key {
    /// Whether its values come from the records, and not from what is kept of each span.
    pub fn needs_records(&self) -> bool {
        !matches!(
            self,
            Self::Model | Self::Tool | Self::Agent | Self::Day | Self::Error
        )
    }

    /// The name of the one evaluation that it asks for.
    pub fn evaluation(&self) -> Option<&str> {
        match self {
            Self::Attribute(name) => name.strip_prefix("score."),
            _ => None,
        }
    }
}

/// What a span has under a key.
pub type KeyValue = Option<Cow<'static, str>>;

/// How one key's values are found.
enum KeySource {
    Model(ModelNames),
    Tool,
    Agent,
    Day(TimeZone),
    Error,
    /// Of one evaluation, or of all.
    Scores(Option<String>),
    Attribute(Wanted, Disclosure),
}

/// Some keys, made ready for one snapshot.
pub struct Lookup {
    sources: Vec<KeySource>,
    store: Arc<Store>,
    disclosure: Disclosure,
}

impl Lookup {
    pub fn new(keys: &[Key], snapshot: &Snapshot, disclosure: Disclosure) -> Self {
        let source = |key: &Key| match key {
            Key::Model => KeySource::Model(ModelNames::of(snapshot)),
            Key::Tool => KeySource::Tool,
            Key::Agent => KeySource::Agent,
            Key::Day => KeySource::Day(TimeZone::system()),
            Key::Error => KeySource::Error,
            Key::Score => KeySource::Scores(None),
            // A project is the name of a folder, whatever that looks like.
            Key::Project => {
                KeySource::Attribute(Wanted::new(&PROJECT_KEYS), Disclosure::WithContent)
            }
            Key::User => KeySource::Attribute(Wanted::new(&USER_KEYS), disclosure),
            Key::Attribute(name) => match key.evaluation() {
                Some(evaluation) => KeySource::Scores(Some(evaluation.into())),
                None => KeySource::Attribute(Wanted::new(&[name]), disclosure),
            },
        };
        Self {
            sources: keys.iter().map(source).collect(),
            store: snapshot.store.clone(),
            disclosure,
        }
    }

    pub fn in_turn<'l>(&'l self, turn: &'l WholeTurn) -> TurnLookup<'l> {
        TurnLookup {
            lookup: self,
            turn,
            inherited: HashMap::default(),
            scores: Arc::default(),
            day: (0..0, ""),
        }
    }
}

/// Finds the values of one turn's spans, and remembers what they share.
#[derive(Clone)]
pub struct TurnLookup<'l> {
    lookup: &'l Lookup,
    turn: &'l WholeTurn,
    /// By the key's position and the span: the value on that span or above it.
    inherited: HashMap<(usize, TraceId, NodeId), KeyValue>,
    /// Read once, for all clones.
    scores: Arc<OnceLock<Result<Vec<Score>, Gone>>>,
    /// Some times that are known to be of one day, and its name.
    day: (Range<Nanos>, &'static str),
}

impl TurnLookup<'_> {
    /// A span's value under the key at `position`.
    pub fn of_span(&mut self, position: usize, node: NodeRef<'_>) -> Result<KeyValue, Gone> {
        let disclosure = self.lookup.disclosure;
        let name = match &self.lookup.sources[position] {
            KeySource::Model(names) => names.of_span(node).map(|model| disclosure.id(model)),
            KeySource::Tool => tool_of(node).map(|tool| disclosure.name(tool)),
            KeySource::Agent => agent_of(node).map(|agent| disclosure.name(agent)),
            KeySource::Error => error_of(node).map(|error| disclosure.error_type(error)),
            KeySource::Day(zone) if node.start != 0 => self.day_of(node.start, zone),
            KeySource::Day(zone) => self.day_of(node.outline().start, zone),
            KeySource::Scores(evaluation) => return self.verdicts(evaluation.as_deref()),
            KeySource::Attribute(wanted, disclosure) => {
                return self.attribute(position, wanted, *disclosure, node);
            }
        };
        Ok(name.map(Cow::Borrowed))
    }

    /// The value of the span that heads the turn.
    pub fn of_turn(&mut self, position: usize) -> Result<KeyValue, Gone> {
        let Some(part) = self.turn.parts().next() else {
            return Ok(None);
        };
        let analysis = part.analysis();
        let head = analysis.turns[part.index as usize].head;
        self.of_span(position, analysis.node(head))
    }

    /// The value of its last attempt.
    pub fn of_call(&mut self, position: usize, call: &CallAnswer) -> Result<KeyValue, Gone> {
        let Some(spans) = &call.spans else {
            return self.of_logged_call(position, call.tool);
        };
        let (turn, node) = &spans.last;
        self.of_span(position, turn.analysis().node(*node))
    }

    /// The value for a call that only the runtime's log has.
    pub fn of_logged_call(
        &mut self,
        position: usize,
        tool: Option<&'static str>,
    ) -> Result<KeyValue, Gone> {
        match self.lookup.sources[position] {
            KeySource::Tool => Ok(tool.map(|tool| self.lookup.disclosure.name(tool).into())),
            KeySource::Model(_) | KeySource::Error => Ok(None),
            _ => self.of_turn(position),
        }
    }

    /// The turn's latest score of each evaluation, sorted by name.
    fn scores(&self) -> Result<&[Score], Gone> {
        let read = || self.turn.scores(&self.lookup.store).map(scores::latest);
        self.scores
            .get_or_init(read)
            .as_deref()
            .map_err(|gone| *gone)
    }

    /// The value of the turn's latest score by one evaluation.
    pub fn score(&self, evaluation: &str) -> Result<Option<f64>, Gone> {
        let found = self.scores()?.iter().find(|score| score.name == evaluation);
        Ok(found.and_then(|score| score.value))
    }

    /// `pass` for one evaluation, and `correctness=pass tone=0.8` for all.
    fn verdicts(&self, evaluation: Option<&str>) -> Result<KeyValue, Gone> {
        let disclosure = self.lookup.disclosure;
        let mut verdicts = Vec::new();
        for score in self.scores()? {
            let shown = score.clone().disclosed(disclosure);
            match evaluation {
                None => verdicts.push(format!("{}={}", shown.name, shown.verdict())),
                Some(name) if name == score.name => verdicts.push(shown.verdict()),
                Some(_) => {}
            }
        }
        Ok((!verdicts.is_empty()).then(|| verdicts.join(" ").into()))
    }

    fn day_of(&mut self, time: Nanos, zone: &TimeZone) -> Option<&'static str> {
        /// Every zone's midnight is at a multiple of this.
        const QUARTER_HOUR: Nanos = 900 * SECOND;
        if time == 0 {
            return None;
        }
        if !self.day.0.contains(&time) {
            let from = time - time % QUARTER_HOUR;
            let date = timestamp(time).to_zoned_datetime(zone.clone()).date();
            let name = Name::new(&date.to_string()).as_str();
            self.day = (from..from.saturating_add(QUARTER_HOUR), name);
        }
        Some(self.day.1)
    }

    /// The value on the span, else its nearest ancestor's, its turn's or its resource's.
    fn attribute(
        &mut self,
        position: usize,
        wanted: &Wanted,
        disclosure: Disclosure,
        node: NodeRef<'_>,
    ) -> Result<KeyValue, Gone> {
        let text = |value: &Json| {
            let mut text = unquoted(value);
            disclosure.reduce(&mut text, privacy::value);
            Cow::from(text)
        };
        for from in [node, node.analysis.node(node.outline().head)] {
            let mut passed = Vec::new();
            let mut found = None;
            for span in std::iter::successors(Some(from), |span| span.above()) {
                let id = (position, node.analysis.trace.id, span.id);
                if let Some(known) = self.inherited.get(&id) {
                    found.clone_from(known);
                    break;
                }
                passed.push(id);
                if let Some(value) = wanted.values_at(span, &self.lookup.store)?.first() {
                    found = Some(text(value));
                    break;
                }
            }
            for id in passed {
                self.inherited.insert(id, found.clone());
            }
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(wanted.in_resource(node).map(text))
    }
}

/// The tool that a span is an attempt of, or that it runs inside: a sub-agent's work is its tool's.
fn tool_of(node: NodeRef<'_>) -> Option<&'static str> {
    let nearest_above =
        |span: &NodeRef<'_>| span.nearest_agent_or_tool.map(|id| node.analysis.node(id));
    let tool =
        std::iter::successors(Some(node), nearest_above).find(|span| span.kind == Kind::Tool)?;
    let attempt = node.analysis.node(tool.twin_of.unwrap_or(tool.id));
    Some(attempt.class.label())
}

/// Only the span where an error began has it, so that it counts once.
pub(super) fn error_of(node: NodeRef<'_>) -> Option<&'static str> {
    let error_type = node.class.error_type.map_or("error", Name::as_str);
    node.is_failure().then_some(error_type)
}
