//! A *journal* is input whose records only together make spans: a coding agent's own log, or the log records of
//! its telemetry.
//!
//! - A [`Translator`] translates the *rows* of a chunk into *entries*, on any worker and in any order.
//! - A *feed* is a run of entries whose order matters: one file, or one conversation's log records by time.
//! - The [`Journal`] folds them into *threads*: one agent's turns, as one *source* tells them.
//! - Several threads may *claim* a prompt or a request, as a fork does. One of them *owns* it, and the rest are copies.
//! - A turn may have a *host*: the turn of its parent, or the same turn from a better source. A turn with no host is
//!   a *root*, and with its *guests* it makes one trace of [`Draft`]s.
//! - Content stays in its row. An *excerpt* points at it, and a draft is *composed* into a span when it is read.

mod claims;
mod compose;
mod draft;
mod drafter;
mod entry;
mod excerpt;
mod feed;
mod fold;
mod folders;
mod hosts;
mod json_index;
mod logs;
mod native_span;
mod program;
mod telemetry;
mod thread;
mod translator;

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

pub use draft::{Draft, Drafts};
pub use entry::JournalTokens;
use excerpt::Excerpt;
pub use folders::{is_log, usual_folders};
pub use json_index::JsonIndex;
pub use native_span::{NativeSpan, NativeWork};
pub use program::Program;
pub use thread::TurnId;
pub use translator::{Dispatch, TranslatedChunk, Translator};

use crate::base::intern::Name;
use crate::ingest::format::TraceId;
use crate::ingest::source::Store;
use thread::{JournalThread, JournalTurn, ThreadId};

/// The scope of every span that is made from a journal.
pub const SCOPE: &str = "tracetail.journal";
/// Marks a span or log record that tracetail wrote, and whose work another span of that output tells.
pub const COPY: &str = "tracetail.copy";
/// The name of the span that stands for a compaction.
pub const COMPACTION_NAME: &str = "compaction";
/// The name of the agent's span in a turn that was abandoned.
pub const REWOUND_NAME: &str = "rewound turn";

/// All that the journals of the input have told so far.
#[derive(Default)]
pub struct Journal {
    store: Arc<Store>,
    feeds: feed::Feeds,
    threads: Vec<JournalThread>,
    /// One thread for each source that tells of it.
    threads_by_id: HashMap<Name, Vec<ThreadId>>,
    turns: Vec<JournalTurn>,
    turns_by_key: HashMap<(ThreadId, u64), TurnId>,
    /// The latest call with each id in a thread, by its turn and its place there.
    calls_by_id: HashMap<u64, (TurnId, u32)>,
    claims: claims::Claims,
    ties: hosts::Ties,
    /// The turns that have changed since the last settling.
    changed: BTreeSet<TurnId>,
}

/// What the engine has to bring up to date.
#[derive(Default)]
pub struct JournalChanges {
    /// The turns whose traces are to be drafted anew. One that is no root any more has no drafts.
    pub turns: Vec<TurnId>,
    /// Those of them that have new entries themselves, or whose guests do.
    pub grown: BTreeSet<TurnId>,
    /// The programs' own traces that a better source tells too.
    pub retold: Vec<TraceId>,
}

impl Journal {
    pub fn new(store: Arc<Store>) -> Self {
        Self {
            store,
            ..Self::default()
        }
    }

    /// Folds in what still waits, and works out what all that has been added has changed.
    pub fn settle(&mut self) -> JournalChanges {
        self.fold_feeds();
        let grown = std::mem::take(&mut self.changed);
        let mut changed = grown.clone();
        changed.extend(self.rivals_of(&grown));
        let mut changes = self.find_hosts(changed);
        changes.grown = grown.into_iter().map(|turn| self.root_of(turn)).collect();
        changes
    }
}
