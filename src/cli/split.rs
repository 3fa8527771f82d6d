//! `split`.

use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;

use super::console;
use super::input::Paths;
use super::load::Needs;
use super::load::create;
use super::settings::Settings;
use crate::base::units::plural;
use crate::render::split;

#[derive(Args)]
pub struct SplitArgs {
    #[command(flatten)]
    pub input: Paths,
    /// Where the accepted spans go
    #[arg(long, value_name = "FILE")]
    pub accepted: PathBuf,
    /// Where the quarantined spans go
    #[arg(long, value_name = "FILE")]
    pub dead_letter: PathBuf,
    /// Replace the files if they exist
    #[arg(long)]
    pub force: bool,
}

impl Settings {
    pub fn split(&self, args: SplitArgs) -> anyhow::Result<()> {
        let snapshot = self.load(args.input, Needs::Records)?;
        let [accepted, dead] = [&args.accepted, &args.dead_letter].map(|path| {
            let whole = std::path::absolute(path).unwrap_or_default();
            (
                whole.with_file_name("").canonicalize().ok(),
                whole.file_name().map(ToOwned::to_owned),
            )
        });
        ensure!(
            accepted != dead,
            "--accepted and --dead-letter name the same file"
        );
        let log_records = split::split(
            &snapshot,
            [
                create(&args.accepted, args.force, &snapshot)?,
                create(&args.dead_letter, args.force, &snapshot)?,
            ],
        )?;
        let tally = &snapshot.tally;
        let logs = match log_records {
            0 => String::new(),
            count => format!(", with {}", plural(count as u64, "log record")),
        };
        console::say(&format!(
            "{} accepted, {}{logs}",
            plural(tally.spans - tally.quarantined, "span"),
            plural(tally.quarantined, "dead letter")
        ));
        let left_out = snapshot
            .input
            .log_records
            .saturating_sub(log_records as u64);
        if left_out > 0 && self.filter.is_empty() && tally.coding_agent_turns == 0 {
            console::say(&format!(
                "left out {} that repeat another or belong to no span",
                plural(left_out, "log record")
            ));
        }
        Ok(())
    }
}
