//! `report --json` and `diff --json`. `docs/report.schema.json` describes the former.

use std::io::{self, Write};
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::output::in_order;
use crate::answer::diff::{Diff, TurnDiff};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::base::text::inert_json;
use crate::base::units::timestamp;
use crate::conversation::{
    Continuations, Conversation, ConversationKey, Entry, Mode, Tally, Turn, whole_turns,
};
use crate::engine::{Input, Snapshot};
use crate::ingest::format::{SpanId, TraceId};
use crate::render::text::diff::changed_findings;
use crate::rules::{Finding, Severity};

pub fn write(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    out.write_all(&inert_json(serde_json::to_vec(value)?))
}

pub fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    write(out, value)?;
    out.write_all(b"\n")
}

#[derive(Serialize)]
pub struct Totals {
    spans: u32,
    conversations: u32,
    authoritative: u32,
    advisory: u32,
    turns: u32,
    agents: u32,
    tool_calls: u32,
    tool_attempts: u32,
    llm_calls: u32,
    orphans: u32,
    quarantined: u32,
    failures: u32,
    unrecovered_failures: u32,
    input_tokens: u64,
    output_tokens: u64,
    cached_tokens: u64,
    held_input_tokens: u64,
    held_output_tokens: u64,
    naive_input_tokens: u64,
    naive_output_tokens: u64,
    is_lower_bound: bool,
    cost_usd: Option<f64>,
    unpriced: u32,
}

impl Totals {
    fn new(tally: &Tally, authoritative: u32, advisory: u32) -> Self {
        let Tally {
            spans,
            turns,
            agents,
            tool_calls,
            tool_attempts,
            llm_calls,
            orphans,
            quarantined,
            failures,
            unpriced,
            ..
        } = *tally;
        let Tally {
            input_tokens,
            output_tokens,
            cached_tokens,
            held_input_tokens,
            held_output_tokens,
            ..
        } = *tally;
        Self {
            spans,
            conversations: authoritative + advisory,
            authoritative,
            advisory,
            turns,
            agents,
            tool_calls,
            tool_attempts,
            llm_calls,
            orphans,
            quarantined,
            failures,
            unrecovered_failures: tally.unrecovered,
            input_tokens,
            output_tokens,
            cached_tokens,
            held_input_tokens,
            held_output_tokens,
            naive_input_tokens: tally.naive_input_tokens,
            naive_output_tokens: tally.naive_output_tokens,
            is_lower_bound: tally.is_lower_bound(),
            cost_usd: dollars(tally),
            unpriced,
        }
    }

    fn of(snapshot: &Snapshot) -> Self {
        Self::new(&snapshot.tally, snapshot.authoritative, snapshot.advisory)
    }
}

pub fn dollars(tally: &Tally) -> Option<f64> {
    tally.cost().map(|nanodollars| nanodollars as f64 / 1e9)
}

pub fn time(time: Nanos) -> Option<String> {
    (time != 0).then(|| timestamp(time).to_string())
}

/// `None` for the traces that are no turn.
pub fn id_of(key: ConversationKey) -> Option<String> {
    (key != ConversationKey::Other).then(|| key.to_string())
}

pub fn input(input: &Input) -> serde_json::Value {
    let mut json = json!({"records": input.records, "skipped": input.skipped});
    if input.skipped > 0 {
        json["problems"] = json!(input.problems);
    }
    if !input.passed_over.is_empty() {
        json["passed_over"] = input
            .passed_over
            .iter()
            .map(|(file, cause)| json!({"file": file, "cause": cause}))
            .collect();
    }
    json
}

#[derive(Serialize)]
struct CallJson {
    id: Option<String>,
    tool: Option<Name>,
    attempts: usize,
    /// How the last attempt ended; absent if only the log has the call.
    outcome: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    only_in: Option<&'static str>,
}

#[derive(Serialize)]
struct SetJson {
    ordered: bool,
    calls: Vec<CallJson>,
}

#[derive(Serialize)]
struct TurnJson {
    ordinal: Option<u32>,
    number: u32,
    complete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    only_in: Option<&'static str>,
    trace_id: Option<TraceId>,
    start: Option<String>,
    input_tokens: u64,
    output_tokens: u64,
    sibling_sets: Vec<SetJson>,
}

