//! Reads a span's record again, with the log records that belong to it.

use std::cell::RefCell;

use bumpalo::Bump;

use crate::dialect::Kind;
use crate::ingest::format::{Event, Origin, RawSpan, Reader, Record, Templates};
use crate::ingest::source::{Gone, Locator, Store};
use crate::trace::NodeRef;

/// The memory of a larger record is given back.
const SPARE_LIMIT: usize = 1 << 20;

/// Parses the record at `locator`: a span if it has an `origin`, else a log record.
pub fn with_raw<T>(
    store: &Store,
    locator: Locator,
    origin: Option<&'static Origin>,
    read: impl for<'a> FnOnce(&RawSpan<'a>, &'a [u8], &'a Bump) -> T,
) -> Result<T, Gone> {
    with_bytes(store, locator, |bytes| parse(bytes, origin, read))?
}

/// As [`with_raw`], for bytes that have been read.
pub(super) fn parse<T>(
    bytes: &[u8],
    origin: Option<&'static Origin>,
    read: impl for<'a> FnOnce(&RawSpan<'a>, &'a [u8], &'a Bump) -> T,
) -> Result<T, Gone> {
    thread_local!(static TEMPLATES: RefCell<Templates> = RefCell::default());
    let (seen, is_novel) = TEMPLATES.with_borrow(|templates| {
        let arena = Bump::new();
        let mut reader = Reader::new(&arena).with(templates);
        let record = reader.reread(bytes, origin).ok_or(Gone)?;
        Ok((read(record, bytes, &arena), reader.has_novelty()))
    })?;
    // They are in use if this record is read while another is.
    TEMPLATES.with(|templates| match templates.try_borrow_mut() {
        Ok(mut templates) if is_novel => templates.learn(bytes),
        _ => {}
    });
    Ok(seen)
}

/// Reads the record at `locator` into memory that the thread has used before, and so has in its cache.
pub(super) fn with_bytes<T>(
    store: &Store,
    locator: Locator,
    look: impl FnOnce(&[u8]) -> T,
) -> Result<T, Gone> {
    // A list, since `look` may read another record.
    thread_local!(static SPARE: RefCell<Vec<Vec<u8>>> = RefCell::default());
    let mut bytes = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
    store.read(locator, &mut bytes)?;
    let seen = look(&bytes);
    if bytes.capacity() <= SPARE_LIMIT {
        SPARE.with_borrow_mut(|spare| spare.push(bytes));
    }
    Ok(seen)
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
