//! Follows the evaluation sets through a training, and keeps their history.

use boskage_tensor_core::Collective;
use ndarray::Array2;

use super::metrics::Metrics;
use super::vector::add_vectors;
use crate::device::{BinnedTree, Scorer};
use crate::{Error, Result, Targets};

/// One metric on one evaluation set, round by round.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Curve {
    /// The set's name.
    pub set: String,
    /// The metric's name.
    pub metric: String,
    /// Whether a higher value is a better one.
    pub higher_is_better: bool,
    /// The value after each round.
    pub values: Vec<f64>,
}

/// An evaluation set whose margins a device follows.
pub(super) struct Watched<'a> {
    pub(super) name: &'a str,
    pub(super) scorer: Box<dyn Scorer + 'a>,
    /// With vector leaves the margins are here, and the scorer only finds each row's leaf.
    pub(super) on_host: Option<Array2<f32>>,
    pub(super) targets: &'a Targets<'a>,
}

pub(super) struct Evaluation<'a> {
    pub(super) sets: Vec<Watched<'a>>,
    pub(super) metrics: Metrics<'a>,
}

impl Evaluation<'_> {
    /// A curve with no values for each set and then each metric.
    pub(super) fn empty_history(&self) -> Vec<Curve> {
        let Metrics { named, custom, .. } = &self.metrics;
        let named = named.iter().map(|metric| (metric.label(), metric.higher_is_better()));
        let all = named.chain(custom.iter().map(|own| (own.name(), own.higher_is_better())));
        let mut history = Vec::new();
        for set in &self.sets {
            history.extend(all.clone().map(|(metric, higher_is_better)| Curve {
                set: set.name.to_owned(),
                metric,
                higher_is_better,
                values: Vec::new(),
            }));
        }
        history
    }

    pub(super) fn add_tree(&mut self, tree: &BinnedTree, output: usize) -> Result<()> {
        self.sets.iter_mut().try_for_each(|set| set.scorer.add_tree(tree, output))
    }

    /// Adds a tree whose leaves are these vectors, by node.
    pub(super) fn add_vectors(&mut self, tree: &BinnedTree, vectors: &[Vec<f32>]) -> Result<()> {
        for Watched { scorer, on_host, .. } in &mut self.sets {
            let margins = on_host.as_mut().expect("vector leaves have their margins on the host");
            add_vectors(margins, &scorer.find_leaves(tree)?, vectors);
        }
        Ok(())
    }

    pub(super) fn margins(&mut self, set: usize) -> Result<Array2<f32>> {
        let Watched { scorer, on_host, .. } = &mut self.sets[set];
        on_host.clone().map_or_else(|| scorer.margins(), Ok)
    }

    /// Adds each metric's present value to its curve.
    pub(super) fn record(
        &mut self,
        history: &mut [Curve],
        collective: &dyn Collective,
    ) -> Result<()> {
        let mut values = Vec::with_capacity(history.len());
        for Watched { name, scorer, on_host, targets } in &mut self.sets {
            let own = match on_host {
                Some(margins) => self.metrics.evaluate_in_place(margins, targets, collective),
                None => self.metrics.evaluate(scorer.margins()?, targets, collective),
            };
            values.extend(own.map_err(|error| in_set(name, error))?);
        }
        history.iter_mut().zip(values).for_each(|(curve, value)| curve.values.push(value));
        Ok(())
    }
}

pub(crate) fn in_set(name: &str, source: Error) -> Error {
    match source {
        Error::Cancelled => source,
        _ => Error::EvalSet { name: name.to_owned(), source: source.into() },
    }
}
