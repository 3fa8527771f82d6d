//! The columns of each table, and its rows.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::Context;
use rayon::prelude::*;

use super::Cell::{self, Count, Flag, Real, Text, Time};
use crate::answer::content::{Content, Message};
use crate::answer::transcript;
use crate::base::text::unquoted;
use crate::conversation::{
    Continuations, Conversation, ConversationKey, Entry, Number, Prices, Tally, Turn, whole_turns,
};
use crate::dialect::Kind;
use crate::engine::Snapshot;
use crate::ingest::source::Store;
use crate::render::{json, redact};
use crate::rules::{Finding, quarantine};
use crate::trace::{Bucket, Call, NodeRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Table {
    Spans,
    Calls,
    Turns,
}

/// What a conversation's turns need to know of each other.
struct Shared {
    conversation: Arc<Conversation>,
    continuations: Continuations,
    /// By turn.
    findings: Vec<Finding>,
}

/// One turn, which the runtime's log may have put together from several traces.
pub struct Place {
    shared: Arc<Shared>,
    parts: Vec<Entry>,
}

impl Place {
    pub fn all(snapshot: &Snapshot) -> Vec<Self> {
        let places = |conversation: &Arc<Conversation>| {
            let shared = Arc::new(Shared {
                conversation: conversation.clone(),
                continuations: conversation.continuations(),
                findings: conversation.findings_between(|_| true),
            });
            let timeline = conversation.timeline();
            let turns = whole_turns(&timeline);
            turns
                .map(|parts| Self {
                    shared: shared.clone(),
                    parts: parts.into(),
                })
                .collect::<Vec<_>>()
        };
        snapshot
            .oldest_first()
            .into_par_iter()
            .with_min_len(64)
            .flat_map_iter(places)
            .collect()
    }

    fn turns(&self) -> impl Iterator<Item = &Arc<Turn>> {
        self.parts.iter().filter_map(|entry| entry.turn.as_ref())
    }

    pub fn size(&self) -> usize {
        1 + self.turns().map(|turn| turn.size()).sum::<usize>()
    }

    fn between(&self, turn: &Turn) -> &[Finding] {
        Finding::of_turn(&self.shared.findings, turn)
    }
}

/// A column's name, and an empty cell of its type.
pub type Column = (&'static str, Cell);

/// Defines some columns once, as a list of them and as a function that appends a row's cells.
macro_rules! columns {
    ($list:ident, $fill:ident($($argument:ident: $type:ty),*) { $($name:ident: $kind:ident($value:expr),)* }) => {
        fn $list() -> Vec<Column> {
            vec![$((stringify!($name), $kind(Default::default())),)*]
        }

        fn $fill(cells: &mut Vec<Cell>, $($argument: $type),*) {
            cells.extend([$($kind($value),)*]);
        }
    };
}

fn word(text: impl Into<Option<&'static str>>) -> Option<Cow<'static, str>> {
    text.into().map(Cow::Borrowed)
}

fn owned(text: Option<impl ToString>) -> Option<Cow<'static, str>> {
    text.map(|text| text.to_string().into())
}

fn codes(codes: impl Iterator<Item = &'static str>) -> Option<Cow<'static, str>> {
    let mut codes: Vec<_> = codes.collect();
    codes.sort_unstable();
    codes.dedup();
    (!codes.is_empty()).then(|| codes.join(" ").into())
}

fn milliseconds(start: u64, end: u64) -> Option<f64> {
    (start != 0 && end >= start).then(|| (end - start) as f64 / 1e6)
}

columns!(place_columns, place_cells(key: ConversationKey, conversation: &Conversation, number: Option<Number>) {
    conversation: Text(if let ConversationKey::Named(name) = key { word(name.as_str()) } else { owned(json::id_of(key)) }),
    mode: Text(word(number.map(|_| conversation.mode().name()))),
    turn: Count(number.map(|number| number.value().into())),
    ordinal: Count(number.and_then(Number::explicit).map(u64::from)),
});

columns!(span_columns, span_cells(site: NodeRef<'_>, name: &'static str, error: Option<&'static str>, findings: Option<Cow<'static, str>>) {
    trace_id: Text(owned(Some(site.analysis.trace.id).filter(|id| id.is_set()))),
    span_id: Text(owned(Some(site.span().id))),
    parent_span_id: Text(owned(site.analysis.trace.parent(site.span).map(|parent| site.analysis.trace.span(parent).id))),
    name: Text(word(name)),
    kind: Text(word(site.kind.name())),
    operation: Text(word(site.shape.operation.map(|name| name.as_str()))),
    agent: Text(word(agent_of(site))),
    tool: Text(word(site.tool_call().map(|call| call.tool.as_str()))),
    call_id: Text(owned(site.tool_call().and_then(|call| site.analysis.call_id(call)))),
    model: Text(word(site.shape.model.map(|name| name.as_str()))),
    provider: Text(word(site.shape.provider.map(|name| name.as_str()))),
    emitter: Text(word(site.shape.emitter.name.map(|name| name.as_str()))),
    start: Time(site.start),
    duration_ms: Real(milliseconds(site.start, site.span().end)),
    outcome: Text(word(site.outcome().name())),
    error_type: Text(word(error)),
    is_llm_call: Flag(site.is_request),
    is_orphan: Flag(site.marks().any(|mark| mark.rule.is_orphan())),
    quarantine: Text(word(quarantine(site.shape).map(|rule| rule.get().code))),
    findings: Text(findings),
    bucket: Text(word(site.bucket.map(Bucket::name))),
});

columns!(token_columns, token_cells(tally: &Tally) {
    input_tokens: Count(Some(tally.input_tokens)),
    output_tokens: Count(Some(tally.output_tokens)),
    cached_tokens: Count(Some(tally.cached_tokens)),
    held_input_tokens: Count(Some(tally.held_input_tokens)),
    held_output_tokens: Count(Some(tally.held_output_tokens)),
    naive_input_tokens: Count(Some(tally.naive_input_tokens)),
    naive_output_tokens: Count(Some(tally.naive_output_tokens)),
    cost_usd: Real(json::dollars(tally)),
});

columns!(call_columns, call_cells(site: Option<NodeRef<'_>>, id: Option<&str>, tool: Option<&'static str>, attempts: usize, outcome: Option<&'static str>, only_in: Option<&'static str>) {
    trace_id: Text(owned(site.map(|site| site.analysis.trace.id).filter(|id| id.is_set()))),
    span_id: Text(owned(site.map(|site| site.span().id))),
    call_id: Text(owned(id)),
    tool: Text(word(tool)),
    agent: Text(word(site.and_then(agent_of))),
    sibling_set: Count(site.and_then(|site| Some(site.tool_call()?.set.into()))),
    ordered: Flag(site.and_then(|site| Some(site.analysis.set_of(site.tool_call()?).is_ordered)) == Some(true)),
    attempts: Count(Some(attempts as u64)),
    outcome: Text(word(outcome)),
    start: Time(site.map_or(0, |site| site.start)),
    duration_ms: Real(site.and_then(|site| milliseconds(site.start, site.tool_call()?.end))),
    only_in: Text(word(only_in)),
});

columns!(turn_columns, turn_cells(place: &Place, tally: &Tally, findings: Option<Cow<'static, str>>) {
    trace_id: Text(owned(place.turns().next().map(|turn| turn.trace.id).filter(|id| id.is_set()))),
    start: Time(place.turns().next().map_or(0, |turn| turn.start)),
    duration_ms: Real(place.turns().next().filter(|turn| turn.start != 0).map(|_| tally.nanos as f64 / 1e6)),
    complete: Flag(place.turns().next().is_some() && place.turns().all(|turn| turn.is_complete)),
    only_in: Text(word(place.parts[0].presence.only_in())),
    spans: Count(Some(tally.spans.into())),
    llm_calls: Count(Some(tally.llm_calls.into())),
    tool_calls: Count(Some(tally.tool_calls.into())),
    tool_attempts: Count(Some(tally.tool_attempts.into())),
    failures: Count(Some(tally.failures.into())),
    orphans: Count(Some(tally.orphans.into())),
    quarantined: Count(Some(tally.quarantined.into())),
    findings: Text(findings),
});

columns!(content_columns, content_cells(input: Option<String>, output: Option<String>, error: Option<String>) {
    input: Text(owned(input)),
    output: Text(owned(output)),
    error: Text(owned(error)),
});

fn agent_of(site: NodeRef<'_>) -> Option<&'static str> {
    let agent = if site.kind == Kind::Agent {
        site
    } else {
        site.analysis.site(site.agent?)
    };
    Some(agent.shape.label())
}

pub struct Rows<'r> {
    pub table: Table,
    pub has_content: bool,
    pub prices: &'r Prices,
    pub store: &'r Store,
}

impl Rows<'_> {
    pub fn columns(&self) -> Vec<Column> {
        let own = match self.table {
            Table::Spans => [span_columns(), token_columns()].concat(),
            Table::Calls => call_columns(),
            Table::Turns => [turn_columns(), token_columns()].concat(),
        };
        [
            place_columns(),
            own,
            if self.has_content {
                content_columns()
            } else {
                Vec::new()
            },
        ]
        .concat()
    }

    /// The cells of all the rows, one row after another.
    pub fn of(&self, places: &[Place]) -> anyhow::Result<Vec<Cell>> {
        let mut cells = Vec::new();
        for place in places {
            let conversation = &place.shared.conversation;
            let mut start = Vec::new();
            place_cells(
                &mut start,
                conversation.key,
                conversation,
                Some(place.parts[0].number).filter(|_| conversation.key != ConversationKey::Other),
            );
            match self.table {
                Table::Spans => place
                    .turns()
                    .try_for_each(|turn| self.spans(&mut cells, &start, place, turn))?,
                Table::Calls => self.calls(&mut cells, &start, place)?,
                Table::Turns if !place.parts.iter().all(Entry::is_turn) => {}
                Table::Turns => self.turn(&mut cells, &start, place)?,
            }
        }
        Ok(cells)
    }

    fn content(&self, cells: &mut Vec<Cell>, site: Option<NodeRef<'_>>) -> anyhow::Result<()> {
        if self.has_content {
            let read = |site: NodeRef<'_>| {
                Content::of(site, self.store)
                    .with_context(|| format!("cannot export span {}", site.span().id))
            };
            let content = site.map(read).transpose()?.unwrap_or_default();
            let said = |value: &serde_json::Value, messages: &[Message]| match value {
                serde_json::Value::Null => Some(
                    messages
                        .iter()
                        .map(Message::text)
                        .collect::<Vec<_>>()
                        .join("\n")
                        .trim()
                        .to_owned(),
                )
                .filter(|text| !text.is_empty()),
                _ => Some(unquoted(value)),
            };
            content_cells(
                cells,
                said(&content.arguments, content.new_input()),
                said(&content.result, &content.output),
                content.error.clone(),
            );
        }
        Ok(())
    }

    fn spans(
        &self,
        cells: &mut Vec<Cell>,
        start: &[Cell],
        place: &Place,
        turn: &Arc<Turn>,
    ) -> anyhow::Result<()> {
        let (analysis, between) = (turn.analysis(), place.between(turn));
        for site in analysis
            .members(turn.index)
            .filter(|site| site.kind != Kind::Missing)
        {
            let later =
                &between[between.partition_point(|finding| finding.node() < Some(site.id))..];
            let here = later
                .iter()
                .take_while(|finding| finding.node() == Some(site.id));
            let findings = codes(
                site.marks()
                    .chain(here.map(|finding| finding.mark))
                    .map(|mark| mark.rule.get().code),
            );
            let (name, error) = match self.has_content {
                true => (
                    site.shape.name.as_str(),
                    site.shape.error_type.map(|name| name.as_str()),
                ),
                false => (redact::span_name(site), redact::error_type(site)),
            };
            let mut tally = Tally::default();
            tally.add_span(site, self.prices);
            cells.extend_from_slice(start);
            span_cells(cells, site, name, error, findings);
            token_cells(cells, &tally);
            self.content(cells, Some(site))?;
        }
        Ok(())
    }

    fn calls(&self, cells: &mut Vec<Cell>, start: &[Cell], place: &Place) -> anyhow::Result<()> {
        let Shared {
            conversation,
            continuations,
            ..
        } = &*place.shared;
        for turn in place.turns() {
            let analysis = turn.analysis();
            for call in analysis
                .calls(turn.index)
                .filter(|call| !continuations.is_resumed(turn, call))
            {
                let (attempts, outcome) = continuations.whole(turn, call.node);
                let only_in = conversation.is_unlogged(turn, call.node).then_some("spans");
                cells.extend_from_slice(start);
                call_cells(
                    cells,
                    Some(analysis.site(call.node)),
                    analysis.call_id(call),
                    Some(call.tool.as_str()),
                    attempts,
                    Some(outcome.name()),
                    only_in,
                );
                self.content(cells, Some(analysis.site(analysis.last_attempt(call).node)))?;
            }
        }
        for call in &place.parts[0].untraced_calls {
            cells.extend_from_slice(start);
            call_cells(
                cells,
                None,
                call.id.as_deref(),
                call.tool.map(|tool| tool.as_str()),
                call.attempts as usize,
                None,
                Some("log"),
            );
            self.content(cells, None)?;
        }
        Ok(())
    }

    fn turn(&self, cells: &mut Vec<Cell>, start: &[Cell], place: &Place) -> anyhow::Result<()> {
        let mut tally = Tally::default();
        for turn in place.turns() {
            tally += &turn.tally();
            if !place.shared.continuations.is_empty() {
                let is_resumed = |call: &&Call| place.shared.continuations.is_resumed(turn, call);
                tally.tool_calls -=
                    turn.analysis().calls(turn.index).filter(is_resumed).count() as u32;
            }
        }
        for call in &place.parts[0].untraced_calls {
            (tally.tool_calls, tally.tool_attempts) =
                (tally.tool_calls + 1, tally.tool_attempts + call.attempts);
        }
        let between = place
            .turns()
            .flat_map(|turn| place.between(turn))
            .map(|finding| finding.mark);
        cells.extend_from_slice(start);
        turn_cells(
            cells,
            place,
            &tally,
            codes(
                tally
                    .marks()
                    .map(|(mark, _)| mark)
                    .chain(between)
                    .map(|mark| mark.rule.get().code),
            ),
        );
        token_cells(cells, &tally);
        if self.has_content {
            let (first, last) = (place.turns().next(), place.turns().last());
            let answer = last
                .map(|turn| transcript::answer(turn, self.store))
                .transpose()
                .context("cannot export a turn")?;
            content_cells(
                cells,
                first.and_then(|turn| transcript::question(turn, self.store)),
                answer.flatten(),
                None,
            );
        }
        Ok(())
    }
}
