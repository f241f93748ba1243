//! The values of one column.

use std::ops::Range;

use super::{Buffer, Field, Kind};
use crate::cell::Coding;

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub encoded: Buffer<f32>,
    /// The numbers, or the days since 1970, that were encoded. A coded column always has them.
    pub exact: Option<Buffer<f64>>,
    /// The numbers rounded to `f32`, where the coding makes `encoded` something else.
    rounded: Option<Buffer<f32>>,
}

impl Column {
    pub fn plain(encoded: Buffer<f32>) -> Self {
        Self { encoded, exact: None, rounded: None }
    }

    /// Encodes numbers, or days since 1970, in which NaN has taken the place of any marker.
    pub fn wide(field: &Field, exact: Buffer<f64>) -> Self {
        let encoded = match field.kind {
            Kind::Timestamp { origin } => Coding::Shift(origin.into()),
            _ => field.coding.clone(),
        };
        let encoded = exact.iter().map(|&value| encoded.encode(value)).collect();
        let rounded = || exact.iter().map(|&value| value as f32).collect();
        Self { encoded, rounded: (field.coding != Coding::Plain).then(rounded), exact: Some(exact) }
    }

    #[inline]
    pub fn rounded(&self) -> &[f32] {
        self.rounded.as_ref().unwrap_or(&self.encoded)
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            encoded: self.encoded.slice(rows.clone()),
            exact: self.exact.as_ref().map(|values| values.slice(rows.clone())),
            rounded: self.rounded.as_ref().map(|values| values.slice(rows)),
        }
    }

    pub fn take(&self, rows: &[usize]) -> Self {
        Self {
            encoded: self.encoded.take(rows),
            exact: self.exact.as_ref().map(|values| values.take(rows)),
            rounded: self.rounded.as_ref().map(|values| values.take(rows)),
        }
    }
}
