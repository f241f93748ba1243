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
    /// A part of a date or a moment.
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
        let (value, original) = (|at| table.encoded(at)[row], |at| table.original(at, row));
        self.evaluate(table.schema().fields(), value, original, out);
    }

    /// Writes its features for one row. `value` gives an input as trees see it, and `original` its
    /// exact moment or its text, where the row has more than that value says.
    #[inline]
    pub(crate) fn evaluate<'a>(
        &self,
        inputs: &'a [Field],
        value: impl Fn(usize) -> f32,
        original: impl Fn(usize) -> Option<Cell<'a>>,
        out: &mut [f32],
    ) {
        let seconds = |source: u32| {
            let at = source as usize;
            whole_seconds(match (original(at), &inputs[at].kind) {
                (Some(Cell::Days(days)), _) => days,
                (None, &Kind::Timestamp { origin }) => f64::from(origin) + f64::from(value(at)),
                _ => f64::NAN,
            })
        };
        let text = |source: u32| {
            let at = source as usize;
            inputs[at].notation.plain_text(match (original(at), &inputs[at].kind) {
                (Some(Cell::Text(text)), _) => text,
                (None, Kind::Category(levels)) if value(at) >= 0.0 => {
                    levels.get(value(at) as usize)?
                }
                _ => return None,
            })
        };
        match self {
            Self::TargetEncoding(encoding) => {
                out.iter_mut().zip(encoding.values(&value)).for_each(|(to, from)| *to = from);
            }
            Self::DatePart { source, part } => out[0] = part.of(seconds(*source)),
            Self::DateDifference { sources: [first, second] } => {
                out[0] = dates::days_between(seconds(*first), seconds(*second));
            }
            Self::Pair { sources: [first, second], operation, .. } => {
                out[0] = operation.of(value(*first as usize), value(*second as usize));
            }
            Self::Linear(linear) => linear.evaluate(&value, out),
            Self::TextScore(score) => match text(score.source) {
                Some(text) => score.evaluate(&text, out),
                None => out.fill(f32::NAN),
            },
            Self::TextLength { source } => {
                out[0] = text(*source).map_or(f32::NAN, |text| text.chars().count() as f32);
            }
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

    fn is_sound(&self, inputs: &[Field]) -> bool {
        let all = |sources: &[u32], suits: fn(&Field) -> bool| {
            sources.iter().all(|&at| inputs.get(at as usize).is_some_and(suits))
        };
        let is_date = |field: &Field| matches!(field.kind, Kind::Timestamp { .. });
        let is_text = |field: &Field| field.notation.text.is_some();
        match self {
            Self::TargetEncoding(encoding) => encoding.is_sound(inputs),
            Self::DatePart { source, .. } => all(&[*source], is_date),
            Self::DateDifference { sources } => sources[0] != sources[1] && all(sources, is_date),
            Self::Pair { sources, first_share, .. } => {
                (0.0..=1.0).contains(first_share)
                    && sources[0] != sources[1]
                    && all(sources, |field| !field.kind.is_categorical())
            }
            Self::Linear(linear) => linear.is_sound(inputs),
            Self::TextScore(score) => score.is_sound() && all(&[score.source], is_text),
            Self::TextLength { source } => all(&[*source], is_text),
        }
    }
}

impl From<TargetEncoding> for Derived {
    fn from(encoding: TargetEncoding) -> Self {
        Self::TargetEncoding(encoding)
    }
}
