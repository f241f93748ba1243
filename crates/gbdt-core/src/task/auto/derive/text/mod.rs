//! The linear score of a text: a ridge model of the TF-IDF vector of its n-grams, for each target.
//!
//! Equal texts are one row of the [`matrix`], which carries the sums of their labels by fold. The
//! models without each fold, and that of all rows, are [`solve`]d together.
//!
//! Invariant: every sum over rows or texts is one of integers or an exact one, so the score does
//! not depend on threads, on batches, on ranks or on the order of the levels.

mod labels;
mod matrix;
mod solve;

use std::borrow::Cow;
use std::cmp::Reverse;

use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::random::Key;
use boskage_tensor_core::{Field, Kind, Levels};
use rayon::prelude::*;

use super::extension::by_row;
use super::{Derivation, MOST_SCORES, OutOfFold, TrainingRows};
use crate::model::{Derived, NGRAM_BUCKETS, TextScore, Vocabulary};
use crate::task::Task;
use crate::task::auto::derive::target_sums::EncodedTargets;
use crate::{Features, Result};
use labels::Labels;
use matrix::{LANES, Lanes, MOST_TERMS, Matrix};

/// Each fold is solved in one vector lane, and the last lane has all rows.
const FOLDS: usize = LANES - 1;
/// The most texts that are fitted, and the most bytes of text for every two targets.
const MOST_TEXTS: usize = 1 << 18;
const MOST_BYTES: usize = 1 << 25;
/// The terms times the targets, which bounds a model's size.
const MOST_WEIGHTS: usize = 1 << 20;
/// Stands for a missing text, or for one that is not learnt from.
const NONE: u32 = u32::MAX;

/// About the most bytes that fitting takes.
pub(super) fn bytes(field: &Field, task: &Task<'_>) -> usize {
    /// A byte of text gives up to two terms of two bytes.
    const PER_BYTE: usize = 4;
    const PER_TEXT: usize = 320;
    const PER_TERM: usize = 256;
    let Kind::Category(levels) = &field.kind else { return 0 };
    let width = EncodedTargets::count(task, MOST_SCORES);
    let text = levels.iter().map(str::len).sum::<usize>().min(MOST_BYTES / width.div_ceil(2));
    let terms = text.min(MOST_TERMS);
    let per_term = PER_TERM + 8 * width + 8 * LANES * rayon::current_num_threads();
    let by_row = 4 * (1 + width) * task.own_rows() + 12 * levels.len();
    let by_text = PER_BYTE * text + PER_TEXT * levels.len().min(MOST_TEXTS);
    4 * NGRAM_BUCKETS + per_term * terms + by_text + by_row
}

pub(super) fn fit(rows: &TrainingRows<'_>, source: u32) -> Result<Derivation> {
    let targets = Labels::new(rows.task)?;
    let (score, columns) = Corpus::read(rows, source)?.fit(rows, &targets)?;
    let names = rows.score_names(&targets, "score", rows.name(source));
    Ok(Derivation::new(Derived::TextScore(score), names, Some(OutOfFold::Columns(columns))))
}

/// A continued model keeps its score. Rows that it was fitted to would see their own labels in it,
/// so if it fits these too well they are trained on scores out of fold instead.
pub(super) fn continue_stored(rows: &TrainingRows<'_>, stored: &mut Derivation) -> Result<()> {
    let Derived::TextScore(score) = &*stored.derived else { return Ok(()) };
    let targets = Labels::new(rows.task)?;
    let corpus = Corpus::read(rows, score.source)?;
    let mut columns = corpus.scores(score, |_| true);
    // Other rows may have other commonest classes.
    if stored.is_named(&rows.score_names(&targets, "score", rows.name(score.source))) {
        let (own, out_of_fold) = corpus.fit(rows, &targets)?;
        if own == *score || fits_too_well(score, &columns, &targets, rows.task.ranks)? {
            columns = out_of_fold;
        }
    }
    stored.out_of_fold = Some(OutOfFold::Columns(columns).into());
    Ok(())
}

/// For each row that has a text, the weighted squares of its errors and of its labels.
fn squares<'a>(
    columns: &'a [Vec<f32>],
    targets: &'a Labels<'_>,
) -> impl Iterator<Item = [f64; 2]> + Clone {
    (0..columns[0].len()).filter(|&row| !columns[0][row].is_nan()).map(|row| {
        let mut sums = [0.0; 2];
        for (target, column) in columns.iter().enumerate() {
            let label = targets.value(row, target);
            sums[0] += targets.weight(row) * (label - f64::from(column[row])).powi(2);
            sums[1] += targets.weight(row) * label.powi(2);
        }
        sums
    })
}

