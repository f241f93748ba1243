//! Columns from Arrow's C stream, typed as they would be in a Parquet file.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, PrimitiveArray, RecordBatch, RecordBatchReader, StructArray};
use arrow_schema::{DataType, TimeUnit};
use boskage_tensor_core::calendar::SECONDS_PER_DAY;
use boskage_tensor_core::table::Buffer;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::column::Column;

/// One column, in at least one piece.
#[derive(Clone)]
pub struct Chunks(Vec<ArrayRef>);

impl Chunks {
    fn rows(&self) -> usize {
        self.0.iter().map(|chunk| chunk.len()).sum()
    }

    /// The fields of a column of structs, which is how a table travels. A struct within it gives a
    /// column for each of its own fields. Any other column is one, named `name`.
    fn flatten(self, name: &str) -> Vec<(String, Self)> {
        let DataType::Struct(fields) = self.0[0].data_type() else {
            return vec![(name.to_owned(), self)];
        };
        let parts = Vec::from_iter(self.0.iter().map(|chunk| chunk.as_struct().flatten().1));
        let columns = fields.iter().enumerate().flat_map(|(at, field)| {
            let chunks = Self(parts.iter().map(|columns| columns[at].clone()).collect());
            let separator = if name.is_empty() { "" } else { "." };
            chunks.flatten(&format!("{name}{separator}{}", field.name()))
        });
        columns.collect()
    }

    pub fn to_column(&self, name: &str) -> PyResult<Column> {
        use DataType::*;
        let chunks = self.0.iter();
        Ok(match self.0[0].data_type() {
            Null => Column::Floats(vec![f32::NAN; self.rows()].into()),
            Boolean => Column::of_bools(chunks.flat_map(|chunk| chunk.as_boolean())),
            Float16 => {
                let widen = |value: <Float16Type as ArrowPrimitiveType>::Native| value.to_f32();
                let values = self.values::<Float16Type>();
                Column::Floats(values.map(|value| value.map_or(f32::NAN, widen)).collect())
            }
            Float32 => Column::Floats(self.floats::<Float32Type>(f32::NAN)),
            Float64 => Column::Doubles(self.floats::<Float64Type>(f64::NAN)),
            Int8 => Column::of_integers(self.values::<Int8Type>()),
            Int16 => Column::of_integers(self.values::<Int16Type>()),
            Int32 => Column::of_integers(self.values::<Int32Type>()),
            Int64 => Column::of_integers(self.values::<Int64Type>()),
            UInt8 => Column::of_integers(self.values::<UInt8Type>()),
            UInt16 => Column::of_integers(self.values::<UInt16Type>()),
            UInt32 => Column::of_integers(self.values::<UInt32Type>()),
            UInt64 => Column::of_integers(self.values::<UInt64Type>()),
            Decimal32(_, places) => Column::Doubles(self.divided(ten_to(*places))),
            Decimal64(_, places) => Column::Doubles(self.divided(ten_to(*places))),
            Decimal128(_, 0) => Column::of_integers(self.values::<Decimal128Type>()),
            Decimal128(_, places) => {
                let unit = ten_to(*places);
                let divide = |value: Option<i128>| value.map_or(f64::NAN, |own| own as f64 / unit);
                Column::Doubles(self.values::<Decimal128Type>().map(divide).collect())
            }
            Date32 => Column::Days(self.divided(1.0)),
            Date64 => {
                Column::Days(self.divided(SECONDS_PER_DAY * per_second(TimeUnit::Millisecond)))
            }
            Timestamp(unit, _) => Column::Days(self.divided(SECONDS_PER_DAY * per_second(*unit))),
            Time32(unit) | Time64(unit) | Duration(unit) => {
                Column::Doubles(self.divided(per_second(*unit)))
            }
            Utf8 => Column::of_texts(chunks.flat_map(|chunk| chunk.as_string::<i32>())),
            LargeUtf8 => Column::of_texts(chunks.flat_map(|chunk| chunk.as_string::<i64>())),
            Utf8View => Column::of_texts(chunks.flat_map(|chunk| chunk.as_string_view())),
            Binary => of_bytes(chunks.flat_map(|chunk| chunk.as_binary::<i32>())),
            LargeBinary => of_bytes(chunks.flat_map(|chunk| chunk.as_binary::<i64>())),
            BinaryView => of_bytes(chunks.flat_map(|chunk| chunk.as_binary_view())),
            FixedSizeBinary(_) => of_bytes(chunks.flat_map(|chunk| chunk.as_fixed_size_binary())),
            Dictionary(..) => {
                let parts = chunks.map(|chunk| category_part(chunk.as_ref(), name));
                Column::of_categories(parts.collect::<PyResult<Vec<_>>>()?)
            }
            other => {
                return Err(PyTypeError::new_err(format!(
                    "column {name:?} holds values of the type {other}; drop it, or make columns of \
                     numbers, text or dates of it"
                )));
            }
        })
    }

