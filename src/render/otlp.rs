//! Writes classified spans as OTLP again, each with its log records, in memory that does not grow with a turn.

use std::cmp::Reverse;
use std::io::Write;
use std::sync::Arc;

use anyhow::Context;
use bumpalo::Bump;
use foldhash::HashMap;
use rayon::prelude::*;

use super::output::{groups, in_order};
use super::redact;
use crate::conversation::Turn;
use crate::dialect::{Emitter, Flags, Kind, NORMALISED, Slot, USAGE_KEYS, Usage, slot_of};
use crate::ingest::format::{
    Attribute, Origin, OtlpWriter, RawSpan, Reader, SpanEdit, Templates, Value,
};
use crate::ingest::journal::{COPY, Program};
use crate::ingest::source::{Gone, Store};
use crate::trace::{Bucket, LogRecord, NodeRef};

/// Turns are analysed about so many spans at a time.
const ROUND: usize = 32 << 10;
/// So many bytes of a record weigh as much as a span does for [`in_order`].
const BYTES_PER_WEIGHT: usize = 512;
/// Templates are learnt from so many records of a run.
const SAMPLES: usize = 24;

/// Writes some turns as OTLP/JSON lines. Without content, spans are redacted and log records left out.
pub fn write_turns(
    out: &mut impl Write,
    turns: &[&Arc<Turn>],
    store: &Store,
    has_content: bool,
) -> anyhow::Result<()> {
    let encode = if has_content {
        encode_whole
    } else {
        encode_redacted
    };
    in_runs(
        turns,
        |nodes| encode(nodes, store),
        |bytes| Ok(out.write_all(&bytes)?),
    )
}

