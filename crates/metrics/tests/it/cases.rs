//! The tables of `fixtures/references.json`, and the metric that each of its cases names.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use boskage_metrics::*;
use ndarray::{Array2, Axis};
use serde::Deserialize;

pub static REFERENCES: LazyLock<References> =
    LazyLock::new(|| serde_json::from_str(include_str!("../fixtures/references.json")).unwrap());

#[derive(Deserialize)]
pub struct References {
    tables: BTreeMap<String, StoredTable>,
    pub scikit_learn: Vec<Case>,
    pub xgboost: Vec<Case>,
}

#[derive(Deserialize)]
struct StoredTable {
    rows: usize,
    predictions: Vec<f32>,
    labels: Vec<Option<f32>>,
    weights: Vec<f32>,
    groups: Option<Vec<usize>>,
}

#[derive(Debug, Deserialize)]
pub struct Case {
    pub table: String,
    weighted: bool,
    pub metric: String,
    pub expected: Vec<f64>,
}

#[derive(Clone)]
pub struct Table {
    pub predictions: Array2<f32>,
    pub labels: Array2<f32>,
    pub weights: Option<Vec<f32>>,
    pub groups: Option<Vec<usize>>,
}

impl Table {
    pub fn scored(&self) -> Scored<'_> {
        let scored = Scored::new(self.predictions.view(), self.labels.view());
        scored.weights(self.weights.as_deref()).groups(self.groups.as_deref())
    }

    pub fn batch(&self) -> Batch<'_> {
        self.scored().batch()
    }

    /// How many rows there are, or queries: whichever cannot be divided.
    pub fn units(&self) -> usize {
        self.groups.as_ref().map_or(self.labels.nrows(), Vec::len)
    }

    pub fn take(&self, units: &[usize]) -> Self {
        let rows_of = |&unit: &usize| match &self.groups {
            Some(sizes) => sizes[..unit].iter().sum()..sizes[..=unit].iter().sum(),
            None => unit..unit + 1,
        };
        let rows: Vec<usize> = units.iter().flat_map(rows_of).collect();
        Self {
            predictions: self.predictions.select(Axis(0), &rows),
            labels: self.labels.select(Axis(0), &rows),
            weights: self.weights.as_ref().map(|all| units.iter().map(|&at| all[at]).collect()),
            groups: self.groups.as_ref().map(|all| units.iter().map(|&at| all[at]).collect()),
        }
    }
}

impl Case {
    pub fn table(&self) -> Table {
        let stored = &REFERENCES.tables[&self.table];
        let matrix = |cells: Vec<f32>| {
            Array2::from_shape_vec((stored.rows, cells.len() / stored.rows), cells).unwrap()
        };
        Table {
            predictions: matrix(stored.predictions.clone()),
            labels: matrix(stored.labels.iter().map(|l| l.unwrap_or(f32::INFINITY)).collect()),
            weights: self.weighted.then(|| stored.weights.clone()),
            groups: stored.groups.clone(),
        }
    }

    /// Whether the predictions are as a model gives them: not logits or class numbers.
    pub fn is_from_a_model(&self) -> bool {
        !self.table.ends_with("logits") && self.table != "class_numbers"
    }

    pub fn task(&self) -> Task {
        match &*self.table {
            "binary" => Task::binary(0.5),
            "multilabel" => Task::multilabel(3, 0.5),
            _ => Task::multiclass(4),
        }
    }

    /// The metric of a scikit-learn case; `None` if its value is a matrix or a curve.
    pub fn scalar_metric(&self) -> Option<AnyMetric> {
        let (name, setting) = self.metric.split_once(' ').unwrap_or((&self.metric, ""));
        let number = || setting.parse::<f64>().unwrap();
        let scores =
            if self.table.ends_with("logits") { Scores::Logits } else { Scores::Probabilities };
        let average = match setting {
            "micro" => Average::Micro,
            "weighted" => Average::Weighted,
            _ => Average::Macro,
        };
        let score = |score| ClassScore::new(self.task(), score).unwrap().into();
        let binned = |area: Area| area.average(average).binned(10, scores).unwrap().into();
        let calibration = |norm| Calibration::new(8, scores, norm).unwrap().into();
        Some(match (name, setting) {
            ("mse", _) => Mean::mse().into(),
            ("rmse", _) => Mean::rmse().into(),
            ("rmsle", _) => Mean::rmsle().into(),
            ("mae", _) => Mean::mae().into(),
            ("mape", _) => Mean::mape().into(),
            ("pinball", _) => Mean::pinball(&[number()]).unwrap().into(),
            ("deviance", "1") => Mean::poisson_deviance().into(),
            ("deviance", "2") => Mean::gamma_deviance().into(),
            ("deviance", _) => Mean::tweedie_deviance(number()).unwrap().into(),
            ("r2", _) => Moments::r2().into(),
            ("explained_variance", _) => Moments::explained_variance().into(),
            ("pearson", _) => Moments::pearson().into(),
            ("spearman", _) => Ordered::spearman().into(),
            ("log_loss", _) => Mean::log_loss(scores).into(),
            ("brier", _) => Mean::brier(scores).into(),
            ("accuracy", _) => Mean::accuracy().into(),
            ("binary_accuracy", _) => Mean::binary_accuracy(0.5).unwrap().into(),
            ("exact_match", _) => Mean::exact_match(0.5).unwrap().into(),
            ("top_k", _) => Mean::top_k_accuracy(number() as usize).unwrap().into(),
            ("class_accuracy", _) => score(Score::Accuracy),
            ("balanced_accuracy", _) => score(Score::BalancedAccuracy),
            ("precision", _) => score(Score::Precision(average)),
            ("recall", _) => score(Score::Recall(average)),
            ("f1", _) => score(Score::F1(average)),
            ("f2", _) => score(Score::FBeta(2.0, average)),
            ("dice", _) => score(Score::Dice(average)),
            ("iou", _) => score(Score::Iou(average)),
            ("mcc", _) => score(Score::Mcc),
            ("kappa", _) => score(Score::Kappa),
            ("auc", _) => Area::roc_auc().average(average).into(),
            ("average_precision", _) => Area::average_precision().average(average).into(),
            ("binned_auc", _) => binned(Area::roc_auc()),
            ("binned_average_precision", _) => binned(Area::average_precision()),
            ("calibration", "mean") => calibration(Norm::Mean),
            ("calibration", "rms") => calibration(Norm::RootMeanSquare),
            ("calibration", "max") => calibration(Norm::Max),
            ("ndcg", _) => {
                let ndcg = Ranking::ndcg_linear().when_none_relevant(0.0).unwrap();
                ndcg.at(number() as usize).unwrap().into()
            }
            ("confusion" | "roc_curve" | "pr_curve" | "thresholds", _) => return None,
            _ => panic!("no metric for {self:?}"),
        })
    }
}

/// Every scalar metric that scikit-learn checks, with rows that suit it.
pub fn catalogue() -> impl Iterator<Item = (&'static Case, AnyMetric)> {
    REFERENCES.scikit_learn.iter().filter_map(|case| Some((case, case.scalar_metric()?)))
}

/// Every metric that XGBoost checks.
pub fn named() -> impl Iterator<Item = (&'static Case, NamedMetric)> {
    REFERENCES.xgboost.iter().map(|case| (case, case.metric.parse().unwrap()))
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-12, "{found} is not {expected}");
}
