//! `report --json` and `diff --json`. `docs/report.schema.json` describes the former.

use std::io::{self, Write};
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::output::in_order;
use crate::answer::diff::{Diff, TurnDiff};
use crate::answer::report::Report;
use crate::answer::{ConversationAnswer, FindingAnswer, Order, Totals};
pub use crate::answer::{FindingAnswer as FindingJson, id_of};
use crate::base::Nanos;
use crate::base::text::inert_json;
use crate::base::units::timestamp;
use crate::conversation::{Conversation, ConversationKey};
use crate::engine::{Input, Snapshot};
use crate::render::text::diff::changed_findings;

pub fn write(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    out.write_all(&inert_json(serde_json::to_vec(value)?))
}

pub fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    write(out, value)?;
    out.write_all(b"\n")
}

pub fn time(time: Nanos) -> Option<String> {
    (time != 0).then(|| timestamp(time).to_string())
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
    if !input.notes.is_empty() {
        json["notes"] = json!(input.notes);
    }
    json
}

/// A list with one element on each line, written as it is made.
fn write_list<T: Sync, E: Serialize>(
    out: &mut impl Write,
    items: &[T],
    weight: impl Fn(&T) -> usize,
    elements_of: impl Fn(&T) -> Vec<E> + Sync,
) -> anyhow::Result<()> {
    let encode = |group: &[T]| {
        let mut bytes = Vec::new();
        for element in group.iter().flat_map(&elements_of) {
            bytes.extend_from_slice(b",\n");
            serde_json::to_writer(&mut bytes, &element)?;
        }
        anyhow::Ok(inert_json(bytes))
    };
    let mut is_first = true;
    out.write_all(b"[")?;
    in_order(items, weight, encode, |bytes| {
        let bytes = bytes?;
        if is_first && let Some(after_comma) = bytes.strip_prefix(b",") {
            is_first = false;
            return Ok(out.write_all(after_comma)?);
        }
        Ok(out.write_all(&bytes)?)
    })?;
    Ok(out.write_all(b"]")?)
}

/// Begins a further member of an object, on a line of its own.
fn write_key(out: &mut impl Write, key: &str) -> io::Result<()> {
    write!(out, ",\n\"{key}\":")
}

fn write_member(out: &mut impl Write, key: &str, value: &impl Serialize) -> io::Result<()> {
    write_key(out, key)?;
    write(out, value)
}

pub fn write_report(out: &mut impl Write, report: &Report) -> anyhow::Result<()> {
    out.write_all(br#"{"schema":1,"input":"#)?;
    write(out, &input(&report.input))?;
    write_member(out, "totals", &report.totals)?;
    if let Some(groups) = &report.groups {
        write_key(out, "groups")?;
        write_list(out, &groups.groups, |_| 1, |group| vec![group.clone()])?;
    }
    if let Some(list) = &report.list {
        if let Some(other) = &list.other {
            write_member(out, "other", other)?;
        }
        let spans = |conversation: &Arc<Conversation>| conversation.tally.spans as usize;
        write_key(out, "conversations")?;
        write_list(
            out,
            &list.conversations,
            spans,
            |conversation| match conversation.key {
                ConversationKey::Other => Vec::new(),
                _ => vec![ConversationAnswer::of(conversation)],
            },
        )?;
        write_key(out, "findings")?;
        write_list(out, &list.conversations, spans, |conversation| {
            FindingAnswer::all_of(conversation)
        })?;
    }
    Ok(out.write_all(b"}\n")?)
}

pub fn report(
    out: &mut impl Write,
    snapshot: &Snapshot,
    _: Option<&[&Arc<Conversation>]>,
) -> anyhow::Result<()> {
    write_report(out, &Report::of(snapshot, Order::Time))
}

pub fn diff(out: &mut impl Write, diff: &Diff, sides: [&Snapshot; 2]) -> io::Result<()> {
    let turn = |diff: &TurnDiff| {
        let [a, b] = diff.turns.each_ref().map(|side| {
            let (number, tally) = side
                .as_ref()
                .map(|(number, turn)| (number.value(), turn.tally().with_agents(turn.agents().count())))?;
            Some(
                json!({"number": number, "duration_ms": tally.nanos as f64 / 1e6, "totals": Totals::from(tally.clone())}),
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
        json!({"a": Totals::of_snapshot(sides[0]), "b": Totals::of_snapshot(sides[1])}),
        findings.collect::<serde_json::Value>()
    )?;
    for (at, conversation) in conversations.enumerate() {
        out.write_all(if at == 0 { b"\n" } else { b",\n" })?;
        write(out, &conversation)?;
    }
    out.write_all(b"]}\n")
}
