//! One Parquet column's values, as numbers or as the text that a CSV file would hold.

use std::fmt::Write;

use boskage_tensor_core::calendar::format_timestamp;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

use super::arrow_schema::ArrowType;
use crate::table::error::ErrorKind;
use crate::table::texts::Texts;

/// No decimal has this value, since its 38 digits stop short of it.
const NULL: i128 = i128::MIN;

#[derive(Debug)]
pub enum Values {
    /// NaN is null, here and in `Doubles`.
    Floats(Vec<f32>),
    Doubles(Vec<f64>),
    /// Integers and decimals, with so many digits after the point.
    Fixed(Vec<i128>, u32),
    /// Seconds since 1970, likewise.
    Moments(Vec<i128>, u32),
    /// Seconds since midnight, or of a duration, likewise.
    Times(Vec<i128>, u32),
    /// Null is the empty text, except in these rows, where that was stored.
    Texts(Texts, Vec<usize>),
}

fn refusal(what: &'static str) -> ParquetError {
    ParquetError::External(Box::new(ErrorKind::UnreadableColumn { what }))
}

/// The next `rows` values, null where the definition level is below `defined`.
fn read<T: DataType, U: Clone>(
    (decoder, rows, defined): (&mut ColumnReaderImpl<T>, usize, i16),
    null: U,
    convert: impl Fn(T::T) -> U,
) -> Result<Vec<U>> {
    let (mut levels, mut stored) = (Vec::new(), Vec::new());
    if decoder.read_records(rows, Some(&mut levels), None, &mut stored)?.0 != rows {
        return Err(ParquetError::General("it has fewer values than rows".to_owned()));
    }
    let mut present = stored.into_iter().map(convert);
    if present.len() == rows {
        return Ok(present.collect());
    }
    let value = |&level: &i16| if level == defined { present.next() } else { None };
    Ok(levels.iter().map(value).map(|value| value.unwrap_or_else(|| null.clone())).collect())
}

impl Values {
    pub fn decode(
        decoder: &mut ColumnReader,
        column: &ColumnDescriptor,
        arrow_type: ArrowType,
        rows: usize,
    ) -> Result<Self> {
        use ConvertedType::{UINT_8, UINT_16, UINT_32, UINT_64};
        if column.max_rep_level() > 0 {
            return Err(refusal("lists"));
        }
        let level = column.max_def_level();
        let unsigned = matches!(column.converted_type(), UINT_8 | UINT_16 | UINT_32 | UINT_64);
        match decoder {
            ColumnReader::FloatColumnReader(d) => {
                read((d, rows, level), f32::NAN, |x| x).map(Self::Floats)
            }
            ColumnReader::DoubleColumnReader(d) => {
                read((d, rows, level), f64::NAN, |x| x).map(Self::Doubles)
            }
            ColumnReader::Int32ColumnReader(d) => {
                let widen = |x: i32| if unsigned { (x as u32).into() } else { x.into() };
                Self::integers(read((d, rows, level), NULL, widen)?, column)
            }
            ColumnReader::Int64ColumnReader(d) => {
                let widen = |x: i64| if unsigned { (x as u64).into() } else { x.into() };
                let values = read((d, rows, level), NULL, widen)?;
                match arrow_type {
                    ArrowType::Duration(places) => Ok(Self::Times(values, places)),
                    _ => Self::integers(values, column),
                }
            }
            ColumnReader::Int96ColumnReader(d) => {
                Ok(Self::Moments(read((d, rows, level), NULL, |x| x.to_micros().into())?, 6))
            }
            ColumnReader::BoolColumnReader(d) => {
                let words =
                    read((d, rows, level), None, |x| Some(if x { "true" } else { "false" }))?;
                Self::texts(words.into_iter().map(|word| word.map(str::as_bytes)))
            }
            ColumnReader::ByteArrayColumnReader(d) => {
                let cells = read((d, rows, level), None, Some)?;
                Self::bytes(cells.iter().map(|cell| cell.as_ref().map(|c| c.data())), column)
            }
            ColumnReader::FixedLenByteArrayColumnReader(d) => {
                let cells = read((d, rows, level), None, Some)?;
                Self::bytes(cells.iter().map(|cell| cell.as_ref().map(|c| c.data())), column)
            }
        }
    }