    fn values<T: ArrowPrimitiveType>(&self) -> impl Iterator<Item = Option<T::Native>> + Clone {
        self.0.iter().flat_map(|chunk| chunk.as_primitive::<T>())
    }

    /// In place, if there is one chunk and no null.
    fn floats<T: ArrowPrimitiveType>(&self, nan: T::Native) -> Buffer<T::Native> {
        match &self.0[..] {
            [only] if only.null_count() == 0 => {
                Buffer::from_owner(only.as_primitive::<T>().values().clone())
            }
            _ => {
                let mut all = Vec::with_capacity(self.rows());
                for chunk in self.0.iter().map(|chunk| chunk.as_primitive::<T>()) {
                    match chunk.null_count() {
                        0 => all.extend_from_slice(chunk.values()),
                        _ => all.extend(chunk.iter().map(|value| value.unwrap_or(nan))),
                    }
                }
                all.into()
            }
        }
    }

    /// The values of any type that is stored as `i32` or `i64`, in multiples of `unit`.
    fn divided(&self, unit: f64) -> Buffer<f64> {
        let mut all = Vec::with_capacity(self.rows());
        for chunk in &self.0 {
            match chunk.data_type().primitive_width() {
                Some(4) => all.extend(
                    stored::<Int32Type>(chunk)
                        .iter()
                        .map(|value| value.map_or(f64::NAN, |value| f64::from(value) / unit)),
                ),
                _ => all.extend(
                    stored::<Int64Type>(chunk)
                        .iter()
                        .map(|value| value.map_or(f64::NAN, |value| value as f64 / unit)),
                ),
            }
        }
        all.into()
    }
}

/// The integers that a chunk of dates, times or decimals is stored as.
fn stored<T: ArrowPrimitiveType>(chunk: &ArrayRef) -> PrimitiveArray<T> {
    let data = chunk.to_data().into_builder().data_type(T::DATA_TYPE).build();
    data.expect("the types have one layout").into()
}

/// A chunk's levels, and each row's position among them.
fn category_part<'a>(
    chunk: &'a dyn Array,
    name: &str,
) -> PyResult<(Column, impl Iterator<Item = Option<usize>> + use<'a>)> {
    let dictionary = chunk.as_any_dictionary();
    let levels = Chunks(vec![dictionary.values().clone()]).to_column(name)?;
    let keys = if levels.len() == 0 { vec![0; chunk.len()] } else { dictionary.normalized_keys() };
    let positions =
        keys.into_iter().enumerate().map(|(row, key)| chunk.is_valid(row).then_some(key));
    Ok((levels, positions))
}

/// Bytes that are not text are named by their escapes.
fn of_bytes<'a>(values: impl Iterator<Item = Option<&'a [u8]>>) -> Column {
    let text = |bytes: &[u8]| {
        str::from_utf8(bytes).map_or_else(|_| bytes.escape_ascii().to_string(), str::to_owned)
    };
    Column::of_texts(values.map(|bytes| bytes.map(text)))
}

fn ten_to(places: i8) -> f64 {
    10_f64.powi(places.into())
}

fn per_second(unit: TimeUnit) -> f64 {
    match unit {
        TimeUnit::Second => 1.0,
        TimeUnit::Millisecond => 1e3,
        TimeUnit::Microsecond => 1e6,
        TimeUnit::Nanosecond => 1e9,
    }
}

/// Reads all of a table that has `__arrow_c_stream__`: its number of rows, and its named columns.
pub fn read(source: &Bound<'_, PyAny>) -> PyResult<(usize, Vec<(String, Chunks)>)> {
    let refusal = |error| PyValueError::new_err(format!("cannot read the Arrow table: {error}"));
    let capsule = source.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    #[allow(unsafe_code)]
    // SAFETY: a capsule of this name holds a stream, which its consumer may move out.
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream.cast().as_ptr()) };
    let reader = reader.map_err(refusal)?;
    let empty = RecordBatch::new_empty(reader.schema());
    let mut batches = reader.collect::<Result<Vec<_>, _>>().map_err(refusal)?;
    if batches.is_empty() {
        batches.push(empty);
    }
    let table =
        Chunks(batches.into_iter().map(|batch| Arc::new(StructArray::from(batch)) as _).collect());
    Ok((table.rows(), table.flatten("")))
}
