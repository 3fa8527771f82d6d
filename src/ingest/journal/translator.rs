//! A worker's part: translates the rows of one chunk into entries, knowing nothing of the chunks around it.

use std::path::Path;

use foldhash::HashMap;

use super::entry::{
    self, CallEntry, Header, JournalEntry, JournalEvent, PromptEntry, RequestEntry, Utterance,
};
use super::excerpt::{Excerpt, ExcerptForm};
use super::json_index::{JsonIndex, JsonNode, VALUE_LIMIT};
use super::{COPY, Program, logs, telemetry};
use crate::base::intern::Name;
use crate::base::{Nanos, digest};
use crate::ingest::format::json::Cursor;
use crate::ingest::format::records::{self, Records};
use crate::ingest::format::{Chunk, RawSpan, ReadOutcome, Suspicion, Value};
use crate::ingest::source::{Locator, SegmentId};

/// So many unknown types of row are told apart in a chunk.
const UNKNOWN_TYPES: usize = 32;
/// Where telemetry names its user, the best first.
const USER_KEYS: [&str; 2] = ["user.id", "user.email"];

/// What one chunk of a program's own log says.
pub struct TranslatedChunk {
    pub program: Program,
    pub segment: SegmentId,
    pub entries: Vec<JournalEntry>,
    /// How many rows it has of each type that is unknown.
    pub unknown: HashMap<Box<str>, u64>,
}

/// What one log record of a program's telemetry says.
pub struct Dispatch {
    pub program: Program,
    pub segment: SegmentId,
    /// The conversation or thread that it names.
    pub subject: Name,
    pub time: Nanos,
    /// The same for a record that is sent again.
    pub digest: u64,
    pub events: Vec<JournalEvent>,
    /// Tells the order of those that one process wrote within a millisecond.
    sequence: u64,
}

impl Dispatch {
    /// The same however the records arrive. A prompt comes before a request, and that before its calls.
    pub fn order(&self) -> impl Ord + use<> {
        let stage = match self.events.last() {
            Some(JournalEvent::Header(_) | JournalEvent::Prompt(_)) => 0,
            Some(JournalEvent::Request(_) | JournalEvent::Said(_)) => 1,
            Some(JournalEvent::Call(_)) => 2,
            _ => 3,
        };
        (self.time, self.sequence, stage, self.digest)
    }
}

pub struct Translator<'a> {
    chunk: &'a Chunk,
    segment: SegmentId,
    pub(super) path: &'a Path,
    keeps_content: bool,
    /// Of the entries that are written next.
    pub(super) time: Nanos,
    /// Stands for the thread that the last header named.
    pub(super) thread: u64,
    entries: Vec<JournalEntry>,
    unknown: HashMap<Box<str>, u64>,
    pub dispatches: Vec<Dispatch>,
}

impl<'a> Translator<'a> {
    pub fn new(chunk: &'a Chunk, segment: SegmentId, path: &'a Path, keeps_content: bool) -> Self {
        Self {
            chunk,
            segment,
            path,
            keeps_content,
            time: 0,
            thread: 0,
            entries: Vec::new(),
            unknown: HashMap::default(),
            dispatches: Vec::new(),
        }
    }

    /// Reads the chunk as a part of a program's journal.
    pub fn read_rows(
        &mut self,
        program: Program,
        json_index: &mut JsonIndex,
    ) -> (TranslatedChunk, ReadOutcome) {
        let bytes = &self.chunk.bytes;
        let mut outcome = ReadOutcome::default();
        let mut faults = Vec::new();
        let mut rows = Records::new(bytes);
        while let Some(start) = rows.next(&mut faults) {
            if let Some(row) = json_index.skim(&bytes[start..]) {
                rows.accept(start + row.source().len());
                if !rows.is_salvaging() {
                    outcome.records += 1;
                    self.time = 0;
                    logs::read(program, row, self);
                }
                continue;
            }
            let mut cursor = Cursor::at(bytes, start);
            if let Err(fault) = cursor.value() {
                rows.reject(start, &fault, &mut faults);
            } else {
                let cause = format!("a row with NaN or with more than {VALUE_LIMIT} values");
                faults.push((start, Suspicion::Span, cause));
                rows.accept(cursor.position());
            }
        }
        outcome.problems = records::locate(faults, self.chunk);
        let translated = TranslatedChunk {
            program,
            segment: self.segment,
            entries: std::mem::take(&mut self.entries),
            unknown: std::mem::take(&mut self.unknown),
        };
        (translated, outcome)
    }

