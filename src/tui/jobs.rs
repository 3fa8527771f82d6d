//! What a key asks for that may take longer than a frame: saving, handing a value over, finding the next match.

use std::time::{Duration, Instant};

use super::App;
use super::open_external::Picker;
use super::seek::Arrival;
use super::task::{Task, Ticket, Waker};
use crate::base::units::bytes;

/// What only the terminal's owner can do.
#[derive(Debug, PartialEq, Eq)]
pub enum Request {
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
    Handed(Request),
    Offered(Picker),
    Sought(Arrival),
}

pub struct Jobs {
    task: Task<Done>,
    started: u64,
    /// The job in hand writes a file, and so must be let finish.
    pub is_saving: bool,
    requests: Vec<Request>,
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

    pub fn request(&mut self, request: Request) {
        self.requests.push(request);
    }

    pub fn has_requests(&self) -> bool {
        !self.requests.is_empty()
    }
}

impl App {
    /// One at a time, so that none is lost behind another.
    pub(super) fn start_job(&mut self, job: impl FnOnce() -> Done + Send + 'static) {
        if self.jobs.is_busy() {
            return self.dialog.say("Still working…");
        }
        self.jobs.started += 1;
        let ticket = Ticket {
            subject: self.jobs.started,
            version: 0,
        };
        self.jobs.task.ask(ticket, |_| job());
    }

    /// Waits so long for the job in hand, and acts on it if it is done.
    pub(super) fn finish_job(&mut self, timeout: Duration) {
        let deadline = Instant::now() + timeout;
        self.jobs.task.poll();
        while self.jobs.is_busy() && !timeout.is_zero() && self.wake.recv_deadline(deadline).is_ok()
        {
            self.jobs.task.poll();
        }
        self.jobs.is_saving &= self.jobs.is_busy();
        match self.jobs.task.take() {
            Some(Done::Said(message)) => self.dialog.say(message),
            Some(Done::Offered(picker)) => self.dialog.picker = Some(picker),
            Some(Done::Sought(arrival)) => self.arrive(arrival),
            Some(Done::Handed(request)) => {
                // A terminal does not answer whether it has taken the text.
                if let Request::Copy(text) = &request {
                    self.dialog.say(format!(
                        "Asked the terminal to copy {}. If nothing pastes, O opens it in your editor.",
                        bytes(text.len() as u64)
                    ));
                }
                self.jobs.request(request);
            }
            None => {}
        }
    }

    pub(super) fn finish_saving(&mut self, timeout: Duration) {
        if self.jobs.is_saving {
            self.finish_job(timeout);
        }
    }

    /// For the terminal's owner to serve.
    pub fn take_requests(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.jobs.requests)
    }
}
