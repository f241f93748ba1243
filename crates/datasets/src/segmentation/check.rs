//! Opens every sample of a data set, to find bad files before training does.

use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;

use super::Sample;
use super::labels::LabelCounts;
use crate::dataset::{Dataset, Error, Key, Result, guarded};

/// What [`check`] found. A sample that the data set repeats counts each time.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The length of the data set.
    pub samples: usize,
    /// Pixels of each label that occurs in the good samples, after relabelling and before any
    /// other step. The ignore index is left out.
    pub class_pixels: BTreeMap<u16, u64>,
    /// Pixels that bear the ignore index.
    pub ignored_pixels: u64,
    /// What is wrong with each bad sample, in the data set's order, and once each.
    pub problems: Vec<Error>,
}

/// Decodes every image and mask, counts the labels, and runs each sample through its pipeline.
pub fn check(dataset: &dyn Dataset<Item = Sample>) -> Report {
    let stored = stored_samples(dataset);
    let outcomes: Vec<_> = stored
        .par_iter()
        .map(|&(leaf, index, _)| guarded(|| leaf.name(index), || count_labels(leaf, index)))
        .collect();
    let mut report = Report { samples: dataset.len(), ..Report::default() };
    let mut reported = HashSet::new();
    for (outcome, (.., times)) in outcomes.into_iter().zip(stored) {
        match outcome {
            Ok(counts) => counts.into_iter().for_each(|(label, pixels)| match label {
                Some(label) => *report.class_pixels.entry(label).or_default() += pixels * times,
                None => report.ignored_pixels += pixels * times,
            }),
            Err(problem) if reported.insert(problem.to_string()) => report.problems.push(problem),
            Err(_) => {}
        }
    }
    report
}

/// Each distinct sample beneath the wrappers: its data set, its index there, and its repeats.
fn stored_samples(
    dataset: &dyn Dataset<Item = Sample>,
) -> Vec<(&dyn Dataset<Item = Sample>, usize, u64)> {
    let (mut stored, mut places) = (Vec::new(), HashMap::new());
    for index in 0..dataset.len() {
        let (mut leaf, mut index) = (dataset, index);
        while let Some(inner) = leaf.delegate(index) {
            (leaf, index) = inner;
        }
        let identity = (std::ptr::from_ref(leaf).addr(), index);
        let place = *places.entry(identity).or_insert_with(|| {
            stored.push((leaf, index, 0));
            stored.len() - 1
        });
        stored[place].2 += 1;
    }
    stored
}

/// Pixels for each label, with `None` for the ignore index.
fn count_labels(
    dataset: &dyn Dataset<Item = Sample>,
    index: usize,
) -> Result<Vec<(Option<u16>, u64)>> {
    let Sample { mask, meta, .. } = dataset.original(index)?;
    let mut tally = LabelCounts::default();
    if let Some(mask) = mask {
        tally.add_runs(&mask.values, |run| run.len() as u64);
    }
    dataset.get(index, Key::new(index as u64))?;
    let class = |label| (label != meta.ignore_index).then_some(label);
    Ok(tally.counts().map(|(label, pixels)| (class(label), pixels)).collect())
}
