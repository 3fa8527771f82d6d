//! What `run` says once its program has ended.

use super::received;
use super::recording::Recording;
use crate::answer::gate::{Check, Policy};
use crate::answer::report::Report;
use crate::base::units::plural;
use crate::cli::console::{Console, say};
use crate::cli::input::Paths;
use crate::cli::load::Needs;
use crate::cli::settings::Settings;
use crate::receiver::ReceiverStatus;
use crate::receiver::child::NOTHING_ARRIVED;
use crate::render::{check, report};

/// The exit statuses that are no failure of the program's own: success, and an end by `INT` or `TERM`.
const NO_FAILURE: [u8; 3] = [0, 130, 143];

/// Says what came of the run, and checks it if there is a `policy`. Returns whether a check was made and passes.
pub fn conclude(
    settings: &Settings,
    policy: Option<&Policy>,
    recording: &Recording,
    status: &ReceiverStatus,
    exit_status: u8,
) -> anyhow::Result<bool> {
    if status.bytes() == 0 {
        // A refusal has been named already, and is the reason.
        if status.lost() > 0 {
            return Ok(false);
        }
        if NO_FAILURE.contains(&exit_status) {
            say(NOTHING_ARRIVED);
        } else {
            say(&format!(
                "No spans arrived, and the program failed with status {exit_status}."
            ));
        }
        return Ok(false);
    }
    if !recording.holds_all_of(status) {
        say(&format!(
            "{} received, but not all of that is in {} now, so there is no summary and no check.",
            received(status),
            recording.path.display()
        ));
        return Ok(false);
    }
    let passes = sum_up(settings, policy, recording, status);
    say(&recording.how_to_open());
    passes
}

fn sum_up(
    settings: &Settings,
    policy: Option<&Policy>,
    recording: &Recording,
    status: &ReceiverStatus,
) -> anyhow::Result<bool> {
    // A run is not judged by the runs before it.
    let own_part = recording.own_part()?;
    let path = own_part.as_deref().unwrap_or(&recording.path);
    let Some(snapshot) = settings.load_if_any(Paths::of(vec![path.into()]), Needs::Both)? else {
        say(&format!(
            "{} received, but nothing in them tells of a model request or a tool call.",
            received(status)
        ));
        return Ok(false);
    };
    let console = Console::err(settings.ascii);
    console.print(|page| {
        page.line([]);
        report::write(page, &Report::of_totals(&snapshot), 0);
    })?;
    let Some(policy) = policy else {
        return Ok(false);
    };
    let mut check = Check::of(&snapshot, policy);
    if status.lost() > 0 && !policy.allows_skipped {
        let exports = plural(status.lost(), "export");
        let fault = format!("{exports} could not be stored; --allow-skipped lets that pass");
        check.faults.push(fault);
    }
    console.print(|page| check::write(page, &check))?;
    Ok(check.passes())
}
