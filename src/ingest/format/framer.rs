//! Cuts a stream into chunks of whole records, which can be parsed in any order on any thread.

use std::io::{self, Read};

use memchr::{memchr, memchr_iter, memrchr, memrchr_iter};

use super::RECORD_LIMIT;
use super::buffer::Buffer;
use super::container;
use super::document::{DocumentFramer, DocumentStep};
use super::foreign;
use super::json::Cursor;
use super::records::{RecordFault, Records, Suspicion};
use super::resync::is_boundary;
use super::runs;
use super::unpack::Unpacker;
use super::walk::RunContext;
use crate::ingest::journal::Program;

/// Large enough to hold most traces whole, and small enough to stay in the cache between the read and the parse.
pub(super) const CHUNK: usize = 1 << 20;
const STEP: usize = 64 << 10;
const PROBE: usize = 16 << 10;
/// A record larger than this is taken apart instead of being held whole.
const LARGE: usize = 2 << 20;
/// A journal is recognised by the rows that start within so many bytes.
const HEAD: u64 = 4096;

pub struct Chunk {
    pub bytes: Buffer,
    /// Of the first byte, in the unpacked stream.
    pub offset: u64,
    pub line: u64,
    /// The program whose journal this is a part of.
    pub journal: Option<Program>,
    /// Present when the bytes are elements of a list in a large document.
    pub(super) context: Option<RunContext>,
}

impl Chunk {
    /// Whole records from the start of an input.
    pub fn of(bytes: Vec<u8>) -> Self {
        Self {
            bytes: bytes.into(),
            offset: 0,
            line: 1,
            journal: None,
            context: None,
        }
    }
}

pub enum Frame {
    Chunk(Chunk),
    /// A large document was read to its end.
    Document,
    Problem(RecordFault),
    /// Nothing more for now.
    Waiting,
    End,
}

/// The bytes that have been read and not yet handed on.
pub(super) struct Unframed {
    pub bytes: Buffer,
    pub offset: u64,
    line: u64,
    journal: Option<Program>,
}

impl Unframed {
    /// Takes the first `length` bytes off.
    pub fn take(&mut self, length: usize) -> Chunk {
        let chunk = Chunk {
            bytes: self.bytes.split_to(length),
            offset: self.offset,
            line: self.line,
            journal: self.journal,
            context: None,
        };
        self.offset += length as u64;
        self.line += memchr_iter(b'\n', &chunk.bytes).count() as u64;
        chunk
    }

    /// Small records with no line break between them fill a window too, but must not be taken off it one at a time.
    /// A journal's rows come whole at any size.
    fn opens_large_value(&self) -> bool {
        if self.bytes.len() < LARGE || self.journal.is_some() {
            return false;
        }
        let head = &self.bytes[..STEP];
        let Err(fault) = Cursor::new(head).value() else {
            return false;
        };
        let goes_on = fault.is_cut_short || fault.at > STEP / 2;
        match head[0] {
            b'[' => goes_on || head[1..].trim_ascii_start().starts_with(b"{"),
            b'{' => goes_on || matches!(container::first_list(&mut Cursor::new(head)), Ok(Some(_))),
            _ => false,
        }
    }

    fn problem(&self, cause: String) -> Frame {
        Frame::Problem(RecordFault {
            line: self.line,
            suspicion: Suspicion::Span,
            cause,
        })
    }
}

enum Cutting {
    Records,
    Document(Box<DocumentFramer>),
    /// Dropping the rest of a line that cannot be read.
    Discarding,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Supply {
    Untried,
    Flowing,
    Dry,
    Ended,
}

pub struct Framer {
    input: Unpacker,
    window: Unframed,
    mode: Cutting,
    supply: Supply,
    /// The window has not changed since it was last found wanting.
    is_stale: bool,
    /// How much of the window is known to have no boundary between records.
    searched: usize,
    /// The window size at which an unfinished value is tried again; doubling it keeps the work linear.
    retry_at: usize,
    failure: Option<String>,
    joins_runs: bool,
}

/// A place between two records of a plain file, from which a new [`Framer`] can go on.
#[derive(Clone, Copy, Debug)]
pub struct Bookmark {
    pub offset: u64,
    pub line: u64,
    journal: Option<Program>,
}

impl Framer {
    /// For a stream at its start, whatever it is packed in.
    pub fn open(reader: Box<dyn Read + Send>) -> Self {
        let start = Bookmark {
            offset: 0,
            line: 1,
            journal: None,
        };
        Self::at(Unpacker::new(reader), start)
    }

    /// For plain text, with `reader` at the bookmark.
    pub fn resume(reader: Box<dyn Read + Send>, at: Bookmark) -> Self {
        Self::at(Unpacker::of_text(reader), at)
    }

