//! `split`: the closure gate. Every span goes to one of two files.

use std::io::Write;
use std::sync::Arc;

use super::otlp;
use super::output::{Output, in_order};
use crate::conversation::Turn;
use crate::engine::Snapshot;
use crate::ingest::format::{Edit, OtlpWriter};
use crate::rules::quarantine;

pub const QUARANTINE: &str = "tracetail.quarantine";

/// The outputs are for the accepted spans and for the dead letters. Neither appears unless both are whole.
pub fn split(snapshot: &Snapshot, mut outputs: [Output; 2]) -> anyhow::Result<()> {
    let encode = |turns: &[&Arc<Turn>]| {
        let mut writers: [OtlpWriter; 2] = Default::default();
        otlp::for_each_record(turns, &snapshot.store, |site, span, arena| {
            let mut attributes = span.attributes.clone();
            match quarantine(site.shape) {
                Some(rule) => {
                    attributes.retain(|attribute| attribute.key != QUARANTINE.as_bytes());
                    attributes.push(otlp::text(QUARANTINE, rule.code, arena));
                }
                None => otlp::keep_only_counted(site, &mut attributes, arena),
            }
            writers[usize::from(site.is_quarantined)].write(
                span,
                &site.shape.emitter.origin,
                &Edit::keeping(span, &attributes),
                arena,
            );
        })?;
        anyhow::Ok(writers.map(OtlpWriter::finish))
    };
    in_order(
        &snapshot.turns_by_trace(),
        |turn| turn.size(),
        encode,
        |sides| {
            Ok(outputs
                .iter_mut()
                .zip(sides?)
                .try_for_each(|(output, bytes)| output.write_all(&bytes))?)
        },
    )?;
    outputs.iter_mut().try_for_each(Write::flush)?;
    outputs.into_iter().try_for_each(Output::finish)
}
