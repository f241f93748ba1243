//! The values of one column.

use std::ops::Range;

use super::{Buffer, Field, Kind, Levels};
use crate::cell::Coding;

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub encoded: Buffer<f32>,
    /// The numbers, or the days since 1970, that were encoded. A coded column always has them.
    pub exact: Option<Buffer<f64>>,
    /// The numbers rounded to `f32`, where a coding or a word makes `encoded` something else.
    rounded: Option<Buffer<f32>>,
    /// Of a column of text whose levels may lack some cells, all the texts and each row's among them.
    pub texts: Option<(Levels, Buffer<f32>)>,
}

impl Column {
    pub fn plain(encoded: Buffer<f32>) -> Self {
        Self { encoded, exact: None, rounded: None, texts: None }
    }

    /// Encodes numbers, or days since 1970, in which NaN has taken the place of any marker and a
    /// [`word_code`](crate::cell::word_code) that of any word.
    pub fn wide(field: &Field, given: Buffer<f64>) -> Self {
        let (coding, origin) = match field.kind {
            Kind::Timestamp { origin } => (&Coding::Shift(origin.into()), origin.into()),
            _ => (&field.coding, 0.0),
        };
        let is_word = |value: f64| field.notation.word_of(value).is_some();
        let encode =
            |&value: &f64| if is_word(value) { value as f32 } else { coding.encode(value) };
        let encoded = given.iter().map(encode).collect();
        let exact = match field.notation.words.is_empty() {
            true => given,
            false => given.iter().map(|&v| if is_word(v) { f64::NAN } else { v }).collect(),
        };
        let rounded = || exact.iter().map(|&value| (value - origin) as f32).collect();
        Self {
            encoded,
            rounded: (!field.only_rounds()).then(rounded),
            exact: Some(exact),
            texts: None,
        }
    }

    pub fn with_texts(self, texts: (Levels, Buffer<f32>)) -> Self {
        Self { texts: Some(texts), ..self }
    }

    #[inline]
    pub fn rounded(&self) -> &[f32] {
        self.rounded.as_ref().unwrap_or(&self.encoded)
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            encoded: self.encoded.slice(rows.clone()),
            exact: self.exact.as_ref().map(|values| values.slice(rows.clone())),
            rounded: self.rounded.as_ref().map(|values| values.slice(rows.clone())),
            texts: self.texts.as_ref().map(|(all, codes)| (all.clone(), codes.slice(rows))),
        }
    }

    pub fn take(&self, rows: &[usize]) -> Self {
        Self {
            encoded: self.encoded.take(rows),
            exact: self.exact.as_ref().map(|values| values.take(rows)),
            rounded: self.rounded.as_ref().map(|values| values.take(rows)),
            texts: self.texts.as_ref().map(|(all, codes)| (all.clone(), codes.take(rows))),
        }
    }
}
