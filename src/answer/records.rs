//! Looks for something in a span's records: its own, and the log records that name it.
//!
//! Their raw bytes are tried first, so that few are decoded.

use memchr::memmem::Finder;
use serde_json::Value as Json;

use super::Detail;
use super::detail::{parse, with_bytes};
use crate::dialect::Kind;
use crate::ingest::format::{Origin, RawSpan, Reader, Value};
use crate::ingest::source::{Gone, Locator, Store};
use crate::trace::NodeRef;

/// The span's own record comes first, and alone has an origin. A placeholder has no record.
fn records_of(node: NodeRef<'_>) -> impl Iterator<Item = (Locator, Option<&'static Origin>)> {
    let own = (node.span().locator, Some(&node.class.emitter.get().origin));
    let logs = node.analysis.trace.logs(node.span().id);
    let count = if node.kind == Kind::Missing {
        0
    } else {
        1 + logs.len()
    };
    let of_logs = logs.iter().map(|log| (log.locator, None));
    [own].into_iter().chain(of_logs).take(count)
}

/// All of a span's records, if the bytes of one of them look promising.
pub(super) fn read_if(
    node: NodeRef<'_>,
    store: &Store,
    is_promising: impl Fn(&[u8]) -> bool,
) -> Result<Option<Detail>, Gone> {
    for (locator, _) in records_of(node) {
        if with_bytes(store, locator, &is_promising)? {
            return Detail::of(node, store).map(Some);
        }
    }
    Ok(None)
}

/// An attribute's number, which some layouts hold as text.
pub(super) fn number(value: &Json) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

/// An attribute that is looked for in many spans, under one key or several.
#[derive(Clone, Debug)]
pub(super) struct Wanted {
    /// The preferred one first.
    keys: Vec<WantedKey>,
}

#[derive(Clone, Debug)]
struct WantedKey {
    name: String,
    /// A layout may nest what others join with dots, and escape all but letters and digits.
    pieces: Vec<Finder<'static>>,
}

impl WantedKey {
    fn new(name: &str) -> Self {
        let pieces = name.split(|sign: char| !sign.is_ascii_alphanumeric() && sign != '_');
        Self {
            name: name.into(),
            pieces: pieces
                .map(|piece| Finder::new(piece).into_owned())
                .collect(),
        }
    }

    fn may_be_in(&self, bytes: &[u8]) -> bool {
        self.pieces.iter().all(|piece| piece.find(bytes).is_some())
    }

    fn value_in(&self, entry: &RawSpan<'_>) -> Option<Json> {
        let mut attributes = entry.attributes.iter();
        let found =
            attributes.rfind(|attribute| Value::String(attribute.key).text() == self.name)?;
        let value = found.value.to_json();
        (!value.is_null()).then_some(value)
    }
}

impl Wanted {
    pub fn new(keys: &[&str]) -> Self {
        Self {
            keys: keys.iter().copied().map(WantedKey::new).collect(),
        }
    }

    /// The preferred key.
    pub fn name(&self) -> &str {
        self.keys.first().map_or("", |key| &key.name)
    }

    /// The span's own value, and then those of its events and its log records.
    pub fn values_at(&self, node: NodeRef<'_>, store: &Store) -> Result<Vec<Json>, Gone> {
        let is_promising = |bytes: &[u8]| self.keys.iter().any(|key| key.may_be_in(bytes));
        let value_in = |entry: &RawSpan<'_>| self.keys.iter().find_map(|key| key.value_in(entry));
        let mut values = Vec::new();
        for (locator, origin) in records_of(node) {
            with_bytes(store, locator, |bytes| {
                if !is_promising(bytes) {
                    return Ok(());
                }
                parse(bytes, origin, |record, _, arena| {
                    values.extend(value_in(record));
                    Reader::entries(record.events, arena, |event| values.extend(value_in(event)));
                })
            })??;
        }
        Ok(values)
    }

    pub fn in_resource(&self, node: NodeRef<'_>) -> Option<&'static Json> {
        let resource = &node.class.emitter.get().origin.resource;
        self.keys.iter().find_map(|key| resource.get(&key.name))
    }
}
