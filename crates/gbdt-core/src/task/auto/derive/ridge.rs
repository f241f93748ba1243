//! A ridge model of standardised inputs, whose score is a feature.
//!
//! Invariant: every sum over rows is exact, so it does not depend on their order or division.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use boskage_tensor_core::ExactSum;
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::random::Key;
use boskage_tensor_core::simd::vectorised;
use rayon::prelude::*;

use super::target_sums::{EncodedTargets, FOLDS};
use super::{Derivation, MOST_SCORES, OutOfFold, TrainingRows};
use crate::Result;
use crate::model::{Derived, Linear, Term};

const MOST_TERMS: usize = 256;
const MOST_LEVELS: usize = 32;
/// Rows are sampled so that the normal equations take about this many products.
const MOST_PRODUCTS: usize = 1 << 29;
/// Values are whole numbers of 1/256 below 2^16, so `f64` adds 2^21 of their products exactly.
const UNITS: f64 = 256.0;
const LARGEST: f64 = 65_535.0;
const MOST_ROWS: usize = 1 << 19;

/// Each fold's equations, and a copy to solve.
pub(super) const BYTES: usize = (FOLDS as usize + 1) * (MOST_TERMS + MOST_SCORES).pow(2) * 8;

pub(super) fn fit(rows: &TrainingRows<'_>, sources: &[u32]) -> Result<Derivation> {
    let terms = terms(rows, sources)?;
    let targets = EncodedTargets::at_most(rows.task, MOST_SCORES)?;
    let spread = |target| {
        let square = |row| targets.weight(row) * targets.excess(row, target).powi(2);
        let squares = rows.task.ranks.sum((0..rows.task.own_rows()).map(square))?;
        Ok((squares / rows.task.rows() as f64).sqrt().max(f64::MIN_POSITIVE))
    };
    let spreads = (0..targets.len()).map(spread).collect::<Result<Vec<_>>>()?;
    let by_fold = products(rows, &terms, &targets, &spreads)?;
    let without = |left_out: Option<usize>| {
        let kept = || by_fold.iter().enumerate().filter(|(fold, _)| Some(*fold) != left_out);
        let sum = |at: usize| kept().map(|(_, own)| own[at]).sum::<f64>() / (UNITS * UNITS);
        let sums = (0..by_fold[0].len()).map(sum).collect();
        let weights = solve(sums, terms.len(), spreads.len());
        Derived::Linear(Linear { terms: terms.clone(), width: spreads.len(), weights })
    };
    let folds = (0..by_fold.len()).into_par_iter().map(|fold| without(Some(fold))).collect();
    let names = rows.score_names(&targets, "score", &format!("{} columns", sources.len()));
    Ok(Derivation::new(without(None), names, Some(OutOfFold::ByFold(rows.folds.clone(), folds))))
}

/// What one pass learns of a source.
#[derive(Default)]
struct Moments {
    present: usize,
    sum: ExactSum,
    squares: ExactSum,
    /// The rows of each category.
    levels: BTreeMap<u32, usize>,
}

impl Moments {
    /// Adds up the moments of all ranks.
    fn join(&mut self, ranks: Ranks<'_>) -> Result<()> {
        self.present = ranks.count(self.present)?;
        self.sum.sync(ranks.0)?;
        self.squares.sync(ranks.0)?;
        let own = std::mem::take(&mut self.levels).into_iter();
        for [code, rows] in ranks.gather(&Vec::from_iter(own.map(|own| [own.0 as usize, own.1])))? {
            *self.levels.entry(code as u32).or_default() += rows;
        }
        Ok(())
    }
}

/// A standardised term for each number, and for the commonest levels of each category.
pub(super) fn terms(rows: &TrainingRows<'_>, sources: &[u32]) -> Result<Vec<Term>> {
    let field = |source: u32| &rows.inputs.fields()[source as usize];
    let mut all = Vec::from_iter(sources.iter().map(|&source| (source, Moments::default())));
    rows.for_each_table(|_, table| {
        all.par_iter_mut().for_each(|(source, own)| {
            let (field, values) = (field(*source), table.encoded(*source as usize));
            let values = values.iter().map(|&value| f64::from(value));
            let values = values.filter(|&at| !at.is_nan() && field.notation.word_of(at).is_none());
            own.present += values.clone().count();
            if field.kind.is_categorical() {
                values.for_each(|code| *own.levels.entry(code as u32).or_default() += 1);
            } else {
                own.sum.extend(values.clone());
                own.squares.extend(values.map(|value| value * value));
            }
        });
    })?;
    let mut terms = Vec::new();
    for (source, mut own) in all {
        own.join(rows.task.ranks)?;
        let present = own.present.max(1) as f64;
        let term = |level, sum: f64, squares: f64| {
            let mean = sum / present;
            let scale = (1.0 / (squares / present - mean * mean).sqrt()) as f32;
            let scale = if scale.is_finite() { scale } else { 0.0 };
            Term { source, level, centre: mean as f32, scale }
        };
        if !field(source).kind.is_categorical() {
            terms.push(term(None, own.sum.value(), own.squares.value()));
            continue;
        }
        let mut levels = Vec::from_iter(own.levels);
        levels.sort_by_key(|&(_, rows)| Reverse(rows));
        levels.resize(levels.len().clamp(1, MOST_LEVELS), (0, 0));
        terms.extend(levels.iter().map(|&(code, rows)| term(Some(code), rows as f64, rows as f64)));
    }
    terms.truncate(MOST_TERMS);
    Ok(terms)
}

