//! Traces for tests, drawn as indented text.
//!
//! Each line is a span: its operation, its times in milliseconds, and attributes. `POST` is a span with no
//! operation, and `?` is a parent that is missing. `tokens=100/10` is usage, `id` a response id, `call` a call
//! id, `scope` and `service` are the emitter, and `parent` overrides the indentation with a line number.

use std::sync::Arc;

use bumpalo::Bump;
use serde_json::json;

use super::{Analysis, Arrivals, Span, Trace};
use crate::dialect::{Extractor, Vocabulary};
use crate::ingest::format::Reader;
use crate::ingest::source::Locator;

const EPOCH_MILLIS: u64 = 1_700_000_000_000;

pub fn trace(number: u32, sketch: &str) -> Arc<Trace> {
    let arena = Bump::new();
    let mut extractor = Extractor::new(Vocabulary::default());
    let mut arrivals = Arrivals::default();
    let mut id = Default::default();
    for record in records(number, sketch) {
        let bytes = arena.alloc_str(&record).as_bytes();
        let mut reader = Reader::new(&arena);
        let raw = reader.reread(bytes, None).unwrap();
        let extracted = extractor.span(raw, &arena);
        let mut facts = Vec::new();
        extracted.facts.pack(&mut facts);
        let span = Span::new(
            raw.id,
            raw.start,
            raw.end,
            Locator::default(),
            extracted.class,
        );
        arrivals.add(span, raw.parent, &facts);
        id = raw.trace;
    }
    Arc::new(Trace::build(id, &arrivals))
}

/// With nothing quarantined. The lines are in preorder, so a node's id is its line unless it was adopted.
pub fn analysis(sketch: &str) -> Analysis {
    Analysis::new(trace(1, sketch), false, &[], |_| false)
}

fn records(number: u32, sketch: &str) -> Vec<String> {
    let mut records = Vec::new();
    // The indentation and the line of each ancestor.
    let mut path: Vec<(usize, u64)> = Vec::new();
    for (id, line) in (1..).zip(sketch.lines().filter(|line| !line.trim().is_empty())) {
        let indent = line.len() - line.trim_start().len();
        path.retain(|(above, _)| *above < indent);
        let parent = path.last().map_or(0, |(_, id)| *id);
        path.push((indent, id));
        if line.trim() != "?" {
            records.push(record(number, id, parent, line));
        }
    }
    records
}

fn record(number: u32, id: u64, parent: u64, line: &str) -> String {
    let mut words = line.split_whitespace();
    let operation = words.next().unwrap();
    let (start, end) = words.next().unwrap().split_once('-').unwrap();
    let nanos = |millis: &str| (EPOCH_MILLIS + millis.parse::<u64>().unwrap()) * 1_000_000;
    let mut span = json!({
        "trace_id": format!("{number:032x}"), "span_id": format!("{id:016x}"), "parent_span_id": format!("{parent:016x}"),
        "name": operation, "start_time": nanos(start), "end_time": nanos(end),
    });
    if operation != "POST" {
        span["gen_ai.operation.name"] = operation.into();
    }
    for (key, value) in words.map(|word| word.split_once('=').unwrap()) {
        match key {
            "tokens" => {
                let (input, output) = value.split_once('/').unwrap();
                span["gen_ai.usage.input_tokens"] = input.into();
                span["gen_ai.usage.output_tokens"] = output.into();
            }
            "parent" => span["parent_span_id"] = format!("{value:0>16}").into(),
            "service" => span["resource"] = json!({"service.name": value}),
            "scope" => span["instrumentation_scope"] = json!({"name": value}),
            "id" => span["gen_ai.response.id"] = value.into(),
            "model" => span["gen_ai.request.model"] = value.into(),
            "finish" => span["gen_ai.response.finish_reasons"] = value.into(),
            "agent" => span["gen_ai.agent.name"] = value.into(),
            "conversation" => span["gen_ai.conversation.id"] = value.into(),
            "turn" => span["gen_ai.turn.index"] = value.into(),
            "tool" => span["gen_ai.tool.name"] = value.into(),
            "call" => span["gen_ai.tool.call.id"] = value.into(),
            "arguments" => span["gen_ai.tool.call.arguments"] = value.into(),
            "error" => span["error.type"] = value.into(),
            "dropped" => span["dropped_attributes_count"] = value.into(),
            _ => span[key] = value.into(),
        }
    }
    span.to_string()
}