    fn at(input: Unpacker, at: Bookmark) -> Self {
        Self {
            input,
            window: Unframed {
                bytes: Buffer::spare(),
                offset: at.offset,
                line: at.line,
                journal: at.journal,
            },
            mode: Cutting::Records,
            supply: Supply::Untried,
            is_stale: true,
            searched: 0,
            retry_at: LARGE,
            failure: None,
            joins_runs: false,
        }
    }

    /// Where the next chunk starts. `None` within a record that is taken apart, and until the first bytes have told
    /// how the stream is packed.
    pub fn bookmark(&self) -> Option<Bookmark> {
        let is_between_records = matches!(self.mode, Cutting::Records) && !self.input.is_sniffing();
        is_between_records.then_some(Bookmark {
            offset: self.window.offset,
            line: self.window.line,
            journal: self.window.journal,
        })
    }

    /// Whether offsets count bytes of the stream itself, not decompressed or converted ones.
    pub fn is_verbatim(&self) -> bool {
        self.input.is_verbatim()
    }

    pub fn next_frame(&mut self) -> Frame {
        loop {
            if let Some(cause) = self.input.take_problem() {
                return self.window.problem(cause);
            }
            if !self.is_stale {
                if let Some(frame) = self.cut() {
                    return frame;
                }
                self.is_stale = true;
                match self.supply {
                    Supply::Untried | Supply::Flowing => {}
                    Supply::Dry => return Frame::Waiting,
                    Supply::Ended => continue,
                }
            }
            if self.supply == Supply::Ended {
                return self
                    .failure
                    .take()
                    .map_or(Frame::End, |cause| self.window.problem(cause));
            }
            if !self.fill() {
                return Frame::Waiting;
            }
        }
    }

    /// Returns whether there is anything new to look at.
    fn fill(&mut self) -> bool {
        let bytes = &mut self.window.bytes;
        let (before, was) = (bytes.len(), self.supply);
        // What is read past a chunk's end is copied, so the window is filled to about one chunk.
        let wanted = CHUNK.max(before + STEP);
        self.supply = Supply::Flowing;
        while bytes.len() < wanted && self.supply == Supply::Flowing {
            // Room is cleared before it is used, so a small or quiet file is not given a whole chunk of it.
            let is_probing = was != Supply::Flowing && bytes.len() - before < PROBE;
            let room = if is_probing {
                PROBE
            } else {
                wanted - bytes.len()
            };
            match self.input.read(bytes.room(room)) {
                Ok(0) => self.supply = Supply::Ended,
                Ok(length) => bytes.advance(length),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.supply = Supply::Dry
                }
                Err(error) => {
                    self.supply = Supply::Ended;
                    self.failure = Some(format!("cannot read further: {error}"));
                }
            }
        }
        let filled = bytes.len();
        self.is_stale = filled == before && was == Supply::Dry && self.supply == Supply::Dry;
        if self.is_stale {
            bytes.shrink();
        }
        !self.is_stale
    }

    /// The next frame that the window holds.
    fn cut(&mut self) -> Option<Frame> {
        if let Some(refusal) = self.recognise() {
            return Some(refusal);
        }
        if matches!(self.mode, Cutting::Discarding) {
            let line_end = memchr(b'\n', &self.window.bytes);
            self.window
                .take(line_end.map_or(self.window.bytes.len(), |at| at + 1));
            line_end?;
            self.enter(Cutting::Records);
        }
        if matches!(self.mode, Cutting::Records) {
            let length = self.whole_records();
            if length > 0 {
                self.enter(Cutting::Records);
                return Some(Frame::Chunk(self.window.take(length)));
            }
            if !self.window.opens_large_value() {
                return self.await_more(self.is_due());
            }
            tracing::debug!(offset = self.window.offset, "taking a large document apart");
            self.enter(Cutting::Document(Box::default()));
        }
        self.cut_document()
    }

    /// Looks at the start of the stream for what is not read record by record. Returns the frame that refuses it.
    fn recognise(&mut self) -> Option<Frame> {
        let window = &mut self.window;
        if !matches!(self.mode, Cutting::Records)
            || window.offset >= HEAD
            || window.bytes.len() > LARGE
        {
            return None;
        }
        window.journal = window.journal.or_else(|| Program::recognise(&window.bytes));
        if window.offset > 0 || window.journal.is_some() {
            return None;
        }
        if let Some(problem) = foreign::recognise(&window.bytes) {
            window.bytes = Buffer::default();
            self.supply = Supply::Ended;
            return Some(Frame::Problem(problem));
        }
        if !self.joins_runs && runs::starts_with_halves(&window.bytes) {
            self.join_runs();
        }
        None
    }