#[derive(Serialize)]
struct ConversationJson {
    id: Option<String>,
    mode: &'static str,
    reasons: Vec<&'static str>,
    totals: Totals,
    turns: Vec<TurnJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reconciliation: Option<serde_json::Value>,
}

#[derive(Serialize)]
pub struct FindingJson {
    rule: &'static str,
    severity: Severity,
    conversation: Option<String>,
    trace_id: Option<TraceId>,
    span_id: Option<SpanId>,
    keys: Vec<Name>,
    message: String,
}

impl FindingJson {
    pub fn new(finding: &Finding, conversation: ConversationKey) -> Self {
        let (trace_id, span_id) = finding
            .with_site(|site| (site.analysis.trace.id, site.span().id))
            .unzip();
        let (rule, severity) = (finding.mark.rule.get().code, finding.mark.severity);
        Self {
            rule,
            severity,
            conversation: id_of(conversation),
            trace_id,
            span_id,
            keys: finding.keys(),
            message: finding.message(),
        }
    }
}

fn sets(
    conversation: &Conversation,
    turn: &Arc<Turn>,
    continuations: &Continuations,
    into: &mut Vec<SetJson>,
) {
    let analysis = turn.analysis();
    for set in analysis.sets(turn.index) {
        let own = analysis
            .calls_in(set)
            .iter()
            .filter(|call| !continuations.is_resumed(turn, call));
        let calls = own.map(|call| {
            let (attempts, outcome) = continuations.whole(turn, call.node);
            let is_unlogged = conversation.is_unlogged(turn, call.node);
            let id = analysis.call_id(call).map(str::to_owned);
            CallJson {
                id,
                tool: Some(call.tool),
                attempts,
                outcome: Some(outcome.name()),
                only_in: is_unlogged.then_some("spans"),
            }
        });
        into.extend(
            Some(SetJson {
                ordered: set.is_ordered,
                calls: calls.collect(),
            })
            .filter(|set| !set.calls.is_empty()),
        );
    }
}

fn turn(conversation: &Conversation, parts: &[Entry], continuations: &Continuations) -> TurnJson {
    let (first, turns) = (
        &parts[0],
        parts.iter().filter_map(|entry| entry.turn.as_ref()),
    );
    let (mut tally, mut sibling_sets) = (Tally::default(), Vec::new());
    for turn in turns.clone() {
        tally += &turn.tally();
        sets(conversation, turn, continuations, &mut sibling_sets);
    }
    sibling_sets.extend(first.untraced_calls.iter().map(|call| {
        let call = CallJson {
            id: call.id.as_deref().map(str::to_owned),
            tool: call.tool,
            attempts: call.attempts as usize,
            outcome: None,
            only_in: Some("log"),
        };
        SetJson {
            ordered: false,
            calls: vec![call],
        }
    }));
    TurnJson {
        ordinal: first.number.explicit(),
        number: first.number.value(),
        complete: first.turn.is_some() && turns.clone().all(|turn| turn.is_complete),
        only_in: first.presence.only_in(),
        trace_id: first.turn.as_ref().map(|turn| turn.trace.id),
        start: first.turn.as_ref().and_then(|turn| time(turn.start)),
        input_tokens: tally.input_tokens,
        output_tokens: tally.output_tokens,
        sibling_sets,
    }
}

fn conversation(conversation: &Conversation) -> ConversationJson {
    let (mode, continuations, timeline) = (
        conversation.mode(),
        conversation.continuations(),
        conversation.timeline(),
    );
    let turns = whole_turns(&timeline);
    ConversationJson {
        id: id_of(conversation.key),
        mode: mode.name(),
        reasons: conversation
            .tally
            .reasons()
            .map(|rule| rule.get().code)
            .collect(),
        totals: Totals::new(
            &conversation.tally,
            (mode == Mode::Authoritative).into(),
            (mode == Mode::Advisory).into(),
        ),
        turns: turns
            .map(|parts| turn(conversation, parts, &continuations))
            .collect(),
        reconciliation: conversation
            .reconciliation
            .as_ref()
            .map(|log| json!({"drift": log.has_drift(), "spans": log.spans, "log": log.log})),
    }
}

