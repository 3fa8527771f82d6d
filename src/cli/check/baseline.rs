//! Reads the earlier run that a budget is compared with.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::answer::Totals;
use crate::answer::gate::{Allowance, Claim, Sums};
use crate::cli::settings::Settings;
use crate::engine::{self, Options};
use crate::render::output::temporary_file;

/// The members that tell the output of `report --json` from spans.
#[derive(Deserialize)]
struct SavedReport {
    schema: u32,
    totals: Json,
}

impl Settings {
    pub(super) fn budgets(
        &self,
        path: &Path,
        allowances: &[Allowance],
    ) -> anyhow::Result<Vec<Claim>> {
        let baseline = self
            .read_baseline(path)
            .with_context(|| format!("in the baseline {}", path.display()))?;
        let budget = |allowance: &Allowance| Claim::Budget {
            baseline: baseline.clone(),
            allowance: allowance.clone(),
        };
        Ok(allowances.iter().map(budget).collect())
    }

    fn read_baseline(&self, path: &Path) -> anyhow::Result<Sums> {
        let kind = path.metadata()?.file_type();
        if kind.is_dir() {
            return self.sums_of_traces(path);
        }
        if kind.is_file() {
            return self.sums_of_file(path);
        }
        // A pipe, as from `<(git show main:baseline.json)`, can be read only once.
        let (mut copy, copy_path) = temporary_file(&std::env::temp_dir())?;
        io::copy(&mut File::open(path)?, &mut copy)?;
        self.sums_of_file(&copy_path)
    }

    fn sums_of_file(&self, path: &Path) -> anyhow::Result<Sums> {
        let text = DecodeReaderBytesBuilder::new()
            .strip_bom(true)
            .build(File::open(path)?);
        let mut json = serde_json::Deserializer::from_reader(BufReader::new(text));
        let Ok(SavedReport { schema, totals }) = SavedReport::deserialize(&mut json) else {
            return self.sums_of_traces(path);
        };
        ensure!(schema == 1, "its schema is {schema}, and not 1");
        Sums::deserialize(totals).context("its totals are not those of `report --json`")
    }

    /// They are chosen by `--where` as the run's are. Its runtime's log and `--since` are of the run alone.
    fn sums_of_traces(&self, path: &Path) -> anyhow::Result<Sums> {
        let options = Options {
            paths: vec![path.into()],
            events: Vec::new(),
            since: 0,
            window: None,
            keeps_records: !self.filter.is_empty(),
            ..self.options.clone()
        };
        let snapshot = engine::load(&options, |_| {})?;
        let (chosen, unread) = self.filter.apply(&snapshot);
        let input = &snapshot.input;
        let is_whole = unread + input.skipped == 0 && input.unreadable.is_empty();
        ensure!(
            is_whole,
            "some of it cannot be read; `tracetail check` on it says what"
        );
        Ok(Sums::from(&Totals::of_snapshot(&chosen)))
    }
}
