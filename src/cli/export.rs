//! `export`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;

use super::console::{self, Console};
use super::input::Paths;
use super::load::{Needs, create};
use super::report::{key, one_of};
use super::settings::Settings;
use crate::answer::Disclosure;
use crate::answer::keys::Key;
use crate::render::export::{Export, Format, Table};
use crate::render::text::summary;

#[derive(Args)]
pub struct ExportArgs {
    #[command(flatten)]
    pub input: Paths,
    /// What a row is
    #[arg(long, default_value = "spans", ignore_case = true, value_parser = one_of::<Table>())]
    pub table: Table,
    /// A .csv, .jsonl or .parquet file; - is standard output
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// The format, whatever the file is called: csv, jsonl or parquet
    #[arg(long, value_parser = format)]
    pub format: Option<Format>,
    /// Add a column: any attribute, score.NAME, or a key of `report --by`
    #[arg(long = "column", value_name = "KEY[,KEY]", value_delimiter = ',', value_parser = key)]
    pub columns: Vec<Key>,
    /// Add messages, arguments, results and error messages
    #[arg(long)]
    pub content: bool,
    /// Replace the file if it exists
    #[arg(long)]
    pub force: bool,
}

fn format(name: &str) -> Result<Format, &'static str> {
    name.parse()
        .map_err(|_| "the formats are csv, jsonl and parquet")
}

impl ExportArgs {
    fn format(&self) -> anyhow::Result<Format> {
        let is_stdout = self.out.as_os_str() == "-";
        let format = self.format.or(Format::of(&self.out));
        let format = format
            .or(is_stdout.then_some(Format::Jsonl))
            .with_context(|| {
                let file = self.out.display();
                format!("{file} ends in none of .csv, .jsonl and .parquet; name the --format")
            })?;
        let is_on_screen = is_stdout && Console::out(false).is_terminal;
        ensure!(
            format != Format::Parquet || !is_on_screen,
            "Parquet is not for a terminal"
        );
        Ok(format)
    }
}

impl Settings {
    pub fn export(&self, args: ExportArgs) -> anyhow::Result<()> {
        let export = Export {
            table: args.table,
            format: args.format()?,
            disclosure: Disclosure::with_content_if(args.content),
            extra_columns: args.columns,
        };
        let needs = if export.needs_records() {
            Needs::Both
        } else {
            Needs::Prices
        };
        let snapshot = self.load(args.input, needs)?;
        let mut out = create(&args.out, args.force, &snapshot)?;
        export.write(&mut out, &snapshot, &self.options.prices)?;
        out.finish()?;
        if matches!(args.table, Table::Spans | Table::Turns) && snapshot.tally.is_lower_bound() {
            let reasons = summary::because(snapshot.tally.token_shortfalls());
            console::say(&format!(
                "note: the rows' tokens are a lower bound, {reasons}"
            ));
        }
        Ok(())
    }
}
