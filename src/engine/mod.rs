//! Keeps the classification current: reads on all cores, rebuilds what changed, and publishes snapshots.
//!
//! - A **feed** is one file or pipe as it is being read. The **scheduler** hands feeds to the workers.
//! - A worker cuts a chunk off a feed and parses it into a **batch**, which has a **part** for each trace in it.
//! - The **builder** joins the parts in the **forest** of traces, and files their turns in the **registry** of
//!   conversations. A **revision** is the turns of one trace, before and after.
//! - To **evict** a trace is to forget it for lack of memory, and yet keep its figures in the totals.
//! - A **backlog** is what was in a file before we came. Its age is told by its own times, not by our clock.

mod account;
mod assess;
mod builder;
mod copies;
mod eviction;
#[cfg(test)]
mod eviction_tests;
mod feed;
mod forest;
mod input;
mod journals;
mod logged_requests;
mod memory;
mod parse;
mod parts;
mod pending;
mod pipeline;
mod registry;
mod relay;
mod remembered;
mod scheduler;
mod snapshot;
mod traces;
mod waiting;
mod window;

use std::path::PathBuf;

pub use eviction::Evicted;
pub use input::{Input, Skipped};
pub use pipeline::{Engine, load};
pub use snapshot::{Phase, Snapshot};

use crate::base::{Nanos, SECOND};
use crate::conversation::Prices;
use crate::dialect::Vocabulary;
use crate::ingest::source::FileFilter;

/// What to read, and how.
#[derive(Clone)]
pub struct Options {
    /// Files and folders; `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// If present, the other files in folders are neither opened nor listed.
    pub wanted: Option<FileFilter>,
    /// The runtime's own event logs.
    pub events: Vec<PathBuf>,
    pub vocabulary: Vocabulary,
    pub prices: Prices,
    /// How long a followed turn may lack its agent before it counts as orphaned.
    pub grace: Nanos,
    /// Traces that ended before this time are left out.
    pub since: Nanos,
    /// While following, traces also leave once they ended this long ago.
    pub window: Option<Nanos>,
    /// In bytes; by default, half of the machine's. A load stops there, and a follower evicts its oldest traces.
    pub max_memory: Option<u64>,
    /// Whether records will be read again, so that those of pipes and packed files need a copy.
    pub keeps_records: bool,
}

impl Options {
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            paths: paths.into_iter().map(Into::into).collect(),
            wanted: None,
            events: Vec::new(),
            vocabulary: Vocabulary::default(),
            prices: Prices::default(),
            grace: 120 * SECOND,
            since: 0,
            window: None,
            max_memory: None,
            keeps_records: true,
        }
    }
}
