//! Keeps the account of every file and path, and sums it up as an [`Input`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::parse::Batch;
use super::{Input, Skipped};
use crate::ingest::format::{RecordFault, Suspicion};
use crate::ingest::source::{SegmentId, Store, Unread};

/// So many skipped records of a file are listed. All are counted.
const LISTED: usize = 100;
/// Once so many files have faults, only the first of each further one is listed.
const FILES_LISTED_IN_FULL: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileRole {
    #[default]
    Named,
    /// In a named folder, so it may be anything.
    Found,
    EventLog,
}

pub enum Notice {
    Scanned {
        opened: Vec<(SegmentId, FileRole)>,
        unread: Vec<(PathBuf, Option<Unread>)>,
    },
    /// Why a file cannot be opened; with `None`, that now it can.
    Refusal(SegmentId, Option<String>),
    Document(SegmentId),
    Read {
        segment: SegmentId,
        entries: usize,
        problems: Vec<RecordFault>,
    },
}

#[derive(Clone, Copy, Default, PartialEq)]
struct FileFacts {
    role: FileRole,
    /// It has had a record in a known format.
    is_telemetry: bool,
    is_console: bool,
}

#[derive(Default)]
struct Skips {
    count: u64,
    /// By line.
    first: Vec<RecordFault>,
}

impl Skips {
    fn add(&mut self, problem: RecordFault, limit: usize) {
        self.count += 1;
        // Chunks finish in any order.
        let at = self
            .first
            .partition_point(|known| known.line <= problem.line);
        if at < limit {
            self.first.truncate(limit - 1);
            self.first.insert(at, problem);
        }
    }
}

/// What is wrong with one file.
#[derive(Default)]
struct Faults {
    refusal: Option<String>,
    /// Text or other JSON.
    strays: Skips,
    /// Records that were meant to be spans.
    damaged: Skips,
    is_listed_in_full: bool,
}

impl Faults {
    /// The one that best tells why a file gave nothing.
    fn chief(&self) -> Option<&RecordFault> {
        let damaged = &self.damaged.first;
        let of_node = damaged
            .iter()
            .find(|problem| problem.suspicion == Suspicion::NodeConsole);
        of_node.or(damaged.first()).or(self.strays.first.first())
    }

    /// Whether a file that gave nothing seems to be a trace file, and not one that only mentions spans.
    fn is_broken_trace(&self, label: &str) -> bool {
        let first_stray = self
            .strays
            .first
            .first()
            .map_or(u64::MAX, |stray| stray.line);
        self.chief().is_some_and(|chief| match chief.suspicion {
            Suspicion::NodeConsole => true,
            Suspicion::Span => chief.line <= first_stray,
            Suspicion::Stray => is_named_as_json_lines(label),
            Suspicion::OtherJson => false,
        })
    }
}

/// As `a.jsonl`, `a.ndjson.1` and `a.jsonl.zip` are.
fn is_named_as_json_lines(label: &str) -> bool {
    let name = Path::new(label)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let mut extensions = name.rsplit('.').take(2);
    let is_packing =
        |word: &str| ["gz", "zst", "zip", "7z"].contains(&word) || word.parse::<u32>().is_ok();
    let own = extensions.find(|word| !is_packing(word));
    name.contains('.') && matches!(own, Some("jsonl" | "ndjson"))
}

#[derive(Default)]
pub struct InputAccount {
    records: u64,
    log_records: u64,
    files: HashMap<SegmentId, FileFacts>,
    faults: BTreeMap<SegmentId, Faults>,
    unread: BTreeMap<PathBuf, Unread>,
    /// The last summary, while nothing but the count of records has changed.
    summary: Option<Input>,
}

impl InputAccount {
    pub fn note(&mut self, notice: Notice) {
        match notice {
            Notice::Scanned { opened, unread } => {
                for (segment, role) in opened {
                    self.files.entry(segment).or_default().role = role;
                }
                for (path, reason) in unread {
                    match reason {
                        Some(reason) => self.unread.insert(path, reason),
                        None => self.unread.remove(&path),
                    };
                    self.summary = None;
                }
            }
            Notice::Refusal(segment, cause) => self.faults_of(segment).refusal = cause,
            Notice::Document(segment) => {
                self.records += 1;
                self.learn(segment, true, false);
            }
            Notice::Read {
                segment,
                entries,
                problems,
            } => {
                self.learn(segment, entries > 0, false);
                self.add_problems(segment, problems);
            }
        }
    }

    pub fn note_batch(&mut self, batch: &mut Batch) {
        let outcome = &mut batch.outcome;
        self.records += outcome.records;
        self.log_records += outcome.log_records;
        let is_telemetry = batch.entries > 0 || outcome.records > 0;
        self.learn(batch.segment, is_telemetry, outcome.is_console);
        self.add_problems(batch.segment, std::mem::take(&mut outcome.problems));
    }

    fn learn(&mut self, segment: SegmentId, is_telemetry: bool, is_console: bool) {
        let file = self.files.entry(segment).or_default();
        let before = *file;
        file.is_telemetry |= is_telemetry;
        file.is_console |= is_console;
        if *file != before && self.faults.contains_key(&segment) {
            self.summary = None;
        }
    }

