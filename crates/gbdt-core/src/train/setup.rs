//! Starts the device and the loss.
//!
//! They borrow what they read, so there are three layers, each borrowing from the one before:
//! [`Inputs`], [`Setup`], and the [`Booster`] that a setup starts.

use ndarray::CowArray;

use super::booster::Booster;
use super::dropout::Dropout;
use super::evaluation::{Evaluation, Watched, in_set};
use super::inputs::Inputs;
use super::refit::Refit;
use super::vector::{VectorLeaves, row_major};
use super::{Metrics, intercepts};
use crate::data::sampled_rows;
use crate::device::Job;
use crate::grow::{Grower, PROBES};
use crate::model::ModelParts;
use crate::objective::{GradientSource, LossInputs, Weights};
use crate::{Objective, Result};

/// What is derived from the inputs, for the device and the loss to borrow.
pub(super) struct Setup<'a> {
    inputs: &'a Inputs<'a>,
    labels: Vec<&'a [f32]>,
    weights: Weights<'a>,
    grower: Grower<'a>,
    probes: Vec<usize>,
}

impl<'a> Setup<'a> {
    pub(super) fn new(inputs: &'a Inputs<'a>) -> Result<Self> {
        let Inputs { settings, objective, .. } = inputs;
        let (bins, ranks) = (&*inputs.rows.bins, inputs.options.ranks());
        let mut grower =
            Grower::new(settings, objective, &bins.schema, bins.span.total as u64, ranks.0)?;
        grower.steps_read_disk = ranks.any(bins.matrix.is_on_disk())?;
        Ok(Self {
            inputs,
            labels: inputs.label_columns(),
            weights: Weights::new(inputs.targets(), settings.scale_pos_weight),
            grower,
            probes: sampled_rows(bins.span, PROBES),
        })
    }

    /// Starts the device and the loss. `parts` are the model before the first round.
    pub(super) fn start(&'a self, parts: &ModelParts) -> Result<Booster<'a>> {
        let Self { inputs, grower, labels, weights, .. } = self;
        let Inputs { settings, objective, options, outputs, .. } = inputs;
        let (bins, ranks) = (&*inputs.rows.bins, options.ranks());
        let targets = inputs.targets();
        let loss = LossInputs { targets, labels, weights, span: bins.span, ranks };
        let source = match (options.objective, objective) {
            (None, Objective::Custom) => None,
            (custom, _) => Some(GradientSource::new(objective, custom, *outputs, settings, loss)?),
        };
        let refit = match options.objective {
            None => Refit::new(objective, *outputs, settings, &grower.rules.directions, loss)?,
            Some(_) => None,
        };
        let evaluation = self.evaluation(parts)?;

        let start = inputs.first_margins()?;
        let vectors = settings.has_vector_leaves(*outputs);
        let vectors = vectors.then(|| VectorLeaves::new(inputs, grower, loss, start));
        let start = if vectors.is_some() { intercepts::zero_column(start.nrows()) } else { start };
        let learner = bins.matrix.learner(Job {
            start,
            labels: if vectors.is_some() { &labels[..1] } else { labels },
            weights: weights.of(0),
            first_row: bins.span.first as u64,
            probes: &self.probes,
            rules: &grower.rules,
            collective: ranks.0,
        })?;
        let forks = (1..rayon::current_num_threads().min(start.ncols())).map(|_| learner.fork());
        let forks = forks.map_while(Result::transpose).collect::<Result<_>>()?;
        let dropout = Dropout::new(settings);
        Ok(Booster { inputs, grower, source, refit, dropout, learner, forks, vectors, evaluation })
    }

    fn evaluation(&'a self, parts: &ModelParts) -> Result<Evaluation<'a>> {
        let Inputs { settings, eval_sets, options, .. } = self.inputs;
        let mut sets = Vec::new();
        for (at, set) in eval_sets.iter().enumerate() {
            let (name, targets) = (set.name(), &*set.targets);
            let resumed = self.inputs.resumed.as_ref().map(|margins| &margins.evaluation[at]);
            let start: CowArray<'_, f32, _> = match resumed.or(set.bins.base_margins.as_ref()) {
                Some(start) => start.view().into(),
                None => {
                    intercepts::first_margins(parts, targets).map_err(|e| in_set(name, e))?.into()
                }
            };
            let (scorer, on_host) = if settings.has_vector_leaves(self.inputs.outputs) {
                let scorer = set.bins.matrix.scorer(intercepts::zero_column(start.nrows()))?;
                (scorer, Some(row_major(start.view())))
            } else {
                (set.bins.matrix.scorer(start.view())?, None)
            };
            sets.push(Watched { name, scorer, on_host, targets });
        }
        let named = settings.metrics(&parts.objective);
        Ok(Evaluation { sets, metrics: Metrics::new(parts, named, &options.metrics) })
    }
}
