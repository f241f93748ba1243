//! Predictions beside labels, in the charts that each kind of task calls for.

mod amounts;
mod classes;
mod confusion;
mod ranking;
mod survival;

use boskage_gbdt_core::task::Task;
use boskage_gbdt_core::{Model, Objective, Params};
use boskage_metrics::calibration_curve;
use boskage_pipeline::Result;
use ndarray::{Array2, Axis, concatenate};

use super::draw::Point;
use super::html::Card;
use super::shap::scorer;

/// What some rows' labels were, and what a model made of those rows.
pub struct Outcomes {
    labels: Array2<f32>,
    margins: Array2<f32>,
    /// Probabilities, even where the model predicts log-odds.
    predictions: Array2<f32>,
    /// The predictions and the labels again, with the digits of those that are far from zero.
    exact: (Array2<f64>, Array2<f64>),
    weights: Vec<f32>,
    groups: Vec<usize>,
}

impl Outcomes {
    /// Pools the rows of several models, as of the folds of one validation.
    pub fn new<'a>(scored: impl IntoIterator<Item = (&'a Model, &'a Task<'a>)>) -> Result<Self> {
        let mut margins = Vec::new();
        let mut predictions = Vec::new();
        let mut labels = Vec::new();
        let mut weights = Vec::new();
        let mut groups = Vec::new();
        for (model, rows) in scored {
            let targets = rows.dataset().targets();
            let features = rows.dataset().features();
            let own = scorer(model, rows).margins(features)?;
            predictions.push(match model.objective() {
                Objective::LogitRaw => own.mapv(|margin| 1.0 / (1.0 + (-f64::from(margin)).exp())),
                _ => scorer(model, rows).predict_f64(features)?,
            });
            margins.push(own);
            let rounded = || targets.labels().mapv(f64::from);
            labels.push(targets.exact_labels().map_or_else(rounded, |exact| exact.to_owned()));
            weights.extend(targets.weights().map_or(vec![1.0; rows.rows()], <[f32]>::to_vec));
            groups.extend(targets.groups().unwrap_or_default());
        }
        let exact = (joined(&predictions), joined(&labels));
        Ok(Self {
            predictions: exact.0.mapv(|value| value as f32),
            labels: exact.1.mapv(|value| value as f32),
            margins: joined(&margins),
            exact,
            weights,
            groups,
        })
    }

    pub fn rows(&self) -> usize {
        self.weights.len()
    }

    pub fn cards(&self, model: &Model, params: &Params) -> Result<Vec<Card>> {
        // A logistic model may be of shares, which have no classes to confuse.
        let are_classes = self.labels.iter().all(|&label| label == 0.0 || label == 1.0);
        match model.objective() {
            Objective::Softmax { .. } => classes::cards(self, model),
            two if two.has_two_classes() && are_classes => classes::cards(self, model),
            Objective::Rank(_) => ranking::cards(self, model, params),
            Objective::Cox | Objective::Aft { .. } => Ok(survival::cards(self, model)),
            Objective::Quantile { alphas } => Ok(amounts::quantile_cards(self, alphas)),
            _ => Ok(amounts::cards(self, model)),
        }
    }

    /// Each row's prediction for one output, and its label in one column.
    fn pairs(&self, output: usize, label: usize) -> Vec<Point> {
        let predictions = self.exact.0.column(output);
        let labels = self.exact.1.column(label);
        predictions.iter().copied().zip(labels.iter().copied()).collect()
    }

    /// The weighted means of both values in about ten equal parts of the rows, ordered by the first.
    fn by_tenths(&self, pairs: &[Point]) -> Vec<Point> {
        let rows = pairs.iter().zip(&self.weights);
        calibration_curve(
            rows.map(|(&(first, second), &weight)| (first, second, weight.into())),
            10,
        )
    }
}

fn joined<T: Clone>(parts: &[Array2<T>]) -> Array2<T> {
    let views = Vec::from_iter(parts.iter().map(|part| part.view()));
    concatenate(Axis(0), &views).expect("the folds have the same outputs")
}