fn encode_whole(nodes: &[NodeRef<'_>], store: &Store) -> anyhow::Result<Vec<u8>> {
    let mut writer = OtlpWriter::default();
    for_each_span(nodes, store, |node, span, arena| {
        let mut attributes = span.attributes.clone();
        mark_if_copy(node, &mut attributes);
        let edit = SpanEdit::keeping(span, &attributes);
        writer.write(span, &node.class.emitter.origin, &edit, arena);
    })?;
    for node in nodes {
        write_logs(&mut writer, *node, store)?;
    }
    Ok(writer.finish())
}

fn encode_redacted(nodes: &[NodeRef<'_>], store: &Store) -> anyhow::Result<Vec<u8>> {
    let mut writer = OtlpWriter::default();
    // Boxed, as the writer knows an origin by its address.
    let mut origins: HashMap<Emitter, Box<Origin>> = HashMap::default();
    for_each_span(nodes, store, |node, span, arena| {
        let emitter = node.class.emitter;
        let origin = origins
            .entry(emitter)
            .or_insert_with(|| Box::new(emitter.origin.with_only(redact::keeps_resource_key)));
        let edit = SpanEdit {
            name: Value::of_text(redact::span_name(node), arena),
            attributes: &redact::attributes(node, span, arena),
            filter: Some(redact::keeps_event_attribute),
        };
        writer.write(span, origin, &edit, arena);
    })?;
    Ok(writer.finish())
}

/// Encodes the nodes of some turns on all cores, in runs of about a MiB of records, and hands over the results in
/// order. Children come before parents, as from an exporter.
pub fn in_runs<R: Send>(
    turns: &[&Arc<Turn>],
    encode: impl Fn(&[NodeRef<'_>]) -> anyhow::Result<R> + Sync,
    mut take: impl FnMut(R) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    for round in groups(turns, ROUND, |turn| turn.size()) {
        let analyses: Vec<_> = round
            .par_iter()
            .with_min_len(64)
            .map(|turn| turn.analysis())
            .collect();
        let mut nodes = Vec::new();
        for (turn, analysis) in round.iter().zip(&analyses) {
            let first = nodes.len();
            nodes.extend(analysis.members(turn.index));
            nodes[first..].sort_unstable_by_key(|node| (node.end, Reverse(node.id)));
        }
        in_order(&nodes, weight, &encode, |encoded| take(encoded?))?;
    }
    Ok(())
}

fn weight(node: &NodeRef<'_>) -> usize {
    let logs: usize = logs_of(*node).iter().map(|log| log.locator.length()).sum();
    1 + (node.span().locator.length() + logs) / BYTES_PER_WEIGHT
}

/// Whether a span is a coding agent's own record of work that its log tells as well. Spans are made of that log, and
/// those are written in place of its records.
fn is_copy(node: NodeRef<'_>) -> bool {
    node.class.is(Flags::MIRROR) && Program::of_origin(&node.class.emitter.origin).is_some()
}

/// Without its log beside it, a copy would count when the output is read again.
pub fn mark_if_copy(node: NodeRef<'_>, attributes: &mut Vec<Attribute<'_>>) {
    if is_copy(node) {
        set_flag(attributes, COPY);
    }
}

fn set_flag(attributes: &mut Vec<Attribute<'_>>, key: &'static str) {
    let key = key.as_bytes();
    if !attributes.iter().any(|attribute| attribute.key == key) {
        let value = Value::Bool(b"true");
        attributes.push(Attribute { key, value });
    }
}

fn logs_of(node: NodeRef<'_>) -> &[LogRecord] {
    node.analysis.trace.logs(node.span().id)
}

/// Calls `visit` with each node that is no placeholder, and its record.
pub fn for_each_span(
    nodes: &[NodeRef<'_>],
    store: &Store,
    mut visit: impl for<'a> FnMut(NodeRef<'_>, &RawSpan<'a>, &'a Bump),
) -> anyhow::Result<()> {
    let spans = || nodes.iter().filter(|node| node.kind != Kind::Missing);
    let locators: Vec<_> = spans().map(|node| node.span().locator).collect();
    let mut bytes = Vec::new();
    let places = store.read_all(&locators, &mut bytes);
    let mut templates = Templates::default();
    for place in places.iter().flatten().take(SAMPLES) {
        templates.learn(&bytes[place.clone()]);
    }
    let arena = Bump::new();
    let mut reader = Reader::new(&arena).with(&templates);
    for (node, place) in spans().zip(places) {
        let context = || {
            let file = store.label(node.span().locator.segment());
            format!("cannot write span {} of {file}", node.span().id)
        };
        let record = &bytes[place.with_context(context)?];
        let origin = &node.class.emitter.get().origin;
        let span = reader.reread(record, Some(origin)).with_context(context)?;
        visit(*node, span, &arena);
    }
    Ok(())
}

/// Writes the log records of a span as they were read, and returns how many they are.
pub fn write_logs(
    writer: &mut OtlpWriter,
    node: NodeRef<'_>,
    store: &Store,
) -> anyhow::Result<usize> {
    let logs = logs_of(node);
    let context = || format!("cannot write a log record of span {}", node.span().id);
    let mut bytes = Vec::new();
    for log in logs {
        store.read(log.locator, &mut bytes).with_context(context)?;
        let arena = Bump::new();
        let mut reader = Reader::new(&arena);
        let record = reader.reread(&bytes, None).ok_or(Gone);
        let record = record.with_context(context)?;
        let mut attributes = record.attributes.clone();
        // Spans were made of these records, and are written too.
        if Program::of_origin(&log.emitter.origin).is_some() {
            set_flag(&mut attributes, COPY);
        }
        let edit = SpanEdit::keeping(record, &attributes);
        writer.write(record, &log.emitter.origin, &edit, &arena);
    }
    Ok(logs.len())
}

pub fn text<'a>(key: &'a str, text: &str, arena: &'a Bump) -> Attribute<'a> {
    Attribute {
        key: key.as_bytes(),
        value: Value::of_text(text, arena),
    }
}

pub fn number<'a>(key: &'a str, number: u32, arena: &'a Bump) -> Attribute<'a> {
    Attribute {
        key: key.as_bytes(),
        value: Value::Int(
            arena
                .alloc_str(itoa::Buffer::new().format(number))
                .as_bytes(),
        ),
    }
}

fn is_usage_key(key: &[u8]) -> bool {
    key.starts_with(b"gen_ai.usage.")
        || matches!(
            slot_of(key),
            Some(
                Slot::Input
                    | Slot::Output
                    | Slot::CacheRead
                    | Slot::CacheWrite
                    | Slot::Reasoning
                    | Slot::Total
            )
        )
}

/// Gives the standard keys the values of `usage`. What they held before goes through `displace`.
pub fn set_usage<'a>(
    attributes: &mut Vec<Attribute<'a>>,
    usage: Usage,
    arena: &'a Bump,
    displace: impl Fn(&mut Attribute<'a>),
) {
    let mut is_changed = false;
    let counts = [
        usage.input,
        usage.output,
        usage.cache_read,
        usage.cache_write,
    ];
    for (key, count) in USAGE_KEYS.into_iter().zip(counts) {
        let mut is_there = false;
        for attribute in attributes
            .iter_mut()
            .filter(|attribute| attribute.key == key.as_bytes())
        {
            if !is_there
                && matches!(attribute.value, Value::Int(_))
                && attribute.value.whole() == Some(count.into())
            {
                is_there = true;
            } else {
                displace(attribute);
            }
        }
        if !is_there && count > 0 {
            attributes.push(number(key, count, arena));
            is_changed = true;
        }
    }
    if is_changed {
        set_flag(attributes, NORMALISED);
    }
}

/// Leaves the counted tokens, and only those, under the standard keys.
pub fn keep_only_counted<'a>(
    node: NodeRef<'_>,
    attributes: &mut Vec<Attribute<'a>>,
    arena: &'a Bump,
) {
    let displace = |attribute: &mut Attribute<'a>| {
        attribute.key = arena.alloc_slice_copy(&[b"tracetail.original.", attribute.key].concat())
    };
    if node.bucket.is_some_and(Bucket::is_repeated) {
        for attribute in attributes.iter_mut().filter(|own| is_usage_key(own.key)) {
            displace(attribute);
        }
        set_flag(attributes, NORMALISED);
        // Without its usage, nothing would tie it to its twin in another trace.
        if node.is_counted_elsewhere {
            set_flag(attributes, COPY);
        }
    } else {
        set_usage(attributes, node.usage, arena, displace);
    }
}
