//! Reads the input for a headless command, and opens its output.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use parking_lot::Mutex;

use super::console::{self, Console};
use super::input::Paths;
use super::settings::Settings;
use crate::base::text::listing;
use crate::conversation::Prices;
use crate::engine::{self, Options, Snapshot};
use crate::ingest::source::Store;
use crate::render::output::Output;
use crate::render::text::input::faults;

/// So many skipped records, and so many files, are listed on standard error.
const FAULTS_SHOWN: usize = 10;

/// Of every input that the command has loaded.
static STORES: Mutex<Vec<Arc<Store>>> = Mutex::new(Vec::new());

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
        let options = self.options_for(input, needs)?;
        self.read(&options)?.with_context(|| {
            let names = listing(options.paths.iter().map(|path| path.display()));
            format!("no span in any known format is in {names}")
        })
    }

    /// The same, where an input with no span is no error.
    pub fn load_if_any(&self, input: Paths, needs: Needs) -> anyhow::Result<Option<Snapshot>> {
        self.read(&self.options_for(input, needs)?)
    }

    fn options_for(&self, input: Paths, needs: Needs) -> anyhow::Result<Options> {
        let has_prices = matches!(needs, Needs::Prices | Needs::Both) || self.filter.needs_prices();
        let prices = if has_prices {
            self.options.prices.clone()
        } else {
            Prices::off()
        };
        let keeps_records =
            matches!(needs, Needs::Records | Needs::Both) || !self.filter.is_empty();
        Ok(Options {
            prices,
            keeps_records,
            ..input.into_options(&self.options)?
        })
    }

    fn read(&self, options: &Options) -> anyhow::Result<Option<Snapshot>> {
        let snapshot = engine::load(options, console::progress())?;
        Console::err(self.ascii).print(|page| faults(page, &snapshot.input, FAULTS_SHOWN))?;
        if snapshot.tally.spans == 0 && options.since == 0 {
            return Ok(None);
        }
        STORES.lock().push(snapshot.store.clone());
        let (chosen, _) = self.filter.apply(&snapshot);
        ensure_nothing_gone()?;
        // Freeing a million spans takes longer than exiting does.
        std::mem::forget((snapshot, chosen.clone()));
        Ok(Some(chosen))
    }
}

/// Fails if the command has asked for a record that could not be read again, since its answer is then short.
pub fn ensure_nothing_gone() -> anyhow::Result<()> {
    let stores = STORES.lock();
    stores
        .iter()
        .try_for_each(|store| store.ensure_no_loss_since(0))
}

/// The file appears only if the command has had every record that it asked for, and no signal has ended it.
pub fn create(path: &Path, force: bool, snapshot: &Snapshot) -> anyhow::Result<Output> {
    super::signals::clean_up_on_exit()?;
    Ok(Output::create(path, force, &snapshot.store)?.provided(ensure_nothing_gone))
}
