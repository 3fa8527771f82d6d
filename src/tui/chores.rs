//! What a key asks for that may take longer than a frame: saving, handing a value over, finding the next match.

use std::time::{Duration, Instant};

use super::app::{App, Request};
use super::handover::Picker;
use super::task::{Progress, Ticket};
use crate::answer::flags::Spot;
use crate::base::units::bytes;

pub enum Done {
    Said(String),
    Handed(Request),
    Offered(Picker),
    /// With whether the search went backwards.
    Found(Option<Spot>, bool),
}

impl App {
    /// One at a time, so that none is lost behind another.
    pub(super) fn start(&mut self, chore: impl FnOnce() -> Done + Send + 'static) {
        if self.chore.is_busy() {
            return self.message = Some("Still working…".into());
        }
        self.chores += 1;
        self.chore.ask(
            Ticket {
                subject: self.chores,
                version: 0,
            },
            || move |_: &Progress<'_, Done>| chore(),
        );
    }

    /// Waits so long for the chore in hand, and acts on it if it is done.
    pub fn finish_chore(&mut self, patience: Duration) {
        let deadline = Instant::now() + patience;
        while self.chore.is_busy()
            && !self.chore.poll()
            && self.wake.recv_deadline(deadline).is_ok()
        {}
        match self.chore.take() {
            Some(Done::Said(message)) => self.message = Some(message),
            Some(Done::Offered(picker)) => self.picker = Some(picker),
            Some(Done::Found(spot, backwards)) => self.arrive_at_hit(spot, backwards),
            Some(Done::Handed(request)) => {
                if let Request::Copy(text) = &request {
                    self.message = Some(format!("Copied {}.", bytes(text.len() as u64)));
                }
                self.requests.push(request);
            }
            None => {}
        }
    }
}
