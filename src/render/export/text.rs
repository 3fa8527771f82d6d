//! Rows as CSV and as JSON lines.

use serde::Serialize;

use super::Cell;
use super::tables::Column;
use crate::base::text::{inert_json, safe_block};
use crate::render::json;

impl Serialize for Cell {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => text.as_deref().serialize(serializer),
            Self::Count(count) => count.serialize(serializer),
            Self::Real(real) => real.serialize(serializer),
            Self::Flag(flag) => flag.serialize(serializer),
            Self::Time(time) => json::time(*time).serialize(serializer),
        }
    }
}

pub fn csv(columns: &[Column], mut cells: Vec<Cell>) -> anyhow::Result<Vec<u8>> {
    for cell in &mut cells {
        let Cell::Text(Some(text)) = cell else {
            continue;
        };
        if let std::borrow::Cow::Owned(safe) = safe_block(text) {
            *text = safe.into();
        }
        // A spreadsheet would run it.
        if text
            .trim_start()
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        {
            text.to_mut().insert(0, '\'');
        }
    }
    let mut writer = csv::WriterBuilder::new()
        .has_headers(false)
        .from_writer(Vec::new());
    cells
        .chunks(columns.len())
        .try_for_each(|row| writer.serialize(row))?;
    Ok(writer.into_inner()?)
}

pub fn json_lines(columns: &[Column], cells: Vec<Cell>) -> anyhow::Result<Vec<u8>> {
    struct Row<'r>(&'r [Column], &'r [Cell]);

    impl Serialize for Row<'_> {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.iter().map(|(name, _)| name).zip(self.1))
        }
    }

    let mut bytes = Vec::new();
    for row in cells.chunks(columns.len()) {
        serde_json::to_writer(&mut bytes, &Row(columns, row))?;
        bytes.push(b'\n');
    }
    Ok(inert_json(bytes))
}