/// For each fold and term, the sums of its products with each term from itself on and with each
/// standardised target.
fn products(
    rows: &TrainingRows<'_>,
    terms: &[Term],
    targets: &EncodedTargets<'_>,
    spreads: &[f64],
) -> Result<Vec<Vec<f64>>> {
    let width = terms.len() + spreads.len();
    let sample = (MOST_PRODUCTS / (terms.len() * width).max(1)).min(MOST_ROWS);
    let key = Key::new(u64::from_le_bytes(*b"ridgefit"));
    let span = rows.task.span;
    let is_drawn =
        |row: usize| key.below((span.first + row) as u64, span.total as u64) < sample as u64;
    let mut by_fold = vec![vec![0.0; terms.len() * width]; FOLDS as usize];
    rows.for_each_table(|first, table| {
        let columns = Vec::from_iter(terms.iter().map(|term| table.encoded(term.source as usize)));
        by_fold.par_iter_mut().zip(0..FOLDS as u8).for_each(|(sums, fold)| {
            let is_own = |&row: &usize| rows.folds.of(row) == fold && is_drawn(row);
            let mut values = Vec::with_capacity(width);
            for row in (first..first + table.rows()).filter(is_own) {
                let inputs = terms.iter().zip(&columns);
                let inputs = inputs.map(|(term, column)| term.standardised(column[row - first]));
                let labels = (0..spreads.len()).map(|at| targets.excess(row, at) / spreads[at]);
                let units = UNITS * targets.weight(row).sqrt();
                let quantize = |value: f64| (value * units).clamp(-LARGEST, LARGEST).round();
                values.clear();
                values.extend(inputs.chain(labels).map(quantize));
                vectorised(
                    #[inline(always)]
                    || {
                        for (at, sums) in sums.chunks_exact_mut(width).enumerate() {
                            let (own, others) = (values[at], &values[at..]);
                            sums[at..].iter_mut().zip(others).for_each(|(sum, x)| *sum += own * x);
                        }
                    },
                );
            }
        });
    })?;
    for sums in &mut by_fold {
        let mut whole = Vec::from_iter(sums.iter().map(|&sum| sum as i64));
        rows.task.ranks.all_sum(&mut whole)?;
        *sums = whole.into_iter().map(|sum| sum as f64).collect();
    }
    Ok(by_fold)
}

/// The weights, term by term, from the [`products`]. The equations are symmetric and positive
/// definite, so Gaussian elimination needs no pivots and only their upper half.
pub(super) fn solve(mut sums: Vec<f64>, terms: usize, targets: usize) -> Vec<f32> {
    /// The L2 penalty of a prior under which the terms explain four fifths of the labels' variance.
    const PENALTY_PER_TERM: f64 = 0.25;
    let width = terms + targets;
    (0..terms).for_each(|at| sums[at * width + at] += PENALTY_PER_TERM * terms as f64);
    for pivot in 0..terms {
        let (above, below) = sums.split_at_mut((pivot + 1) * width);
        let line = &above[pivot * width..];
        for (at, other) in (pivot + 1..).zip(below.chunks_mut(width)) {
            let factor = line[at] / line[pivot];
            other[at..].iter_mut().zip(&line[at..]).for_each(|(to, from)| *to -= factor * from);
        }
    }
    let mut weights = vec![0.0; terms * targets];
    for (at, line) in sums.chunks(width).enumerate().rev() {
        for target in 0..targets {
            let later = (at + 1..terms).map(|term| line[term] * weights[term * targets + target]);
            weights[at * targets + target] = (line[terms + target] - later.sum::<f64>()) / line[at];
        }
    }
    // An overflow becomes 0 here, and the trainer then refuses the labels.
    weights.into_iter().map(|weight| if weight.is_finite() { weight as f32 } else { 0.0 }).collect()
}

#[cfg(test)]
mod tests {
    use boskage_tensor_core::Table;

    use super::*;
    use crate::task::{Plan, Roles, Task};

    #[test]
    fn the_score_recovers_a_linear_label_of_numbers_and_levels() {
        let draws = |stream| (0..2000).map(move |row| Key::new(stream).unit(row));
        let (a, b) = (Vec::from_iter(draws(0)), Vec::from_iter(draws(1)));
        let is_red = Vec::from_iter(draws(2).map(|draw| draw < 0.3));
        let label = |row: usize| 3.0 * a[row] - b[row] + f64::from(is_red[row]);
        let table = Table::builder()
            .numbers("a", a.iter().map(|a| 1e4 + 100.0 * a))
            .numbers("a + b", a.iter().zip(&b).map(|(a, b)| a + b))
            .categories("red", &is_red)
            .numbers("y", (0..2000).map(label));
        let (table, plan) = (table.build().unwrap(), Plan::default());
        let task = Task::new(&table, &Roles::label("y"), None).unwrap();
        let inputs = task.dataset.schema().unwrap();
        let fitted =
            fit(&TrainingRows::new(&task, &inputs, 0, &plan).unwrap(), &[0, 1, 2]).unwrap();
        let mean = (0..2000).map(label).sum::<f64>() / 2000.0;
        for row in 0..2000 {
            let mut score = [0.0];
            fitted.derived.evaluate_row(&table, row, &mut score);
            assert!((mean + f64::from(score[0]) - label(row)).abs() < 0.02, "row {row}");
        }
    }
}
