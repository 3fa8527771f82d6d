//! `report`.

use std::io::Write;

use clap::Args;

use super::console;
use super::console::Console;
use super::input::Paths;
use super::load::Needs;
use super::settings::Settings;
use crate::answer::Order;
use crate::base::units::plural;
use crate::render::json;
use crate::render::report;

/// On a terminal, the report lists at most so many conversations.
const LISTED: usize = 200;

#[derive(Args)]
pub struct ReportArgs {
    #[command(flatten)]
    pub input: Paths,
    /// As JSON
    #[arg(long)]
    pub json: bool,
    /// Do all the work, and print only the totals
    #[arg(long)]
    pub totals: bool,
    /// Put the greatest first [default: by start time]
    #[arg(
        long,
        default_value = "time",
        hide_default_value = true,
        ignore_case = true,
        value_name = "BY"
    )]
    pub sort: Order,
}

impl Settings {
    pub fn report(&self, args: ReportArgs) -> anyhow::Result<()> {
        let snapshot = self.load(args.input, Needs::Prices)?;
        let mut conversations = if args.totals {
            Vec::new()
        } else {
            snapshot.oldest_first()
        };
        args.sort.sort(&mut conversations);
        if args.json {
            let mut out = console::stdout();
            json::report(
                &mut out,
                &snapshot,
                Some(&conversations[..]).filter(|_| !args.totals),
            )?;
            return Ok(out.flush()?);
        }
        let console = Console::out(self.ascii);
        let left_out = if console.is_terminal {
            conversations.len().saturating_sub(LISTED)
        } else {
            0
        };
        let listed = if args.sort == Order::Time {
            &conversations[left_out..]
        } else {
            &conversations[..conversations.len() - left_out]
        };
        Ok(console.print(|page| {
            if left_out > 0 {
                page.paragraph(&format!(
                    "{} left out: narrow the list with `--where`, or pipe it to see all.",
                    plural(left_out, "conversation")
                ));
            }
            report::report(page, &snapshot, listed);
        })?)
    }
}