/// A list with one element on each line, written as it is made.
fn write_list<T: Serialize>(
    out: &mut impl Write,
    conversations: &[&Arc<Conversation>],
    items: impl Fn(&Conversation) -> Vec<T> + Sync,
) -> anyhow::Result<()> {
    let encode = |group: &[&Arc<Conversation>]| {
        let mut bytes = Vec::new();
        for item in group.iter().flat_map(|conversation| items(conversation)) {
            bytes.extend_from_slice(b",\n");
            serde_json::to_writer(&mut bytes, &item).ok();
        }
        inert_json(bytes)
    };
    let mut is_first = true;
    out.write_all(b"[")?;
    in_order(
        conversations,
        |conversation| conversation.tally.spans as usize,
        encode,
        |bytes| {
            let has_comma = !bytes.is_empty() && std::mem::take(&mut is_first);
            Ok(out.write_all(&bytes[usize::from(has_comma)..])?)
        },
    )?;
    Ok(out.write_all(b"]")?)
}

/// Without `conversations`, only the totals and the input.
pub fn report(
    out: &mut impl Write,
    snapshot: &Snapshot,
    conversations: Option<&[&Arc<Conversation>]>,
) -> anyhow::Result<()> {
    out.write_all(br#"{"schema":1,"input":"#)?;
    write(out, &input(&snapshot.input))?;
    out.write_all(b",\n\"totals\":")?;
    write(out, &Totals::of(snapshot))?;
    if let Some(conversations) = conversations {
        if let Some(other) = snapshot.get(ConversationKey::Other) {
            out.write_all(b",\n\"other\":")?;
            write(
                out,
                &json!({"traces": other.turns.len(), "totals": Totals::new(&other.tally, 0, 0)}),
            )?;
        }
        out.write_all(b",\n\"conversations\":")?;
        write_list(out, conversations, |own| {
            Vec::from_iter((own.key != ConversationKey::Other).then(|| conversation(own)))
        })?;
        out.write_all(b",\n\"findings\":")?;
        write_list(out, conversations, |own| {
            own.findings(|_| true)
                .map(|finding| FindingJson::new(&finding, own.key))
                .collect()
        })?;
    }
    Ok(out.write_all(b"}\n")?)
}

pub fn diff(out: &mut impl Write, diff: &Diff, sides: [&Snapshot; 2]) -> io::Result<()> {
    let turn = |diff: &TurnDiff| {
        let [a, b] = diff.turns.each_ref().map(|side| {
            let (number, tally) = side
                .as_ref()
                .map(|(number, turn)| (number.value(), turn.tally().with_agents(turn.agents().count())))?;
            Some(
                json!({"number": number, "duration_ms": tally.nanos as f64 / 1e6, "totals": Totals::new(&tally, 0, 0)}),
            )
        });
        let calls = |sign: i64| {
            diff.calls
                .iter()
                .flat_map(|(tool, more)| std::iter::repeat_n(*tool, (more * sign).max(0) as usize))
                .collect::<Vec<_>>()
        };
        json!({"a": a, "b": b, "added": calls(1), "removed": calls(-1), "other_arguments": diff.other_arguments, "reordered": diff.is_reordered})
    };
    let conversations = diff.conversations.iter().map(|pair| {
        let [a, b] = pair
            .conversations
            .each_ref()
            .map(|side| id_of(side.as_ref()?.key));
        json!({"a": a, "b": b, "turns": pair.turns.iter().map(turn).collect::<Vec<_>>()})
    });
    let findings = changed_findings(diff.totals.each_ref())
        .map(|(rule, [a, b])| json!({"rule": rule.code, "a": a, "b": b}));
    write!(
        out,
        r#"{{"schema":1,"totals":{},"findings":{},"conversations":["#,
        json!({"a": Totals::of(sides[0]), "b": Totals::of(sides[1])}),
        findings.collect::<serde_json::Value>()
    )?;
    for (at, conversation) in conversations.enumerate() {
        out.write_all(if at == 0 { b"\n" } else { b",\n" })?;
        write(out, &conversation)?;
    }
    out.write_all(b"]}\n")
}
