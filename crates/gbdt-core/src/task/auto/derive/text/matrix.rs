//! The TF-IDF vectors of some texts, as the rows of a sparse matrix.
//!
//! An entry is its term's size over its text's length, so only the terms of each text are stored.

use std::array::from_fn;
use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::atomic::{AtomicU32, Ordering};

use boskage_tensor_core::math::ln;
use boskage_tensor_core::simd::vectorised;
use rayon::prelude::*;

use crate::model::{NGRAM_BUCKETS, TextScore, Vocabulary, for_each_ngram, is_word_ngram};

/// The matrix multiplies this many vectors at once, which costs little more than one.
pub(super) const LANES: usize = 8;
pub(super) type Lanes = [f32; LANES];

/// A term's number takes two bytes.
pub(super) const MOST_TERMS: usize = 1 << 16;
/// An n-gram that only one row has predicts nothing, and could reveal that row.
const FEWEST_ROWS: u32 = 2;
/// A text has about four runs of characters to each word or pair of words. This evens their lengths.
const SIZE_OF_WORDS: f64 = 2.0;

pub(super) struct Matrix {
    pub(super) vocabulary: Vocabulary,
    /// Each term's inverse document frequency, larger for words.
    pub(super) sizes: Vec<f32>,
    texts: Vec<Text>,
}

struct Text {
    terms: Box<[u16]>,
    inverse_length: f32,
}

impl Matrix {
    /// Of some texts, each with its number of rows. The terms are the commonest n-grams.
    pub(super) fn new(texts: &[(Cow<'_, str>, u32)], most_terms: usize) -> Self {
        let counts = commonest(texts, most_terms.min(MOST_TERMS));
        let all_rows: f64 = texts.iter().map(|&(_, rows)| f64::from(rows)).sum();
        let size = |&(bucket, rows): &(u32, u32)| {
            let rarity = 1.0 + ln((1.0 + all_rows) / (1.0 + f64::from(rows)));
            (if is_word_ngram(bucket) { SIZE_OF_WORDS * rarity } else { rarity }) as f32
        };
        let sizes = Vec::from_iter(counts.iter().map(size));
        let vocabulary = Vocabulary::new(counts.iter().map(|&(bucket, _)| bucket).collect());
        let texts = texts.par_iter().map_init(Vec::new, |terms, (text, _)| {
            vocabulary.find_terms(text, terms);
            let inverse_length = (1.0 / TextScore::length(&sizes, terms)) as f32;
            Text { terms: terms.iter().map(|&term| term as u16).collect(), inverse_length }
        });
        Self { texts: texts.collect(), vocabulary, sizes }
    }

    /// The matrix times a value for each term.
    pub(super) fn times(&self, by_term: &[Lanes]) -> Vec<Lanes> {
        let sized = by_term.iter().zip(&self.sizes).map(|(own, size)| own.map(|own| own * size));
        let sized = Vec::from_iter(sized);
        let product = |text: &Text| {
            vectorised(
                #[inline(always)]
                || {
                    let mut sum = [0.0; LANES];
                    for &term in &text.terms {
                        let own = &sized[usize::from(term)];
                        sum = from_fn(|lane| sum[lane] + own[lane]);
                    }
                    sum.map(|sum| sum * text.inverse_length)
                },
            )
        };
        self.texts.par_iter().with_min_len(256).map(product).collect()
    }

    /// Its transpose times a value for each text. The values are quantized, so the sums are exact.
    pub(super) fn transposed_times(&self, by_text: &[Lanes]) -> Vec<Lanes> {
        /// 2^22 texts of this many steps fit an `i64`.
        const STEPS: f64 = (1_u64 << 40) as f64;
        const FEWEST_TEXTS: usize = 2048;
        let largest =
            by_text.as_flattened().iter().fold(f32::MIN_POSITIVE, |most, own| most.max(own.abs()));
        let step = f64::from(largest) / STEPS;
        let share = self.texts.len().div_ceil(rayon::current_num_threads()).max(FEWEST_TEXTS);
        let shares = self.texts.par_chunks(share).zip(by_text.par_chunks(share));
        let sums = shares.map(|(texts, values)| {
            let mut sums = vec![Sums([0; LANES]); self.sizes.len()];
            vectorised(
                #[inline(always)]
                || {
                    for (text, values) in texts.iter().zip(values) {
                        let scale = f64::from(text.inverse_length) / step;
                        let steps = Sums(values.map(|value| (f64::from(value) * scale) as i64));
                        text.terms.iter().for_each(|&term| sums[usize::from(term)].add(&steps));
                    }
                },
            );
            sums
        });
        let sums = sums.reduce_with(|mut all, more| {
            all.iter_mut().zip(&more).for_each(|(all, more)| all.add(more));
            all
        });
        let sums = sums.unwrap_or_default().into_iter().zip(&self.sizes);
        sums.map(|(sums, size)| sums.0.map(|sum| (sum as f64 * step) as f32 * size)).collect()
    }
}

/// One cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Sums([i64; LANES]);

impl Sums {
    #[inline(always)]
    fn add(&mut self, other: &Self) {
        self.0 = from_fn(|lane| self.0[lane].wrapping_add(other.0[lane]));
    }
}

/// The buckets that most rows have, ascending, each with its number of rows.
fn commonest(texts: &[(Cow<'_, str>, u32)], most: usize) -> Vec<(u32, u32)> {
    let counts = Vec::from_iter((0..NGRAM_BUCKETS).map(|_| AtomicU32::new(0)));
    texts.par_iter().for_each_init(Vec::new, |buckets, (text, rows)| {
        buckets.clear();
        for_each_ngram(text, |bucket| buckets.push(bucket));
        buckets.sort_unstable();
        buckets.dedup();
        for &bucket in buckets.iter() {
            counts[bucket as usize].fetch_add(*rows, Ordering::Relaxed);
        }
    });
    let counts = (0_u32..).zip(counts.into_iter().map(AtomicU32::into_inner));
    let mut counts = Vec::from_iter(counts.filter(|&(_, rows)| rows >= FEWEST_ROWS));
    if counts.len() > most {
        // A bucket's first bit tells words from characters, so it must not break the ties.
        counts.select_nth_unstable_by_key(most, |&(bucket, rows)| {
            (Reverse(rows), bucket.reverse_bits())
        });
        counts.truncate(most);
        counts.sort_unstable();
    }
    counts
}
