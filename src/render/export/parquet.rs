//! Rows as Parquet.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::Compression;
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;

use super::Cell;
use super::tables::Column;

/// A row group is closed at about this many bytes.
const GROUP: usize = 32 << 20;

/// Part of one column. Only the list for its type is used.
#[derive(Clone, Default)]
pub struct Values {
    /// 1 for each row that has a value, else 0.
    present: Vec<i16>,
    text: Vec<u8>,
    text_ends: Vec<usize>,
    integers: Vec<i64>,
    reals: Vec<f64>,
    flags: Vec<bool>,
}

pub fn by_column(columns: &[Column], cells: Vec<Cell>) -> Vec<Values> {
    let mut all = vec![Values::default(); columns.len()];
    for (at, cell) in cells.into_iter().enumerate() {
        let values = &mut all[at % columns.len()];
        values.present.push(
            (!matches!(
                cell,
                Cell::Text(None) | Cell::Count(None) | Cell::Real(None) | Cell::Time(0)
            ))
            .into(),
        );
        match cell {
            Cell::Text(Some(text)) => {
                values.text.extend_from_slice(text.as_bytes());
                values.text_ends.push(values.text.len());
            }
            Cell::Count(Some(count)) => values.integers.push(count as i64),
            // Spark reads no finer unit.
            Cell::Time(nanos @ 1..) => values.integers.push((nanos / 1000) as i64),
            Cell::Real(Some(real)) => values.reals.push(real),
            Cell::Flag(flag) => values.flags.push(flag),
            _ => {}
        }
    }
    all
}

pub struct Writer<'c, W: Write + Send> {
    file: SerializedFileWriter<W>,
    columns: &'c [Column],
    parts: Vec<Vec<Values>>,
    size: usize,
}

impl<'c, W: Write + Send> Writer<'c, W> {
    pub fn new(out: W, columns: &'c [Column]) -> anyhow::Result<Self> {
        let field = |(name, cell): &Column| match cell {
            Cell::Text(_) => format!("optional binary {name} (STRING);"),
            Cell::Count(_) => format!("optional int64 {name};"),
            Cell::Real(_) => format!("optional double {name};"),
            Cell::Flag(_) => format!("optional boolean {name};"),
            Cell::Time(_) => format!("optional int64 {name} (TIMESTAMP(MICROS, true));"),
        };
        let schema = parse_message_type(&format!(
            "message tracetail {{ {} }}",
            columns.iter().map(field).collect::<String>()
        ))?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_page_size_limit(64 << 10)
            .build();
        Ok(Self {
            file: SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties))?,
            columns,
            parts: Vec::new(),
            size: 0,
        })
    }

    pub fn add(&mut self, part: Vec<Values>) -> anyhow::Result<()> {
        self.size += part
            .iter()
            .map(|values| 8 * values.present.len() + values.text.len())
            .sum::<usize>();
        self.parts.push(part);
        if self.size >= GROUP {
            self.write_group()
        } else {
            Ok(())
        }
    }

    fn write_group(&mut self) -> anyhow::Result<()> {
        let mut group = self.file.next_row_group()?;
        for (at, (_, cell)) in self.columns.iter().enumerate() {
            let Some(mut column) = group.next_column()? else {
                break;
            };
            self.parts.iter_mut().try_for_each(|part| {
                write_values(&mut column, cell, std::mem::take(&mut part[at]))
            })?;
            column.close()?;
        }
        group.close()?;
        (self.parts, self.size) = (Vec::new(), 0);
        Ok(())
    }

    pub fn close(mut self) -> anyhow::Result<()> {
        if self.size > 0 {
            self.write_group()?;
        }
        Ok(self.file.close().map(drop)?)
    }
}

fn write_values(
    column: &mut SerializedColumnWriter<'_>,
    kind: &Cell,
    values: Values,
) -> parquet::errors::Result<()> {
    let present = Some(&values.present[..]);
    match kind {
        Cell::Text(_) => {
            let (text, mut start) = (Bytes::from(values.text), 0);
            let texts: Vec<ByteArray> = values
                .text_ends
                .iter()
                .map(|end| text.slice(std::mem::replace(&mut start, *end)..*end).into())
                .collect();
            column
                .typed::<ByteArrayType>()
                .write_batch(&texts, present, None)
        }
        Cell::Count(_) | Cell::Time(_) => {
            column
                .typed::<Int64Type>()
                .write_batch(&values.integers, present, None)
        }
        Cell::Real(_) => column
            .typed::<DoubleType>()
            .write_batch(&values.reals, present, None),
        Cell::Flag(_) => column
            .typed::<BoolType>()
            .write_batch(&values.flags, present, None),
    }
    .map(drop)
}
