//! Learnt directions: sums of standardised numbers along which the labels change.
//!
//! A tree cuts across one axis at a time, so it needs many splits for a slanted boundary, and one
//! for a threshold on the right sum. Random sums were no help.
//!
//! Invariant: they are fitted to a sample by row number, in one thread and a fixed order. They
//! have seen those rows' labels, so only held-out rows can tell what they are worth.

mod local;
mod network;

use boskage_tensor_core::random::Key;

use super::{Derivation, MOST_SCORES, TrainingRows, ridge};
use crate::model::{Derived, Linear};
use crate::task::auto::derive::target_sums::EncodedTargets;
use crate::{Objective, Result};

/// How many directions one recipe gives.
pub(super) const WIDTH: usize = 32;
const SAMPLE_ROWS: usize = 8192;
/// The sample, a whitened copy and its labels.
pub(super) const BYTES: usize = SAMPLE_ROWS * 256 * 4;

/// How directions are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::task::auto) enum Directions {
    /// The hidden units of a small neural network under an L1 penalty, so that each has few terms.
    Sparse,
    /// The same under weight decay alone.
    Dense,
    /// The same of decorrelated inputs, which finds small differences between similar columns.
    Whitened,
    /// The slopes of ridge models, each fitted to the neighbours of a random row.
    Local,
}

/// Some rows, each with its standardised inputs and targets.
struct Sample {
    inputs: Vec<Vec<f32>>,
    /// 0 or 1 for each class that has a target; else standardised labels.
    targets: Vec<Vec<f32>>,
    are_classes: bool,
    /// Their mean is 1.
    weights: Vec<f32>,
}

pub(super) fn fit(
    rows: &TrainingRows<'_>,
    sources: &[u32],
    how: Directions,
    seed: u64,
) -> Result<Derivation> {
    let terms = ridge::terms(rows, sources)?;
    let task = rows.task.sample(SAMPLE_ROWS, seed)?;
    let columns = Vec::from_iter(terms.iter().map(|term| task.feature(term.source as usize)));
    let inputs_of = |row: usize| {
        terms.iter().zip(&columns).map(|(term, own)| term.standardised(own[row]) as f32).collect()
    };
    let encoded = EncodedTargets::at_most(&task, MOST_SCORES)?;
    let are_classes =
        matches!(task.objective, Objective::Softmax { .. }) || task.objective.has_two_classes();
    let spreads = Vec::from_iter((0..encoded.len()).map(|at| {
        let squares: f64 = (0..task.rows()).map(|row| encoded.excess(row, at).powi(2)).sum();
        (squares / task.rows() as f64).sqrt().max(f64::MIN_POSITIVE)
    }));
    let target = |row: usize, at: usize| match (encoded.excess(row, at), are_classes) {
        (excess, true) => f32::from(excess > 0.0),
        (excess, false) => (excess / spreads[at]).clamp(-5.0, 5.0) as f32,
    };
    let all = || 0..task.rows();
    let sample = Sample {
        inputs: all().map(inputs_of).collect(),
        targets: all().map(|row| (0..spreads.len()).map(|at| target(row, at)).collect()).collect(),
        are_classes,
        weights: all().map(|row| encoded.weight(row) as f32).collect(),
    };

    let key = Key::new(seed).child(u64::from_le_bytes(*b"oblique "));
    let by_term = match how {
        Directions::Sparse => network::first_layer(&sample, 0.02, 0.1, key),
        Directions::Dense => network::first_layer(&sample, 0.2, 0.0, key),
        Directions::Whitened => whitened(sample, key),
        Directions::Local => local::slopes(&sample, key),
    };
    // An overflow becomes 0 here, and the trainer then refuses the labels.
    let weights = by_term.concat().into_iter().map(|own| if own.abs() < 1e6 { own } else { 0.0 });
    let linear = Linear { terms, width: WIDTH, weights: weights.collect() };
    let names = (1..=WIDTH).map(|at| format!("direction {at}({} columns)", sources.len()));
    Ok(Derivation::new(Derived::Linear(linear), names.collect(), None))
}

/// With the inputs' covariance `L Lᵀ`, the network sees `L⁻¹ x`, so its weights `w` are `L⁻ᵀ w` on `x`.
fn whitened(mut sample: Sample, key: Key) -> Vec<[f32; WIDTH]> {
    let lower = cholesky(&sample.inputs);
    for row in &mut sample.inputs {
        for (at, line) in lower.iter().enumerate() {
            let known: f32 = line[..at].iter().zip(&*row).map(|(a, b)| a * b).sum();
            row[at] = (row[at] - known) / line[at];
        }
    }
    let mut weights = network::first_layer(&sample, 0.05, 0.0, key);
    for (at, line) in lower.iter().enumerate().rev() {
        let own = weights[at].map(|weight| weight / line[at]);
        weights[at] = own;
        (0..at).for_each(|earlier| add(&mut weights[earlier], -line[earlier], &own));
    }
    weights
}

/// The lines of the lower triangular factor of the rows' covariance.
fn cholesky(rows: &[Vec<f32>]) -> Vec<Vec<f32>> {
    /// Added to each variance, so that copies of a column do not magnify their rounding.
    const FLOOR: f32 = 0.02;
    let mut lower = Vec::<Vec<f32>>::new();
    for at in 0..rows[0].len() {
        let mut line = vec![0.0; at + 1];
        rows.iter().for_each(|row| add(&mut line, row[at] / rows.len() as f32, row));
        for (earlier, above) in lower.iter().enumerate() {
            let known: f32 = above[..earlier].iter().zip(&line).map(|(a, b)| a * b).sum();
            line[earlier] = (line[earlier] - known) / above[earlier];
        }
        let known: f32 = line[..at].iter().map(|own| own * own).sum();
        line[at] = ((line[at] - known).max(0.0) + FLOOR).sqrt();
        lower.push(line);
    }
    lower
}

/// Element by element, so the width of a processor's vectors changes no bit.
#[inline(always)]
fn add(sums: &mut [f32], factor: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}
