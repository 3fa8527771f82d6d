//! One file or pipe as it is being read.

use std::io;
use std::sync::Arc;

use super::account::{FileRole, Notice};
use super::pipeline::WorkerMessage;
use super::relay::Relay;
use super::scheduler::Job;
use crate::ingest::format::{Bookmark, Chunk, Frame, Framer, event_log};
use crate::ingest::source::{SegmentId, Store, Stream, Tail};

/// What is the same for all feeds.
#[derive(Clone, Copy)]
pub struct Manner {
    pub is_following: bool,
    pub keeps_records: bool,
}

/// A framer has buffers and perhaps a decoder, so only the feeds that are in use have one.
enum FeedState {
    NotBegun,
    /// The last attempt to open the file has failed.
    Refused,
    Open(Box<Framer>),
    Paused(Bookmark),
    /// It was paused where it cannot go on, as within a packed file.
    Abandoned,
}

pub enum FeedStep {
    Parse(Job),
    Tell(Vec<WorkerMessage>),
    /// There is nothing more for now.
    Wait,
    End,
}

pub struct Feed {
    pub segment: SegmentId,
    pub role: FileRole,
    manner: Manner,
    state: FeedState,
    is_pipe: bool,
    /// How many of its bytes were there before we came; 0 once they are read.
    backlog: u64,
    relay: Relay,
}

impl Feed {
    pub fn new(stream: Stream, role: FileRole, manner: Manner) -> Self {
        Self {
            segment: stream.segment,
            role,
            manner,
            is_pipe: stream.pipe.is_some(),
            state: match stream.pipe {
                Some(pipe) => FeedState::Open(Box::new(Framer::open(pipe))),
                None => FeedState::NotBegun,
            },
            backlog: stream.backlog,
            relay: Relay::default(),
        }
    }

    /// Whether it may go on for ever, so that it must take turns with the others.
    pub fn is_live(&self) -> bool {
        self.manner.is_following && self.backlog == 0
    }

    pub fn can_pause(&self) -> bool {
        !self.is_pipe && matches!(self.state, FeedState::Open(_))
    }

    pub fn is_abandoned(&self) -> bool {
        matches!(self.state, FeedState::Abandoned)
    }

    /// Gives back the memory of a file that has gone quiet.
    pub fn pause(&mut self) {
        if let FeedState::Open(framer) = &self.state {
            self.state = match framer.bookmark() {
                Some(bookmark) if framer.is_verbatim() => FeedState::Paused(bookmark),
                _ => FeedState::Abandoned,
            };
        }
    }

    pub fn step(&mut self, store: &Arc<Store>) -> FeedStep {
        let segment = self.segment;
        let FeedState::Open(framer) = &mut self.state else {
            return self.open(store);
        };
        let notice = match framer.next_frame() {
            Frame::Chunk(chunk) => {
                let is_verbatim = framer.is_verbatim();
                return self.hand_on(chunk, is_verbatim);
            }
            Frame::Document => Notice::Document(segment),
            Frame::Problem(problem) => Notice::Read {
                segment,
                entries: 0,
                problems: vec![problem],
            },
            Frame::Waiting => {
                self.backlog = 0;
                return FeedStep::Wait;
            }
            Frame::End => return FeedStep::End,
        };
        FeedStep::Tell(vec![WorkerMessage::Notice(notice)])
    }

    fn open(&mut self, store: &Arc<Store>) -> FeedStep {
        let was_refused = matches!(self.state, FeedState::Refused);
        let refusal = match self.new_framer(store) {
            Ok(framer) => {
                self.state = FeedState::Open(Box::new(framer));
                if !was_refused {
                    return self.step(store);
                }
                None
            }
            Err(_) if was_refused && self.manner.is_following => return FeedStep::Wait,
            Err(_) if was_refused => return FeedStep::End,
            Err(error) => {
                self.state = FeedState::Refused;
                Some(error.to_string())
            }
        };
        let notice = Notice::Refusal(self.segment, refusal);
        FeedStep::Tell(vec![WorkerMessage::Notice(notice)])
    }

    fn new_framer(&self, store: &Arc<Store>) -> io::Result<Framer> {
        let (store, segment) = (store.clone(), self.segment);
        Ok(match self.state {
            FeedState::Paused(bookmark) => {
                let tail = Tail::following(store, segment, bookmark.offset)?;
                Framer::resume(Box::new(tail), bookmark)
            }
            _ if self.manner.is_following => {
                Framer::open(Box::new(Tail::following(store, segment, 0)?))
            }
            _ => Framer::open(Box::new(Tail::once(store, segment)?)),
        })
    }

    fn hand_on(&mut self, chunk: Chunk, is_verbatim: bool) -> FeedStep {
        let segment = self.segment;
        // Packed bytes have no offsets in the file, so it is the first wait that ends their backlog.
        if is_verbatim && chunk.offset >= self.backlog {
            self.backlog = 0;
        }
        let is_backlog = self.backlog > 0;
        if self.role == FileRole::EventLog {
            let (rows, problems) = event_log::read(&chunk);
            let notice = Notice::Read {
                segment,
                entries: rows.len(),
                problems,
            };
            let rows = WorkerMessage::Rows {
                segment,
                rows,
                is_backlog,
            };
            return FeedStep::Tell(vec![WorkerMessage::Notice(notice), rows]);
        }
        let is_in_a_file = is_verbatim && !self.is_pipe;
        let is_ordered = self.manner.is_following || chunk.journal.is_some();
        let keeps_records = self.manner.keeps_records;
        FeedStep::Parse(Job {
            segment,
            baton: is_ordered.then(|| self.relay.next_baton()),
            chunk,
            is_backlog,
            needs_copy: keeps_records && !is_in_a_file,
            is_appended: keeps_records && is_in_a_file && self.is_live(),
        })
    }
}
