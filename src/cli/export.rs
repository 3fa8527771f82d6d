//! `export`.

use std::path::PathBuf;

use anyhow::Context;
use anyhow::ensure;
use clap::Args;

use super::console::Console;
use super::input::Paths;
use super::load::Needs;
use super::load::create;
use super::settings::Settings;
use crate::render::export;
use crate::render::export::Format;
use crate::render::export::Table;

#[derive(Args)]
pub struct ExportArgs {
    #[command(flatten)]
    pub input: Paths,
    /// What a row is
    #[arg(long, default_value = "spans", ignore_case = true)]
    pub table: Table,
    /// A .csv, .jsonl or .parquet file; - is standard output
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// The format, whatever the file is called
    #[arg(long, ignore_case = true)]
    pub format: Option<Format>,
    /// Add messages, arguments, results and error messages
    #[arg(long)]
    pub content: bool,
    /// Replace the file if it exists
    #[arg(long)]
    pub force: bool,
}

impl Settings {
    pub fn export(&self, args: ExportArgs) -> anyhow::Result<()> {
        let format = args
            .format
            .or(Format::of(&args.out))
            .or((args.out.as_os_str() == "-").then_some(Format::Jsonl));
        let format = format.with_context(|| {
            format!(
                "{} ends in none of .csv, .jsonl and .parquet; name the --format",
                args.out.display()
            )
        })?;
        ensure!(
            !(format == Format::Parquet
                && args.out.as_os_str() == "-"
                && Console::out(false).is_terminal),
            "Parquet is not for a terminal"
        );
        let snapshot = self.load(
            args.input,
            if args.content {
                Needs::Both
            } else {
                Needs::Prices
            },
        )?;
        export::export(
            &snapshot,
            args.table,
            format,
            args.content,
            &self.options.prices,
            create(&args.out, args.force, &snapshot)?,
        )
    }
}
