//! The account of the input itself: how many records, which were skipped, and which files are no traces.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use super::parse::Batch;
use crate::ingest::format::{Problem, Suspicion};
use crate::ingest::source::{SegmentId, Store};

/// So many skipped records of a file are listed. All are counted.
const LISTED: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Input {
    pub records: u64,
    pub skipped: u64,
    /// The first skipped records of each file.
    pub problems: Vec<Skipped>,
    /// The files of folders that hold no traces, each with the reason.
    pub passed_over: Vec<(String, String)>,
    /// Named paths that do not exist yet.
    pub awaited: Vec<String>,
    /// Why a named path is of no use.
    pub errors: Vec<String>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Skipped {
    pub file: String,
    pub line: u64,
    pub cause: String,
}

impl fmt::Display for Skipped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}: {}", self.file, self.line, self.cause)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Named,
    /// In a named folder, so it may be anything.
    Found,
    EventLog,
}

pub enum Notice {
    Opened(SegmentId, Role),
    Document(SegmentId),
    Read {
        segment: SegmentId,
        entries: usize,
        problems: Vec<Problem>,
    },
    /// All the paths that cannot be opened now, and whether each was named.
    Unreadable(Vec<(PathBuf, io::Error, bool)>),
}

#[derive(Default)]
struct Faults {
    count: u64,
    first: Vec<Problem>,
}

#[derive(Default)]
struct File {
    role: Option<Role>,
    records: u64,
    /// Spans, log records or rows.
    entries: usize,
    is_console: bool,
    strays: Faults,
    damaged: Faults,
}

#[derive(Default)]
pub struct Account {
    files: BTreeMap<SegmentId, File>,
    unreadable: Vec<(PathBuf, io::Error, bool)>,
}

impl Account {
    pub fn note(&mut self, notice: Notice) {
        match notice {
            Notice::Opened(segment, role) => self.file(segment).role = Some(role),
            Notice::Document(segment) => self.file(segment).records += 1,
            Notice::Read {
                segment,
                entries,
                problems,
            } => self.file(segment).add(entries, problems),
            Notice::Unreadable(paths) => self.unreadable = paths,
        }
    }

    pub fn note_batch(&mut self, batch: &mut Batch) {
        let file = self.file(batch.segment);
        file.records += batch.outcome.records;
        file.is_console |= batch.outcome.is_console;
        file.add(batch.entries, std::mem::take(&mut batch.outcome.problems));
    }

    fn file(&mut self, segment: SegmentId) -> &mut File {
        self.files.entry(segment).or_default()
    }

    /// Until the input `has_ended`, a path may yet appear, and a pipe may yet bring spans.
    pub fn summary(&self, store: &Store, has_ended: bool) -> Input {
        let mut input = Input::default();
        for (path, error, is_named) in &self.unreadable {
            let path = path.display().to_string();
            match is_named {
                false => input.passed_over.push((path, error.to_string())),
                true if error.kind() == ErrorKind::NotFound && !has_ended => {
                    input.awaited.push(path)
                }
                true => input.errors.push(format!("cannot read {path}: {error}")),
            }
        }
        for (segment, file) in &self.files {
            let label = store.label(*segment);
            let is_alien = file.entries == 0 && file.records == 0;
            let is_node = |problem: &&Problem| problem.suspicion == Suspicion::NodeConsole;
            let first = file
                .damaged
                .first
                .iter()
                .find(is_node)
                .or(file.damaged.first.first())
                .or(file.strays.first.first());
            if file.role == Some(Role::Found) && is_alien {
                input
                    .passed_over
                    .extend(first.map(|problem| (label.to_owned(), problem.cause.clone())));
                continue;
            }
            let may_mend = !has_ended
                && store.is_pipe(*segment)
                && !first.is_some_and(|first| is_node(&first));
            if let Some(Problem { line, cause, .. }) = first.filter(|_| is_alien && !may_mend) {
                let lack = if file.role == Some(Role::EventLog) {
                    "no event"
                } else {
                    "no span in any known format"
                };
                input
                    .errors
                    .push(format!("{label} has {lack}; line {line}: {cause}"));
            }
            input.records += file.records;
            let counted = [
                Some(&file.damaged),
                Some(&file.strays).filter(|_| !(file.is_console || is_alien && may_mend)),
            ];
            let mut listed: Vec<_> = counted
                .iter()
                .flatten()
                .flat_map(|faults| &faults.first)
                .collect();
            listed.sort_by_key(|problem| problem.line);
            let locate = |problem: &Problem| Skipped {
                file: label.into(),
                line: problem.line,
                cause: problem.cause.clone(),
            };
            input
                .problems
                .extend(listed.into_iter().take(LISTED).map(locate));
            input.skipped += counted
                .iter()
                .flatten()
                .map(|faults| faults.count)
                .sum::<u64>();
        }
        input
    }
}

impl File {
    fn add(&mut self, entries: usize, problems: Vec<Problem>) {
        self.entries += entries;
        for problem in problems {
            let faults = if problem.suspicion == Suspicion::Stray {
                &mut self.strays
            } else {
                &mut self.damaged
            };
            faults.count += 1;
            // Chunks finish in any order.
            faults.first.insert(
                faults
                    .first
                    .partition_point(|known| known.line <= problem.line),
                problem,
            );
            faults.first.truncate(LISTED);
        }
    }
}