/// Whether the errors lie below those of rows that the score had not seen, by more than chance.
fn fits_too_well(
    score: &TextScore,
    columns: &[Vec<f32>],
    targets: &Labels<'_>,
    ranks: Ranks<'_>,
) -> Result<bool> {
    const LEAST_SHARE: f64 = 0.1;
    const STANDARD_ERRORS: f64 = 3.0;
    let expected = f64::from(score.held_out_error);
    let gains = squares(columns, targets).map(|[error, label]| expected * label - error);
    let gain = ranks.sum(gains.clone())?;
    Ok(gain > STANDARD_ERRORS * ranks.sum(gains.map(|gain| gain * gain))?.sqrt()
        && gain
            > LEAST_SHARE * expected * ranks.sum(squares(columns, targets).map(|own| own[1]))?)
}

/// One column's texts.
struct Corpus<'a> {
    source: u32,
    field: &'a Field,
    levels: Levels,
    /// Each row's level, or [`NONE`].
    of_row: Vec<u32>,
}

impl<'a> Corpus<'a> {
    fn read(rows: &TrainingRows<'a>, source: u32) -> Result<Self> {
        let field = &rows.inputs.fields()[source as usize];
        // An empty share has no batch to show the levels.
        let mut levels = match rows.task.dataset.features.aligned(rows.inputs)?.features() {
            Features::Table(table) => table.texts(source as usize).map(|own| own.0.clone()),
            _ => None,
        }
        .unwrap_or_default();
        let mut of_row = Vec::with_capacity(rows.task.own_rows());
        rows.for_each_table(|_, table| {
            // The batches of a source share their levels.
            let (texts, codes) = table.texts(source as usize).expect("a text is categorical");
            levels = texts.clone();
            of_row.extend(codes.iter().map(|&code| if code.is_nan() { NONE } else { code as u32 }));
        })?;
        let is_missing = |level: usize| field.notation.plain_text(&levels[level]).is_none();
        let is_missing: Vec<bool> = (0..levels.len()).into_par_iter().map(is_missing).collect();
        let is_missing = |level: &&mut u32| is_missing.get(**level as usize) == Some(&true);
        of_row.iter_mut().filter(is_missing).for_each(|level| *level = NONE);
        Ok(Self { source, field, levels, of_row })
    }