    fn add_problems(&mut self, segment: SegmentId, problems: Vec<RecordFault>) {
        if problems.is_empty() {
            return;
        }
        let faults = self.faults_of(segment);
        let limit = if faults.is_listed_in_full { LISTED } else { 1 };
        for problem in problems {
            match problem.suspicion {
                Suspicion::Stray | Suspicion::OtherJson => faults.strays.add(problem, limit),
                _ => faults.damaged.add(problem, limit),
            }
        }
    }

    /// In order to change them.
    fn faults_of(&mut self, segment: SegmentId) -> &mut Faults {
        self.summary = None;
        let is_listed_in_full = self.faults.len() < FILES_LISTED_IN_FULL;
        self.faults.entry(segment).or_insert_with(|| Faults {
            is_listed_in_full,
            ..Faults::default()
        })
    }

    /// Until the input `has_ended`, a path may yet appear, and a pipe may yet bring spans.
    pub fn summary(&mut self, store: &Store, has_ended: bool) -> Input {
        let summary = match self.summary.take() {
            Some(known) if !has_ended => known,
            _ => self.sum_up(store, has_ended),
        };
        Input {
            records: self.records,
            log_records: self.log_records,
            ..self.summary.insert(summary).clone()
        }
    }

    fn sum_up(&self, store: &Store, has_ended: bool) -> Input {
        let mut lists = InputLists::default();
        for (path, unread) in &self.unread {
            let path = path.display().to_string();
            match unread {
                Unread::Missing(_) if !has_ended => lists.awaited.push(path),
                Unread::Missing(cause) => lists.add_unreadable(path, cause, true),
                Unread::Failed { cause, is_named } => lists.add_unreadable(path, cause, *is_named),
                Unread::Ignored(reason) => lists.passed_over.push((path, (*reason).into())),
            }
        }
        for (segment, faults) in &self.faults {
            let file = self.files.get(segment).copied().unwrap_or_default();
            let may_mend = !has_ended && store.is_pipe(*segment);
            lists.add_file(store.label(*segment), file, faults, may_mend);
        }
        // A file that was written anew is listed once.
        for list in [&mut lists.passed_over, &mut lists.unreadable] {
            list.sort();
            list.dedup_by(|next, kept| next.0 == kept.0);
        }
        Input {
            skipped: lists.skipped,
            lost: lists.damaged + lists.unreadable.len() as u64,
            problems: lists.problems.into(),
            passed_over: lists.passed_over.into(),
            unreadable: lists.unreadable.into(),
            awaited: lists.awaited,
            errors: lists.errors,
            ..Input::default()
        }
    }
}

/// The lists of an [`Input`] while they are being made.
#[derive(Default)]
struct InputLists {
    skipped: u64,
    /// Those of the skipped that were meant to be spans.
    damaged: u64,
    problems: Vec<Skipped>,
    passed_over: Vec<(String, String)>,
    unreadable: Vec<(String, String)>,
    awaited: Vec<String>,
    errors: Vec<String>,
}

impl InputLists {
    fn add_unreadable(&mut self, path: String, cause: &str, is_named: bool) {
        if is_named {
            self.errors.push(format!("cannot read {path}: {cause}"));
        } else {
            self.passed_over.push((path.clone(), cause.into()));
            self.unreadable.push((path, cause.into()));
        }
    }

    /// With `may_mend`, spans may yet follow the text that has come so far.
    fn add_file(&mut self, label: &str, file: FileFacts, faults: &Faults, may_mend: bool) {
        if let Some(cause) = &faults.refusal {
            self.add_unreadable(label.into(), cause, file.role != FileRole::Found);
        }
        let Some(chief) = faults.chief() else { return };
        let RecordFault { line, cause, .. } = chief;
        if file.is_telemetry {
            if file.role != FileRole::EventLog {
                self.damaged += faults.damaged.count;
            }
            self.add_skipped(label, faults, !file.is_console);
        } else if file.role == FileRole::Found && faults.is_broken_trace(label) {
            self.add_unreadable(label.into(), cause, false);
        } else if file.role == FileRole::Found {
            self.passed_over.push((label.into(), cause.clone()));
        } else if may_mend && chief.suspicion != Suspicion::NodeConsole {
            self.add_skipped(label, faults, false);
        } else {
            let lack = match file.role {
                FileRole::EventLog => "no event",
                _ => "no span in any known format",
            };
            self.errors
                .push(format!("{label} has {lack}; line {line}: {cause}"));
            self.add_skipped(label, faults, !file.is_console);
        }
    }

    fn add_skipped(&mut self, label: &str, faults: &Faults, counts_strays: bool) {
        let mut listed: Vec<_> = faults.damaged.first.iter().collect();
        self.skipped += faults.damaged.count;
        if counts_strays {
            listed.extend(&faults.strays.first);
            self.skipped += faults.strays.count;
        }
        listed.sort_by_key(|problem| problem.line);
        for problem in listed.into_iter().take(LISTED) {
            self.problems.push(Skipped {
                file: label.into(),
                line: problem.line,
                cause: problem.cause.clone(),
            });
        }
    }
}
