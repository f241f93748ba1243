//! Where a training's gradients come from: the device, or the host when a loss needs more than
//! one row's margin and label.

use boskage_tensor_core::collective::{Ranks, Span};
use boskage_tensor_core::random::Key;
use ndarray::{Array2, ArrayView2};

use super::aft::Aft;
use super::cox::Cox;
use super::custom::CustomLoss;
use super::rank::Ranker;
use super::{CustomObjective, Objective, Weights};

use crate::device::{Gradients, Loss, Pair};
use crate::params::Settings;
use crate::{Error, Result, Targets, formulas};

/// What a loss may know about the training rows of one rank.
#[derive(Clone, Copy)]
pub(crate) struct LossInputs<'a> {
    pub(crate) targets: &'a Targets<'a>,
    /// The label columns.
    pub(crate) labels: &'a [&'a [f32]],
    pub(crate) weights: &'a Weights<'a>,
    pub(crate) span: Span,
    pub(crate) ranks: Ranks<'a>,
}

/// A loss that the host evaluates, once a round.
pub(crate) trait HostLoss: Send {
    /// Sets every weighted pair, output after output. `key` decides any random draws.
    fn fill(&mut self, margins: ArrayView2<'_, f32>, key: Key, pairs: &mut [Pair]) -> Result<()>;
}

/// The margins of a loss with one output.
pub(super) fn first_column(margins: ArrayView2<'_, f32>) -> &[f32] {
    margins.to_slice().expect("devices give row-major margins")
}

pub(crate) enum GradientSource<'a> {
    /// By output.
    Device(Vec<Loss>),
    Host {
        loss: Box<dyn HostLoss + 'a>,
        pairs: Vec<Pair>,
        rows: usize,
    },
}

impl<'a> GradientSource<'a> {
    pub(crate) fn new(
        objective: &Objective,
        custom: Option<&'a dyn CustomObjective>,
        outputs: usize,
        settings: &'a Settings,
        rows: LossInputs<'a>,
    ) -> Result<Self> {
        let custom_loss = |objective| Box::new(CustomLoss { objective, rows });
        let loss: Box<dyn HostLoss> = match (custom, objective) {
            (Some(custom), _) => custom_loss(custom),
            (_, Objective::Cox) => Box::new(Cox::new(rows)?),
            (_, &Objective::Aft { distribution, scale }) => {
                Box::new(Aft::new(distribution, scale, rows))
            }
            (_, &Objective::Rank(gain)) => Box::new(Ranker::new(gain, settings, rows)?),
            // Only objectives with a positive class have weights that differ between outputs.
            (_, Objective::Hinge) if !rows.weights.are_shared() => custom_loss(&hinge),
            _ if !rows.weights.are_shared() => custom_loss(&logistic),
            _ => {
                let losses = (0..outputs).map(|output| super::loss(objective, output, settings));
                return losses.collect::<Option<_>>().map(Self::Device).ok_or(Error::NoLoss);
            }
        };
        let rows = rows.span.len;
        Ok(Self::Host { loss, pairs: vec![Pair::default(); rows * outputs], rows })
    }

    /// Starts a round from the present margins.
    pub(crate) fn begin_round(
        &mut self,
        margins: impl FnOnce() -> Result<Array2<f32>>,
        key: Key,
    ) -> Result<()> {
        match self {
            Self::Device(_) => Ok(()),
            Self::Host { loss, pairs, .. } => loss.fill(margins()?.view(), key, pairs),
        }
    }

    pub(crate) fn of(&self, output: usize) -> Gradients<'_> {
        match self {
            Self::Device(losses) => Gradients::Of(losses[output]),
            Self::Host { pairs, rows, .. } => Gradients::Given(&pairs[output * rows..][..*rows]),
        }
    }
}

fn logistic(margin: f32, label: f32) -> Pair {
    let (grad, hess) = formulas::logistic(margin, label);
    Pair { grad, hess }
}

fn hinge(margin: f32, label: f32) -> Pair {
    let (grad, hess) = formulas::hinge(margin, label);
    Pair { grad, hess }
}
