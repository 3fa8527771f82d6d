//! `check`.

mod baseline;
mod entry;

use std::path::{Path, PathBuf};

use clap::Args;

pub use entry::ExpectEntry;

use super::console::Console;
use super::input::Paths;
use super::load::{Needs, create, ensure_nothing_gone};
use super::report::one_of;
use super::settings::Settings;
use super::{FOUND, is_closed_pipe};
use crate::answer::gate::{Allowance, Check, Claim, Condition, Expectation, FailOn, Policy};
use crate::engine::Snapshot;
use crate::render::{check, json, junit};
use crate::rules::RuleId;

/// The options that `check` shares with `run`.
#[derive(Args)]
#[command(next_help_heading = "Checking")]
pub struct Gate {
    /// The mildest finding that fails the check; advisory means an error or any advisory conversation
    #[arg(long, default_value = "error", ignore_case = true, value_name = "LEVEL", value_parser = one_of::<FailOn>())]
    fail_on: FailOn,
    /// Findings to leave out
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = RuleId::parse)]
    ignore: Vec<RuleId>,
    /// Pass even if some records or files could not be read
    #[arg(long)]
    allow_skipped: bool,
    /// Fail if a conversation matches, as in tool=delete_account
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true)]
    never: Vec<Condition>,
    /// Fail if a conversation does not match
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true)]
    always: Vec<Condition>,
    /// Fail if a call that matches THEN has no call before it that matches FIRST
    #[arg(long, num_args = 2, value_names = ["FIRST", "THEN"], allow_hyphen_values = true)]
    before: Vec<Condition>,
    /// An earlier run: its traces, or its saved `report --json`
    #[arg(long, value_name = "PATH", requires = "max_increase")]
    baseline: Option<PathBuf>,
    /// How far cost, tokens, duration, calls or failures per conversation may exceed the baseline's, as in cost=20%
    #[arg(
        long,
        value_name = "KEY=N%",
        value_delimiter = ',',
        requires = "baseline"
    )]
    max_increase: Vec<Allowance>,
}

impl Gate {
    pub fn has_expectations(&self) -> bool {
        let conditions = self.never.len() + self.always.len() + self.before.len();
        conditions > 0 || self.baseline.is_some()
    }
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    input: Paths,
    /// As JSON
    #[arg(long)]
    json: bool,
    /// Also write JUnit XML to this file; - prints only that
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    gate: Gate,
}

impl Settings {
    /// That of the settings and the options together. This reads the baselines.
    pub fn policy_for(&self, gate: &Gate) -> anyhow::Result<Policy> {
        let mut expectations = Vec::new();
        for entry in &self.expectations {
            expectations.extend(entry.expectations(self)?);
        }
        let mut claims = Vec::new();
        claims.extend(gate.never.iter().cloned().map(Claim::Never));
        claims.extend(gate.always.iter().cloned().map(Claim::Always));
        for [first, then] in gate.before.as_chunks().0.iter().cloned() {
            claims.push(Claim::Before { first, then });
        }
        if let Some(path) = &gate.baseline {
            claims.extend(self.budgets(path, &gate.max_increase)?);
        }
        expectations.extend(claims.into_iter().map(Expectation::from));
        Ok(Policy {
            fail_on: gate.fail_on,
            ignored: [&gate.ignore[..], &self.ignored].concat(),
            allows_skipped: gate.allow_skipped,
            expectations,
            thresholds: self.thresholds,
        })
    }

    pub fn check(&self, mut args: CheckArgs) -> anyhow::Result<u8> {
        let policy = self.policy_for(&args.gate)?;
        let needs = if policy.expectations.is_empty() {
            Needs::Nothing
        } else {
            Needs::Both
        };
        let snapshot = self.load(std::mem::take(&mut args.input), needs)?;
        let check = Check::of(&snapshot, &policy);
        ensure_nothing_gone()?;
        // A reader that has gone away must not turn a failed check into a passed one.
        if let Err(error) = self.print_check(&check, &args, &snapshot)
            && !is_closed_pipe(&error)
        {
            return Err(error);
        }
        Ok(if check.passes() { 0 } else { FOUND })
    }

    fn print_check(
        &self,
        check: &Check,
        args: &CheckArgs,
        snapshot: &Snapshot,
    ) -> anyhow::Result<()> {
        if let Some(path) = &args.junit {
            // A report of results is meant to be written again on each run.
            let mut out = create(path, true, snapshot)?;
            junit::write(&mut out, check)?;
            out.finish()?;
            if path == Path::new("-") {
                return Ok(());
            }
        }
        if args.json {
            json::write_line(&mut std::io::stdout(), &check::to_json(check))?;
        } else {
            Console::out(self.ascii).print(|page| check::write(page, check))?;
        }
        Ok(())
    }
}
