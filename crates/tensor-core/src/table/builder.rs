//! Makes a table of a program's own values.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Buffer, Column, Field, Kind, Levels, MAX_LEVELS, Schema, Table, TableError};
use crate::cell::Coding;

/// The most values that a column's coding is chosen from.
const CODING_SAMPLE: usize = 1 << 14;

/// A value of a numeric column: a float, an integer, a `bool`, or an `Option` of one.
pub trait Number: Copy {
    /// Whether `f32` holds every value of the type.
    const FITS_F32: bool;

    /// The value, or NaN for a missing one.
    fn to_f64(self) -> f64;
}

macro_rules! numbers {
    ($fits:literal: $($number:ty),*) => {$(
        impl Number for $number {
            const FITS_F32: bool = $fits;

            #[inline]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}
numbers!(true: f32, i8, i16, u8, u16);
numbers!(false: f64, i32, i64, isize, u32, u64, usize);

impl Number for bool {
    const FITS_F32: bool = true;

    #[inline]
    fn to_f64(self) -> f64 {
        u8::from(self).into()
    }
}

impl<T: Number> Number for Option<T> {
    const FITS_F32: bool = T::FITS_F32;

    #[inline]
    fn to_f64(self) -> f64 {
        self.map_or(f64::NAN, T::to_f64)
    }
}

impl<T: Number> Number for &T {
    const FITS_F32: bool = T::FITS_F32;

    #[inline]
    fn to_f64(self) -> f64 {
        (*self).to_f64()
    }
}

/// Collects the columns of a [`Table`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableBuilder {
    columns: Vec<(Field, Column)>,
}

impl TableBuilder {
    /// Adds a column of any kind, as it is stored.
    pub fn column(self, name: impl Into<String>, kind: Kind, values: Vec<f32>) -> Self {
        self.field(Field::new(name, kind), values)
    }

    /// Adds a column with a rule of its own, given as [`Table::values`] gives it.
    pub fn field(mut self, field: Field, values: impl Into<Buffer<f32>>) -> Self {
        let values = values.into();
        if field.coding != Coding::Plain {
            return self.exact(field, Buffer::from_iter(values.iter().copied().map(f64::from)));
        }
        self.columns.push((field, Column::plain(values)));
        self
    }

    /// Adds a column with a rule of its own, given as [`Table::exact`] gives it.
    pub fn exact(mut self, field: Field, values: impl Into<Buffer<f64>>) -> Self {
        let column = Column::wide(&field, values.into());
        self.columns.push((field, column));
        self
    }

    /// Adds a numeric column; NaN and `None` are missing. Numbers that `f32` cannot hold are kept.
    pub fn numbers<N: Number>(
        self,
        name: impl Into<String>,
        values: impl IntoIterator<Item = N>,
    ) -> Self {
        let mut field = Field::new(name, Kind::Number);
        let values = values.into_iter().map(N::to_f64);
        if N::FITS_F32 {
            return self.field(field, Buffer::from_iter(values.map(|value| value as f32)));
        }
        let values = Vec::from_iter(values);
        if values.iter().all(|&value| f64::from(value as f32) == value || value.is_nan()) {
            return self.field(field, Buffer::from_iter(values.iter().map(|&value| value as f32)));
        }
        let sample = values.iter().step_by(values.len().div_ceil(CODING_SAMPLE));
        field.coding = Coding::choose(sample.copied().collect());
        self.exact(field, values)
    }

    /// Adds a categorical column; `None` is missing. Codes follow the sorted names.
    pub fn categories<'a>(
        self,
        name: impl Into<String>,
        values: impl IntoIterator<Item = impl Into<Option<&'a str>>>,
    ) -> Self {
        let cells: Vec<Option<&str>> = values.into_iter().map(Into::into).collect();
        let names: BTreeSet<&str> = cells.iter().flatten().copied().collect();
        let codes: HashMap<&str, u32> = names.iter().copied().zip(0..).collect();
        let values = cells.iter().map(|cell| cell.map_or(f32::NAN, |name| codes[name] as f32));
        let levels: Levels = names.into_iter().map(String::from).collect();
        self.column(name, Kind::Category(levels), values.collect())
    }

    /// Checks the columns against each other.
    ///
    /// # Errors
    /// When lengths differ, a name repeats, or a code has no category.
    pub fn build(self) -> Result<Table, TableError> {
        let rows = self.columns.first().map_or(0, |(_, column)| column.encoded.len());
        let mut names = HashSet::new();
        for (Field { name, kind, .. }, Column { encoded: values, .. }) in &self.columns {
            if !names.insert(name) {
                return Err(TableError::DuplicateName { name: name.clone() });
            }
            if values.len() != rows {
                let (name, found) = (name.clone(), values.len());
                return Err(TableError::Length { name, expected: rows, found });
            }
            if let Kind::Category(levels) = kind {
                check_codes(name, values, levels.len())?;
            }
        }
        let (fields, columns) = self.columns.into_iter().unzip();
        Ok(Table { schema: Schema::new(fields), columns, rows })
    }
}

fn check_codes(name: &str, values: &[f32], levels: usize) -> Result<(), TableError> {
    if levels > MAX_LEVELS {
        return Err(TableError::TooManyLevels { name: name.to_owned(), found: levels });
    }
    let is_code = |value: f32| (value as u32) as f32 == value && value < levels as f32;
    match values.iter().position(|&value| !value.is_nan() && !is_code(value)) {
        Some(row) => Err(TableError::BadCode { name: name.to_owned(), row, value: values[row] }),
        None => Ok(()),
    }
}
