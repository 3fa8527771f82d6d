//! `triage`.

use clap::Args;

use super::console::Console;
use super::input::Paths;
use super::load::{Needs, ensure_nothing_gone};
use super::settings::Settings;
use crate::answer::triage::{Problem, Triage};
use crate::engine::Snapshot;
use crate::render::{json, triage};

#[derive(Args)]
pub struct TriageArgs {
    #[command(flatten)]
    pub input: Paths,
    /// As JSON
    #[arg(long)]
    pub json: bool,
    /// Quote no messages, arguments, results or error messages
    #[arg(long)]
    pub no_content: bool,
}

impl Settings {
    pub fn problems(&self, snapshot: &Snapshot, no_content: bool) -> Vec<Problem> {
        let mut triage = Triage::new(self.thresholds, self.options.prices.clone());
        if no_content {
            triage = triage.without_content();
        }
        let problems = triage.of(snapshot).problems;
        // Freeing what it has read takes longer than exiting does.
        std::mem::forget(triage);
        problems
    }

    pub fn triage(&self, args: TriageArgs) -> anyhow::Result<()> {
        let input = args.input.or_latest_recording()?;
        let again = shell_words::join(input.arguments().iter().map(|word| word.to_string_lossy()));
        let snapshot = self.load(input, Needs::Both)?;
        let problems = self.problems(&snapshot, args.no_content);
        ensure_nothing_gone()?;
        if args.json {
            return Ok(json::write_line(
                &mut std::io::stdout(),
                &triage::TriageDocument::of(&problems),
            )?);
        }
        let conversations = snapshot.authoritative + snapshot.advisory;
        Ok(Console::out(self.ascii)
            .print(|page| triage::problems(page, &problems, conversations, &again))?)
    }
}
