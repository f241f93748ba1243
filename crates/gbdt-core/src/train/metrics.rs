//! From margins to metrics. Training's curves, validation and `Evaluator` all come through here.

use std::fmt;

use boskage_metrics::{NamedMetric, Scored};
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{Collective, math32};
use ndarray::{Array2, aview2};
use rayon::prelude::*;

use super::centring;
use crate::model::{Link, ModelParts};
use crate::params::complete_metric;
use crate::{BoxError, Error, Objective, Result, Targets};

/// The rows that a thread puts through the link at a time.
const LINK_ROWS: usize = 1 << 13;

/// A metric of your own, for [`Trainer::metric`](crate::Trainer::metric) and
/// [`Plan::metrics`](crate::task::Plan::metrics).
pub trait CustomMetric: Sync {
    /// What the history calls it.
    fn name(&self) -> String;

    /// Whether early stopping should look for its highest value.
    fn higher_is_better(&self) -> bool;

    /// Its value on an evaluation set. In a job of several ranks `rows` are this rank's, and all
    /// must use `collective` to arrive at one value.
    ///
    /// # Errors
    /// Any error ends the training.
    fn evaluate(&self, rows: &Scored<'_>, collective: &dyn Collective) -> Result<f64, BoxError>;
}

/// Some metrics, and what a model's margins mean to them.
pub(crate) struct Metrics<'a> {
    pub(crate) named: Vec<NamedMetric>,
    pub(crate) custom: Vec<&'a dyn CustomMetric>,
    objective: Objective,
    link: Link,
    label_origins: Vec<f64>,
    threshold: Option<f32>,
    has_exposure: bool,
}

impl fmt::Debug for Metrics<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Metrics").field("named", &self.named).finish_non_exhaustive()
    }
}

/// One set's margins in each form that a metric takes.
struct MetricInputs<'t> {
    predictions: Array2<f32>,
    /// For the area under a curve, because probabilities near 0 and 1 tie in `f32`.
    margins: Option<Array2<f32>>,
    /// The predictions and targets less the label origins, if there are any.
    centred: Option<(Array2<f32>, Targets<'t>)>,
    /// 1 where the model's threshold gives the positive class, and else 0, if it has one.
    decisions: Option<Array2<f32>>,
    rates: Option<Rates>,
}

/// Rows with an exposure as the Gini coefficient ranks them: for each unit of it, and weighted by it.
/// By their totals, a constant would seem to know that longer policies have more claims.
struct Rates {
    scores: Array2<f32>,
    labels: Array2<f32>,
    weights: Vec<f32>,
}

impl Rates {
    fn new(margins: &Array2<f32>, targets: &Targets<'_>) -> Option<Self> {
        /// Equal rates must tie, despite the rounding of margins that include the exposure.
        const STEPS: f32 = 4096.0;
        let offsets = targets.base_margins().filter(|own| own.dim() == targets.labels().dim())?;
        let exposures = offsets.mapv(math32::exp);
        Some(Self {
            scores: (margins - &offsets).mapv(|rate| (rate * STEPS).round()),
            labels: &targets.labels() / &exposures,
            weights: (0..margins.nrows())
                .map(|row| exposures[[row, 0]] * targets.weight(row))
                .collect(),
        })
    }
}