    fn integers(mut values: Vec<i128>, column: &ColumnDescriptor) -> Result<Self> {
        Ok(match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(stamp)), _) if stamp.unit == TimeUnit::NANOS => {
                Self::Moments(values, 9)
            }
            (Some(LogicalType::Time(time)), _) => match time.unit {
                TimeUnit::MILLIS => Self::Times(values, 3),
                TimeUnit::MICROS => Self::Times(values, 6),
                TimeUnit::NANOS => Self::Times(values, 9),
            },
            (_, ConvertedType::TIME_MICROS) => Self::Times(values, 6),
            (_, ConvertedType::TIME_MILLIS) => Self::Times(values, 3),
            (_, ConvertedType::TIMESTAMP_MICROS) => Self::Moments(values, 6),
            (_, ConvertedType::TIMESTAMP_MILLIS) => Self::Moments(values, 3),
            (_, ConvertedType::DATE) => {
                values.iter_mut().filter(|days| **days != NULL).for_each(|days| *days *= 86_400);
                Self::Moments(values, 0)
            }
            (_, ConvertedType::DECIMAL) => match column.type_scale() {
                places @ 0..=38 => Self::Fixed(values, places as u32),
                _ => return Err(refusal("decimals of more than 38 places")),
            },
            _ => Self::Fixed(values, 0),
        })
    }

    fn bytes<'a>(
        cells: impl Iterator<Item = Option<&'a [u8]>>,
        column: &ColumnDescriptor,
    ) -> Result<Self> {
        // Two's complement, the highest byte first.
        let integer = |bytes: &[u8]| {
            let sign = -i128::from(bytes.first().is_some_and(|&high| high >= 0x80));
            bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte))
        };
        match (column.logical_type_ref(), column.converted_type()) {
            (_, ConvertedType::DECIMAL) if column.type_precision() > 38 => {
                Err(refusal("decimals of more than 38 digits"))
            }
            (_, ConvertedType::DECIMAL) => {
                Self::integers(cells.map(|cell| cell.map_or(NULL, integer)).collect(), column)
            }
            (Some(LogicalType::Float16), _) => {
                let half =
                    |bytes: &[u8]| Some(half::f16::from_le_bytes(bytes.try_into().ok()?).to_f32());
                Ok(Self::Floats(
                    cells.map(|cell| cell.and_then(half).unwrap_or(f32::NAN)).collect(),
                ))
            }
            (Some(LogicalType::Uuid), _) => {
                let spell = |bytes: &[u8]| {
                    let mut text = format!("{:032x}", integer(bytes));
                    [20, 16, 12, 8].into_iter().for_each(|at| text.insert(at, '-'));
                    text
                };
                let ids = Vec::from_iter(cells.map(|cell| cell.map(spell)));
                Self::texts(ids.iter().map(|id| id.as_ref().map(String::as_bytes)))
            }
            _ => Self::texts(cells),
        }
    }

    fn texts<'a>(cells: impl Iterator<Item = Option<&'a [u8]>>) -> Result<Self> {
        let (mut texts, mut empty_rows) = (Texts::default(), Vec::new());
        for cell in cells {
            empty_rows.extend(cell.is_some_and(<[u8]>::is_empty).then_some(texts.len()));
            let text = str::from_utf8(cell.unwrap_or_default());
            texts.push(text.map_err(|_| refusal("bytes that are not text"))?);
        }
        Ok(Self::Texts(texts, empty_rows))
    }

    pub fn are_numbers(&self) -> bool {
        matches!(self, Self::Floats(_) | Self::Doubles(_) | Self::Fixed(..))
    }

    /// Fills `out` if the column is stored as numbers, or as times where their seconds are wanted,
    /// and returns whether it is.
    pub fn copy_numbers(&self, wants_seconds: bool, out: &mut [f64]) -> bool {
        match self {
            Self::Floats(values) => out.iter_mut().zip(values).for_each(|(o, &v)| *o = v.into()),
            Self::Doubles(values) => out.copy_from_slice(values),
            Self::Fixed(values, places) => divide(values, 10_i128.pow(*places) as f64, out),
            Self::Times(values, places) if wants_seconds => {
                divide(values, 10_i128.pow(*places) as f64, out)
            }
            Self::Moments(..) | Self::Times(..) | Self::Texts(..) => return false,
        }
        true
    }

    /// As `copy_numbers`, in days since 1970.
    pub fn copy_dates(&self, out: &mut [f64]) -> bool {
        let Self::Moments(values, places) = self else { return false };
        divide(values, (86_400 * 10_i128.pow(*places)) as f64, out);
        true
    }

    /// The text of a cell that is not null.
    pub fn verbatim<'a>(&'a self, row: usize, scratch: &'a mut String) -> Option<&'a str> {
        let is_stored = || matches!(self, Self::Texts(_, rows) if rows.binary_search(&row).is_ok());
        Some(self.text(row, scratch)).filter(|text| !text.is_empty() || is_stored())
    }

    pub fn text<'a>(&'a self, row: usize, scratch: &'a mut String) -> &'a str {
        scratch.clear();
        // Writing to a string cannot fail.
        let _ = match *self {
            Self::Texts(ref texts, _) => return texts.get(row),
            Self::Floats(ref values) if !values[row].is_nan() => write!(scratch, "{}", values[row]),
            Self::Doubles(ref values) if !values[row].is_nan() => {
                write!(scratch, "{}", values[row])
            }
            Self::Fixed(ref values, places) if values[row] != NULL => {
                let (size, unit) = (values[row].unsigned_abs(), 10_u128.pow(places));
                let sign = if values[row] < 0 { "-" } else { "" };
                write!(scratch, "{sign}{}{}", size / unit, fraction(size % unit, places))
            }
            Self::Moments(ref values, places) if values[row] != NULL => {
                let unit = 10_i128.pow(places);
                let moment = format_timestamp(values[row].div_euclid(unit) as f64 / 86_400.0);
                match (
                    fraction(values[row].rem_euclid(unit) as u128, places),
                    moment.strip_suffix('Z'),
                ) {
                    (fraction, _) if fraction.is_empty() => write!(scratch, "{moment}"),
                    (fraction, Some(seconds)) => write!(scratch, "{seconds}{fraction}Z"),
                    (fraction, None) => write!(scratch, "{moment}T00:00:00{fraction}Z"),
                }
            }
            Self::Times(ref values, places) if values[row] != NULL => {
                let unit = 10_i128.pow(places);
                let seconds = values[row].div_euclid(unit);
                let (days, time) = (seconds.div_euclid(86_400), seconds.rem_euclid(86_400));
                let days = if days == 0 { String::new() } else { format!("{days} days ") };
                let fraction = fraction(values[row].rem_euclid(unit) as u128, places);
                write!(
                    scratch,
                    "{days}{:02}:{:02}:{:02}{fraction}",
                    time / 3600,
                    time / 60 % 60,
                    time % 60
                )
            }
            _ => Ok(()),
        };
        scratch
    }
}

fn fraction(digits: u128, places: u32) -> String {
    if digits == 0 { String::new() } else { format!(".{digits:0width$}", width = places as usize) }
}

fn divide(values: &[i128], unit: f64, out: &mut [f64]) {
    for (out, &value) in out.iter_mut().zip(values) {
        // The processor converts 64 bits by itself, and 128 through a slow routine.
        *out = match i64::try_from(value) {
            Ok(value) => value as f64 / unit,
            Err(_) if value == NULL => f64::NAN,
            Err(_) => value as f64 / unit,
        };
    }
}
