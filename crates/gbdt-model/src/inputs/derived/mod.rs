//! Features that a model computes from its inputs before the trees see a row.
//!
//! Invariant: [`Derived::evaluate`] is the one evaluation. Training and every way of scoring call
//! it, and it uses only IEEE arithmetic in a fixed order, so a row's route changes no bit.

pub(crate) mod dates;
mod list;
mod ngrams;
mod numbers;
mod target_encoding;
mod text;

use std::collections::BTreeSet;

use boskage_tensor_core::Table;
use boskage_tensor_core::calendar::SECONDS_PER_DAY;
use boskage_tensor_core::cell::Cell;

use crate::{Field, Kind};
pub use dates::{DatePart, whole_seconds};
pub use ngrams::{NGRAM_BUCKETS, for_each_ngram, is_word_ngram, words_in};
pub use numbers::{Linear, Operation, Term};
pub use target_encoding::{Lookup, TargetEncoding, category_key};
pub use text::{TextScore, Vocabulary};

/// One way of making features of a model's inputs. A source is an input's position in the schema.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "the variants describe the fields")]
pub enum Derived {
    /// What training saw of a category, a whole number or a pair of them.
    TargetEncoding(TargetEncoding),
    /// A part of a date or a moment, or of a number that is read as Unix seconds.
    DatePart { source: u32, part: DatePart },
    /// The days from the second date to the first: the difference of their [`whole_seconds`],
    /// divided by 86,400 in `f64`.
    DateDifference { sources: [u32; 2] },
    /// The first number combined with the second. In explanations, the first gets the share
    /// [`first_share`](Operation::first_share) of the credit, and the second the rest.
    Pair { sources: [u32; 2], operation: Operation, first_share: f32 },
    /// Weighted sums of standardised inputs.
    Linear(Linear),
    /// Weighted sums of a text's n-grams.
    TextScore(TextScore),
    /// The number of characters in a text.
    TextLength { source: u32 },
}

impl Derived {
    /// The inputs that it reads, each once.
    pub fn sources(&self) -> Vec<u32> {
        match self {
            Self::TargetEncoding(encoding) => encoding.sources.clone(),
            Self::DatePart { source, .. } | Self::TextLength { source } => vec![*source],
            Self::DateDifference { sources } | Self::Pair { sources, .. } => sources.to_vec(),
            Self::Linear(linear) => {
                Vec::from_iter(BTreeSet::from_iter(linear.terms.iter().map(|term| term.source)))
            }
            Self::TextScore(score) => vec![score.source],
        }
    }

    /// How many features it adds.
    pub fn width(&self) -> usize {
        match self {
            Self::TargetEncoding(encoding) => encoding.width(),
            Self::Linear(Linear { width, .. }) | Self::TextScore(TextScore { width, .. }) => *width,
            _ => 1,
        }
    }

    /// Whether it reads a cell's text.
    pub fn is_text(&self) -> bool {
        matches!(self, Self::TextScore(_) | Self::TextLength { .. })
    }

    /// Whether a set of categories can stand for a threshold on it, as XGBoost's format needs.
    pub fn fits_xgboost(&self, inputs: &[Field]) -> bool {
        let Self::TargetEncoding(encoding) = self else { return false };
        matches!(encoding.sources[..], [only] if inputs[only as usize].kind.is_categorical())
    }

    /// Writes its features for one row of a table that is aligned to the inputs.
    #[doc(hidden)]
    #[inline]
    pub fn evaluate_row(&self, table: &Table, row: usize, out: &mut [f32]) {
        let (value, original) =
            (|at| [table.encoded(at)[row]], |_, at| original_in(table, at, row));
        self.evaluate(table.schema().fields(), value, original, out, 1);
    }

