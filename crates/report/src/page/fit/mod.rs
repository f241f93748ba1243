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
    weights: Vec<f32>,
    groups: Vec<usize>,
}

impl Outcomes {
    /// Pools the rows of several models, as of the folds of one validation.
    pub fn new<'a>(scored: impl IntoIterator<Item = (&'a Model, &'a Task<'a>)>) -> Result<Self> {
        let (mut labels, mut margins, mut predictions) = (Vec::new(), Vec::new(), Vec::new());
        let (mut weights, mut groups) = (Vec::new(), Vec::new());
        for (model, rows) in scored {
            let targets = rows.dataset().targets();
            let own = scorer(model, rows).margins(rows.dataset().features())?;
            let mut linked = Vec::from_iter(own.iter().copied());
            let is_raw = *model.objective() == Objective::LogitRaw;
            let link = if is_raw { model.objective().metric_link() } else { model.parts().link };
            link.apply(&mut linked, own.ncols());
            predictions
                .push(Array2::from_shape_vec(own.dim(), linked).expect("a link keeps the shape"));
            margins.push(own);
            labels.push(targets.labels().to_owned());
            weights.extend(targets.weights().map_or(vec![1.0; rows.rows()], <[f32]>::to_vec));
            groups.extend(targets.groups().unwrap_or_default());
        }
        let joined = |parts: Vec<Array2<f32>>| {
            concatenate(Axis(0), &Vec::from_iter(parts.iter().map(|part| part.view())))
                .expect("the folds have the same outputs")
        };
        let (labels, margins, predictions) = (joined(labels), joined(margins), joined(predictions));
        Ok(Self { labels, margins, predictions, weights, groups })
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
        let pairs = self.predictions.column(output).into_iter().zip(self.labels.column(label));
        pairs.map(|(&prediction, &label)| (prediction.into(), label.into())).collect()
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
