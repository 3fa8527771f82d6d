//! Puts entries back in order, and keeps the account of what no reader knew.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::entry::JournalEvent;
use super::fold::{Fold, FoldState};
use super::thread::{Focus, JournalSource, ThreadId};
use super::{Dispatch, Journal, Program, TranslatedChunk};
use crate::base::intern::Name;
use crate::base::privacy;
use crate::base::text::listing;
use crate::base::units::plural;
use crate::ingest::source::SegmentId;

/// So many unknown types of row are told apart for a program.
const UNKNOWN_TYPES: usize = 64;

#[derive(Default)]
pub struct Feeds {
    /// Those of files that repeat a thread, which must not be mixed with the passages of its first file.
    waiting: BTreeMap<SegmentId, Vec<TranslatedChunk>>,
    files: HashMap<SegmentId, FoldState>,
    dispatches: Vec<Dispatch>,
    subjects: HashMap<Name, ConversationRecords>,
    /// How many rows of each unknown type were passed over.
    unknown: BTreeMap<Program, BTreeMap<Box<str>, u64>>,
    /// The files that show work, or rows that may be work, and no usage.
    without_usage: BTreeMap<SegmentId, Program>,
}

/// The log records about one conversation. They are kept, since one that comes late changes what the others mean.
#[derive(Default)]
struct ConversationRecords {
    dispatches: Vec<Dispatch>,
    digests: HashSet<u64>,
    feed: FoldState,
    threads: HashSet<ThreadId>,
}

impl Journal {
    /// The passages of one file must come in their order.
    pub fn add_chunk(&mut self, translated: TranslatedChunk) {
        if self.is_of_second_file(&translated) {
            self.feeds
                .waiting
                .entry(translated.segment)
                .or_default()
                .push(translated);
        } else {
            self.fold_translated(translated);
        }
    }

    /// Whether its file starts with a thread that another file has told of, as an archived copy does.
    fn is_of_second_file(&self, translated: &TranslatedChunk) -> bool {
        if self.feeds.files.contains_key(&translated.segment) {
            return false;
        }
        let thread = translated
            .entries
            .iter()
            .find_map(|entry| match &entry.event {
                JournalEvent::Header(header) => Some(header.id),
                _ => None,
            });
        self.feeds.waiting.contains_key(&translated.segment)
            || thread.is_some_and(|id| !self.threads_named(id).is_empty())
    }

    pub fn add_dispatches(&mut self, dispatches: Vec<Dispatch>) {
        self.feeds.dispatches.extend(dispatches);
    }

    pub(super) fn fold_feeds(&mut self) {
        for translated in std::mem::take(&mut self.feeds.waiting)
            .into_values()
            .flatten()
        {
            self.fold_translated(translated);
        }
        let mut by_subject: BTreeMap<Name, Vec<Dispatch>> = BTreeMap::new();
        for dispatch in self.feeds.dispatches.drain(..) {
            by_subject
                .entry(dispatch.subject)
                .or_default()
                .push(dispatch);
        }
        for (name, dispatches) in by_subject {
            let mut subject = self.feeds.subjects.remove(&name).unwrap_or_default();
            self.fold_dispatches(&mut subject, dispatches);
            self.feeds.subjects.insert(name, subject);
        }
    }

    fn fold_translated(&mut self, translated: TranslatedChunk) {
        let TranslatedChunk {
            program, segment, ..
        } = translated;
        let mut feed = self.feeds.files.remove(&segment).unwrap_or_default();
        for (kind, count) in translated.unknown {
            let kinds = self.feeds.unknown.entry(program).or_default();
            let is_listed = kinds.len() < UNKNOWN_TYPES || kinds.contains_key(&kind);
            *kinds
                .entry(if is_listed { kind } else { "others".into() })
                .or_default() += count;
            feed.has_work = true;
        }
        let mut fold = Fold::new(self, &mut feed, program, JournalSource::OwnLog, segment);
        for entry in translated.entries {
            fold.add(entry.time, entry.event);
        }
        if feed.has_work && !feed.has_usage {
            self.feeds.without_usage.insert(segment, program);
        } else {
            self.feeds.without_usage.remove(&segment);
        }
        self.feeds.files.insert(segment, feed);
    }

    fn fold_dispatches(&mut self, subject: &mut ConversationRecords, mut new: Vec<Dispatch>) {
        new.retain(|dispatch| subject.digests.insert(dispatch.digest));
        let mut from = subject.dispatches.len();
        new.sort_unstable_by_key(Dispatch::order);
        let is_late = matches!(
            (subject.dispatches.last(), new.first()),
            (Some(folded), Some(first)) if first.order() < folded.order()
        );
        subject.dispatches.append(&mut new);
        if is_late {
            subject.dispatches.sort_by_key(Dispatch::order);
            subject.feed = FoldState::default();
            for thread in subject.threads.drain() {
                self.clear_thread(thread);
            }
            from = 0;
        }
        for dispatch in &subject.dispatches[from..] {
            let Dispatch {
                program, segment, ..
            } = *dispatch;
            let mut fold = Fold::new(
                self,
                &mut subject.feed,
                program,
                JournalSource::LogRecords,
                segment,
            );
            for event in &dispatch.events {
                fold.add(dispatch.time, event.clone());
            }
            subject.threads.extend(subject.feed.thread);
        }
    }

    fn clear_thread(&mut self, thread: ThreadId) {
        self[thread].focus = Focus::default();
        self[thread].standing.clear();
        for turn in std::mem::take(&mut self[thread].turns) {
            self[turn].clear();
            self.changed.insert(turn);
        }
    }

    /// What the user should know about the logs, since their formats change.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (program, kinds) in &self.feeds.unknown {
            notes.push(format!(
                "passed over {} of unknown type in the logs of {program}: {}",
                plural(kinds.values().sum::<u64>(), "row"),
                listing(kinds.keys().map(|kind| privacy::name(kind))),
            ));
        }
        if let Some((segment, program)) = self.feeds.without_usage.first_key_value() {
            let others = match self.feeds.without_usage.len() - 1 {
                0 => String::new(),
                count => format!(", nor in {}", plural(count, "other log")),
            };
            let file = self.store.label(*segment);
            notes.push(format!(
                "found no request with usage in {file}, a log of {program}{others}"
            ));
        }
        notes
    }
}
