//! What a key asks for that may take longer than a frame: saving, handing a value over, finding the next match.

use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;

use super::open_external::Picker;
use super::prompt::Dialog;
use super::seek::Arrival;
use super::task::{Task, Ticket, Waker};

/// What only the terminal's owner can do.
#[derive(Debug, PartialEq, Eq)]
pub enum TerminalRequest {
    Quit,
    /// With the rest of the pipeline, as the key would outside raw mode.
    Suspend,
    /// This process alone.
    Stop,
    Redraw,
    Page(String),
    Edit(String),
    Copy(String),
}

/// The result of a job.
pub enum Done {
    Said(String),
    Handed(TerminalRequest),
    Offered(Picker),
    Sought(Arrival),
}

pub struct Jobs {
    task: Task<Done>,
    started: u64,
    /// The job in hand writes a file, and so must be let finish.
    pub is_saving: bool,
    requests: Vec<TerminalRequest>,
}

impl Jobs {
    pub fn new(waker: &Waker) -> Self {
        Self {
            task: Task::new(waker),
            started: 0,
            is_saving: false,
            requests: Vec::new(),
        }
    }

    pub fn is_busy(&self) -> bool {
        self.task.is_busy()
    }

    pub fn request(&mut self, request: TerminalRequest) {
        self.requests.push(request);
    }

    pub fn has_requests(&self) -> bool {
        !self.requests.is_empty()
    }

    pub fn take_requests(&mut self) -> Vec<TerminalRequest> {
        std::mem::take(&mut self.requests)
    }

    /// One at a time, so that none is lost behind another.
    pub fn start(&mut self, dialog: &mut Dialog, job: impl FnOnce() -> Done + Send + 'static) {
        if self.is_busy() {
            return dialog.say("Still working…");
        }
        self.started += 1;
        let ticket = Ticket {
            subject: self.started,
            version: 0,
        };
        self.task.ask(ticket, |_| job());
    }

    /// Waits so long for the result of the job in hand.
    pub fn finish(&mut self, wake: &Receiver<()>, timeout: Duration) -> Option<Done> {
        let deadline = Instant::now() + timeout;
        self.task.poll();
        while self.is_busy() && !timeout.is_zero() && wake.recv_deadline(deadline).is_ok() {
            self.task.poll();
        }
        self.is_saving &= self.is_busy();
        self.task.take()
    }
}
