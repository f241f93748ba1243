//! Derived features and columns of text, as a version 2 file holds them. Variants may be appended.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{damaged, wire};
use crate::{Derived as Public, Field, ModelError, Schema, Vocabulary};

/// A way of deriving features, with their names. They follow the inputs, in this order.
#[derive(Serialize, Deserialize)]
pub(super) enum Derived {
    TargetEncoding(Vec<String>, wire::TargetEncoding),
    DatePart(Vec<String>, u32, wire::DatePart),
    DateDifference(Vec<String>, [u32; 2]),
    Pair(Vec<String>, [u32; 2], wire::Operation, f32),
    Linear(Vec<String>, wire::Linear),
    TextScore(Vec<String>, TextScore),
    TextLength(Vec<String>, u32),
}

#[derive(Serialize, Deserialize)]
pub(super) struct TextScore {
    source: u32,
    width: usize,
    /// How far each term's bucket lies above the one before, which mostly takes one byte.
    gaps: Vec<u32>,
    sizes: Arc<[f32]>,
    weights: Arc<[f32]>,
    held_out_error: f32,
}

impl From<crate::TextScore> for TextScore {
    fn from(score: crate::TextScore) -> Self {
        let crate::TextScore { source, width, vocabulary, sizes, weights, held_out_error } = score;
        let gap = |last: &mut u32, &bucket: &u32| Some(bucket - std::mem::replace(last, bucket));
        let gaps = vocabulary.buckets().iter().scan(0, gap).collect();
        Self { source, width, gaps, sizes, weights, held_out_error }
    }
}

impl From<TextScore> for crate::TextScore {
    fn from(score: TextScore) -> Self {
        let TextScore { source, width, gaps, sizes, weights, held_out_error } = score;
        let bucket = |last: &mut u32, gap: u32| {
            *last = last.saturating_add(gap);
            Some(*last)
        };
        let vocabulary = Vocabulary::new(gaps.into_iter().scan(0, bucket).collect());
        Self { source, width, vocabulary, sizes, weights, held_out_error }
    }
}

impl Derived {
    pub(super) fn new(names: Vec<String>, derived: Public) -> Self {
        match derived {
            Public::TargetEncoding(encoding) => Self::TargetEncoding(names, encoding.into()),
            Public::DatePart { source, part } => Self::DatePart(names, source, part.into()),
            Public::DateDifference { sources } => Self::DateDifference(names, sources),
            Public::Pair { sources, operation, first_share } => {
                Self::Pair(names, sources, operation.into(), first_share)
            }
            Public::Linear(linear) => Self::Linear(names, linear.into()),
            Public::TextScore(score) => Self::TextScore(names, score.into()),
            Public::TextLength { source } => Self::TextLength(names, source),
        }
    }

    pub(super) fn into_parts(self) -> (Vec<String>, Public) {
        match self {
            Self::TargetEncoding(names, own) => (names, Public::TargetEncoding(own.into())),
            Self::DatePart(names, source, part) => {
                (names, Public::DatePart { source, part: part.into() })
            }
            Self::DateDifference(names, sources) => (names, Public::DateDifference { sources }),
            Self::Pair(names, sources, operation, first_share) => {
                (names, Public::Pair { sources, operation: operation.into(), first_share })
            }
            Self::Linear(names, linear) => (names, Public::Linear(linear.into())),
            Self::TextScore(names, score) => (names, Public::TextScore(score.into())),
            Self::TextLength(names, source) => (names, Public::TextLength { source }),
        }
    }
}

/// The inputs whose text is read.
pub(super) fn texts(schema: &Schema) -> Vec<(u32, wire::TextUse)> {
    let fields = (0..).zip(schema.fields());
    fields.filter_map(|(at, field)| Some((at, field.notation.text?.into()))).collect()
}

pub(super) fn mark_texts(
    texts: Vec<(u32, wire::TextUse)>,
    inputs: &mut [Field],
) -> Result<(), ModelError> {
    for (at, text) in texts {
        let field = inputs
            .get_mut(at as usize)
            .ok_or_else(|| damaged("a column of text is not among its inputs"))?;
        field.notation.text = Some(text.into());
    }
    Ok(())
}
