//! `check`.

use std::path::PathBuf;

use clap::Args;

use super::FOUND;
use super::console::Console;
use super::input::Paths;
use super::load::{Needs, create};
use super::settings::Settings;
use crate::render::check::Check;
use crate::render::check::FailOn;
use crate::render::check::Policy;
use crate::render::json;
use crate::render::junit;

use crate::rules::RuleId;

#[derive(Args)]
pub struct Gate {
    /// The least that fails the check
    #[arg(
        long,
        default_value = "error",
        ignore_case = true,
        value_name = "LEVEL"
    )]
    pub fail_on: FailOn,
    /// Findings to leave out
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = RuleId::parse)]
    pub ignore: Vec<RuleId>,
    /// Pass even if some records or files could not be read
    #[arg(long)]
    pub allow_skipped: bool,
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub input: Paths,
    #[command(flatten)]
    pub gate: Gate,
    /// As JSON
    #[arg(long)]
    pub json: bool,
    /// Also write JUnit XML to this file; - prints only that
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

impl Settings {
    pub fn policy(&self, gate: Gate) -> Policy {
        Policy {
            fail_on: gate.fail_on,
            ignored: [&gate.ignore[..], &self.ignored].concat(),
            allows_skipped: gate.allow_skipped,
        }
    }

    pub fn check(&self, args: CheckArgs) -> anyhow::Result<u8> {
        let snapshot = self.load(args.input, Needs::Nothing)?;
        let check = Check::of(&snapshot, &self.policy(args.gate));
        let print = || {
            if let Some(path) = &args.junit {
                // A report of results is meant to be written again on each run.
                let mut out = create(path, true, &snapshot)?;
                junit::write(&mut out, &check)?;
                out.finish()?;
            }
            match (
                args.junit
                    .as_ref()
                    .is_some_and(|path| path.as_os_str() == "-"),
                args.json,
            ) {
                (true, _) => {}
                (false, true) => json::write_line(&mut std::io::stdout(), &check.to_json())?,
                (false, false) => Console::out(self.ascii).print(|page| check.write(page))?,
            }
            anyhow::Ok(())
        };
        // A reader that has gone away must not turn a failed check into a passed one.
        print().or_else(|error| {
            if super::is_closed_pipe(&error) {
                Ok(())
            } else {
                Err(error)
            }
        })?;
        Ok(if check.passes() { 0 } else { FOUND })
    }
}
