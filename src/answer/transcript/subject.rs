//! What is to be shown: a conversation, some of its turns, or one span.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{anyhow, bail, ensure};

use super::{Block, Said, blocks_at, opening_blocks, top_step};
use crate::answer::place::Place;
use crate::answer::steps::{self, Step};
use crate::answer::{WholeTurn, pick};
use crate::conversation::{Conversation, Entry, Turn};
use crate::engine::Snapshot;
use crate::ingest::format::{SpanId, Value};
use crate::ingest::source::Store;
use crate::trace::Span;

/// A shorter start of a trace or span id is taken for a conversation's.
const SHORTEST_ID: usize = 6;
/// The most steps that are read and held at once by one core.
const PASSAGE: usize = 64;

#[derive(Clone, Debug)]
pub struct Subject {
    pub conversation: Arc<Conversation>,
    /// All of the conversation's timeline, and the positions in it that are shown.
    pub timeline: Vec<Entry>,
    pub shown: Vec<usize>,
    /// Only this span, and the steps inside it.
    pub span: Option<Place>,
}

/// A run of one turn's steps, which can be read without the others.
#[derive(Clone, Debug)]
pub struct Passage {
    pub entry: Entry,
    /// The turn that it is part of; `None` for a missing turn.
    pub whole: Option<WholeTurn>,
    pub previous: Option<Arc<Turn>>,
    pub is_first: bool,
    pub is_last: bool,
    steps: Arc<[Step]>,
    range: Range<usize>,
}

impl Subject {
    pub fn of(conversation: &Arc<Conversation>) -> Self {
        let timeline = conversation.timeline();
        Self {
            conversation: conversation.clone(),
            shown: (0..timeline.len()).collect(),
            timeline,
            span: None,
        }
    }

