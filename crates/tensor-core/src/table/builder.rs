//! Makes a table of a program's own values.

use std::collections::{BTreeMap, HashSet};
use std::time::{SystemTime, UNIX_EPOCH};

use super::{Buffer, Column, Field, Kind, Levels, MAX_LEVELS, Schema, Table, TableError};
use crate::calendar::SECONDS_PER_DAY;
use crate::cell::{CodingSample, TextUse};
use crate::simd::vectorised;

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

/// A value of a categorical column: text, a whole number of any size, a `bool`, or an `Option` of one.
pub trait Category {
    /// What names the category and orders it among the others.
    type Level: Ord + ToString + ?Sized;

    /// The level, unless the value is missing.
    fn level(&self) -> Option<&Self::Level>;
}

macro_rules! categories {
    ($($level:ty),*) => {$(
        impl Category for $level {
            type Level = Self;

            fn level(&self) -> Option<&Self> {
                Some(self)
            }
        }
    )*};
}
categories!(str, String, char, bool, i8, i16, i32, i64, i128, u8, u16, u32, u64, u128, usize);

impl<T: Category> Category for Option<T> {
    type Level = T::Level;

    fn level(&self) -> Option<&T::Level> {
        self.as_ref()?.level()
    }
}

impl<T: Category + ?Sized> Category for &T {
    type Level = T::Level;

    fn level(&self) -> Option<&T::Level> {
        (**self).level()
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
        if !field.only_rounds() {
            let origin = if let Kind::Timestamp { origin } = field.kind { origin } else { 0 };
            let widened = values.iter().map(|&value| f64::from(origin) + f64::from(value));
            return self.exact(field, Buffer::from_iter(widened));
        }
        self.columns.push((field, Column::plain(values)));
        self
    }

    /// Adds a column with a rule of its own, given as [`Table::exact`] gives it. Here and in
    /// [`field`](Self::field), a word is given as its [`word_code`](crate::cell::word_code).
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
        let mut sample = CodingSample::default();
        sample.push(&values);
        field.coding = sample.coding();
        self.exact(field, values)
    }

    /// Adds a column of dates or moments; `None` is missing.
    pub fn moments(
        self,
        name: impl Into<String>,
        values: impl IntoIterator<Item = impl Into<Option<SystemTime>>>,
    ) -> Self {
        let seconds = |moment: SystemTime| match moment.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_secs_f64(),
            Err(before) => -before.duration().as_secs_f64(),
        };
        let seconds = values.into_iter().map(|moment| moment.into().map_or(f64::NAN, seconds));
        self.days(name, Buffer::from_iter(seconds.map(|seconds| seconds / SECONDS_PER_DAY)))
    }

    /// Adds a column of dates or moments, as days since 1970-01-01 UTC; NaN is missing.
    pub fn days(self, name: impl Into<String>, days: impl Into<Buffer<f64>>) -> Self {
        let days = days.into();
        let origin = days.iter().find_map(|&days| Kind::origin_for(days)).unwrap_or(0);
        self.exact(Field::new(name, Kind::Timestamp { origin }), days)
    }

    /// Adds a categorical column; `None` is missing. Codes follow the sorted names or numbers.
    pub fn categories(
        self,
        name: impl Into<String>,
        values: impl IntoIterator<Item = impl Category>,
    ) -> Self {
        let cells = Vec::from_iter(values);
        let mut codes = BTreeMap::new();
        cells.iter().filter_map(Category::level).for_each(|level| _ = codes.insert(level, 0.0));
        codes.values_mut().zip(0_u32..).for_each(|(code, position)| *code = position as f32);
        let values = cells.iter().map(|cell| cell.level().map_or(f32::NAN, |level| codes[level]));
        let levels: Levels = codes.keys().map(|&level| level.to_string()).collect();
        self.column(name, Kind::Category(levels), values.collect())
    }

    /// Adds a column of free text, whose words a model learns from; `None` is missing.
    pub fn texts(
        self,
        name: impl Into<String>,
        values: impl IntoIterator<Item = impl Category>,
    ) -> Self {
        let mut table = self.categories(name, values);
        let (field, _) = table.columns.last_mut().expect("it was just added");
        field.notation.text = Some(TextUse::Free);
        table
    }

    /// Adds another builder's columns, which may have been made on another thread.
    pub fn append(mut self, other: Self) -> Self {
        self.columns.extend(other.columns);
        self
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
    let codes = 0.0..levels as f32;
    let is_wrong =
        |value: &f32| !value.is_nan() & !(codes.contains(value) & (value.trunc() == *value));
    // Without an early exit this becomes vector code, and nearly every column passes.
    let has_wrong = vectorised(
        #[inline(always)]
        || values.iter().fold(false, |found, value| found | is_wrong(value)),
    );
    match has_wrong.then(|| values.iter().position(is_wrong)).flatten() {
        Some(row) => Err(TableError::BadCode { name: name.to_owned(), row, value: values[row] }),
        None => Ok(()),
    }
}
