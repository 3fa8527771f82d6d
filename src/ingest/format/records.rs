//! Finds where each JSON record starts, between a program's own prints and after a torn or broken one.

use memchr::{memchr, memchr_iter, memmem, memrchr};

use super::Chunk;
use super::json::Fault;

/// How likely it is that something unreadable was meant to be a span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suspicion {
    /// Text or other JSON: a fault in a trace file, but normal in a program's console output.
    Stray,
    Span,
    /// Node's console exporter, which cannot be read.
    NodeConsole,
}

/// A record that was skipped.
#[derive(Clone, Debug)]
pub struct Problem {
    pub line: u64,
    pub suspicion: Suspicion,
    pub cause: String,
}

/// A problem at an offset, whose line is yet to be counted.
pub type Unlocated = (usize, Suspicion, String);

const NODE_CONSOLE: &str = "this is the output of Node's ConsoleSpanExporter, which is not JSON and cuts long values; \
    export with @opentelemetry/exporter-trace-otlp-http instead, and receive it with `tracetail run` or `tracetail listen`";

/// How a record of spans begins, for finding one in the middle of a line.
const OPENERS: [&[u8]; 3] = [
    br#"{"resourceSpans""#,
    br#"{"resourceLogs""#,
    br#"{"resource_spans""#,
];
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

pub struct Records<'a> {
    bytes: &'a [u8],
    position: usize,
    /// Within the remains of a multi-line record that was reported already.
    in_wreck: bool,
    /// Failed attempts in a row, which bounds the search for a record within one bad line.
    misses: usize,
    /// How many more bytes may be searched in vain. Without it, each bad line could cost a pass over all the rest.
    patience: usize,
}

