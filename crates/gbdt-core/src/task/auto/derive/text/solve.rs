//! Ridge regression by conjugate gradients, for every fold at once.
//!
//! Each step fits rarer directions than the last, so stopping early is a stronger penalty. The step
//! that does best out of fold is kept, and a text that says nothing gets no weights at all.

use std::array::from_fn;

use boskage_tensor_core::ExactSum;

use super::FOLDS;
use super::matrix::{LANES, Lanes, Matrix};

/// For texts of length 1 and rows of mean weight 1.
const PENALTY: f32 = 1.0;
const MOST_STEPS: usize = 40;
/// The search ends after this many steps that each gained less than this share of the gain so far.
const PATIENCE: usize = 3;
const LEAST_GAIN: f64 = 5e-4;

#[derive(Clone)]
pub(super) struct Solution {
    /// By term.
    pub(super) weights: Vec<Lanes>,
    /// By text.
    pub(super) scores: Vec<Lanes>,
}

/// `rows` and `labels` hold each text's sums of weights and of weighted labels, lane by lane.
pub(super) fn ridge(matrix: &Matrix, rows: &[Lanes], labels: &[Lanes]) -> Solution {
    let zeros = |count| vec![[0.0; LANES]; count];
    let mut current = Solution { weights: zeros(matrix.sizes.len()), scores: zeros(rows.len()) };
    let (mut best, mut best_gain, mut stale) = (current.clone(), 0.0, 0);
    let mut residual = matrix.transposed_times(labels);
    let (mut direction, mut squares) = (residual.clone(), dot(&residual, &residual));
    for _ in 0..MOST_STEPS {
        let scores = matrix.times(&direction);
        let weighted = scores.iter().zip(rows).map(|(a, b)| from_fn(|lane| a[lane] * b[lane]));
        let mut curvature = matrix.transposed_times(&Vec::from_iter(weighted));
        add(&mut curvature, [PENALTY; LANES], &direction);
        let step = ratio(squares, dot(&direction, &curvature));
        add(&mut current.weights, step, &direction);
        add(&mut current.scores, step, &scores);

        let gain = gain_out_of_fold(&current.scores, rows, labels);
        stale = if gain > best_gain * (1.0 + LEAST_GAIN) { 0 } else { stale + 1 };
        if gain > best_gain {
            best.clone_from(&current);
            best_gain = gain;
        }
        if stale == PATIENCE {
            break;
        }
        add(&mut residual, step.map(|step| -step), &curvature);
        let earlier = std::mem::replace(&mut squares, dot(&residual, &residual));
        let kept = ratio(squares, earlier);
        for (own, residual) in direction.iter_mut().zip(&residual) {
            *own = from_fn(|lane| residual[lane] + kept[lane] * own[lane]);
        }
    }
    best
}

/// How far the scores lower the squared error of the rows that each lane left out.
fn gain_out_of_fold(scores: &[Lanes], rows: &[Lanes], labels: &[Lanes]) -> f64 {
    ExactSum::from_iter(scores.iter().zip(rows).zip(labels).map(|((scores, rows), labels)| {
        let gain = |fold: usize| {
            let left_out = |sums: &Lanes| f64::from(sums[FOLDS]) - f64::from(sums[fold]);
            let score = f64::from(scores[fold]);
            score * (2.0 * left_out(labels) - score * left_out(rows))
        };
        (0..FOLDS).map(gain).sum()
    }))
    .value()
}

fn dot(a: &[Lanes], b: &[Lanes]) -> [f64; LANES] {
    a.iter().zip(b).fold([0.0; LANES], |sums, (a, b)| {
        from_fn(|lane| sums[lane] + f64::from(a[lane]) * f64::from(b[lane]))
    })
}

/// 0 in a lane that has converged.
fn ratio(above: [f64; LANES], below: [f64; LANES]) -> Lanes {
    from_fn(|lane| if below[lane] > 0.0 { (above[lane] / below[lane]) as f32 } else { 0.0 })
}

fn add(to: &mut [Lanes], times: Lanes, from: &[Lanes]) {
    for (to, from) in to.iter_mut().zip(from) {
        *to = from_fn(|lane| to[lane] + times[lane] * from[lane]);
    }
}
