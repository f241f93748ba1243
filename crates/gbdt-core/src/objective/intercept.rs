//! The margins that boosting starts from: the best constant prediction, or one close to it.

use boskage_tensor_core::ExactSum;
use boskage_tensor_core::math::{exp, ln};

use super::aft::typical_log_time;
use super::{LossInputs, Objective, Quantiles, quantile};
use crate::{Error, Result};

/// Keeps the margin finite when a class is absent or every count is zero.
const MIN_SHARE: f64 = 1e-6;

/// What a model predicts when it had no rows to learn from.
const UNINFORMED: f64 = 0.5;

/// One margin for each output: that of `base_score` if given, else estimated over all ranks.
pub(crate) fn intercepts(
    objective: &Objective,
    outputs: usize,
    base_score: Option<f64>,
    rows: LossInputs<'_>,
) -> Result<Vec<f32>> {
    let is_empty = rows.shard.total_rows == 0;
    if !is_empty && LabelColumn::new(rows, 0).total_weight()? == 0.0 {
        return Err(Error::NoWeight);
    }
    if let Some(score) = base_score.or(is_empty.then_some(UNINFORMED)) {
        return Ok(vec![margin_of_base_score(objective, score)?; outputs]);
    }
    if let Objective::Softmax { classes } = *objective {
        return LabelColumn::new(rows, 0).centred_log_shares(classes);
    }
    (0..outputs).map(|output| Ok(intercept(objective, output, rows)? as f32)).collect()
}

fn intercept(objective: &Objective, output: usize, rows: LossInputs<'_>) -> Result<f64> {
    let column = LabelColumn::new(rows, output);
    let mean = || column.mean(|y| y);
    if let Some(alpha) = quantile(objective, output) {
        return column.quantile(alpha);
    }
    Ok(match objective {
        Objective::Hinge | Objective::Cox | Objective::Rank(_) | Objective::Custom => 0.0,
        // The loss is flat far from the labels, where a mean that outliers moved would start.
        Objective::PseudoHuber { .. } => column.quantile(0.5)?,
        Objective::SquaredLogError => exp(column.mean(|y| ln(1.0 + y))?) - 1.0,
        Objective::Logistic | Objective::LogisticRegression | Objective::LogitRaw => {
            let share = mean()?.clamp(MIN_SHARE, 1.0 - MIN_SHARE);
            ln(share / (1.0 - share))
        }
        Objective::Poisson | Objective::Gamma | Objective::Tweedie { .. } => {
            ln(Some(mean()?).filter(|&mean| mean > 0.0).unwrap_or(MIN_SHARE))
        }
        Objective::Aft { .. } => {
            let time = |row: usize| typical_log_time(rows.labels[0][row], rows.labels[1][row]);
            let known = column.sum(|row| f64::from(time(row).is_some()))?;
            column.sum(|row| time(row).unwrap_or(0.0))? / known.max(f64::MIN_POSITIVE)
        }
        _ => mean()?,
    })
}

fn margin_of_base_score(objective: &Objective, score: f64) -> Result<f32> {
    let margin = objective.link().margin_of(score) as f32;
    margin.is_finite().then_some(margin).ok_or_else(|| Error::BadParam {
        name: "base_score",
        value: score.to_string(),
        expected: format!("a value that {} can predict", objective.name()),
    })
}

/// One output's labels and weights. Its statistics are over all ranks.
struct LabelColumn<'a> {
    labels: &'a [f32],
    weights: Option<&'a [f32]>,
    rows: LossInputs<'a>,
}

impl<'a> LabelColumn<'a> {
    fn new(rows: LossInputs<'a>, output: usize) -> Self {
        let labels = rows.labels.get(output).unwrap_or(&rows.labels[0]);
        Self { labels, weights: rows.weights.of(output), rows }
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row].into())
    }

    fn total(&self, mut sum: ExactSum) -> Result<f64> {
        sum.sync(self.rows.collective)?;
        Ok(sum.value())
    }

    fn sum(&self, term: impl Fn(usize) -> f64) -> Result<f64> {
        self.total((0..self.labels.len()).map(|row| self.weight(row) * term(row)).collect())
    }

    fn total_weight(&self) -> Result<f64> {
        self.weights.map_or(Ok(self.rows.shard.total_rows as f64), |_| self.sum(|_| 1.0))
    }

    fn mean(&self, transform: impl Fn(f64) -> f64) -> Result<f64> {
        let sum = self.sum(|row| transform(self.labels[row].into()))?;
        Ok(sum / self.total_weight()?.max(f64::MIN_POSITIVE))
    }

    fn quantile(&self, alpha: f32) -> Result<f64> {
        let LossInputs { shard, collective, .. } = self.rows;
        let quantiles = Quantiles::new(shard.total_rows, self.weights, collective)?;
        Ok(quantiles.by_group(alpha, 1, &vec![0; shard.rows], self.labels)?[0].into())
    }

    fn centred_log_shares(&self, classes: usize) -> Result<Vec<f32>> {
        let all = self.total_weight()?;
        let mut sums = vec![ExactSum::new(); classes];
        self.labels.iter().enumerate().for_each(|(row, &y)| sums[y as usize].add(self.weight(row)));
        let log_share = |sum| self.total(sum).map(|class| ln(class / all + MIN_SHARE));
        let logs: Vec<f64> = sums.into_iter().map(log_share).collect::<Result<_>>()?;
        let centre = logs.iter().sum::<f64>() / classes as f64;
        Ok(logs.iter().map(|log| (log - centre) as f32).collect())
    }
}
