//! The values of one column.

use std::ops::Range;

use super::{Buffer, Field, Kind, Levels};
use crate::CollectiveError;
use crate::cell::Coding;
use crate::collective::Route;

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub encoded: Buffer<f32>,
    /// The numbers, or the days since 1970, that were encoded. A coded column always has them.
    pub exact: Option<Buffer<f64>>,
    /// The numbers rounded to `f32`, where a coding or a word makes `encoded` something else.
    pub rounded: Option<Buffer<f32>>,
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

    #[inline]
    pub fn rounded(&self) -> &[f32] {
        self.rounded.as_ref().unwrap_or(&self.encoded)
    }

    /// As [`Table::texts`](super::Table::texts).
    pub fn texts<'a>(&'a self, kind: &'a Kind) -> Option<(&'a Levels, &'a Buffer<f32>)> {
        match (&self.texts, kind) {
            (Some((texts, codes)), _) => Some((texts, codes)),
            (None, Kind::Category(levels)) => Some((levels, &self.encoded)),
            (None, _) => None,
        }
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            encoded: self.encoded.slice(rows.clone()),
            exact: self.exact.as_ref().map(|values| values.slice(rows.clone())),
            rounded: self.rounded.as_ref().map(|values| values.slice(rows.clone())),
            texts: self.texts.as_ref().map(|(all, codes)| (all.clone(), codes.slice(rows))),
        }
    }

    /// The cells that arrive by a route. The ranks first agree on whether exact values and texts go
    /// too, since a rank with no rows cannot tell.
    pub fn moved(&self, field: &Field, route: &Route<'_>) -> Result<Self, CollectiveError> {
        let carry = |values: &Buffer<f32>| route.carry(|row| [values[row]]).map(Buffer::from);
        let has_exact = self.exact.is_some() && !(self.encoded.is_empty() && field.only_rounds());
        let is_kept = [has_exact || !field.only_rounds(), self.texts.is_none()].map(usize::from);
        let [with_exact, without_texts] = route.ranks().counts(is_kept)?;
        let origin = if let Kind::Timestamp { origin } = field.kind { origin.into() } else { 0.0 };
        let exact = |row: usize| match &self.exact {
            Some(exact) => [exact[row]],
            None => [origin + f64::from(self.encoded[row])],
        };
        let rounded = || route.carry(|row| [self.rounded()[row]]).map(Buffer::from);
        let texts = self.texts.as_ref().filter(|_| without_texts == 0);
        Ok(Self {
            encoded: carry(&self.encoded)?,
            exact: (with_exact > 0).then(|| route.carry(exact)).transpose()?.map(Buffer::from),
            rounded: (!field.only_rounds()).then(rounded).transpose()?,
            texts: texts.map(|(all, codes)| Ok((all.clone(), carry(codes)?))).transpose()?,
        })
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
