//! What the receiver has done so far, for a screen to poll.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::rejection::{Rejection, RejectionCause};
use super::{EncodedExport, Signal};
use crate::base::text::safe_line;

#[derive(Debug, Default)]
pub struct ReceiverStatus {
    bytes: AtomicU64,
    spans: AtomicU64,
    log_records: AtomicU64,
    rejected: AtomicU64,
    lost: AtomicU64,
    last_rejection: Mutex<Option<String>>,
    write_error: Mutex<Option<String>>,
}

impl ReceiverStatus {
    /// How much was appended to the file.
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    pub fn spans(&self) -> u64 {
        self.spans.load(Relaxed)
    }

    pub fn log_records(&self) -> u64 {
        self.log_records.load(Relaxed)
    }

    /// Requests that were answered with an error, whether or not the client may retry.
    pub fn rejected(&self) -> u64 {
        self.rejected.load(Relaxed)
    }

    /// Those of them that were meant as exports.
    pub fn lost(&self) -> u64 {
        self.lost.load(Relaxed)
    }

    /// One line that is safe to print.
    pub fn last_rejection(&self) -> Option<String> {
        self.last_rejection.lock().clone()
    }

    /// Why the latest write failed, until one succeeds.
    pub fn write_error(&self) -> Option<String> {
        self.write_error.lock().clone()
    }

    pub(super) fn count_accepted(&self, export: &EncodedExport) {
        let counter = match export.signal {
            _ if export.items == 0 => return,
            Signal::Logs => &self.log_records,
            Signal::Traces | Signal::Metrics => &self.spans,
        };
        counter.fetch_add(export.items as u64, Relaxed);
        self.bytes.fetch_add(export.line.len() as u64, Relaxed);
    }

    pub(super) fn count_rejected(&self, rejection: &Rejection) {
        *self.last_rejection.lock() = Some(safe_line(&rejection.reason).into_owned());
        self.rejected.fetch_add(1, Relaxed);
        if !matches!(
            rejection.cause,
            RejectionCause::UnknownPath | RejectionCause::WrongMethod
        ) {
            self.lost.fetch_add(1, Relaxed);
        }
    }

    pub(super) fn set_write_error(&self, error: Option<&str>) {
        *self.write_error.lock() = error.map(|error| safe_line(error).into_owned());
    }
}
