//! `report --json` and `diff --json`. `docs/report.schema.json` describes the former.

use std::io::{self, Write};
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::output::in_order;
use crate::answer::diff::{ConversationPair, Diff, PairedBy, Sides, TurnDiff};
use crate::answer::report::Report;
use crate::answer::{ConversationAnswer, FindingAnswer};
use crate::base::text::inert_json;
use crate::conversation::{Conversation, ConversationKey};
use crate::engine::Input;

pub fn write(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    out.write_all(&inert_json(serde_json::to_vec(value)?))
}

pub fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    write(out, value)?;
    out.write_all(b"\n")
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
fn write_list<T: Sync, E: IntoIterator<Item: Serialize>>(
    out: &mut impl Write,
    items: &[T],
    weight: impl Fn(&T) -> usize,
    elements_of: impl Fn(&T) -> E + Sync,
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
        write_list(out, &groups.groups, |_| 1, |group| [group.clone()])?;
    }
    if let Some(list) = &report.list {
        if let Some(other) = &list.other {
            write_member(out, "other", other)?;
        }
        let spans = |conversation: &Arc<Conversation>| conversation.tally.spans as usize;
        write_key(out, "conversations")?;
        write_list(out, &list.conversations, spans, |conversation| {
            (conversation.key != ConversationKey::Other)
                .then(|| ConversationAnswer::of(conversation))
        })?;
        write_key(out, "findings")?;
        write_list(out, &list.conversations, spans, |conversation| {
            FindingAnswer::all_of(conversation)
        })?;
    }
    Ok(out.write_all(b"}\n")?)
}

#[derive(Serialize)]
struct PairJson {
    #[serde(flatten)]
    ids: Sides<Option<String>>,
    paired_by: Option<PairedBy>,
    turns: Vec<TurnDiff>,
}

pub fn write_diff(out: &mut impl Write, diff: &Diff) -> anyhow::Result<()> {
    out.write_all(br#"{"schema":1"#)?;
    write_member(out, "totals", &diff.totals)?;
    write_member(out, "causes", &diff.causes)?;
    write_member(out, "setup", &diff.setup)?;
    write_member(out, "problems", &diff.problems)?;
    write_member(out, "findings", &diff.findings)?;
    write_member(out, "unpaired", &diff.unpaired())?;
    write_key(out, "conversations")?;
    write_list(out, &diff.pairs, ConversationPair::span_count, |pair| {
        [PairJson {
            ids: diff.ids_of(pair),
            paired_by: pair.by,
            turns: diff.turns_of(pair),
        }]
    })?;
    Ok(out.write_all(b"}\n")?)
}