    /// Writes its features for `N` rows, each feature's `stride` after the last one's.
    ///
    /// `values` gives an input as trees see it. `original` gives a row's exact number, moment or text of an
    /// input, where the row has more than that value says.
    #[inline(always)]
    pub(crate) fn evaluate<'a, const N: usize>(
        &self,
        inputs: &'a [Field],
        values: impl Fn(usize) -> [f32; N],
        original: impl Fn(usize, usize) -> Option<Cell<'a>>,
        out: &mut [f32],
        stride: usize,
    ) {
        let seconds = |row: usize, source: u32| {
            let at = source as usize;
            whole_seconds(match (original(row, at), &inputs[at].kind) {
                (Some(Cell::Days(days)), _) => days,
                // The encoded value says whether the number is a missing marker.
                (Some(Cell::Number(seconds)), _) if !values(at)[row].is_nan() => {
                    seconds / SECONDS_PER_DAY
                }
                (None, &Kind::Timestamp { origin }) => {
                    f64::from(origin) + f64::from(values(at)[row])
                }
                _ => f64::NAN,
            })
        };
        let text = |row: usize, source: u32| {
            let (at, code) = (source as usize, values(source as usize)[row]);
            inputs[at].notation.plain_text(match (original(row, at), &inputs[at].kind) {
                (Some(Cell::Text(text)), _) => text,
                (None, Kind::Category(levels)) if code >= 0.0 => levels.get(code as usize)?,
                _ => return None,
            })
        };
        let rows = out[..N].iter_mut().enumerate();
        match self {
            Self::TargetEncoding(encoding) => encoding.evaluate(&values, out, stride),
            Self::DatePart { source, part } => {
                rows.for_each(|(row, out)| *out = part.of(seconds(row, *source)));
            }
            Self::DateDifference { sources: [first, second] } => rows.for_each(|(row, out)| {
                *out = dates::days_between(seconds(row, *first), seconds(row, *second));
            }),
            Self::Pair { sources: [first, second], operation, .. } => {
                let (first, second) = (values(*first as usize), values(*second as usize));
                for (row, out) in rows {
                    *out = operation.of(first[row], second[row]);
                }
            }
            Self::Linear(linear) => linear.evaluate(&values, out, stride),
            Self::TextScore(score) => {
                for row in 0..N {
                    let out = out[row..].iter_mut().step_by(stride).take(score.width);
                    match text(row, score.source) {
                        Some(text) => score.evaluate(&text, out),
                        None => out.for_each(|out| *out = f32::NAN),
                    }
                }
            }
            Self::TextLength { source } => rows.for_each(|(row, out)| {
                *out = text(row, *source).map_or(f32::NAN, |text| text.chars().count() as f32);
            }),
        }
    }

    /// Each source's share of the credit for one of its features.
    fn shares(&self, feature: usize) -> Vec<(u32, f32)> {
        match *self {
            Self::Linear(ref linear) => linear.shares(feature),
            Self::Pair { sources: [first, second], first_share, .. } => {
                vec![(first, first_share), (second, 1.0 - first_share)]
            }
            _ => {
                let sources = self.sources();
                sources.iter().map(|&source| (source, 1.0 / sources.len() as f32)).collect()
            }
        }
    }

    pub(super) fn sources_mut(&mut self) -> Vec<&mut u32> {
        match self {
            Self::TargetEncoding(encoding) => encoding.sources.iter_mut().collect(),
            Self::DatePart { source, .. } | Self::TextLength { source } => vec![source],
            Self::DateDifference { sources } | Self::Pair { sources, .. } => {
                sources.iter_mut().collect()
            }
            Self::Linear(linear) => linear.terms.iter_mut().map(|term| &mut term.source).collect(),
            Self::TextScore(score) => vec![&mut score.source],
        }
    }

    fn is_valid(&self, inputs: &[Field]) -> bool {
        let all = |sources: &[u32], suits: fn(&Field) -> bool| {
            sources.iter().all(|&at| inputs.get(at as usize).is_some_and(suits))
        };
        let is_date = |field: &Field| matches!(field.kind, Kind::Timestamp { .. });
        let is_text = |field: &Field| field.notation.text.is_some();
        match self {
            Self::TargetEncoding(encoding) => encoding.is_valid(inputs),
            Self::DatePart { source, .. } => all(&[*source], |field| !field.kind.is_categorical()),
            Self::DateDifference { sources } => sources[0] != sources[1] && all(sources, is_date),
            Self::Pair { sources, first_share, .. } => {
                (0.0..=1.0).contains(first_share)
                    && sources[0] != sources[1]
                    && all(sources, |field| !field.kind.is_categorical())
            }
            Self::Linear(linear) => linear.is_valid(inputs),
            Self::TextScore(score) => score.is_valid() && all(&[score.source], is_text),
            Self::TextLength { source } => all(&[*source], is_text),
        }
    }
}

/// A table's cell as [`Derived::evaluate`] takes its `original`.
#[inline]
pub(crate) fn original_in(table: &Table, column: usize, row: usize) -> Option<Cell<'_>> {
    if table.schema().fields()[column].kind != Kind::Number {
        return table.original(column, row);
    }
    let rounded = || table.values(column)[row].into();
    Some(Cell::Number(table.exact(column).map_or_else(rounded, |exact| exact[row])))
}

impl From<TargetEncoding> for Derived {
    fn from(encoding: TargetEncoding) -> Self {
        Self::TargetEncoding(encoding)
    }
}
