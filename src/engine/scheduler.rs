//! Hands the feeds that have something to read to the workers, and scans the paths when none has.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use foldhash::{HashMap, HashSet};
use parking_lot::{Condvar, Mutex};

use super::Options;
use super::account::{FileRole, Notice};
use super::feed::{Feed, Manner};
use super::pipeline::WorkerMessage;
use super::relay::Baton;
use crate::ingest::format::Chunk;
use crate::ingest::source::{Follower, InputWaker, Scan, SegmentId, Store};

/// How often paths are looked at without a notification.
const POLL: Duration = Duration::from_secs(1);
/// How often the paths are scanned while there is always something to read.
const SCAN_WHILE_BUSY: Duration = Duration::from_millis(50);
/// So many of the files that have nothing to read keep their framer.
const WARM: usize = 32;

/// Spans to parse.
pub struct Job {
    pub segment: SegmentId,
    pub chunk: Chunk,
    /// Where order matters: for a journal's rows, and for a follower, which knows a copy by its first record.
    pub baton: Option<Baton>,
    pub is_backlog: bool,
    /// It is from a pipe or a packed file, and so cannot be read again.
    pub needs_copy: bool,
    /// It was just written to a plain file.
    pub is_appended: bool,
}

/// A worker's step begins with [`Scheduler::take`] and ends with [`Scheduler::finish_step`]. In between it reads and
/// parses with no lock held.
pub struct Scheduler {
    queue: Mutex<Queue>,
    changed: Condvar,
    /// Absent unless the inputs are followed.
    waker: Option<InputWaker>,
    stop: Arc<AtomicBool>,
}

impl Scheduler {
    pub fn new(
        options: &Options,
        store: &Arc<Store>,
        waker: Option<InputWaker>,
        stop: Arc<AtomicBool>,
    ) -> Self {
        let follower = |paths| Follower::new(paths, store.clone(), waker.clone());
        let queue = Queue {
            // A backup repeats what was read, which spans do not mind and log rows do.
            event_logs: follower(&options.events),
            spans: follower(&options.paths)
                .with_backups()
                .with_filter(options.wanted),
            manner: Manner {
                is_following: waker.is_some(),
                keeps_records: options.keeps_records,
            },
            ready: VecDeque::new(),
            resting: HashMap::default(),
            warm: VecDeque::new(),
            stirred: HashSet::default(),
            busy: 0,
            has_news: true,
            scanned: None,
            polled: Instant::now(),
        };
        Self {
            queue: Mutex::new(queue),
            changed: Condvar::new(),
            waker,
            stop,
        }
    }

    /// Waits for a feed that may have more. There is none once the input has ended, or the engine has stopped.
    pub fn take(&self, sender: &Sender<WorkerMessage>) -> Option<Feed> {
        let mut queue = self.queue.lock();
        while !self.stop.load(Relaxed) {
            if queue.is_scan_overdue() {
                queue.scan(sender);
            }
            if let Some(feed) = queue.ready.pop_front() {
                queue.busy += 1;
                if !queue.ready.is_empty() {
                    self.changed.notify_one();
                }
                return Some(feed);
            }
            if queue.busy > 0 {
                self.changed.wait(&mut queue);
                continue;
            }
            match &self.waker {
                Some(waker) if queue.expects_more() => {
                    if std::mem::take(&mut queue.has_news) {
                        sender.send(WorkerMessage::CaughtUp).ok();
                    }
                    waker.sleep(POLL.saturating_sub(queue.polled.elapsed()));
                    queue.scan(sender);
                }
                _ => {
                    sender.send(WorkerMessage::Ended).ok();
                    break;
                }
            }
        }
        self.stop.store(true, Relaxed);
        self.changed.notify_all();
        None
    }

    /// For a feed that may have more at once.
    pub fn put_back(&self, feed: Feed) {
        let mut queue = self.queue.lock();
        // Files are read one after another, but one that never runs dry must not starve the rest.
        if feed.is_live() {
            queue.ready.push_back(feed);
        } else {
            queue.ready.push_front(feed);
        }
        self.changed.notify_one();
    }