    /// Adds a dispatch if the log record is a coding agent's, and tells of its work. Returns whether it did.
    pub fn read_log_record(&mut self, record: &RawSpan<'_>, bytes: &[u8]) -> bool {
        if record.attribute(COPY).is_set() {
            return false;
        }
        let before = self.dispatches.len();
        let attribute = |key: &str| record.attribute(key);
        let name = attribute("event.name").or(record.name);
        self.read_attributes([name, record.body], record.start, &attribute, bytes);
        self.dispatches.len() > before
    }

    /// As `read_log_record`. The event's name is in one of `names`.
    pub(super) fn read_attributes(
        &mut self,
        names: [Value<'_>; 2],
        time: Nanos,
        attribute: telemetry::AttributeLookup<'_, '_>,
        bytes: &[u8],
    ) {
        let before = self.entries.len();
        self.time = time;
        let source = telemetry::read(names, attribute, self);
        let mut events: Vec<_> = self
            .entries
            .drain(before..)
            .map(|entry| entry.event)
            .collect();
        // A header alone is worth nothing, but for that of a sub-agent.
        let is_news = |event: &JournalEvent| !matches!(event, JournalEvent::Header(header) if header.parent.is_none());
        if let Some((program, subject)) = source
            && events.iter().any(is_news)
        {
            for event in &mut events {
                if let JournalEvent::Header(header) = event {
                    header.user = USER_KEYS
                        .into_iter()
                        .find_map(|key| Some((key, entry::name(attribute(key))?)));
                }
            }
            self.dispatches.push(Dispatch {
                program,
                segment: self.segment,
                subject,
                time: self.time,
                digest: digest(bytes),
                events,
                sequence: attribute("event.sequence").whole().unwrap_or(0),
            });
        }
    }

    pub(super) fn write(&mut self, event: JournalEvent) {
        let time = self.time;
        self.entries.push(JournalEntry { time, event });
    }

    pub(super) fn header(&mut self, header: Header) {
        self.write(JournalEvent::Header(header.into()));
    }

    pub(super) fn prompt(&mut self, prompt: PromptEntry) {
        self.write(JournalEvent::Prompt(prompt.into()));
    }

    pub(super) fn request(&mut self, request: RequestEntry) {
        self.write(JournalEvent::Request(request.into()));
    }

    pub(super) fn call(&mut self, call: CallEntry) {
        self.write(JournalEvent::Call(call.into()));
    }

    /// Adds words or a thought to the latest request.
    pub(super) fn say(&mut self, kind: fn(Excerpt) -> Utterance, content: Value<'_>) {
        if let Some(excerpt) = self.excerpt(content) {
            self.write(JournalEvent::Said(kind(excerpt)));
        }
    }

    /// A call as the model asked for it.
    pub(super) fn asked(&self, id: Value<'_>, tool: Value<'_>, arguments: Value<'_>) -> CallEntry {
        CallEntry {
            id: entry::id(id),
            tool: Some(entry::name(tool).unwrap_or_else(|| Name::new("tool"))),
            arguments: self.excerpt(arguments),
            arguments_digest: entry::key(arguments),
            ..CallEntry::default()
        }
    }

    /// A call that ends now.
    pub(super) fn answered(&self, id: Value<'_>, result: Value<'_>) -> CallEntry {
        CallEntry {
            id: entry::id(id),
            end: self.time.max(1),
            result: self.excerpt(result),
            ..CallEntry::default()
        }
    }

    /// When something began that ends now, and took so many milliseconds; 0 if that is not given.
    pub(super) fn start_before(&self, milliseconds: Value<'_>) -> Nanos {
        milliseconds.number().map_or(0, |length| {
            self.time.saturating_sub((length * 1e6) as Nanos)
        })
    }

    /// `None` if there is no content, or if none will be read.
    pub(super) fn excerpt(&self, content: Value<'_>) -> Option<Excerpt> {
        let form = match content {
            _ if !self.keeps_content => return None,
            Value::Null | Value::String([]) | Value::Json(b"[]") => return None,
            Value::Json(_) => ExcerptForm::Json,
            _ => ExcerptForm::Text,
        };
        let bytes = content.bytes();
        let offset = self.chunk.bytes.element_offset(&bytes[0])?;
        let locator = Locator::new(self.segment, self.chunk.offset + offset as u64, bytes, 0);
        Some(Excerpt { locator, form })
    }

    /// Counts a row that no reader knows.
    pub(super) fn pass_over(&mut self, kind: JsonNode<'_>) {
        let kind = entry::id(kind.value()).unwrap_or_else(|| "no type".into());
        let is_listed = self.unknown.len() < UNKNOWN_TYPES || self.unknown.contains_key(&kind);
        let kind = if is_listed { kind } else { "others".into() };
        *self.unknown.entry(kind).or_default() += 1;
    }
}
