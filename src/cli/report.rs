//! `report`.

use std::io::Write;
use std::str::FromStr;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use super::console;
use super::console::Console;
use super::input::Paths;
use super::load::Needs;
use super::settings::Settings;
use crate::answer::Order;
use crate::answer::report::Report;
use crate::render::json;
use crate::render::report;

/// On a terminal, the report lists at most so many conversations.
const LISTED: usize = 200;

#[derive(Args, Default)]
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
        value_name = "BY",
        value_parser = one_of::<Order>()
    )]
    pub sort: Order,
}

/// Parses the name of one of an enum's variants, and lists them in the help.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.to_lowercase().parse())
}

impl Settings {
    pub fn report(&self, args: ReportArgs) -> anyhow::Result<()> {
        let snapshot = self.load(args.input, Needs::Prices)?;
        let report = if args.totals {
            Report::of_totals(&snapshot)
        } else {
            Report::of(&snapshot, args.sort)
        };
        if args.json {
            let mut out = console::stdout();
            json::write_report(&mut out, &report)?;
            return Ok(out.flush()?);
        }
        let console = Console::out(self.ascii);
        let most_rows = if console.is_terminal {
            LISTED
        } else {
            usize::MAX
        };
        Ok(console.print(|page| report::write(page, &report, most_rows))?)
    }
}
