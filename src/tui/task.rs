//! Work in the background, of which only the newest request matters.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

/// After some work, a task rests so many times as long, so that arriving data cannot keep a core busy.
const REST_FACTOR: u32 = 2;
/// A rest ends after this long, unless the work would then take more than its share of the time.
const LONGEST_REST: Duration = Duration::from_secs(5);
const LARGEST_SHARE: f64 = 0.125;
/// How soon a resting task notices a new subject.
const REST_STEP: Duration = Duration::from_millis(5);

/// Tells the explorer's loop that background work has a result.
#[derive(Clone)]
pub struct Waker(Sender<()>);

impl Waker {
    pub fn new() -> (Self, Receiver<()>) {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        (Self(sender), receiver)
    }

    pub fn wake(&self) {
        self.0.try_send(()).ok();
    }
}

/// What is asked, and of which state of the data. A new subject cancels work; a new version waits for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ticket {
    pub subject: u64,
    pub version: u64,
}

type TaskWork<T> = Box<dyn FnOnce(&Progress<'_, T>) -> T + Send>;

struct TaskReply<T> {
    ticket: Ticket,
    value: T,
    is_whole: bool,
}

/// The worker's side of a task.
pub struct Progress<'p, T> {
    ticket: Ticket,
    wanted_subject: &'p AtomicU64,
    replies: &'p Sender<TaskReply<T>>,
    waker: &'p Waker,
}

impl<T> Progress<'_, T> {
    pub fn is_cancelled(&self) -> bool {
        self.wanted_subject.load(Relaxed) != self.ticket.subject
    }

    /// Shows what there is so far.
    pub fn show(&self, partial: T) {
        self.send(partial, false);
    }

    fn send(&self, value: T, is_whole: bool) {
        let reply = TaskReply {
            ticket: self.ticket,
            value,
            is_whole,
        };
        if !self.is_cancelled() && self.replies.send(reply).is_ok() {
            self.waker.wake();
        }
    }

    fn run(&self, work: TaskWork<T>, rest_factor: u32) {
        let began = Instant::now();
        self.send(work(self), true);
        let worked = began.elapsed();
        let longest = LONGEST_REST.max(worked.div_f64(LARGEST_SHARE));
        let rested = Instant::now() + longest.min(rest_factor * worked);
        while Instant::now() + REST_STEP < rested && !self.is_cancelled() {
            std::thread::sleep(REST_STEP);
        }
    }
}

pub struct Task<T> {
    requests: Sender<(Ticket, TaskWork<T>)>,
    /// To take back a request that has not begun.
    queue: Receiver<(Ticket, TaskWork<T>)>,
    replies: Receiver<TaskReply<T>>,
    wanted_subject: Arc<AtomicU64>,
    asked: Option<Ticket>,
    latest: Option<TaskReply<T>>,
}

impl<T: Send + 'static> Task<T> {
    pub fn new(waker: &Waker) -> Self {
        Self::resting(waker, REST_FACTOR)
    }

    pub fn resting(waker: &Waker, rest_factor: u32) -> Self {
        let (requests, queue) = crossbeam_channel::unbounded();
        let (reply_sender, replies) = crossbeam_channel::unbounded();
        let task = Self {
            requests,
            queue: queue.clone(),
            replies,
            wanted_subject: Arc::default(),
            asked: None,
            latest: None,
        };
        let wanted_subject = task.wanted_subject.clone();
        let waker = waker.clone();
        std::thread::spawn(move || {
            for (ticket, work) in queue {
                let progress = Progress {
                    ticket,
                    wanted_subject: &wanted_subject,
                    replies: &reply_sender,
                    waker: &waker,
                };
                progress.run(work, rest_factor);
            }
        });
        task
    }

    /// Does nothing if this is what was last asked.
    pub fn ask(
        &mut self,
        ticket: Ticket,
        work: impl FnOnce(&Progress<'_, T>) -> T + Send + 'static,
    ) {
        if self.asked == Some(ticket) {
            return;
        }
        self.asked = Some(ticket);
        self.wanted_subject.store(ticket.subject, Relaxed);
        while self.queue.try_recv().is_ok() {}
        self.requests.send((ticket, Box::new(work))).ok();
    }

    pub fn cancel(&mut self) {
        self.asked = None;
        self.latest = None;
        self.wanted_subject.store(0, Relaxed);
    }

    /// Takes in what has been done.
    pub fn poll(&mut self) {
        while let Ok(reply) = self.replies.try_recv() {
            if self.is_about(reply.ticket.subject) {
                self.latest = Some(reply);
            }
        }
    }

    /// Takes the whole answer away, if there is one.
    pub fn take(&mut self) -> Option<T> {
        let reply = self.latest.take_if(|reply| reply.is_whole)?;
        self.asked = None;
        Some(reply.value)
    }

    pub fn is_about(&self, subject: u64) -> bool {
        self.asked.is_some_and(|asked| asked.subject == subject)
    }

    pub fn is_busy(&self) -> bool {
        let answered = self.latest.as_ref().filter(|reply| reply.is_whole);
        self.asked.is_some() && self.asked != answered.map(|reply| reply.ticket)
    }

    /// The answer to the subject that was last asked, perhaps for an older version.
    pub fn answer(&self) -> Option<&T> {
        let reply = self.latest.as_ref()?;
        self.is_about(reply.ticket.subject).then_some(&reply.value)
    }

    /// The latest answer to any subject.
    pub fn latest(&self) -> Option<&T> {
        self.latest.as_ref().map(|reply| &reply.value)
    }
}
