//! Rows as CSV and as JSON lines.

use std::borrow::Cow;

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

/// With its key, and with room for some escapes, so that the output seldom has to grow.
fn likely_size(cell: &Cell) -> usize {
    const KEY_AND_NUMBER: usize = 24;
    match cell {
        Cell::Text(text) => KEY_AND_NUMBER + text.len() + text.len() / 8,
        _ => KEY_AND_NUMBER,
    }
}

pub fn json_lines(columns: &[Column], cells: Vec<Cell>) -> anyhow::Result<Vec<u8>> {
    // The keys are half of a row, and are escaped only once.
    let mut keys = Vec::new();
    for column in columns {
        let before = if keys.is_empty() { '{' } else { ',' };
        keys.push(format!("{before}{}:", serde_json::to_string(&column.name)?));
    }
    let mut bytes = Vec::with_capacity(cells.iter().map(likely_size).sum());
    for row in cells.chunks(columns.len()) {
        for (key, cell) in keys.iter().zip(row) {
            bytes.extend_from_slice(key.as_bytes());
            serde_json::to_writer(&mut bytes, cell)?;
        }
        bytes.extend_from_slice(b"}\n");
    }
    Ok(inert_json(bytes))
}
