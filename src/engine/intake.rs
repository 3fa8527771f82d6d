//! Takes the next chunk from whichever input has one. The parse workers call this in turn.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::sync::Arc;

use super::Options;
use super::input::{Notice, Role};
use crate::ingest::format::event_log::{self, Row};
use crate::ingest::format::{Chunk, Frame, Framer};
use crate::ingest::source::{Follower, SegmentId, Store, Waker};

/// Spans to parse.
pub struct Job {
    pub segment: SegmentId,
    pub chunk: Chunk,
    /// It was there before we came, so its age is told by its own times.
    pub is_backlog: bool,
    pub needs_copy: bool,
}

pub enum Taken {
    Job(Job),
    Rows {
        segment: SegmentId,
        rows: Vec<Row>,
        is_backlog: bool,
    },
    Notice(Notice),
    /// All there is for now has been taken.
    CaughtUp,
    Ended,
}

struct Feed {
    segment: SegmentId,
    framer: Framer,
    role: Role,
    on_disk: u64,
}

pub struct Intake {
    /// Of the event logs, and of the spans.
    followers: [Follower; 2],
    waker: Option<Waker>,
    keeps_records: bool,
    /// Those that may have more, and those that had none when last asked.
    ready: VecDeque<Feed>,
    dry: Vec<Feed>,
    queue: VecDeque<Taken>,
    is_caught_up: bool,
    has_scanned: bool,
    unreadable: Vec<(String, ErrorKind)>,
}

impl Intake {
    /// With a waker, the inputs are followed.
    pub fn new(options: &Options, store: &Arc<Store>, waker: Option<Waker>) -> Self {
        Self {
            followers: [&options.events, &options.paths]
                .map(|paths| Follower::new(paths.clone(), store.clone(), waker.clone())),
            waker,
            keeps_records: options.keeps_records,
            ready: VecDeque::new(),
            dry: Vec::new(),
            queue: VecDeque::new(),
            is_caught_up: false,
            has_scanned: false,
            unreadable: Vec::new(),
        }
    }

    /// `None` after a wait in which nothing came.
    pub fn take(&mut self) -> Option<Taken> {
        if !std::mem::replace(&mut self.has_scanned, true) {
            self.scan();
        }
        let mut has_slept = false;
        loop {
            if let Some(taken) = self.queue.pop_front() {
                self.is_caught_up = false;
                return Some(taken);
            }
            if let Some(feed) = self.ready.pop_front() {
                self.advance(feed);
                continue;
            }
            let Some(waker) = self.waker.as_ref().filter(|_| {
                !self.dry.is_empty() || self.followers.iter().any(Follower::expects_files)
            }) else {
                return Some(Taken::Ended);
            };
            if !self.followers.iter().any(Follower::has_restarts) {
                if !std::mem::replace(&mut self.is_caught_up, true) {
                    return Some(Taken::CaughtUp);
                }
                if std::mem::replace(&mut has_slept, true) {
                    return None;
                }
                waker.sleep();
            }
            self.ready.extend(self.dry.drain(..));
            self.scan();
        }
    }

    fn scan(&mut self) {
        let mut unreadable = Vec::new();
        for (follower, is_log) in self.followers.iter_mut().zip([true, false]) {
            // A backup repeats what was read, which spans do not mind and log rows do.
            let scan = follower.scan(!is_log);
            for stream in scan.streams {
                let role = match (is_log, stream.unsolicited) {
                    (true, _) => Role::EventLog,
                    (false, true) => Role::Found,
                    (false, false) => Role::Named,
                };
                self.queue
                    .push_back(Taken::Notice(Notice::Opened(stream.segment, role)));
                let framer = Framer::new(stream.reader, role == Role::Found);
                self.ready.push_back(Feed {
                    segment: stream.segment,
                    framer,
                    role,
                    on_disk: stream.on_disk,
                });
            }
            unreadable.extend(
                scan.unreadable
                    .into_iter()
                    .map(|(path, error)| (path, error, true)),
            );
            unreadable.extend(
                scan.passed_over
                    .into_iter()
                    .map(|(path, error)| (path, error, false)),
            );
        }
        let now: Vec<_> = unreadable
            .iter()
            .map(|(path, error, _)| (path.display().to_string(), error.kind()))
            .collect();
        if std::mem::replace(&mut self.unreadable, now) != self.unreadable {
            self.queue
                .push_back(Taken::Notice(Notice::Unreadable(unreadable)));
        }
    }

    fn advance(&mut self, mut feed: Feed) {
        let segment = feed.segment;
        match feed.framer.next_frame() {
            Frame::Chunk(chunk) => {
                let is_verbatim = feed.framer.is_verbatim();
                let is_backlog = if is_verbatim {
                    chunk.offset < feed.on_disk
                } else {
                    feed.on_disk > 0
                };
                if feed.role == Role::EventLog {
                    let (rows, problems) = event_log::read(&chunk);
                    self.queue.push_back(Taken::Notice(Notice::Read {
                        segment,
                        entries: rows.len(),
                        problems,
                    }));
                    self.queue.push_back(Taken::Rows {
                        segment,
                        rows,
                        is_backlog,
                    });
                } else {
                    let needs_copy = self.keeps_records
                        && (!is_verbatim || chunk.offset + chunk.bytes.len() as u64 > feed.on_disk);
                    self.queue.push_back(Taken::Job(Job {
                        segment,
                        chunk,
                        is_backlog,
                        needs_copy,
                    }));
                }
            }
            Frame::Document => self
                .queue
                .push_back(Taken::Notice(Notice::Document(segment))),
            Frame::Problem(problem) => self.queue.push_back(Taken::Notice(Notice::Read {
                segment,
                entries: 0,
                problems: vec![problem],
            })),
            Frame::Waiting => {
                // Packed bytes have no offsets in the file, so the first wait is what ends their backlog.
                feed.on_disk *= u64::from(feed.framer.is_verbatim());
                return self.dry.push(feed);
            }
            Frame::End => return,
        }
        // Files are read one after another, but one that never runs dry must not starve the rest.
        if feed.on_disk == 0 && self.waker.is_some() {
            self.ready.extend(self.dry.drain(..));
            self.ready.push_back(feed);
        } else {
            self.ready.push_front(feed);
        }
    }
}
