//! `triage`.

use clap::Args;

use super::console::Console;
use super::input::Paths;
use super::load::Needs;
use super::settings::Settings;
use crate::answer::triage::Triage;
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
    pub fn triage(&self, args: TriageArgs) -> anyhow::Result<()> {
        let again = shell_words::join(args.input.paths.iter().map(|path| path.to_string_lossy()));
        let snapshot = self.load(args.input, Needs::Both)?;
        let mut triage = Triage::new(self.thresholds, self.options.prices.clone());
        if args.no_content {
            triage = triage.without_content();
        }
        let problems = triage.of(&snapshot).problems;
        // Freeing what it has read takes longer than exiting does.
        std::mem::forget(triage);
        if args.json {
            return Ok(json::write_line(
                &mut std::io::stdout(),
                &triage::Document::of(&problems),
            )?);
        }
        let conversations = snapshot.authoritative + snapshot.advisory;
        Ok(Console::out(self.ascii)
            .print(|page| triage::problems(page, &problems, conversations, &again))?)
    }
}
