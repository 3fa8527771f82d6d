//! `export`: one row for each span, call or turn, as CSV, JSON lines or Parquet.

mod parquet;
mod tables;
mod text;

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

pub use tables::Table;
use tables::{Place, Rows};

use super::output::{Output, in_order};
use crate::base::Nanos;
use crate::conversation::Prices;
use crate::engine::Snapshot;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Csv,
    #[value(alias = "ndjson", alias = "json")]
    Jsonl,
    Parquet,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        clap::ValueEnum::from_str(path.extension()?.to_str()?, true).ok()
    }
}

/// A column has one type in all its rows.
#[derive(Clone, Debug)]
enum Cell {
    Text(Option<Cow<'static, str>>),
    Count(Option<u64>),
    Real(Option<f64>),
    Flag(bool),
    /// 0 if unknown.
    Time(Nanos),
}

pub fn export(
    snapshot: &Snapshot,
    table: Table,
    format: Format,
    has_content: bool,
    prices: &Prices,
    mut out: Output,
) -> anyhow::Result<()> {
    let places = Place::all(snapshot);
    let rows = Rows {
        table,
        has_content,
        prices,
        store: &snapshot.store,
    };
    let columns = rows.columns();
    if format == Format::Parquet {
        let mut writer = parquet::Writer::new(&mut out, &columns)?;
        in_order(
            &places,
            Place::size,
            |places| anyhow::Ok(parquet::by_column(&columns, rows.of(places)?)),
            |part| writer.add(part?),
        )?;
        writer.close()?;
    } else {
        let encode = if format == Format::Csv {
            text::csv
        } else {
            text::json_lines
        };
        if format == Format::Csv {
            out.write_all(&text::csv(
                &columns,
                columns
                    .iter()
                    .map(|(name, _)| Cell::Text(Some((*name).into())))
                    .collect(),
            )?)?;
        }
        in_order(
            &places,
            Place::size,
            |places| encode(&columns, rows.of(places)?),
            |bytes| Ok(out.write_all(&bytes?)?),
        )?;
    }
    out.finish()
}
