//! Rows as Parquet.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use super::{Cell, CellType, Column};

/// A row group is closed at about this many bytes.
const ROW_GROUP: usize = 32 << 20;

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

impl Values {
    fn push(&mut self, cell: Cell) {
        self.present.push(i16::from(!matches!(cell, Cell::Null)));
        match cell {
            Cell::Null => {}
            Cell::Text(text) => {
                self.text.extend_from_slice(text.as_bytes());
                self.text_ends.push(self.text.len());
            }
            Cell::Count(count) => self.integers.push(count as i64),
            // Spark reads no finer unit than microseconds.
            Cell::Time(time) => self.integers.push((time.0 / 1000) as i64),
            Cell::Real(real) => self.reals.push(real),
            Cell::Flag(flag) => self.flags.push(flag),
        }
    }

    fn size(&self) -> usize {
        8 * self.present.len() + self.text.len()
    }

    fn write(
        self,
        column: &mut SerializedColumnWriter<'_>,
        cell_type: CellType,
    ) -> anyhow::Result<()> {
        let present = Some(&self.present[..]);
        match cell_type {
            CellType::Text => {
                let texts = slices(self.text.into(), &self.text_ends);
                column
                    .typed::<ByteArrayType>()
                    .write_batch(&texts, present, None)?
            }
            CellType::Count | CellType::Time => {
                column
                    .typed::<Int64Type>()
                    .write_batch(&self.integers, present, None)?
            }
            CellType::Real => {
                column
                    .typed::<DoubleType>()
                    .write_batch(&self.reals, present, None)?
            }
            CellType::Flag => column
                .typed::<BoolType>()
                .write_batch(&self.flags, present, None)?,
        };
        Ok(())
    }
}

fn slices(text: Bytes, ends: &[usize]) -> Vec<ByteArray> {
    let starts = [0].iter().chain(ends);
    let ranges = starts.zip(ends).map(|(start, end)| *start..*end);
    ranges.map(|range| text.slice(range).into()).collect()
}

pub fn by_column(columns: &[Column], cells: Vec<Cell>) -> Vec<Values> {
    let mut all = vec![Values::default(); columns.len()];
    for (at, cell) in cells.into_iter().enumerate() {
        all[at % columns.len()].push(cell);
    }
    all
}

/// An attribute's key may hold anything, so the schema is built and not parsed.
fn field(column: &Column) -> anyhow::Result<Arc<Type>> {
    let (physical, logical) = match column.cell_type {
        CellType::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        CellType::Count => (Physical::INT64, None),
        CellType::Real => (Physical::DOUBLE, None),
        CellType::Flag => (Physical::BOOLEAN, None),
        CellType::Time => (
            Physical::INT64,
            Some(LogicalType::timestamp(true, TimeUnit::MICROS)),
        ),
    };
    let field = Type::primitive_type_builder(&column.name, physical)
        .with_repetition(Repetition::OPTIONAL)
        .with_logical_type(logical)
        .build()?;
    Ok(Arc::new(field))
}

pub struct ParquetWriter<'c, W: Write + Send> {
    file: SerializedFileWriter<W>,
    columns: &'c [Column],
    /// Those of the open row group, each with all its columns.
    parts: Vec<Vec<Values>>,
    size: usize,
}

impl<'c, W: Write + Send> ParquetWriter<'c, W> {
    pub fn new(out: W, columns: &'c [Column]) -> anyhow::Result<Self> {
        let fields = columns.iter().map(field).collect::<Result<_, _>>()?;
        let schema = Type::group_type_builder("tracetail")
            .with_fields(fields)
            .build()?;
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
        self.size += part.iter().map(Values::size).sum::<usize>();
        self.parts.push(part);
        if self.size >= ROW_GROUP {
            self.write_group()?;
        }
        Ok(())
    }

    fn write_group(&mut self) -> anyhow::Result<()> {
        let mut group = self.file.next_row_group()?;
        for (at, column) in self.columns.iter().enumerate() {
            let Some(mut writer) = group.next_column()? else {
                break;
            };
            for part in &mut self.parts {
                std::mem::take(&mut part[at]).write(&mut writer, column.cell_type)?;
            }
            writer.close()?;
        }
        group.close()?;
        self.parts.clear();
        self.size = 0;
        Ok(())
    }

    pub fn close(mut self) -> anyhow::Result<()> {
        if self.size > 0 {
            self.write_group()?;
        }
        self.file.close()?;
        Ok(())
    }
}
