//! Charts of predictions against labels, chosen by the kind of task.

mod classes;
mod confusion;
mod counts;
mod ranking;
mod regression;
mod survival;
mod thresholds;
mod time;
mod worst;

use boskage_gbdt_core::task::Task;
use boskage_gbdt_core::{Model, Objective, Params};
use boskage_metrics::calibration_curve;
use boskage_pipeline::{Result, exact_labels, scorer_for};
use boskage_tensor_core::Field;
use ndarray::{Array2, Axis, concatenate};

use super::draw::Point;
use super::html::{Across, Card, Page};

/// Some rows' labels, and a model's predictions for them.
pub struct Outcomes<'a> {
    tasks: Vec<&'a Task<'a>>,
    labels: Array2<f32>,
    margins: Array2<f32>,
    /// Probabilities, even where the model predicts log-odds.
    predictions: Array2<f32>,
    /// The predictions and the labels again, with the digits of those that are far from zero.
    exact_predictions: Array2<f64>,
    exact_labels: Array2<f64>,
    weights: Vec<f32>,
    /// All 1, unless the model has an exposure.
    exposures: Vec<f64>,
    groups: Vec<usize>,
}

impl<'a> Outcomes<'a> {
    /// Pools the rows of several models, as of the folds of one validation.
    pub fn new(scored: impl IntoIterator<Item = (&'a Model, &'a Task<'a>)>) -> Result<Self> {
        let mut margins = Vec::new();
        let mut predictions = Vec::new();
        let mut labels = Vec::new();
        let mut weights = Vec::new();
        let mut groups = Vec::new();
        let mut exposures = Vec::new();
        let mut tasks = Vec::new();
        for (model, rows) in scored {
            let targets = rows.dataset().targets();
            let features = rows.dataset().features();
            let own = scorer_for(model, rows).margins(features)?;
            predictions.push(match model.objective() {
                Objective::LogitRaw => own.mapv(|margin| 1.0 / (1.0 + (-f64::from(margin)).exp())),
                _ => scorer_for(model, rows).predict_f64(features)?,
            });
            margins.push(own);
            labels.push(exact_labels(rows));
            weights.extend(targets.weights().map_or(vec![1.0; rows.rows()], <[f32]>::to_vec));
            let offsets = targets.base_margins().filter(|_| rows.columns().offset_is_exposure);
            let exposure = |row| offsets.map_or(1.0, |all| f64::from(all[[row, 0]]).exp());
            exposures.extend((0..rows.rows()).map(exposure));
            tasks.push(rows);
            groups.extend(targets.groups().unwrap_or_default());
        }
        let exact_predictions = joined(&predictions);
        let exact_labels = joined(&labels);
        Ok(Self {
            predictions: exact_predictions.mapv(|value| value as f32),
            labels: exact_labels.mapv(|value| value as f32),
            margins: joined(&margins),
            exact_predictions,
            exact_labels,
            weights,
            exposures,
            groups,
            tasks,
        })
    }

    pub fn rows(&self) -> usize {
        self.weights.len()
    }

    pub fn cards(&self, model: &Model, params: &Params) -> Result<Vec<Card>> {
        match model.objective() {
            _ if self.has_classes(model) => classes::cards(self, model),
            Objective::Gamma if has_counts(model) => Ok(counts::cards(self, model)
                .into_iter()
                .chain(regression::cards(self, model))
                .collect()),
            _ if has_counts(model) => Ok(counts::cards(self, model)),
            Objective::Rank(_) => ranking::cards(self, model, params),
            Objective::Cox | Objective::Aft { .. } => Ok(survival::cards(self, model)),
            Objective::Quantile { alphas } => Ok(regression::quantile_cards(self, alphas)),
            _ => Ok(regression::cards(self, model)),
        }
    }

    /// What follows the [cards](Self::cards): thresholds, the worst rows, and factors.
    pub fn details(&self, page: &mut Page, model: &Model) -> Result<()> {
        if model.parts().takes_threshold() && self.has_classes(model) {
            thresholds::table(self, model)?.iter().for_each(|table| page.table(table));
        }
        worst::table(self, model).iter().for_each(|table| page.table(table));
        let factors =
            if has_counts(model) { counts::factor_cards(self, model) } else { Vec::new() };
        if !factors.is_empty() {
            let remark = "Where a bar is far from its dot, the model gets that group's total wrong, \
                          unless the group is small. Point at a bar to see its number of rows.";
            page.heading("Actual and expected, by factor", remark);
            page.cards(Across::Two, &factors);
        }
        Ok(())
    }

    /// Whether the labels are classes. A logistic model may be fitted to proportions instead.
    fn has_classes(&self, model: &Model) -> bool {
        let are_flags = || self.labels.iter().all(|&label| label == 0.0 || label == 1.0);
        matches!(model.objective(), Objective::Softmax { .. })
            || (model.objective().has_two_classes() && are_flags())
    }

    /// Where each row stood in the input.
    fn input_rows(&self) -> impl Iterator<Item = usize> {
        self.tasks.iter().flat_map(|task| (0..task.rows()).map(|row| task.input_row(row)))
    }

    /// The features with the most gain, each with its encoded cells.
    fn top_columns(&self, model: &Model, most: usize) -> Vec<(Field, Vec<f32>)> {
        let Some(Ok(schema)) = self.tasks.first().map(|task| task.dataset().schema()) else {
            return Vec::new();
        };
        let column = |(name, _): (String, f64)| {
            let at = schema.position(&name).filter(|&at| !schema.fields()[at].is_free_text())?;
            let cells = self.tasks.iter().flat_map(|task| task.feature(at));
            Some((schema.fields()[at].clone(), cells.collect()))
        };
        model.gain_shares().into_iter().filter_map(column).take(most).collect()
    }

    /// Each row's prediction for one output, and its label in one column.
    fn pairs(&self, output: usize, label: usize) -> Vec<Point> {
        let predictions = self.exact_predictions.column(output);
        let labels = self.exact_labels.column(label);
        predictions.iter().copied().zip(labels.iter().copied()).collect()
    }

    /// The weighted means of both values in each decile of the first.
    fn by_decile(&self, pairs: &[Point]) -> Vec<Point> {
        let rows = pairs.iter().zip(&self.weights);
        calibration_curve(
            rows.map(|(&(first, second), &weight)| (first, second, weight.into())),
            10,
        )
    }
}

/// Whether the model predicts the mean of one count or amount through a log link.
fn has_counts(model: &Model) -> bool {
    let objective = model.objective();
    matches!(objective, Objective::Poisson | Objective::Gamma | Objective::Tweedie { .. })
        && model.outputs() == 1
}

fn joined<T: Clone>(parts: &[Array2<T>]) -> Array2<T> {
    let views = Vec::from_iter(parts.iter().map(|part| part.view()));
    concatenate(Axis(0), &views).expect("the folds have the same outputs")
}
