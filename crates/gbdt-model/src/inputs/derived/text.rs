//! A linear score of a text: the TF-IDF vector of its hashed n-grams, times some weights.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};

use super::ngrams::{NGRAM_BUCKETS, for_each_ngram};

/// The buckets of n-grams that count, which are called terms. Clones share them.
#[derive(Clone, Debug)]
pub struct Vocabulary {
    buckets: Arc<[u32]>,
    /// For each 32 buckets, a bit for each that is a term, and how many terms come before them.
    index: Arc<OnceLock<Vec<(u32, u32)>>>,
}

impl PartialEq for Vocabulary {
    fn eq(&self, other: &Self) -> bool {
        self.buckets == other.buckets
    }
}

impl Vocabulary {
    /// Of these buckets, which ascend.
    pub fn new(buckets: Vec<u32>) -> Self {
        Self { buckets: buckets.into(), index: Arc::default() }
    }

    /// Each term's bucket.
    pub fn buckets(&self) -> &[u32] {
        &self.buckets
    }

    /// Leaves in `terms` those that the text has, ascending and each once.
    pub fn find_terms(&self, text: &str, terms: &mut Vec<u32>) {
        let index = self.index.get_or_init(|| {
            let mut index = vec![(0, 0); NGRAM_BUCKETS / 32];
            for (term, &bucket) in self.buckets.iter().enumerate().rev() {
                let (bits, before) = &mut index[bucket as usize / 32];
                (*bits, *before) = (*bits | 1 << (bucket % 32), term as u32);
            }
            index
        });
        terms.clear();
        for_each_ngram(text, |bucket| {
            let ((bits, before), bit) = (index[bucket as usize / 32], 1 << (bucket % 32));
            if bits & bit != 0 {
                terms.push(before + (bits & (bit - 1)).count_ones());
            }
        });
        terms.sort_unstable();
        terms.dedup();
    }
}

/// `width` linear scores of a text. It holds hashes and numbers, and no text.
#[derive(Clone, Debug, PartialEq)]
pub struct TextScore {
    /// The input's position in the schema.
    pub source: u32,
    /// How many scores there are.
    pub width: usize,
    /// The terms.
    pub vocabulary: Vocabulary,
    /// Each term's size in a text that has it. A text's sizes are then scaled to length 1.
    pub sizes: Arc<[f32]>,
    /// For each term, its weight in each score times its size.
    pub weights: Arc<[f32]>,
    /// The squared error on rows that it was not fitted to, as a share of the labels' variance.
    pub held_out_error: f32,
}

impl TextScore {
    /// Writes the scores of a text, which are 0 if it has none of the terms.
    pub fn evaluate<'a>(&self, text: &str, out: impl IntoIterator<Item = &'a mut f32>) {
        thread_local!(static TERMS: Cell<Vec<u32>> = const { Cell::new(Vec::new()) });
        let mut terms = TERMS.take();
        self.vocabulary.find_terms(text, &mut terms);
        let length = Self::length(&self.sizes, &terms);
        for (at, out) in out.into_iter().enumerate() {
            let weight = |&term: &u32| f64::from(self.weights[term as usize * self.width + at]);
            let score = (terms.iter().map(weight).fold(0.0, |sum, own| sum + own) / length) as f32;
            *out = score.clamp(f32::MIN, f32::MAX);
        }
        TERMS.set(terms);
    }

    /// The Euclidean length of a text with these terms, or 1 if it has none.
    pub fn length(sizes: &[f32], terms: &[u32]) -> f64 {
        let square =
            |&term: &u32| f64::from(sizes[term as usize]) * f64::from(sizes[term as usize]);
        if terms.is_empty() { 1.0 } else { terms.iter().map(square).sum::<f64>().sqrt() }
    }

    pub(super) fn is_valid(&self) -> bool {
        let buckets = self.vocabulary.buckets();
        self.width > 0
            && buckets.is_sorted_by(|a, b| a < b)
            && buckets.last().is_none_or(|&last| (last as usize) < NGRAM_BUCKETS)
            && self.sizes.len() == buckets.len()
            && self.sizes.iter().all(|&size| size > 0.0 && size.is_finite())
            && buckets.len().checked_mul(self.width) == Some(self.weights.len())
            && self.weights.iter().all(|weight| weight.is_finite())
            && self.held_out_error.is_finite()
    }
}
