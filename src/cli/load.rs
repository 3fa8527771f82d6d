//! Reads the input for a headless command, and opens its output.

use anyhow::ensure;

use super::console;
use super::console::Console;
use super::input::Paths;
use super::settings::Settings;
use crate::answer::Filter;
use crate::base::text::listing;
use crate::base::units::plural;
use crate::conversation::Prices;
use crate::engine;
use crate::engine::Options;
use crate::engine::Snapshot;
use crate::render::output::Output;
use crate::render::text as view;

/// What a command needs beyond the figures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    Prices,
    Records,
    Both,
}

impl Settings {
    /// Reads the input to its end, says what was skipped, and applies `--where`.
    pub fn load(&self, input: Paths, needs: Needs) -> anyhow::Result<Snapshot> {
        let has_prices =
            matches!(needs, Needs::Prices | Needs::Both) || Filter::mentions_cost(&self.query);
        let prices = if has_prices {
            self.options.prices.clone()
        } else {
            Prices::off()
        };
        let keeps_records =
            matches!(needs, Needs::Records | Needs::Both) || !self.filter.is_empty();
        let options = Options {
            prices,
            keeps_records,
            ..input.into_options(&self.options)?
        };
        let snapshot = engine::load(&options, console::progress())?;
        Console::err(self.ascii).print(|page| view::input::faults(page, &snapshot.input, 10))?;
        let names = || listing(options.paths.iter().map(|path| path.display()));
        ensure!(
            snapshot.tally.spans > 0 || options.since > 0,
            "no span in any known format is in {}",
            names()
        );
        let (chosen, unread) = self.filter.apply(&snapshot);
        if unread > 0 {
            console::say(&format!(
                "warning: --where could not read {} again, as the file has changed",
                plural(unread, "record")
            ));
        }
        // Freeing a million spans takes longer than exiting does.
        std::mem::forget((snapshot, chosen.clone()));
        Ok(chosen)
    }
}

pub fn create(path: &std::path::Path, force: bool, snapshot: &Snapshot) -> anyhow::Result<Output> {
    super::signals::clean_up_on_exit()?;
    Output::create(path, force, &snapshot.store)
}
