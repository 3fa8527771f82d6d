//! Finds where each JSON record starts, between a program's own prints and after a torn or broken one.
//!
//! A record is **torn** if its line ends before it does, and what is there of it is its **stump**. A broken record that
//! is printed over many lines leaves a **wreck**: the rest of those lines, which are searched but not reported.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memmem, memrchr};

use super::Chunk;
use super::container::{self, List};
use super::json::{CUT_SHORT, Cursor, Fault};
use super::resync::{Candidate, Resync, ResyncPoint};
use super::walk::{RunContext, Stride, Walk};

/// How likely it is that something unreadable was meant to be a span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suspicion {
    /// Text: a fault in a trace file, but normal in a program's console output.
    Stray,
    /// The same, of JSON that is well formed.
    OtherJson,
    Span,
    /// Node's console exporter, which cannot be read.
    NodeConsole,
}

/// A record that was skipped.
#[derive(Clone, Debug)]
pub struct RecordFault {
    pub line: u64,
    pub suspicion: Suspicion,
    pub cause: String,
}

/// A problem at an offset, whose line is yet to be counted.
pub type Unlocated = (usize, Suspicion, String);

const NODE_CONSOLE: &str = "this is the output of Node's ConsoleSpanExporter, which is not JSON and cuts long values; \
    export with @opentelemetry/exporter-trace-otlp-http instead, and receive it with `tracetail run` or `tracetail listen`";

const MARKERS: [&str; 8] = [
    "spanId",
    "span_id",
    "SpanId",
    "panID",
    "traceId",
    "resourceSpans",
    "resourceLogs",
    "resource_",
];

/// Whether the bytes hold a key that only telemetry has.
fn mentions_spans(bytes: &[u8]) -> bool {
    MARKERS
        .iter()
        .any(|marker| memmem::find(bytes, marker.as_bytes()).is_some())
}

fn suspicion_of(unreadable: &[u8]) -> Suspicion {
    if mentions_spans(unreadable) {
        Suspicion::Span
    } else {
        Suspicion::Stray
    }
}

pub struct Records<'a> {
    bytes: &'a [u8],
    position: usize,
    /// The line that was last asked for, without its line break. One line may hold all the records.
    line: Range<usize>,
    /// Within the remains of a multi-line record that was reported already.
    in_wreck: bool,
    resync: Resync,
}

