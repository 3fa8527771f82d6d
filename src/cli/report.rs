//! `report`.

use std::io::Write;
use std::str::FromStr;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use super::console;
use super::console::Console;
use super::input::Paths;
use super::load::{Needs, ensure_nothing_gone};
use super::settings::Settings;
use crate::answer::groups::{Groups, Key};
use crate::answer::report::Report;
use crate::answer::{Disclosure, Order};
use crate::engine::Snapshot;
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
    /// Totals by model, tool, agent, day, project, user, error, score, score.NAME or any attribute
    #[arg(long, value_name = "KEY[,KEY]", value_delimiter = ',', value_parser = key)]
    pub by: Vec<Key>,
    /// Put the greatest first [default: by start time; groups by cost]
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

/// Any text but the empty one may be an attribute's key.
pub fn key(text: &str) -> Result<Key, &'static str> {
    match text.trim().parse() {
        Ok(key) if !text.trim().is_empty() => Ok(key),
        _ => Err("a key such as `model` or `user.id` is missing"),
    }
}

impl Settings {
    pub fn report(&self, args: ReportArgs) -> anyhow::Result<()> {
        let needs = if args.by.iter().any(Key::needs_records) {
            Needs::Both
        } else {
            Needs::Prices
        };
        let snapshot = self.load(args.input, needs)?;
        let mut report = if args.totals {
            Report::of_totals(&snapshot)
        } else {
            Report::of(&snapshot, args.sort)
        };
        if !args.by.is_empty() {
            report.groups = Some(self.groups(&snapshot, &args.by, args.sort)?);
        }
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

    fn groups(&self, snapshot: &Snapshot, keys: &[Key], order: Order) -> anyhow::Result<Groups> {
        let prices = &self.options.prices;
        let mut groups = Groups::disclosing(snapshot, keys, prices, Disclosure::WithoutContent);
        ensure_nothing_gone()?;
        groups.sort(order);
        for key in groups.keys_without_values() {
            console::say(&format!("warning: no span has a value for `{key}`"));
        }
        Ok(groups)
    }
}