impl<'a> Records<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        // A chunk that starts indented is the rest of a record.
        let in_wreck = bytes.starts_with(b"  ") && !bytes.trim_ascii_start().starts_with(b"{\"");
        Self {
            bytes,
            position: 0,
            in_wreck,
            misses: 0,
            patience: 32 * bytes.len(),
        }
    }

    pub fn is_salvaging(&self) -> bool {
        self.in_wreck
    }

    /// Where the next record starts. Text before it is added to `faults`.
    pub fn next(&mut self, faults: &mut Vec<Unlocated>) -> Option<usize> {
        loop {
            let rest = &self.bytes[self.position..];
            let blank = match rest {
                [] => return None,
                [0xef, 0xbb, 0xbf, ..] => 3,
                // Commas join the lines of a hand-made array; 0x1e starts a record of a JSON text sequence.
                [b' ' | b'\t' | b'\r' | b'\n' | b',' | 0 | 0x1a | 0x1e, ..] => 1,
                [b'{' | b'[', ..] => {
                    self.in_wreck &= self.position > 0 && self.bytes[self.position - 1] != b'\n';
                    return Some(self.position);
                }
                _ => {
                    let line = &rest[..memchr(b'\n', rest).unwrap_or(rest.len())];
                    if line
                        .trim_ascii_start()
                        .starts_with(b"instrumentationScope:")
                    {
                        faults.push((self.position, Suspicion::NodeConsole, NODE_CONSOLE.into()));
                    } else if !self.in_wreck {
                        faults.push((self.position, Suspicion::Stray, "not JSON".into()));
                    }
                    self.resume_within(line, &[]).unwrap_or(line.len())
                }
            };
            self.position += blank;
        }
    }

    /// A record may follow a print that had no line break, or the stump of a torn one.
    fn resume_within(&mut self, line: &[u8], opener: &[u8]) -> Option<usize> {
        self.patience = self.patience.checked_sub(line.len())?;
        let openers = OPENERS
            .into_iter()
            .chain((!opener.is_empty()).then_some(opener));
        let found = openers
            .filter_map(|opener| memmem::find(line.get(1..)?, opener))
            .min()
            .map(|at| at + 1);
        let dangling = || {
            line.trim_ascii_end()
                .strip_suffix(b"{")
                .map(<[u8]>::len)
                .filter(|at| *at > 0 && !self.in_wreck)
        };
        found.or_else(dangling).filter(|_| self.misses < 16)
    }

    pub fn accept(&mut self, end: usize) {
        (self.position, self.misses) = (end, 0);
    }

    /// Reports the record at `start` and moves on to what can still be read. Returns whether it was one torn
    /// line, which is dropped whole; of a broken document, the spans that could be read are kept.
    pub fn reject(&mut self, start: usize, fault: &Fault, faults: &mut Vec<Unlocated>) -> bool {
        let rest = &self.bytes[start..];
        let line = &rest[..memchr(b'\n', rest).unwrap_or(rest.len())];
        let is_one_line = line.trim_ascii_end().len() > 2
            || !rest[line.len()..].trim_ascii_start().starts_with(b"\"") && line[0] == b'{';
        let reaches_line_end = fault.at >= start + line.trim_ascii_end().len();
        let at = if is_one_line { start } else { fault.at };
        if !self.in_wreck && self.misses == 0 {
            let seen = if is_one_line {
                line
            } else {
                &self.bytes[start..fault.at]
            };
            let suspicion = if mentions_spans(seen) {
                Suspicion::Span
            } else {
                Suspicion::Stray
            };
            let cause = if fault.is_cut_short || is_one_line && reaches_line_end {
                "the record is cut short".into()
            } else {
                let column =
                    fault.at - memrchr(b'\n', &self.bytes[..fault.at]).map_or(0, |at| at + 1) + 1;
                format!("not valid JSON: {} at column {column}", fault.cause)
            };
            faults.push((at, suspicion, cause));
        }
        self.patience = self
            .patience
            .saturating_sub(fault.at.saturating_sub(start).max(line.len()));
        if self.patience == 0 && fault.at > start + line.len() {
            // The line of the fault may be a good record.
            self.position = memrchr(b'\n', &self.bytes[..fault.at]).map_or(fault.at, |at| at + 1);
        } else if is_one_line {
            let first_key = memchr_iter(b'"', line)
                .nth(1)
                .filter(|_| line.starts_with(b"{\""))
                .map_or(&[][..], |end| &line[..=end]);
            let resumed = self.resume_within(line, first_key);
            self.position = start + resumed.unwrap_or(line.len());
            self.misses = resumed.map_or(0, |_| self.misses + 1);
            // A lone brace opens one of Node's objects, whose other lines are not worth a report each.
            self.in_wreck |= resumed.is_none() && line.trim_ascii_end().len() == 1;
        } else {
            // A record torn after a colon or in a list swallows the good one that follows it.
            let swallowed = (line[0] == b'{')
                .then(|| memmem::find(&self.bytes[start..fault.at], b"\n{"))
                .flatten();
            let faulty_line = memrchr(b'\n', &self.bytes[..fault.at]).unwrap_or(0);
            let is_before_a_record =
                self.bytes[faulty_line..].starts_with(b"\n{") && faulty_line + 1 == fault.at;
            let after = fault.at
                + memchr(b'\n', &self.bytes[fault.at..]).unwrap_or(self.bytes.len() - fault.at);
            self.position = swallowed
                .map_or(if is_before_a_record { fault.at } else { after }, |at| {
                    start + at
                })
                .max(start + 1);
            self.in_wreck = true;
        }
        is_one_line && line[0] == b'{'
    }
}

/// Gives each problem its line number.
pub fn locate(mut faults: Vec<Unlocated>, chunk: &Chunk) -> Vec<Problem> {
    faults.sort_by_key(|(at, ..)| *at);
    let (mut line, mut counted) = (chunk.line, 0);
    let locate = |(at, suspicion, cause): Unlocated| {
        line += memchr_iter(b'\n', &chunk.bytes[counted..at]).count() as u64;
        counted = at;
        Problem {
            line,
            suspicion,
            cause,
        }
    };
    faults.into_iter().map(locate).collect()
}