    /// By the id of a conversation, a trace or a span, or a start of one; or as `TRACE/SPAN`.
    pub fn find(snapshot: &Snapshot, id: &str) -> anyhow::Result<Self> {
        let is_id = |part: &str| {
            part.len() >= SHORTEST_ID && part.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        match pick(snapshot, id) {
            Ok(conversation) => Ok(Self::of(conversation)),
            Err(error) if id.split('/').all(is_id) => {
                Self::by_id(snapshot, &id.to_lowercase())?.ok_or(error)
            }
            // Flat records may have any text as a span's id.
            Err(error) => {
                Self::by_id(snapshot, &SpanId::read(Value::literal(id)).to_string())?.ok_or(error)
            }
        }
    }

    fn by_id(snapshot: &Snapshot, id: &str) -> anyhow::Result<Option<Self>> {
        let (trace_id, span_id) = id.split_once('/').unwrap_or(("", id));
        let (mut traces, mut spans) = (Vec::new(), Vec::new());
        for turn in snapshot
            .newest_first()
            .flat_map(|conversation| &conversation.turns)
        {
            let trace = turn.trace.id.bytes();
            if starts_with(&trace, id) {
                traces.push(turn);
            }
            let is_it = |span: &Span| starts_with(&{ span.id }.bytes(), span_id);
            if starts_with(&trace, trace_id) && turn.trace.spans().any(is_it) {
                let analysis = turn.analysis();
                let found = analysis
                    .members(turn.index)
                    .filter(|node| is_it(node.span()));
                spans.extend(found.map(|node| Place::new(turn, node.id)));
            }
        }
        let of = |turn: &Turn| snapshot.get(turn.conversation).map(Self::of);
        match (&traces[..], &spans[..]) {
            ([], []) => Ok(None),
            ([], [place]) => Ok(of(&place.turn).map(|all| all.only_span(place.clone()))),
            ([], [first, ..]) => bail!(
                "{} spans have the id `{id}`; name the trace too, as in {}/{}",
                spans.len(),
                first.turn.trace.id,
                first.span_id()
            ),
            ([first, others @ ..], _) => {
                let trace = first.trace.id;
                ensure!(
                    others.iter().all(|other| other.trace.id == trace),
                    "`{id}` is the start of several traces"
                );
                ensure!(
                    others
                        .iter()
                        .all(|other| other.conversation == first.conversation),
                    "the trace has turns of several conversations, such as {}; name one",
                    first.conversation
                );
                Ok(of(first).map(|all| all.only(|turn| turn.trace.id == trace)))
            }
        }
    }

    fn only(mut self, is_shown: impl Fn(&Turn) -> bool) -> Self {
        self.shown
            .retain(|at| self.timeline[*at].turn.as_deref().is_some_and(&is_shown));
        self
    }

    pub fn only_span(self, place: Place) -> Self {
        let mut subject = self.only(|turn| turn.key() == place.turn.key());
        subject.span = Some(place);
        subject
    }

    pub fn only_turn(mut self, number: u32) -> anyhow::Result<Self> {
        let number_at = |at: Option<&usize>| at.map_or(0, |at| self.timeline[*at].number.value());
        let (first, last) = (number_at(self.shown.first()), number_at(self.shown.last()));
        self.shown
            .retain(|at| self.timeline[*at].has_number(number));
        let key = self.conversation.key;
        match self.shown.is_empty() {
            true => Err(anyhow!(
                "{key} has no turn {number}; its turns run from {first} to {last}"
            )),
            false => Ok(self),
        }
    }

    pub fn turns(&self) -> impl Iterator<Item = &Arc<Turn>> {
        self.shown
            .iter()
            .filter_map(|at| self.timeline[*at].turn.as_ref())
    }

    /// All that is shown, in order. This reads no record.
    pub fn passages(&self) -> Vec<Passage> {
        let wholes = WholeTurn::all_of(&self.conversation);
        let by_number = |whole: &WholeTurn| {
            (
                whole.number().value(),
                whole.parts().next().map(|part| part.key()),
            )
        };
        let wholes: foldhash::HashMap<_, _> = wholes
            .into_iter()
            .map(|whole| (by_number(&whole), whole))
            .collect();
        let mut passages = Vec::new();
        for &at in &self.shown {
            let entry = &self.timeline[at];
            let (steps, shown) = entry
                .turn
                .as_deref()
                .map(|turn| self.steps(turn))
                .unwrap_or_default();
            let key = (
                entry.number.value(),
                entry.turn.as_ref().map(|turn| turn.key()),
            );
            for start in (shown.start..shown.end.max(shown.start + 1)).step_by(PASSAGE) {
                passages.push(Passage {
                    entry: entry.clone(),
                    whole: wholes.get(&key).cloned(),
                    previous: self.timeline[..at]
                        .last()
                        .and_then(|previous| previous.turn.clone()),
                    is_first: start == shown.start,
                    is_last: start + PASSAGE >= shown.end,
                    steps: steps.clone(),
                    range: start..shown.end.min(start + PASSAGE),
                });
            }
        }
        passages
    }

    /// A turn's steps, and which of them are shown.
    fn steps(&self, turn: &Turn) -> (Arc<[Step]>, Range<usize>) {
        let analysis = turn.analysis();
        let steps = steps::of(&analysis, turn.index);
        let Some(place) = &self.span else {
            let all = 0..steps.len();
            return (steps.into(), all);
        };
        let span = analysis.node(place.node);
        let node = span.twin_of.unwrap_or(span.id);
        let is_it = |step: &Step| {
            step.node == node
                && matches!(
                    step.role,
                    steps::StepRole::Span | steps::StepRole::Attempt(_)
                )
        };
        let inside = analysis.nodes.subtree(node);
        let shown = match steps.iter().position(is_it) {
            Some(at) => {
                let deeper = steps[at + 1..]
                    .iter()
                    .take_while(|step| step.depth > steps[at].depth);
                at..at + 1 + deeper.count()
            }
            // A span that is no step itself, such as the turn's agent, stands for those inside it.
            None => match steps.iter().position(|step| inside.contains(&step.node)) {
                Some(first) => {
                    first
                        ..steps
                            .iter()
                            .rposition(|step| inside.contains(&step.node))
                            .unwrap_or(first)
                            + 1
                }
                None => {
                    return (
                        [Step {
                            node,
                            ..top_step(&analysis, turn.index)
                        }]
                        .into(),
                        0..1,
                    );
                }
            },
        };
        (steps.into(), shown)
    }
}

/// Whether an id starts with these hexadecimal digits. It is not spelled out, as there may be millions.
fn starts_with(id: &[u8], digits: &str) -> bool {
    let own = id
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|digit| Some(u32::from(digit)));
    own.take(digits.len())
        .eq(digits.chars().map(|digit| digit.to_digit(16)))
}

impl Passage {
    /// As so many spans, for sharing out the work.
    pub fn weight(&self) -> usize {
        32 * (1 + self.range.len())
    }

    /// The user's words, in a turn's first passage.
    pub fn opening(&self, store: &Store) -> Vec<Block> {
        match &self.entry.turn {
            Some(turn) if self.is_first => opening_blocks(turn, self.previous.as_deref(), store),
            _ => Vec::new(),
        }
    }

    pub fn blocks(&self, store: &Store) -> Vec<Block> {
        let Some(turn) = &self.entry.turn else {
            return Vec::new();
        };
        self.range
            .clone()
            .flat_map(|at| blocks_at(turn, &self.steps, at, store))
            .collect()
    }

    /// One block for each step, with no record read.
    pub fn headings(&self) -> Vec<Block> {
        let steps = self.steps[self.range.clone()].iter();
        steps
            .map(|step| Block {
                step: *step,
                said: Said::Heading,
            })
            .collect()
    }
}
