//! `export`: one row for each span, call, turn or score, as CSV, JSON lines or Parquet.

mod columns;
#[cfg(feature = "parquet")]
mod parquet;
mod rows;
mod text;

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use rows::RowMaker;
use strum::{EnumString, VariantNames};

use super::output::in_order;
use crate::answer::keys::Key;
use crate::answer::{Disclosure, Time, WholeTurn};
use crate::conversation::Prices;
use crate::engine::Snapshot;

/// A row with content takes about as much room as so many without.
const CONTENT_WEIGHT: usize = 32;
/// A turn that weighs more is written in slices.
const LONG_TURN: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Table {
    Spans,
    Calls,
    Turns,
    Scores,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Format {
    Csv,
    #[strum(serialize = "jsonl", serialize = "ndjson", serialize = "json")]
    Jsonl,
    Parquet,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        path.extension()?.to_str()?.parse().ok()
    }
}

/// What is to be written.
#[derive(Clone, Debug)]
pub struct Export {
    pub table: Table,
    pub format: Format,
    pub disclosure: Disclosure,
    pub extra_columns: Vec<Key>,
}

#[derive(Clone, Debug)]
pub struct Column {
    name: String,
    #[cfg_attr(
        not(feature = "parquet"),
        expect(dead_code, reason = "only Parquet has a schema")
    )]
    cell_type: CellType,
}

/// What a column's cells are where they are not null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum CellType {
    Text,
    Count,
    Real,
    Flag,
    Time,
}

#[derive(Clone, Debug, serde::Serialize)]
#[serde(untagged)]
enum Cell {
    Null,
    Text(Cow<'static, str>),
    Count(u64),
    Real(f64),
    Flag(bool),
    Time(Time),
}

impl Export {
    /// Whether it reads the spans' records again.
    pub fn needs_records(&self) -> bool {
        self.disclosure.has_content()
            || self.table == Table::Scores
            || self.extra_columns.iter().any(Key::needs_records)
    }

    pub fn write(
        &self,
        out: &mut (impl Write + Send),
        snapshot: &Snapshot,
        prices: &Prices,
    ) -> anyhow::Result<()> {
        let columns = &self.columns()?;
        let rows = &RowMaker::new(self, snapshot, prices);
        let turns = &WholeTurn::all_in(snapshot);
        match self.format {
            Format::Csv => {
                out.write_all(&text::csv_header(columns)?)?;
                let encode = |cells| text::csv(columns, cells);
                self.stream(rows, turns, encode, |bytes| Ok(out.write_all(&bytes)?))
            }
            Format::Jsonl => {
                let encode = |cells| text::json_lines(columns, cells);
                self.stream(rows, turns, encode, |bytes| Ok(out.write_all(&bytes)?))
            }
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => anyhow::bail!("this build lacks the `parquet` feature"),
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                let mut writer = parquet::ParquetWriter::new(out, columns)?;
                let encode = |cells| Ok(parquet::by_column(columns, cells));
                self.stream(rows, turns, encode, |part| writer.add(part))?;
                writer.close()
            }
        }
    }

    /// Makes and encodes rows on all cores, a few at a time: several short turns, or a slice of a long one.
    fn stream<E: Send>(
        &self,
        rows: &RowMaker<'_>,
        turns: &[WholeTurn],
        encode: impl Fn(Vec<Cell>) -> anyhow::Result<E> + Sync,
        mut take: impl FnMut(E) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let row_weight = if self.disclosure.has_content() {
            CONTENT_WEIGHT
        } else {
            1
        };
        let weight = |turn: &WholeTurn| (1 + turn.span_count()) * row_weight;
        let is_long = |turn: &WholeTurn| weight(turn) > LONG_TURN;
        let mut take = |encoded: anyhow::Result<E>| take(encoded?);
        let encode_turns = |turns: &[WholeTurn]| {
            let mut cells = Vec::new();
            for turn in turns {
                rows.append(
                    turn,
                    &rows.of_turn(turn)?,
                    &mut rows.values(turn),
                    &mut cells,
                )?;
            }
            encode(cells)
        };
        for run in turns.chunk_by(|a, b| !is_long(a) && !is_long(b)) {
            let turn = &run[0];
            if !is_long(turn) {
                in_order(run, weight, encode_turns, &mut take)?;
                continue;
            }
            let values = rows.values(turn);
            let encode_slice = |slice: &[rows::ExportRow<'_>]| {
                let mut cells = Vec::new();
                rows.append(turn, slice, &mut values.clone(), &mut cells)?;
                encode(cells)
            };
            in_order(
                &rows.of_turn(turn)?,
                |_| row_weight,
                encode_slice,
                &mut take,
            )?;
        }
        Ok(())
    }
}
