//! Looks for something in a span's records. Their raw bytes are tried first, so that few are decoded.

use std::cell::RefCell;

use super::Detail;
use crate::dialect::Kind;
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeRef;

/// A span's records, if the bytes of the span or of one of its log records look promising.
pub(super) fn read_if(
    site: NodeRef<'_>,
    store: &Store,
    is_promising: impl Fn(&[u8]) -> bool,
) -> Result<Option<Detail>, Gone> {
    thread_local!(static BYTES: RefCell<Vec<u8>> = RefCell::default());
    if site.kind == Kind::Missing {
        return Ok(None);
    }
    let logs = site.analysis.trace.logs(site.span().id);
    let locators = [site.span().locator]
        .into_iter()
        .chain(logs.iter().map(|log| log.locator));
    for locator in locators {
        let is_wanted =
            BYTES.with_borrow_mut(|bytes| store.read(locator, bytes).map(|()| is_promising(bytes)));
        if is_wanted? {
            return Detail::of(site, store).map(Some);
        }
    }
    Ok(None)
}

/// An attribute's number, which some layouts hold as text.
pub(super) fn number(value: &serde_json::Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}