    /// For a feed that has nothing more until a scan says so.
    pub fn rest(&self, feed: Feed) {
        self.queue.lock().rest(feed);
    }

    /// The worker has sent all that came of its step; `has_news` if that was anything.
    pub fn finish_step(&self, has_news: bool) {
        let mut queue = self.queue.lock();
        queue.busy -= 1;
        queue.has_news |= has_news;
    }

    pub fn stop(&self) {
        self.stop.store(true, Relaxed);
        self.changed.notify_all();
        if let Some(waker) = &self.waker {
            waker.wake();
        }
    }
}

struct Queue {
    event_logs: Follower,
    spans: Follower,
    manner: Manner,
    /// The feeds that may have more.
    ready: VecDeque<Feed>,
    /// The feeds that had nothing when they were last asked.
    resting: HashMap<SegmentId, Feed>,
    /// Those of them that are not paused, the latest first.
    warm: VecDeque<SegmentId>,
    /// The segments that changed while they were being read, and so must be asked once more.
    stirred: HashSet<SegmentId>,
    /// How many workers are within a step.
    busy: usize,
    /// The builder has been told something since it last heard that this was all.
    has_news: bool,
    scanned: Option<Instant>,
    polled: Instant,
}

impl Queue {
    fn expects_more(&self) -> bool {
        !self.resting.is_empty() || self.spans.expects_files() || self.event_logs.expects_files()
    }

    fn is_scan_overdue(&self) -> bool {
        let is_busy = self.manner.is_following && !self.ready.is_empty();
        self.scanned
            .is_none_or(|scanned| is_busy && scanned.elapsed() >= SCAN_WHILE_BUSY)
    }

    fn scan(&mut self, sender: &Sender<WorkerMessage>) {
        let polls = self.polled.elapsed() >= POLL;
        if polls {
            self.polled = Instant::now();
        }
        let of_logs = self.event_logs.scan(polls);
        self.take_in(of_logs, true, sender);
        let of_spans = self.spans.scan(polls);
        self.take_in(of_spans, false, sender);
        self.scanned = Some(Instant::now());
    }

    fn take_in(&mut self, scan: Scan, is_of_logs: bool, sender: &Sender<WorkerMessage>) {
        for segment in scan.touched {
            self.rouse(segment);
        }
        let mut opened = Vec::new();
        for stream in scan.streams {
            let role = match (is_of_logs, stream.is_named) {
                (true, _) => FileRole::EventLog,
                (false, true) => FileRole::Named,
                (false, false) => FileRole::Found,
            };
            opened.push((stream.segment, role));
            self.ready.push_back(Feed::new(stream, role, self.manner));
        }
        if !opened.is_empty() || !scan.unread.is_empty() {
            let unread = scan.unread;
            sender
                .send(WorkerMessage::Notice(Notice::Scanned { opened, unread }))
                .ok();
            self.has_news = true;
        }
    }

    fn rouse(&mut self, segment: SegmentId) {
        let Some(feed) = self.resting.remove(&segment) else {
            if self.busy > 0 || !self.ready.is_empty() {
                self.stirred.insert(segment);
            }
            return;
        };
        self.warm.retain(|warm| *warm != segment);
        if !feed.is_abandoned() {
            return self.ready.push_back(feed);
        }
        let follower = match feed.role {
            FileRole::EventLog => &mut self.event_logs,
            FileRole::Named | FileRole::Found => &mut self.spans,
        };
        if !follower.restart_if_grown(segment) {
            self.resting.insert(segment, feed);
        }
    }

    fn rest(&mut self, feed: Feed) {
        if self.stirred.remove(&feed.segment) {
            return self.ready.push_back(feed);
        }
        if feed.can_pause() {
            self.warm.push_front(feed.segment);
        }
        self.resting.insert(feed.segment, feed);
        if self.warm.len() > WARM
            && let Some(coldest) = self.warm.pop_back()
            && let Some(feed) = self.resting.get_mut(&coldest)
        {
            feed.pause();
        }
    }
}
