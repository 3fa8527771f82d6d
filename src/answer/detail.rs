//! Reads a span's record again, with the log records that belong to it.

use bumpalo::Bump;

use crate::dialect::Kind;
use crate::ingest::format::{Event, Origin, RawSpan, Reader, Record};
use crate::ingest::source::{Gone, Locator, Store};
use crate::trace::NodeRef;

/// Parses the record at `locator`: a span if it has an `origin`, else a log record.
pub fn with_raw<T>(
    store: &Store,
    locator: Locator,
    origin: Option<&'static Origin>,
    read: impl for<'a> FnOnce(&RawSpan<'a>, &'a [u8], &'a Bump) -> T,
) -> Result<T, Gone> {
    let (mut bytes, arena) = (Vec::new(), Bump::new());
    store.read(locator, &mut bytes)?;
    let mut reader = Reader::new(&arena);
    Ok(read(
        reader.reread(&bytes, origin).ok_or(Gone)?,
        &bytes,
        &arena,
    ))
}

#[derive(Clone, Debug, Default)]
pub struct Detail {
    /// Its events are followed by its log records.
    pub record: Record,
    pub raw: Vec<u8>,
}

impl Detail {
    /// A placeholder has an empty one.
    pub fn of(node: NodeRef<'_>, store: &Store) -> Result<Self, Gone> {
        if node.kind == Kind::Missing {
            return Ok(Self::default());
        }
        let origin = Some(&node.class.emitter.get().origin);
        let mut detail = with_raw(store, node.span().locator, origin, |span, raw, arena| {
            Self {
                record: Record::of(span, arena),
                raw: raw.into(),
            }
        })?;
        for log in node.analysis.trace.logs(node.span().id) {
            detail
                .record
                .events
                .push(with_raw(store, log.locator, None, |record, _, _| {
                    Event::of(record)
                })?);
        }
        Ok(detail)
    }

    /// What the span says went wrong, if anything.
    pub fn error(&self) -> Option<String> {
        let exceptions = self
            .record
            .events
            .iter()
            .filter_map(|event| event.attributes.get("exception.message")?.as_str());
        [self.record.status_message.as_str()]
            .into_iter()
            .chain(exceptions)
            .find(|text| !text.is_empty())
            .map(str::to_owned)
    }
}