impl<'a> Metrics<'a> {
    pub(crate) fn new(
        model: &ModelParts,
        named: Vec<NamedMetric>,
        custom: &[&'a dyn CustomMetric],
    ) -> Self {
        let objective = model.objective.clone();
        // An imported model may have a link of its own.
        let is_usual = objective.metric_link() == objective.link();
        let link = if is_usual { model.link } else { objective.metric_link() };
        let label_origins = model.label_origins.clone();
        let (threshold, has_exposure) = (model.threshold, model.columns.offset_is_exposure);
        let custom = custom.to_vec();
        Self { named, custom, objective, link, label_origins, threshold, has_exposure }
    }

    /// A named metric with the values that it takes from the objective.
    pub(crate) fn completed(&self, metric: &NamedMetric) -> NamedMetric {
        complete_metric(&self.objective, metric.clone())
    }

    /// Each metric over the rows of all ranks, the named ones first. `margins` are row-major, and
    /// count from the label origins.
    pub(crate) fn evaluate(
        &self,
        margins: Array2<f32>,
        targets: &Targets<'_>,
        collective: &dyn Collective,
    ) -> Result<Vec<f64>> {
        let forms = self.forms(margins, targets);
        let mut values = Vec::new();
        for metric in &self.named {
            let rows = self.input(metric, &forms, targets);
            values.push(self.completed(metric).evaluate(&rows, collective)?);
        }
        for &metric in &self.custom {
            let rows = scored(&forms.predictions, targets).groups(targets.groups());
            values.push(evaluate_custom(metric, &rows, collective)?);
        }
        Ok(values)
    }

    /// [`evaluate`](Self::evaluate) for margins that are kept, and checked labels. Log loss needs only
    /// the label's probability, which spares a copy of every class's.
    pub(crate) fn evaluate_in_place(
        &self,
        margins: &Array2<f32>,
        targets: &Targets<'_>,
        collective: &dyn Collective,
    ) -> Result<Vec<f64>> {
        let is_log_loss = self.named == [NamedMetric::MultiLogLoss] && self.custom.is_empty();
        if !is_log_loss || self.link != Link::Softmax {
            return self.evaluate(margins.clone(), targets, collective);
        }
        let (rows, classes) = margins.dim();
        let (labels, tile_rows) = (targets.labels(), LINK_ROWS.div_ceil(classes));
        // The label's class comes first, and all the others second.
        let mut shares = vec![[0.0; 2]; rows];
        let tiles =
            margins.as_slice().expect("margins are row-major").par_chunks(tile_rows * classes);
        let tiles = tiles.zip(shares.par_chunks_mut(tile_rows)).enumerate();
        tiles.for_each_init(Vec::new, |tile, (at, (margins, shares))| {
            margins.clone_into(tile);
            self.link.apply(tile, classes);
            for ((row, all), shares) in (at * tile_rows..).zip(tile.chunks(classes)).zip(shares) {
                let share = all[labels[[row, 0]] as usize];
                *shares = [share, 1.0 - share];
            }
        });
        let first_class = Array2::<f32>::zeros((rows, 1));
        let scored = Scored::new(aview2(&shares), first_class.view()).weights(targets.weights());
        Ok(vec![self.named[0].evaluate(&scored, collective)?])
    }

    /// Shows `visit` each named metric's position and input, for rows that come in batches.
    pub(crate) fn for_each_input(
        &self,
        margins: Array2<f32>,
        targets: &Targets<'_>,
        mut visit: impl FnMut(usize, &Scored<'_>) -> Result<()>,
    ) -> Result<()> {
        let forms = self.forms(margins, targets);
        let mut named = self.named.iter().enumerate();
        named.try_for_each(|(at, metric)| visit(at, &self.input(metric, &forms, targets)))
    }

    fn forms<'t>(&self, mut margins: Array2<f32>, targets: &'t Targets<'_>) -> MetricInputs<'t> {
        let centred = (!self.label_origins.is_empty())
            .then(|| (linked(margins.clone(), self.link), targets.centred(&self.label_origins)));
        centring::add_origins(&mut margins, &self.label_origins);
        let takes_margins = self.objective.has_two_classes() && self.named.iter().any(is_area);
        let kept = takes_margins.then(|| margins.clone());
        let ranks_rates = self.has_exposure && self.named.contains(&NamedMetric::Gini);
        let rates = ranks_rates.then(|| Rates::new(&margins, targets)).flatten();
        let predictions = linked(margins, self.link);
        let decisions = self.threshold.map(|least| predictions.mapv(|own| f32::from(own >= least)));
        MetricInputs { predictions, margins: kept, centred, decisions, rates }
    }

    fn input<'f>(
        &self,
        metric: &NamedMetric,
        forms: &'f MetricInputs<'_>,
        targets: &'f Targets<'_>,
    ) -> Scored<'f> {
        if let (Some(rates), NamedMetric::Gini) = (&forms.rates, metric) {
            return Scored::new(rates.scores.view(), rates.labels.view())
                .weights(&rates.weights[..]);
        }
        let decisions = forms.decisions.as_ref().filter(|_| metric.counts_decisions());
        let rows = match (&forms.margins, &forms.centred) {
            (Some(margins), _) if is_area(metric) => scored(margins, targets),
            (_, Some((predictions, targets))) if ignores_shifts(metric) => {
                scored(predictions, targets)
            }
            _ => scored(decisions.unwrap_or(&forms.predictions), targets),
        };
        // Groups that only keep related rows out of a hold-out are not queries.
        let is_by_query = matches!(self.objective, Objective::Rank(_)) || !is_area(metric);
        rows.groups(targets.groups().filter(|_| is_by_query))
    }
}

fn scored<'a>(values: &'a Array2<f32>, targets: &'a Targets<'_>) -> Scored<'a> {
    Scored::new(values.view(), targets.labels()).weights(targets.weights())
}

/// Row-major margins as predictions.
pub(crate) fn linked(mut margins: Array2<f32>, link: Link) -> Array2<f32> {
    let outputs = margins.ncols();
    let values = margins.as_slice_mut().expect("margins are row-major");
    values.par_chunks_mut(outputs * LINK_ROWS).for_each(|rows| link.apply(rows, outputs));
    margins
}

/// Whether `metric` is an area under a curve, which depends only on the order of the scores.
fn is_area(metric: &NamedMetric) -> bool {
    matches!(metric, NamedMetric::Auc | NamedMetric::AucPr | NamedMetric::AveragePrecision)
}

/// Whether moving predictions and labels by the same amount leaves the metric as it is.
fn ignores_shifts(metric: &NamedMetric) -> bool {
    use NamedMetric::{ExplainedVariance, Mae, Mphe, Mse, Pearson, Quantile, R2, Rmse, Spearman};
    matches!(metric, Rmse | Mse | Mae | Mphe { .. } | Quantile { .. })
        || matches!(metric, R2 | ExplainedVariance | Pearson | Spearman)
}

/// Ranks that saw different values would stop at different rounds.
fn evaluate_custom(
    metric: &dyn CustomMetric,
    rows: &Scored<'_>,
    collective: &dyn Collective,
) -> Result<f64> {
    let failure = |source| Error::CustomMetric { name: metric.name(), source };
    let value = metric.evaluate(rows, collective).map_err(failure)?;
    let all = Ranks(collective).gather(&[value.to_bits()])?;
    let agreed = all.iter().all(|&bits| bits == all[0]).then_some(value);
    agreed.ok_or_else(|| failure("the ranks got different values; combine their rows".into()))
}
