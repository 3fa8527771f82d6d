//! Reads a span's content back from its records.
//!
//! Each request repeats the *history*: all that was said up to the model's last answer. Decoding
//! that for every request of a long turn takes quadratic time, so most readers leave it out.

mod history;
mod neighbours;
mod raw;

use std::borrow::Cow;

pub use neighbours::{request_after, request_before};
use raw::Extent;
pub use raw::{Growth, growth};

use crate::dialect::messages::read_without_definitions;
pub use crate::dialect::messages::{Content, Message, Part, Role, decoded, of_record};
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeRef;

/// No request or attempt has more records that differ.
const MOST_TWINS: usize = 8;
/// Some frameworks write one answer into the history as an answer for each of its calls.
const MOST_ANSWERS: usize = 24;

impl Content {
    /// All of it, with what only the other records of the same request or attempt have.
    pub fn of(node: NodeRef<'_>, store: &Store) -> Result<Self, Gone> {
        Self::gather(node, Extent::All, store)
    }

    /// As [`Content::of`], but the tool definitions are left out, and a long history may be.
    pub fn recent(node: NodeRef<'_>, store: &Store) -> Result<Self, Gone> {
        Self::gather(node, Extent::Recent { answers: 1 }, store)
    }

    /// This recent content of a request, with more of its history if that is needed to reach an `earlier` request.
    pub fn reaching(
        &self,
        earlier: &Self,
        node: NodeRef<'_>,
        store: &Store,
    ) -> Result<Cow<'_, Self>, Gone> {
        if earlier
            .input
            .last()
            .is_none_or(|last| self.input.contains(last))
        {
            return Ok(Cow::Borrowed(self));
        }
        Self::gather(
            node,
            Extent::Recent {
                answers: MOST_ANSWERS,
            },
            store,
        )
        .map(Cow::Owned)
    }

    /// A tool's attempt. What its span lacks is taken from the requests before and after it.
    pub fn of_call(node: NodeRef<'_>, store: &Store) -> Result<Self, Gone> {
        let mut content = Self::recent(node, store)?;
        neighbours::complete(&mut content, node, store)?;
        Ok(content)
    }

    fn gather(node: NodeRef<'_>, extent: Extent, store: &Store) -> Result<Self, Gone> {
        let own = |node: NodeRef<'_>| {
            let is_tool = node.kind.has_arguments();
            let record = raw::record(node, extent, store)?;
            Ok(match extent {
                Extent::All => of_record(&record, is_tool),
                Extent::Recent { .. } => read_without_definitions(&record, is_tool),
            })
        };
        let mut content = own(node)?;
        for twin in node.twins().take(MOST_TWINS) {
            content.fill_from(own(twin)?);
        }
        Ok(content)
    }
}
