//! Reads a span's content back from its records.

use super::Detail;
use crate::dialect::Kind;
pub use crate::dialect::messages::{Content, Message, Part, Role, decoded, of_record};
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeRef;

impl Content {
    /// Takes in what only the other records of the same request or attempt have.
    pub fn of(site: NodeRef<'_>, store: &Store) -> Result<Self, Gone> {
        const NEARBY: usize = 8;
        let request = site
            .twin_of
            .filter(|_| site.kind.is_model())
            .unwrap_or(site.id);
        let above = std::iter::successors(site.above(), |above| above.above()).take(NEARBY);
        let below = site
            .analysis
            .nodes
            .subtree(site.id)
            .skip(1)
            .take(NEARBY)
            .map(|id| site.analysis.site(id));
        let mut content = Self::own(site, store)?;
        for twin in above
            .chain(below)
            .filter(|other| other.twin_of == Some(request) || other.id == request)
        {
            content.fill_from(Self::own(twin, store)?);
        }
        Ok(content)
    }

    fn own(site: NodeRef<'_>, store: &Store) -> Result<Self, Gone> {
        let detail = Detail::of(site, store)?;
        Ok(Self {
            error: detail.error(),
            ..of_record(
                &detail.record,
                matches!(site.kind, Kind::Tool | Kind::Phase),
            )
        })
    }
}
