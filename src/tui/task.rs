//! Work in the background, of which only the newest request matters.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

/// What is asked, and of which state of the data. A new subject cancels work; a new version waits for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ticket {
    pub subject: u64,
    pub version: u64,
}

type Work<T> = Box<dyn FnOnce(&Progress<'_, T>) -> T + Send>;

pub struct Progress<'p, T> {
    ticket: Ticket,
    wanted: &'p AtomicU64,
    results: &'p Sender<(Ticket, T, bool)>,
    wake: &'p Sender<()>,
}

impl<T> Progress<'_, T> {
    pub fn is_cancelled(&self) -> bool {
        self.wanted.load(Relaxed) != self.ticket.subject
    }

    /// Shows what there is so far.
    pub fn show(&self, partial: T) {
        self.send(partial, false);
    }

    fn send(&self, result: T, is_whole: bool) {
        if !self.is_cancelled() && self.results.send((self.ticket, result, is_whole)).is_ok() {
            self.wake.try_send(()).ok();
        }
    }
}

pub struct Task<T> {
    requests: Sender<(Ticket, Work<T>)>,
    /// To take back a request that has not begun.
    queue: Receiver<(Ticket, Work<T>)>,
    results: Receiver<(Ticket, T, bool)>,
    wanted: Arc<AtomicU64>,
    asked: Option<Ticket>,
    latest: Option<(Ticket, T, bool)>,
}

impl<T: Send + 'static> Task<T> {
    pub fn new(wake: Sender<()>) -> Self {
        let ((requests, queue), (done, results)) = (
            crossbeam_channel::unbounded::<(Ticket, Work<T>)>(),
            crossbeam_channel::unbounded(),
        );
        let task = Self {
            requests,
            queue: queue.clone(),
            results,
            wanted: Arc::default(),
            asked: None,
            latest: None,
        };
        let wanted = task.wanted.clone();
        std::thread::spawn(move || {
            for (ticket, work) in queue {
                let (progress, began) = (
                    Progress {
                        ticket,
                        wanted: &wanted,
                        results: &done,
                        wake: &wake,
                    },
                    Instant::now(),
                );
                progress.send(work(&progress), true);
                // Arriving data must not keep a core busy with one costly view.
                let (rest, step) = (
                    Instant::now() + 2 * began.elapsed(),
                    Duration::from_millis(5),
                );
                while Instant::now() + step < rest && !progress.is_cancelled() {
                    std::thread::sleep(step);
                }
            }
        });
        task
    }

    /// `prepare` is called only if this is a new request.
    pub fn ask<W: FnOnce(&Progress<'_, T>) -> T + Send + 'static>(
        &mut self,
        ticket: Ticket,
        prepare: impl FnOnce() -> W,
    ) {
        if self.asked.replace(ticket) != Some(ticket) {
            self.wanted.store(ticket.subject, Relaxed);
            self.queue.try_iter().for_each(drop);
            self.requests.send((ticket, Box::new(prepare()))).ok();
        }
    }

    pub fn cancel(&mut self) {
        (self.asked, self.latest) = (None, None);
        self.wanted.store(0, Relaxed);
    }

    /// Takes in what has been done. Returns whether there was anything.
    pub fn poll(&mut self) -> bool {
        let newest = self
            .results
            .try_iter()
            .filter(|(ticket, ..)| {
                self.asked
                    .is_some_and(|asked| asked.subject == ticket.subject)
            })
            .last();
        newest.map(|newest| self.latest = Some(newest)).is_some()
    }

    /// Takes the whole answer away, if there is one.
    pub fn take(&mut self) -> Option<T> {
        let (_, result, _) = self.latest.take_if(|(.., is_whole)| *is_whole)?;
        self.asked = None;
        Some(result)
    }

    /// Differs for each answer.
    pub fn edition(&self) -> Option<(Ticket, bool)> {
        self.latest
            .as_ref()
            .map(|(ticket, _, is_whole)| (*ticket, *is_whole))
    }

    pub fn is_about(&self, subject: u64) -> bool {
        self.asked.is_some_and(|asked| asked.subject == subject)
    }

    pub fn is_busy(&self) -> bool {
        self.asked.is_some()
            && self.asked
                != self
                    .latest
                    .as_ref()
                    .filter(|(.., is_whole)| *is_whole)
                    .map(|(ticket, ..)| *ticket)
    }

    /// The answer to the subject that was last asked, perhaps for an older version.
    pub fn answer(&self) -> Option<&T> {
        self.latest().filter(|_| {
            self.latest.as_ref().map(|(ticket, ..)| ticket.subject)
                == self.asked.map(|asked| asked.subject)
        })
    }

    /// The latest answer to any subject.
    pub fn latest(&self) -> Option<&T> {
        self.latest.as_ref().map(|(_, result, _)| result)
    }
}
