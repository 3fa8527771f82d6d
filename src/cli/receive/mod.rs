//! `listen` and `run`, and what both tell the user.

mod listen;
mod recording;
mod run;
mod summary;
mod watch;

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use listen::{ListenArgs, listen};
pub use run::{RunArgs, run};

use super::console::say;
use crate::base::units::plural;
use crate::receiver::ReceiverStatus;

const REFUSAL_SHOWN: Duration = Duration::from_secs(20);

/// What is going wrong, if anything.
fn trouble(status: &ReceiverStatus) -> Option<String> {
    status.write_error().or_else(|| {
        let cause = status.last_rejection()?;
        let requests = plural(status.rejected(), "request");
        Some(format!("{requests} refused; the last: {cause}"))
    })
}

/// For the explorer, where a refusal is shown only for a while.
fn recent_trouble(status: Arc<ReceiverStatus>) -> Box<dyn Fn() -> Option<String>> {
    let seen = Cell::new(0);
    let refused_at = Cell::new(Instant::now());
    Box::new(move || {
        if status.rejected() != seen.get() {
            seen.set(status.rejected());
            refused_at.set(Instant::now());
        }
        if refused_at.get().elapsed() < REFUSAL_SHOWN {
            trouble(&status)
        } else {
            status.write_error()
        }
    })
}

/// As in "3 spans and 2 log records".
fn received(status: &ReceiverStatus) -> String {
    let spans = plural(status.spans(), "span");
    let records = plural(status.log_records(), "log record");
    match (status.spans(), status.log_records()) {
        (_, 0) => spans,
        (0, _) => records,
        _ => format!("{spans} and {records}"),
    }
}

fn warn(trouble: Option<&str>) {
    if let Some(trouble) = trouble {
        say(&format!("warning: {trouble}"));
    }
}