impl<'a> Records<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            position: 0,
            line: 0..0,
            // A chunk that starts indented is the rest of a record.
            in_wreck: bytes.starts_with(b"  ") && !bytes.trim_ascii_start().starts_with(b"{\""),
            resync: Resync::default(),
        }
    }

    pub fn is_salvaging(&self) -> bool {
        self.in_wreck
    }

    /// Where the next record starts. Text before it is added to `faults`.
    pub fn next(&mut self, faults: &mut Vec<Unlocated>) -> Option<usize> {
        loop {
            match &self.bytes[self.position..] {
                [] => return None,
                [0xef, 0xbb, 0xbf, ..] => self.position += 3,
                // Commas join the lines of a hand-made array; 0x1e starts a record of a JSON text sequence.
                [b' ' | b'\t' | b'\r' | b'\n' | b',' | 0 | 0x1a | 0x1e, ..] => self.position += 1,
                // A line break that was escaped once too often.
                [b'\\', b'n' | b'r', ..] => self.position += 2,
                [b'{' | b'[', ..] => {
                    self.in_wreck &= self.position > 0 && self.bytes[self.position - 1] != b'\n';
                    return Some(self.position);
                }
                text => {
                    if text.starts_with(b"instrumentationScope:") {
                        faults.push((self.position, Suspicion::NodeConsole, NODE_CONSOLE.into()));
                    } else if !self.in_wreck {
                        faults.push((self.position, Suspicion::Stray, "not JSON".into()));
                    }
                    self.position = self.resume_in_line(self.position);
                }
            }
        }
    }

    pub fn accept(&mut self, end: usize) {
        self.position = end;
    }

    /// Reports the record at `start`, and moves on to what can still be read.
    pub fn reject(&mut self, start: usize, fault: &Fault, faults: &mut Vec<Unlocated>) {
        let is_reported = self.in_wreck;
        let problem = if self.is_one_line(start) {
            self.reject_line(start, fault)
        } else {
            self.reject_printed(start, fault)
        };
        if !is_reported {
            faults.push(problem);
        }
    }

    fn reject_line(&mut self, start: usize, fault: &Fault) -> Unlocated {
        self.position = self.skip_line(start, fault);
        let cause = if self.is_torn(start, fault) {
            CUT_SHORT.into()
        } else {
            self.describe(fault)
        };
        (
            start,
            suspicion_of(&self.bytes[start..self.position]),
            cause,
        )
    }

    fn reject_printed(&mut self, start: usize, fault: &Fault) -> Unlocated {
        self.position = self.skip_printed(start, fault).max(start + 1);
        self.in_wreck = true;
        let suspicion = suspicion_of(&self.bytes[start..fault.at]);
        (fault.at, suspicion, self.describe(fault))
    }

    /// If the broken value at `start` is a container, this reports its broken parts, moves past it, and returns the
    /// runs of its whole elements.
    pub(super) fn salvage(
        &mut self,
        start: usize,
        fault: &Fault,
        faults: &mut Vec<Unlocated>,
    ) -> Option<Vec<(Range<usize>, RunContext)>> {
        if self.resync.is_spent() || !self.is_broken_container(start, fault) {
            return None;
        }
        let mut walk = Walk::at(start, std::mem::take(&mut self.resync));
        let mut runs: Vec<(_, RunContext)> = Vec::new();
        let mut broken = Vec::new();
        loop {
            match walk.step(self.bytes, true) {
                Stride::Run(run) => runs.push((run, walk.context())),
                Stride::LateMember(member, first_run) => {
                    for (_, context) in &mut runs[first_run..] {
                        context.members.push(member.clone());
                    }
                }
                Stride::Fault(fault) => broken.push(fault),
                Stride::Hungry | Stride::Done => break,
            }
        }
        self.position = walk.position.max(start + 1);
        self.resync = walk.resync;
        let suspicion = suspicion_of(&self.bytes[start..self.position]);
        for fault in broken {
            faults.push((fault.at, suspicion, self.describe(&fault)));
        }
        Some(runs)
    }

    fn is_broken_container(&mut self, start: usize, fault: &Fault) -> bool {
        if self.bytes[start] == b'[' {
            return self.bytes[start + 1..].trim_ascii_start().starts_with(b"{")
                || self.opens_lists(start);
        }
        match container::first_list(&mut Cursor::at(self.bytes, start)) {
            Ok(Some(List::Resources)) => !self.is_torn_request(start, fault),
            Ok(Some(_)) => true,
            Ok(None) | Err(_) => false,
        }
    }

    /// Nothing of a torn OTLP line counts, as its writer sends those spans again. A request that is closed, or that goes
    /// on in the next line, is only damaged.
    fn is_torn_request(&mut self, start: usize, fault: &Fault) -> bool {
        let line = self.rest_of_line(start);
        if !self.is_one_line(start) || !self.is_torn(start, fault) {
            return false;
        }
        if line.ends_with(b"]}]}]}") {
            // Those brackets may be of a request that was appended to the stump.
            return memmem::find(&line[1..], b"{\"resourceSpans").is_some();
        }
        let next_start =
            self.bytes.len() - self.bytes[start + line.len()..].trim_ascii_start().len();
        let next = self.rest_of_line(next_start);
        let goes_on = fault.at > next_start || next.ends_with(b"]}");
        !goes_on || next.starts_with(b"{\"resource")
    }

    /// Zipkin's list of traces is a list of lists.
    fn opens_lists(&self, start: usize) -> bool {
        let mut signs = self.bytes[start..]
            .iter()
            .filter(|byte| !byte.is_ascii_whitespace());
        b"[[{".iter().all(|sign| signs.next() == Some(sign))
    }

    fn line_of(&mut self, at: usize) -> Range<usize> {
        if self.line.is_empty() || !(self.line.start..=self.line.end).contains(&at) {
            let start = memrchr(b'\n', &self.bytes[..at]).map_or(0, |before| before + 1);
            let end = memchr(b'\n', &self.bytes[at..]).map_or(self.bytes.len(), |after| at + after);
            self.line = start..end;
        }
        self.line.clone()
    }

    fn rest_of_line(&mut self, at: usize) -> &'a [u8] {
        self.bytes[at..self.line_of(at).end].trim_ascii_end()
    }

    fn describe(&mut self, fault: &Fault) -> String {
        let column = fault.at - self.line_of(fault.at).start + 1;
        fault.describe(&format!("column {column}"))
    }

    /// As opposed to printed over many, which a bracket opens on a line of its own.
    fn is_one_line(&mut self, start: usize) -> bool {
        let line = self.rest_of_line(start);
        let opens_members = self.bytes[start + line.len()..]
            .trim_ascii_start()
            .starts_with(b"\"");
        line.len() > 2 || line[0] == b'{' && !opens_members
    }

    fn is_torn(&mut self, start: usize, fault: &Fault) -> bool {
        fault.at >= start + self.rest_of_line(start).len()
    }

    /// A record may follow a print that had no line break, or the stump of a torn record.
    fn resume_in_line(&mut self, from: usize) -> usize {
        let end = self.line_of(from).end;
        match self.resync.find(self.bytes, from..end, true) {
            ResyncPoint::Candidate(at, _) => at,
            ResyncPoint::Unfinished(_) | ResyncPoint::Nothing => end,
        }
    }

    fn skip_line(&mut self, start: usize, fault: &Fault) -> usize {
        let is_lone_brace = self.rest_of_line(start).len() == 1;
        let is_torn = self.is_torn(start, fault);
        let line_end = self.line_of(start).end;
        let from = self
            .resync
            .after_fault(start, fault.at)
            .min(self.bytes.len());
        if from > line_end {
            // The line of the fault may be a good record.
            return self.line_of(from).start;
        }
        // A lone brace opens one of Node's objects, whose other lines are not worth a report each.
        self.in_wreck |= is_lone_brace;
        if is_torn {
            self.resume_after_stump(start, from)
        } else {
            self.resume_in_line(from)
        }
    }

    /// The stump of a record swallows one that a restarted writer appends. That one begins as the stump does, or is
    /// OTLP.
    fn resume_after_stump(&mut self, stump: usize, mut from: usize) -> usize {
        let line = self.rest_of_line(stump);
        let opening = memchr(b':', line).map_or(line, |colon| &line[..colon]);
        let end = self.line_of(stump).end;
        while let ResyncPoint::Candidate(at, candidate) =
            self.resync.find(self.bytes, from..end, true)
        {
            if candidate == Candidate::Container(List::Resources)
                || self.bytes[at..].starts_with(opening)
            {
                return at;
            }
            from = at + 1;
        }
        end
    }

    /// A record torn after a colon or in a list swallows the good one that follows it.
    fn skip_printed(&mut self, start: usize, fault: &Fault) -> usize {
        self.resync.after_fault(start, fault.at);
        let seen = &self.bytes[start..self.bytes.len().min(fault.at + 1)];
        match memmem::find(seen, b"\n{") {
            Some(swallowed) if !self.resync.is_spent() => start + swallowed,
            _ if seen.ends_with(b"\n{") => fault.at,
            _ => self.line_of(fault.at).end,
        }
    }
}

/// Gives each problem its line number.
pub fn locate(mut faults: Vec<Unlocated>, chunk: &Chunk) -> Vec<RecordFault> {
    faults.sort_by_key(|(at, ..)| *at);
    let mut problems = Vec::new();
    let mut line = chunk.line;
    let mut counted = 0;
    for (at, suspicion, cause) in faults {
        line += memchr_iter(b'\n', &chunk.bytes[counted..at]).count() as u64;
        counted = at;
        problems.push(RecordFault {
            line,
            suspicion,
            cause,
        });
    }
    problems
}
