//! One column of a frame, whichever library it came from.

use std::sync::Arc;

use boskage_tensor_core::calendar::format_timestamp;
use boskage_tensor_core::cell::CodingSample;
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::table::Buffer;
use boskage_tensor_core::{CollectiveError, Field, Kind, Levels, TableBuilder};
use foldhash::HashMap;

/// NaN is a missing value. Clones share the values.
#[derive(Clone)]
pub enum Column {
    Floats(Buffer<f32>),
    Doubles(Buffer<f64>),
    /// Whole numbers that `f64` cannot hold, and whose every digit matters if they are ids.
    LargeIntegers(Arc<[Option<i128>]>),
    /// 0 and 1.
    Bools(Buffer<f32>),
    /// Since 1970-01-01 UTC.
    Days(Buffer<f64>),
    /// Each row's position among the distinct texts.
    Texts(Levels, Buffer<f32>),
    /// The same, where the frame says that they are categories.
    Categories(Levels, Buffer<f32>),
}

/// How a column is added to a table.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// Whether booleans are the categories `false` and `true`, and not numbers.
    pub bools_are_categories: bool,
    /// Whether large integers are categories.
    pub ids_are_categories: bool,
    /// Whether to find a coding that keeps its numbers apart. A model brings its own.
    pub needs_coding: bool,
}

impl Column {
    /// The narrowest column that holds these exactly.
    pub fn of_integers<I: Into<i128>>(values: impl Iterator<Item = Option<I>> + Clone) -> Self {
        let values = values.map(|value| value.map(Into::into));
        let largest = values.clone().flatten().map(i128::unsigned_abs).max().unwrap_or(0);
        // The processor converts 64 bits by itself, and 128 through a slow routine.
        let small = values.clone().map(|value| value.map_or(f64::NAN, |value| value as i64 as f64));
        if largest <= 1 << f32::MANTISSA_DIGITS {
            Self::Floats(small.map(|value| value as f32).collect())
        } else if largest <= 1 << f64::MANTISSA_DIGITS {
            Self::Doubles(small.collect())
        } else {
            Self::LargeIntegers(values.collect())
        }
    }

    pub fn of_bools(values: impl Iterator<Item = Option<bool>>) -> Self {
        Self::Bools(values.map(|value| value.map_or(f32::NAN, f32::from)).collect())
    }

    pub fn of_texts(values: impl Iterator<Item = Option<impl AsRef<str>>>) -> Self {
        let mut dictionary = Dictionary::default();
        let codes = values.map(|text| dictionary.code_or_nan(text)).collect();
        Self::Texts(dictionary.into_levels(), codes)
    }

    /// Joins parts that each have their own levels, and rows that are positions among those.
    /// Dates stay dates, as they do in a Parquet file.
    pub fn of_categories(
        parts: impl IntoIterator<Item = (Self, impl Iterator<Item = Option<usize>>)>,
    ) -> Self {
        let mut dictionary = Dictionary::default();
        let (mut codes, mut days) = (Vec::new(), Vec::new());
        for (levels, positions) in parts {
            if let Self::Days(levels) = levels {
                days.extend(positions.map(|at| pick(&levels, at, f64::NAN)));
            } else {
                let names = (0..levels.len()).map(|at| dictionary.code_or_nan(levels.text(at)));
                let own = Vec::from_iter(names);
                codes.extend(positions.map(|at| pick(&own, at, f32::NAN)));
            }
        }
        match days.is_empty() {
            true => Self::Categories(dictionary.into_levels(), codes.into()),
            false => Self::Days(days.into()),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Floats(values) | Self::Bools(values) => values.len(),
            Self::Doubles(values) | Self::Days(values) => values.len(),
            Self::LargeIntegers(values) => values.len(),
            Self::Texts(_, codes) | Self::Categories(_, codes) => codes.len(),
        }
    }

    /// Whether these are integers of which `f64` would merge most, so that they can only be ids.
    pub fn holds_close_ids(&self, ranks: Ranks<'_>) -> Result<bool, CollectiveError> {
        let Self::LargeIntegers(values) = self else { return Ok(false) };
        let ids = distinct(values.iter().flatten().copied());
        let ids = distinct(ranks.shuffle(ids, |&id| (id as f64).to_bits())?);
        let rounded = ids.chunk_by(|&a, &b| a as f64 == b as f64).count();
        let [rounded, ids] = ranks.counts([rounded, ids.len()])?;
        Ok(2 * rounded <= ids)
    }

    /// A row's value as a file would spell it, unless it is missing.
    fn text(&self, row: usize) -> Option<String> {
        let present = |value: f64| (!value.is_nan()).then_some(value);
        Some(match self {
            Self::Floats(values) => present(values[row].into()).map(|_| values[row])?.to_string(),
            Self::Doubles(values) => present(values[row])?.to_string(),
            Self::LargeIntegers(values) => values[row]?.to_string(),
            Self::Bools(values) => (present(values[row].into())? != 0.0).to_string(),
            Self::Days(values) => format_timestamp(present(values[row])?),
            Self::Texts(levels, codes) | Self::Categories(levels, codes) => {
                levels[present(codes[row].into())? as usize].to_owned()
            }
        })
    }

    /// Adds the column to a table.
    pub fn add_to(self, table: TableBuilder, name: &str, usage: Usage) -> TableBuilder {
        let mut field = Field::new(name, Kind::Number);
        match self {
            Self::Bools(codes) if usage.bools_are_categories => {
                let levels = [false, true].map(|truth| truth.to_string());
                Self::Texts(levels.into(), codes).add_to(table, name, usage)
            }
            Self::Floats(values) | Self::Bools(values) => table.field(field, values),
            Self::Doubles(values) => {
                if usage.needs_coding {
                    let mut sample = CodingSample::default();
                    sample.push(&values);
                    field.coding = sample.coding();
                }
                table.exact(field, values)
            }
            Self::LargeIntegers(ids) if usage.ids_are_categories => table.categories(name, &*ids),
            Self::LargeIntegers(values) => {
                let values =
                    values.iter().map(|value| value.map_or(f64::NAN, |value| value as f64));
                Self::Doubles(values.collect()).add_to(table, name, usage)
            }
            Self::Days(days) => table.days(name, days),
            Self::Texts(levels, codes) | Self::Categories(levels, codes) => {
                table.field(Field::new(name, Kind::Category(levels)), codes)
            }
        }
    }
}

pub fn distinct(ids: impl IntoIterator<Item = i128>) -> Vec<i128> {
    let mut ids = Vec::from_iter(ids);
    ids.sort_unstable();
    ids.dedup();
    ids
}

fn pick<T: Copy>(values: &[T], position: Option<usize>, missing: T) -> T {
    position.and_then(|at| values.get(at)).copied().unwrap_or(missing)
}

/// Numbers distinct texts in the order in which they come.
#[derive(Default)]
pub struct Dictionary(HashMap<String, u32>);

impl Dictionary {
    pub fn code(&mut self, text: &str) -> u32 {
        if let Some(&code) = self.0.get(text) {
            return code;
        }
        let code = self.0.len() as u32;
        self.0.insert(text.to_owned(), code);
        code
    }

    fn code_or_nan(&mut self, text: Option<impl AsRef<str>>) -> f32 {
        text.map_or(f32::NAN, |text| self.code(text.as_ref()) as f32)
    }

    pub fn into_levels(self) -> Levels {
        let mut levels = vec![String::new(); self.0.len()];
        self.0.into_iter().for_each(|(text, code)| levels[code as usize] = text);
        levels.into()
    }
}
