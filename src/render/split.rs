//! `split`: every span goes to one of two files, and its log records with it. A **dead letter** is a quarantined span.

use std::io::Write;

use super::otlp;
use super::output::Output;
use crate::engine::Snapshot;
use crate::ingest::format::{OtlpWriter, SpanEdit};
use crate::ingest::source::Store;
use crate::rules::quarantine;
use crate::trace::NodeRef;

pub const QUARANTINE: &str = "tracetail.quarantine";

/// The outputs are for the accepted spans and for the dead letters. Neither appears unless both are whole.
/// Returns how many log records were written.
pub fn split(snapshot: &Snapshot, mut outputs: [Output; 2]) -> anyhow::Result<usize> {
    let mut log_records = 0;
    otlp::in_runs(
        &snapshot.turns_by_trace(),
        |nodes| encode(nodes, &snapshot.store),
        |encoded| {
            log_records += encoded.log_records;
            for (output, bytes) in outputs.iter_mut().zip(encoded.sides) {
                output.write_all(&bytes)?;
            }
            Ok(())
        },
    )?;
    outputs.iter_mut().try_for_each(Write::flush)?;
    outputs.into_iter().try_for_each(Output::finish)?;
    Ok(log_records)
}

struct Encoded {
    /// The accepted, and the dead letters.
    sides: [Vec<u8>; 2],
    log_records: usize,
}

fn encode(nodes: &[NodeRef<'_>], store: &Store) -> anyhow::Result<Encoded> {
    let mut writers: [OtlpWriter; 2] = Default::default();
    let side = |node: NodeRef<'_>| usize::from(node.is_quarantined);
    otlp::for_each_span(nodes, store, |node, span, arena| {
        let mut attributes = span.attributes.clone();
        otlp::mark_if_copy(node, &mut attributes);
        match quarantine(node.class) {
            Some(rule) => {
                attributes.retain(|attribute| attribute.key != QUARANTINE.as_bytes());
                attributes.push(otlp::text(QUARANTINE, rule.code, arena));
            }
            None => otlp::keep_only_counted(node, &mut attributes, arena),
        }
        let edit = SpanEdit::keeping(span, &attributes);
        writers[side(node)].write(span, &node.class.emitter.origin, &edit, arena);
    })?;
    let mut log_records = 0;
    for node in nodes {
        log_records += otlp::write_logs(&mut writers[side(*node)], *node, store)?;
    }
    Ok(Encoded {
        sides: writers.map(OtlpWriter::finish),
        log_records,
    })
}
