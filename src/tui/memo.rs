//! Small values for the rows on the screen, each looked up once in the background and then remembered.

use crossbeam_channel::{Receiver, Sender};
use foldhash::{HashMap, HashSet};

use super::task::{Ticket, Waker};

/// With more values than this, those that are not on the screen are forgotten.
const KEPT: usize = 1024;

/// How to get the value of one row.
pub struct RowLookup<T> {
    ticket: Ticket,
    work: Box<dyn FnOnce() -> T + Send>,
}

impl<T> RowLookup<T> {
    pub fn new(subject: u64, version: u64, work: impl FnOnce() -> T + Send + 'static) -> Self {
        Self {
            ticket: Ticket { subject, version },
            work: Box::new(work),
        }
    }
}

pub struct Memo<T> {
    requests: Sender<RowLookup<T>>,
    /// To take back the lookups that have not begun.
    queue: Receiver<RowLookup<T>>,
    replies: Receiver<(Ticket, T)>,
    pending: HashSet<Ticket>,
    known: HashMap<u64, (Ticket, T)>,
}

impl<T: Send + 'static> Memo<T> {
    pub fn new(waker: &Waker) -> Self {
        let (requests, queue) = crossbeam_channel::unbounded::<RowLookup<T>>();
        let (reply_sender, replies) = crossbeam_channel::unbounded();
        let memo = Self {
            requests,
            queue: queue.clone(),
            replies,
            pending: HashSet::default(),
            known: HashMap::default(),
        };
        let waker = waker.clone();
        std::thread::spawn(move || {
            for lookup in queue {
                reply_sender.send((lookup.ticket, (lookup.work)())).ok();
                waker.wake();
            }
        });
        memo
    }

    /// Takes in what has been looked up.
    pub fn poll(&mut self) {
        for (ticket, value) in self.replies.try_iter() {
            self.pending.remove(&ticket);
            self.known.insert(ticket.subject, (ticket, value));
        }
    }

    /// Says what is wanted now, the most urgent first. What was wanted before and has not begun is dropped.
    pub fn ask(&mut self, mut lookups: Vec<RowLookup<T>>) {
        for dropped in self.queue.try_iter() {
            self.pending.remove(&dropped.ticket);
        }
        // Two versions of one subject would replace each other for ever.
        let mut wanted = HashSet::default();
        lookups.retain(|lookup| wanted.insert(lookup.ticket.subject));
        if self.known.len() > KEPT {
            self.known.retain(|subject, _| wanted.contains(subject));
        }
        for lookup in lookups {
            let known = self.known.get(&lookup.ticket.subject);
            let is_current = known.is_some_and(|(ticket, _)| *ticket == lookup.ticket);
            if !is_current && self.pending.insert(lookup.ticket) {
                self.requests.send(lookup).ok();
            }
        }
    }

    /// Perhaps of an older version.
    pub fn get(&self, subject: u64) -> Option<&T> {
        self.known.get(&subject).map(|(_, value)| value)
    }

    pub fn is_busy(&self) -> bool {
        !self.pending.is_empty()
    }
}