    /// Whether it is time to parse an unfinished value again.
    fn is_due(&self) -> bool {
        let bytes = &self.window.bytes;
        let may_be_whole = matches!(bytes.last(), Some(b'}' | b']' | b'\n' | b'\r' | b','));
        self.supply == Supply::Ended
            || self.supply == Supply::Dry && may_be_whole
            || bytes.len() >= self.retry_at
    }

    /// How many bytes at the start of the window are whole records.
    fn whole_records(&mut self) -> usize {
        let bytes = &self.window.bytes;
        let has_ended = self.supply == Supply::Ended;
        if has_ended && bytes.len() < LARGE {
            return bytes.len();
        }
        let boundary = last_boundary(bytes, self.searched);
        self.searched = bytes.len().saturating_sub(1);
        match boundary {
            Some(boundary) => boundary,
            None if self.is_due() && !self.window.opens_large_value() => settled(bytes, has_ended),
            None => 0,
        }
    }

    fn cut_document(&mut self) -> Option<Frame> {
        let is_due = self.is_due();
        let document = match &mut self.mode {
            Cutting::Document(document) if is_due => document,
            _ => return None,
        };
        let frame = match document.advance(&mut self.window, self.supply == Supply::Ended) {
            DocumentStep::Chunk(chunk) => Frame::Chunk(chunk),
            DocumentStep::Skipped(cause) => self.window.problem(cause),
            DocumentStep::Hungry if self.window.bytes.len() > RECORD_LIMIT => {
                let problem = self.window.problem(too_large());
                document.skip_window(&mut self.window);
                problem
            }
            DocumentStep::Hungry => return self.await_more(true),
            DocumentStep::Done => {
                let is_record = document.has_spans;
                self.enter(Cutting::Records);
                return if is_record {
                    Some(Frame::Document)
                } else {
                    self.cut()
                };
            }
        };
        self.retry_at = 0;
        Some(frame)
    }

    /// Reads the stream from its start again, with the halves of each run joined.
    fn join_runs(&mut self) {
        let read = std::mem::take(&mut self.window.bytes).to_vec();
        self.input
            .add_layer(read, |stream| Box::new(runs::Joiner::new(stream)));
        self.joins_runs = true;
        self.supply = Supply::Flowing;
        self.searched = 0;
    }

    fn enter(&mut self, mode: Cutting) {
        self.retry_at = if matches!(mode, Cutting::Records) {
            LARGE
        } else {
            0
        };
        self.mode = mode;
        self.searched = 0;
    }

    /// All of the window is one value. Dropping only a line of it would have the rest parsed again for each line.
    fn refuse_window(&mut self) -> Frame {
        let problem = self.window.problem(too_large());
        // The last byte stays, in case it ends the line.
        self.window.take(self.window.bytes.len().saturating_sub(1));
        self.enter(Cutting::Discarding);
        problem
    }

    fn await_more(&mut self, was_tried: bool) -> Option<Frame> {
        let length = self.window.bytes.len();
        if length > RECORD_LIMIT {
            return Some(self.refuse_window());
        }
        if was_tried {
            self.retry_at = self.retry_at.max(2 * length).min(RECORD_LIMIT + 1);
        }
        None
    }
}

fn too_large() -> String {
    format!(
        "one span or line is larger than the limit of {} MiB",
        RECORD_LIMIT >> 20
    )
}

/// The last place, from `from` on, where a line opens a value that cannot be part of the one before.
fn last_boundary(bytes: &[u8], from: usize) -> Option<usize> {
    let mut line_starts = memrchr_iter(b'\n', &bytes[from..]).map(|at| from + at + 1);
    line_starts.find(|start| is_boundary(bytes, *start))
}

/// How many bytes precede a record or line that is still being written.
fn settled(bytes: &[u8], has_ended: bool) -> usize {
    let (mut records, mut ignored) = (Records::new(bytes), Vec::new());
    let whole_lines = if has_ended {
        bytes.len()
    } else {
        memrchr(b'\n', bytes).map_or(0, |at| at + 1)
    };
    let mut end = 0;
    while let Some(start) = records.next(&mut ignored) {
        let mut cursor = Cursor::at(bytes, start);
        match cursor.value() {
            Ok(_) => {
                end = cursor.position();
                records.accept(end);
            }
            Err(fault) if !has_ended && fault.is_cut_short => return start,
            Err(fault) if fault.at >= whole_lines && !has_ended => {
                // A broken array that was saved with no line break after it will never get one.
                let is_closed =
                    bytes[start] == b'[' && bytes.ends_with(b"]") || bytes.ends_with(b"]}");
                return if is_closed { bytes.len() } else { start };
            }
            Err(fault) => records.reject(start, &fault, &mut ignored),
        }
        ignored.clear();
    }
    // A copy-and-truncate leaves a hole of zeros before what is written next.
    end.max(whole_lines)
        .max(bytes.iter().take_while(|byte| **byte == 0).count())
}
