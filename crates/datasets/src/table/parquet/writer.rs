//! Parquet output.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, FloatType, Int32Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

/// A row group ends once it holds this many cells, which bounds the writer's memory.
const GROUP_CELLS: usize = 1 << 21;

/// What a column of a [`ParquetWriter`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are Parquet's own")]
pub enum ParquetType {
    Text,
    Integer,
    Float,
    Double,
}

/// Writes a Parquet file a cell at a time, row after row. Empty text and NaN are null.
pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    columns: Vec<Column>,
    /// The cells of the row group so far.
    cells: usize,
}

struct Column {
    kind: ParquetType,
    /// 1 for each row with a value, and 0 for a null.
    levels: Vec<i16>,
    texts: Vec<ByteArray>,
    numbers: Vec<f64>,
}

impl<W: Write + Send> ParquetWriter<W> {
    /// Starts a file of these columns, of which there is one at least.
    ///
    /// # Errors
    /// When the output fails.
    pub fn new(out: W, columns: &[(String, ParquetType)]) -> io::Result<Self> {
        let field = |(name, kind): &(String, ParquetType)| {
            let field = |physical| Type::primitive_type_builder(name, physical);
            let field = match kind {
                ParquetType::Text => field(Physical::BYTE_ARRAY)
                    .with_converted_type(ConvertedType::UTF8)
                    .with_logical_type(Some(LogicalType::String)),
                ParquetType::Integer => field(Physical::INT32),
                ParquetType::Float => field(Physical::FLOAT),
                ParquetType::Double => field(Physical::DOUBLE),
            };
            field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
        };
        let fields = columns.iter().map(field).collect::<Result<_, _>>().map_err(failure)?;
        let schema = Type::group_type_builder("schema").with_fields(fields).build();
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let file =
            SerializedFileWriter::new(out, schema.map_err(failure)?.into(), properties.into());
        let column = |&(_, kind): &(String, ParquetType)| {
            let (levels, texts, numbers) = Default::default();
            Column { kind, levels, texts, numbers }
        };
        Ok(Self {
            file: file.map_err(failure)?,
            columns: columns.iter().map(column).collect(),
            cells: 0,
        })
    }

    /// Adds the next cell, which must be in a column of text.
    pub fn text(&mut self, text: &str) {
        if let Some(column) = self.next_cell(!text.is_empty()) {
            column.texts.push(text.into());
        }
    }

    /// Adds the next cell, which must be in a column of numbers.
    pub fn number(&mut self, value: f64) {
        if let Some(column) = self.next_cell(!value.is_nan()) {
            column.numbers.push(value);
        }
    }

    /// The cell's column, if it has a value to hold.
    fn next_cell(&mut self, has_value: bool) -> Option<&mut Column> {
        let at = self.cells % self.columns.len();
        self.cells += 1;
        self.columns[at].levels.push(has_value.into());
        has_value.then_some(&mut self.columns[at])
    }

    /// Ends the row, which must have a cell for each column.
    ///
    /// # Errors
    /// When the output fails.
    pub fn end_row(&mut self) -> io::Result<()> {
        if self.cells >= GROUP_CELLS { self.write_group().map_err(failure) } else { Ok(()) }
    }

    /// Writes the last rows and the footer, and gives the output back.
    ///
    /// # Errors
    /// When the output fails.
    pub fn finish(mut self) -> io::Result<W> {
        if self.cells > 0 {
            self.write_group().map_err(failure)?;
        }
        self.file.into_inner().map_err(failure)
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let mut group = self.file.next_row_group()?;
        for Column { kind, levels, texts, numbers } in &mut self.columns {
            let mut out = group.next_column()?.expect("the schema has each of the columns");
            let defined = Some(&levels[..]);
            match kind {
                ParquetType::Text => out.typed::<ByteArrayType>().write_batch(texts, defined, None),
                ParquetType::Double => {
                    out.typed::<DoubleType>().write_batch(numbers, defined, None)
                }
                ParquetType::Float => {
                    let numbers = Vec::from_iter(numbers.iter().map(|&number| number as f32));
                    out.typed::<FloatType>().write_batch(&numbers, defined, None)
                }
                ParquetType::Integer => {
                    let numbers = Vec::from_iter(numbers.iter().map(|&number| number as i32));
                    out.typed::<Int32Type>().write_batch(&numbers, defined, None)
                }
            }?;
            out.close()?;
            levels.clear();
            texts.clear();
            numbers.clear();
        }
        self.cells = 0;
        group.close().map(drop)
    }
}

/// A failed write keeps its kind, so that a closed pipe or a full disk can be told.
fn failure(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |io| *io),
        other => io::Error::other(other),
    }
}
