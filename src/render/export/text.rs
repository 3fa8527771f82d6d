//! Rows as CSV and as JSON lines.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use super::{Cell, Column};
use crate::base::text::{inert_json, safe_block};

/// A spreadsheet runs text that starts with one of these.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn csv_header(columns: &[Column]) -> anyhow::Result<Vec<u8>> {
    let name = |column: &Column| Cell::Text(column.name.clone().into());
    csv(columns, columns.iter().map(name).collect())
}

pub fn csv(columns: &[Column], mut cells: Vec<Cell>) -> anyhow::Result<Vec<u8>> {
    for cell in &mut cells {
        let Cell::Text(text) = cell else {
            continue;
        };
        if let Cow::Owned(safe) = safe_block(text) {
            *text = safe.into();
        }
        if text.trim_start().starts_with(FORMULA_SIGNS) {
            text.to_mut().insert(0, '\'');
        }
    }
    let mut writer = csv::WriterBuilder::new()
        .has_headers(false)
        .from_writer(Vec::new());
    for row in cells.chunks(columns.len()) {
        writer.serialize(row)?;
    }
    Ok(writer.into_inner()?)
}

struct JsonRow<'r> {
    columns: &'r [Column],
    cells: &'r [Cell],
}

impl Serialize for JsonRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let names = self.columns.iter().map(|column| &column.name);
        serializer.collect_map(names.zip(self.cells))
    }
}

pub fn json_lines(columns: &[Column], cells: Vec<Cell>) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for cells in cells.chunks(columns.len()) {
        serde_json::to_writer(&mut bytes, &JsonRow { columns, cells })?;
        bytes.push(b'\n');
    }
    Ok(inert_json(bytes))
}