    fn text(&self, level: u32) -> Option<Cow<'_, str>> {
        self.field.notation.plain_text(self.levels.get(level as usize)?)
    }

    /// The texts to fit, with their row counts: the commonest, with ties broken by a hash.
    fn sample(&self, targets: usize, ranks: Ranks<'_>) -> Result<Vec<(u32, u32)>> {
        let mut rows = vec![0; self.levels.len()];
        self.of_row.iter().filter(|&&level| level != NONE).for_each(|&at| rows[at as usize] += 1);
        ranks.add_counts(&mut rows)?;
        let rows = rows.into_iter().map(|rows| u32::try_from(rows).unwrap_or(u32::MAX));
        let mut sample = Vec::from_iter((0..).zip(rows).filter(|&(_, rows)| rows > 0));
        let bytes = |&(level, _): &(u32, u32)| self.levels[level as usize].len();
        let most_bytes = MOST_BYTES / targets.div_ceil(2);
        if sample.len() > MOST_TEXTS || sample.iter().map(bytes).sum::<usize>() > most_bytes {
            sample.par_sort_by_cached_key(|&(level, rows)| {
                let text = self.text(level).unwrap_or_default();
                let key = text.bytes().fold(Key::new(0), |key, byte| key.child(byte.into()));
                (Reverse(rows), key.bits(0))
            });
            let mut taken = 0;
            let fitting = sample.iter().take(MOST_TEXTS).take_while(|own| {
                taken += bytes(own);
                taken <= most_bytes
            });
            sample.truncate(fitting.count());
        }
        Ok(sample)
    }

    /// The scores of the rows whose levels are wanted, by target. Other rows get NaN.
    fn scores(&self, score: &TextScore, is_wanted: impl Fn(u32) -> bool + Sync) -> Vec<Vec<f32>> {
        by_row(self.of_row.len(), score.width, |row, out| {
            let level = Some(self.of_row[row]).filter(|&level| level != NONE && is_wanted(level));
            match level.and_then(|level| self.text(level)) {
                Some(text) => score.evaluate(&text, out),
                None => out.fill(f32::NAN),
            }
        })
    }

    /// The score of all rows, and each row's scores by the model without its fold.
    fn fit(
        &self,
        rows: &TrainingRows<'_>,
        targets: &Labels<'_>,
    ) -> Result<(TextScore, Vec<Vec<f32>>)> {
        let (width, ranks) = (targets.len(), rows.task.ranks);
        let sample = self.sample(width, ranks)?;
        let texts =
            sample.iter().map(|&(level, rows)| (self.text(level).unwrap_or_default(), rows));
        let matrix = Matrix::new(&Vec::from_iter(texts), MOST_WEIGHTS / width);
        let mut places = vec![NONE; self.levels.len()];
        sample.iter().zip(0..).for_each(|(&(level, _), place)| places[level as usize] = place);
        // The number of each row that is learnt from, its place in the matrix and its fold.
        let learnt = self.of_row.iter().enumerate().filter_map(|(row, &level)| {
            let place = *places.get(level as usize).filter(|&&place| place != NONE)?;
            Some((row, place as usize, rows.folds.among(row, FOLDS as u64) as usize))
        });
        let sums = |value: &dyn Fn(usize) -> f64| {
            let values = learnt.clone().map(|(row, place, fold)| (value(row), place, fold));
            sums_without_each_fold(values, sample.len(), ranks)
        };

        let (weight_unit, mut weights) = sums(&|row| targets.weight(row))?;
        weights.as_flattened_mut().iter_mut().for_each(|weight| *weight *= weight_unit as f32);
        let mut coefficients = vec![0.0; matrix.sizes.len() * width];
        let mut columns = vec![vec![f32::NAN; self.of_row.len()]; width];
        for (target, column) in columns.iter_mut().enumerate() {
            rows.plan.options().check_cancelled()?;
            let (unit, labels) = sums(&|row| targets.weight(row) * targets.value(row, target))?;
            let unscaled = |value: f32| value * unit as f32;
            let solution = solve::ridge(&matrix, &weights, &labels);
            for (term, (own, size)) in solution.weights.iter().zip(&matrix.sizes).enumerate() {
                coefficients[term * width + target] = unscaled(own[FOLDS] * size);
            }
            for (row, place, fold) in learnt.clone() {
                column[row] = unscaled(solution.scores[place][fold]);
            }
        }

        let sum = |at: usize| ranks.sum(squares(&columns, targets).map(|own| own[at]));
        let (error, label) = (sum(0)?, sum(1)?);
        let Matrix { mut vocabulary, mut sizes, .. } = matrix;
        if coefficients.iter().all(|&coefficient| coefficient == 0.0) {
            (vocabulary, sizes, coefficients) =
                (Vocabulary::new(Vec::new()), Vec::new(), Vec::new());
        }
        let score = TextScore {
            source: self.source,
            width,
            vocabulary,
            sizes: sizes.into(),
            weights: coefficients.into(),
            held_out_error: Some((error / label) as f32)
                .filter(|own| own.is_finite())
                .unwrap_or(1.0),
        };
        if learnt.count() < self.of_row.iter().filter(|&&level| level != NONE).count() {
            let others = self.scores(&score, |level| places[level as usize] == NONE);
            for (own, other) in columns.iter_mut().flatten().zip(others.into_iter().flatten()) {
                *own = if own.is_nan() { other } else { *own };
            }
        }
        Ok((score, columns))
    }
}

/// Sums each text's values without each fold in turn, and then with all folds. Returns the largest
/// magnitude, and the sums in units of it.
fn sums_without_each_fold(
    values: impl Iterator<Item = (f64, usize, usize)> + Clone,
    texts: usize,
    ranks: Ranks<'_>,
) -> Result<(f64, Vec<Lanes>)> {
    /// 2^32 rows of this many steps fit an `i64`.
    const STEPS: f64 = (1 << 30) as f64;
    let [_, largest] = ranks.extremes(values.clone().map(|(value, ..)| value.abs()))?;
    let unit = largest.max(f64::MIN_POSITIVE);
    let mut by_fold = vec![[0_i64; LANES]; texts];
    values.for_each(|(value, text, fold)| {
        by_fold[text][fold] += (value / unit * STEPS).round() as i64
    });
    ranks.all_sum(by_fold.as_flattened_mut())?;
    let without_each = |folds: [i64; LANES]| {
        let all: i64 = folds.iter().sum();
        folds.map(|own| ((all - own) as f64 / STEPS) as f32)
    };
    Ok((unit, by_fold.into_iter().map(without_each).collect()))
}
