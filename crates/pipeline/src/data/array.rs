//! Arrays of any numeric type as rows. Where `f32` cannot hold a type's values, each column's missing
//! markers and coding are applied before it is rounded, as they are to a table's cells.

use std::ops::Range;

use boskage_tensor_core::batch::{Batches, SourceError};
use boskage_tensor_core::cell::{Coding, CodingSample};
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::table::TableBuilder;
use boskage_tensor_core::{Batch, BatchSource, DType, Field, Kind, Number, Schema, Table, Tensor};
use boskage_tensor_io::{DenseMatrix, npy};
use ndarray::{ArrayView1, ArrayView2, Axis, Ix2, s};
use rayon::prelude::*;

use super::DataRows;
use crate::Result;

/// How many values of a file are read at a time.
const BATCH_VALUES: usize = 1 << 18;

/// How an array's columns are read.
#[derive(Clone, Default)]
pub struct ArrayRule {
    /// The features that the columns are, in order. Without them, each column's rule is chosen.
    pub features: Option<Schema>,
    /// The columns that have roles, and so keep their full precision.
    pub role_columns: Vec<usize>,
    /// The features that hold raw values, which the model still has to turn into codes or days.
    pub by_value: Vec<usize>,
    /// Whether the columns are matched by their numbers, as a table's are by their names.
    pub is_numbered: bool,
}

/// Whether a type has values that `f32` cannot hold exactly.
pub fn exceeds_f32(dtype: DType) -> bool {
    matches!(dtype, DType::I32 | DType::I64 | DType::U32 | DType::U64 | DType::F64)
}

impl ArrayRule {
    /// A matrix as rows: an `f32` matrix where that loses nothing that matters, and else a table.
    /// It is this rank's share of what the `ranks` have.
    pub fn rows(&self, matrix: &Tensor, ranks: Ranks<'_>) -> Result<DataRows> {
        let columns = matrix.shape()[1];
        let needs_f64 = ranks.any(exceeds_f32(matrix.dtype()))?;
        let rounded = || Ok(DataRows::of_array(DenseMatrix::new(matrix)?));
        if self.is_numbered {
            return Ok(DataRows::of_table(numbered_table(matrix)?));
        } else if !needs_f64 && self.by_value.is_empty() {
            return rounded();
        }
        let matrix = F64Matrix::new(matrix)?;
        let fields = match &self.features {
            Some(features) if features.len() + self.role_columns.len() == columns => {
                self.with_role_fields(features)
            }
            Some(_) => return rounded(),
            None => {
                let first_row = ranks.span(matrix.view().nrows())?.first;
                let mut samples = vec![CodingSample::starting_at(first_row); columns];
                push_rows(&mut samples, matrix.view());
                samples.iter_mut().try_for_each(|sample| sample.join(ranks))?;
                coded_fields(0, &samples)
            }
        };
        let is_plain = fields.iter().all(|of| of.coding == Coding::Plain);
        if is_plain && self.role_columns.is_empty() && self.by_value.is_empty() {
            return rounded();
        }
        // An `f32` stays one, so that it finds the level 0.1 that it was rounded from.
        let features = Vec::from_iter((0..columns).filter(|at| !self.role_columns.contains(at)));
        let by_value = self.by_value.iter().map(|&feature| features[feature]);
        let whole = self.role_columns.iter().copied().chain(by_value).filter(|_| needs_f64);
        Ok(DataRows::of_table(table(matrix.view(), &fields, &Vec::from_iter(whole))?))
    }

    /// The field of every column of an array that has the roles' columns among its features.
    fn with_role_fields(&self, features: &Schema) -> Vec<Field> {
        let mut fields = features.fields().to_vec();
        for &feature in &self.by_value {
            fields[feature] = Field::new(fields[feature].name.clone(), Kind::Number);
        }
        for &column in &self.role_columns {
            fields.insert(column.min(fields.len()), Field::new(column.to_string(), Kind::Number));
        }
        fields
    }

    /// A file of a type that exceeds `f32` as batches, by the rules that [`rows`](Self::rows) gives the whole.
    /// Choosing them takes a pass for as many columns as `budget` bytes can sample.
    pub fn stream(&self, file: npy::Rows, budget: usize) -> Result<impl BatchSource + use<>> {
        /// The most that one column's sample takes.
        const SAMPLE_BYTES: usize = 300_000;
        let columns = file.schema().len();
        let known = self.features.as_ref().filter(|_| !self.is_numbered);
        let known = known.filter(|features| features.len() + self.role_columns.len() == columns);
        let mut fields = known.map(|features| self.with_role_fields(features)).unwrap_or_default();
        while fields.len() < columns {
            let strip = fields.len()..columns.min(fields.len() + (budget / SAMPLE_BYTES).max(1));
            let mut samples = vec![CodingSample::default(); strip.len()];
            for rows in batch_ranges(&file, 0..file.rows()) {
                let batch = F64Matrix::new(&file.tensor(rows)?)?;
                push_rows(&mut samples, batch.view().slice(s![.., strip.clone()]));
            }
            fields.extend(coded_fields(strip.start, &samples));
        }
        let whole =
            if self.is_numbered { (0..columns).collect() } else { self.role_columns.clone() };
        Ok(F64File { file, schema: Schema::new(fields), whole })
    }
}

