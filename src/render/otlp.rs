//! Writes classified spans as OTLP again, with changes to their attributes.

use std::sync::Arc;

use anyhow::Context;
use bumpalo::Bump;

use crate::conversation::Turn;
use crate::dialect::{Kind, NORMALISED, Slot, USAGE_KEYS, Usage, slot_of};
use crate::ingest::format::{Attribute, RawSpan, Reader, Templates, Value};
use crate::ingest::source::Store;
use crate::trace::{Bucket, NodeRef};

/// Calls `visit` with each span of some turns and its record. Children come before parents, as from an exporter.
pub fn for_each_record(
    turns: &[&Arc<Turn>],
    store: &Store,
    mut visit: impl for<'a> FnMut(NodeRef<'_>, &RawSpan<'a>, &'a Bump),
) -> anyhow::Result<()> {
    /// About so many bytes of records are read at a time.
    const GULP: usize = 512 << 10;
    /// Templates are learnt from so many of them.
    const SAMPLES: usize = 24;
    let analyses: Vec<_> = turns.iter().map(|turn| turn.analysis()).collect();
    let mut sites = Vec::new();
    for (turn, analysis) in turns.iter().zip(&analyses) {
        let first = sites.len();
        sites.extend(
            analysis
                .members(turn.index)
                .filter(|site| site.kind != Kind::Missing),
        );
        sites[first..].sort_unstable_by_key(|site| (site.end, std::cmp::Reverse(site.id)));
    }
    let (mut bytes, mut templates) = (Vec::new(), Templates::default());
    for gulp in super::output::groups(&sites, GULP, |site| site.span().locator.length()) {
        let locators: Vec<_> = gulp.iter().map(|site| site.span().locator).collect();
        let (places, arena) = (store.read_all(&locators, &mut bytes), Bump::new());
        places
            .iter()
            .flatten()
            .take(SAMPLES)
            .for_each(|place| templates.learn(&bytes[place.clone()]));
        let mut reader = Reader::new(&arena).with(&templates);
        for (site, place) in gulp.iter().zip(places) {
            let context = || {
                format!(
                    "cannot write span {} of {}",
                    site.span().id,
                    store.label(site.span().locator.segment())
                )
            };
            let record = &bytes[place.with_context(context)?];
            visit(
                *site,
                reader
                    .reread(record, Some(&site.shape.emitter.get().origin))
                    .with_context(context)?,
                &arena,
            );
        }
    }
    Ok(())
}

pub fn text<'a>(key: &'a str, text: &str, arena: &'a Bump) -> Attribute<'a> {
    let quoted = serde_json::Value::from(text).to_string();
    Attribute {
        key: key.as_bytes(),
        value: Value::literal(arena.alloc_str(&quoted[1..quoted.len() - 1])),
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

pub fn is_usage_key(key: &[u8]) -> bool {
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
    for (key, count) in USAGE_KEYS.into_iter().zip([
        usage.input,
        usage.output,
        usage.cache_read,
        usage.cache_write,
    ]) {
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
    if is_changed
        && !attributes
            .iter()
            .any(|attribute| attribute.key == NORMALISED.as_bytes())
    {
        attributes.push(Attribute {
            key: NORMALISED.as_bytes(),
            value: Value::Bool(b"true"),
        });
    }
}

/// Leaves the counted tokens, and only those, under the standard keys.
pub fn keep_only_counted<'a>(
    site: NodeRef<'_>,
    attributes: &mut Vec<Attribute<'a>>,
    arena: &'a Bump,
) {
    let displace = |attribute: &mut Attribute<'a>| {
        attribute.key = arena.alloc_slice_copy(&[b"tracetail.original.", attribute.key].concat())
    };
    if site.bucket.is_some_and(Bucket::is_repeated) {
        attributes
            .iter_mut()
            .filter(|attribute| is_usage_key(attribute.key))
            .for_each(displace);
    } else {
        set_usage(attributes, site.usage, arena, displace);
    }
}