/// The columns under the names `0`, `1` and so on, at full precision.
pub fn numbered_table(matrix: &Tensor) -> Result<Table> {
    fn table<N: Number>(matrix: ArrayView2<'_, N>) -> Result<Table> {
        let mut table = Table::builder();
        for (number, column) in matrix.axis_iter(Axis(1)).enumerate() {
            table = table.numbers(number.to_string(), column);
        }
        Ok(table.build()?)
    }
    match exceeds_f32(matrix.dtype()) {
        true => table(F64Matrix::new(matrix)?.view()),
        false => table(DenseMatrix::new(matrix)?.view()),
    }
}

/// As [`numbered_table`], for ids. Those of 64 bits, which even `f64` may merge, become their ranks.
pub fn id_table(matrix: &Tensor) -> Result<Table> {
    let ids: Vec<u64> = match matrix.dtype() {
        _ if matrix.shape()[1] != 1 => return numbered_table(matrix),
        DType::U64 => matrix.to_vec()?,
        // Flipping the sign bit keeps the order.
        DType::I64 => matrix.to_vec::<i64>()?.iter().map(|&id| id as u64 ^ (1 << 63)).collect(),
        _ => return numbered_table(matrix),
    };
    let mut distinct = ids.clone();
    distinct.dedup();
    distinct.par_sort_unstable();
    distinct.dedup();
    let ranks = ids.iter().map(|id| distinct.partition_point(|other| other < id));
    Ok(Table::builder().numbers("0", ranks).build()?)
}

/// A matrix of native `f64`.
struct F64Matrix(Tensor);

impl F64Matrix {
    fn new(matrix: &Tensor) -> Result<Self> {
        Ok(Self(matrix.cast_rounding(DType::F64)?.to_native()?))
    }

    fn view(&self) -> ArrayView2<'_, f64> {
        self.0.view::<f64, Ix2>().expect("`new` makes a native f64 matrix")
    }
}

/// Adds these rows to each column's sample, in tiles that fit the cache.
fn push_rows(samples: &mut [CodingSample], matrix: ArrayView2<'_, f64>) {
    const TILE_COLUMNS: usize = 8;
    const TILE_ROWS: usize = 1024;
    samples.par_chunks_mut(TILE_COLUMNS).enumerate().for_each(|(index, samples)| {
        let first = index * TILE_COLUMNS;
        let strip = matrix.slice(s![.., first..first + samples.len()]);
        for tile in strip.axis_chunks_iter(Axis(0), TILE_ROWS) {
            for (sample, column) in samples.iter_mut().zip(tile.columns()) {
                sample.push(&column.to_vec());
            }
        }
    });
}

/// The fields of the sampled columns, which are numbered from `first`.
fn coded_fields(first: usize, samples: &[CodingSample]) -> Vec<Field> {
    let field = |(at, sample): (usize, &CodingSample)| {
        let mut field = Field::new((first + at).to_string(), Kind::Number);
        field.coding = sample.coding();
        field
    };
    samples.par_iter().enumerate().map(field).collect()
}

/// The columns under their fields. Those that need no coding are rounded, unless they are `whole`.
fn table(matrix: ArrayView2<'_, f64>, fields: &[Field], whole: &[usize]) -> Result<Table> {
    let one_column = |(at, field): (usize, &Field)| {
        let markers = &field.notation.markers;
        let is_unseen = |value: f64| match &field.kind {
            Kind::Category(levels) => !(0.0..levels.len() as f64).contains(&value),
            _ => false,
        };
        let known = |&value: &f64| match markers.is_missing_number(value) || is_unseen(value) {
            true => f64::NAN,
            false => value,
        };
        let column: ArrayView1<'_, f64> = matrix.column(at);
        let values = column.iter().map(known);
        match whole.contains(&at) || field.coding != Coding::Plain {
            true => Table::builder().exact(field.clone(), Vec::from_iter(values)),
            false => {
                Table::builder().field(field.clone(), Vec::from_iter(values.map(|v| v as f32)))
            }
        }
    };
    let columns: Vec<TableBuilder> = fields.par_iter().enumerate().map(one_column).collect();
    Ok(columns.into_iter().fold(Table::builder(), TableBuilder::append).build()?)
}

fn batch_ranges(
    file: &npy::Rows,
    rows: Range<usize>,
) -> impl Iterator<Item = Range<usize>> + use<> {
    let step = BATCH_VALUES.div_ceil(file.schema().len().max(1));
    let end = rows.end.min(file.rows());
    (rows.start..end).step_by(step).map(move |start| start..end.min(start + step))
}

/// An npy file that is read as `f64`, with the rules of its columns.
struct F64File {
    file: npy::Rows,
    schema: Schema,
    whole: Vec<usize>,
}

impl F64File {
    fn batch(&self, rows: Range<usize>) -> Result<Batch> {
        let matrix = F64Matrix::new(&self.file.tensor(rows)?)?;
        Ok(Batch { table: table(matrix.view(), self.schema.fields(), &self.whole)?, sparse: None })
    }
}

impl BatchSource for F64File {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> usize {
        self.file.rows()
    }

    fn batches(&self, rows: Range<usize>) -> Batches<'_> {
        let ranges = batch_ranges(&self.file, rows);
        Box::new(ranges.map(|rows| self.batch(rows).map_err(SourceError::from)))
    }
}
