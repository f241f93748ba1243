//! Which metric of the catalogue a name means.

use crate::input::Width;
use crate::mean::Formula;
use crate::{
    AftDistribution, AnyMetric, Area, Average, Calibration, ClassScore, Error, Mean, Moments,
    NamedMetric, Norm, Ordered, Ranking, Score, Scores, Task,
};

impl NamedMetric {
    /// The metric for rows of this width, which are in queries or not.
    pub(super) fn resolve(&self, width: Width, in_queries: bool) -> Result<AnyMetric, Error> {
        let mean = |formula| Mean::new(formula).checked().map(AnyMetric::from);
        let decisions = |threshold: f32, misses| match width.is_per_class() {
            true => mean(Formula::TopK { k: 1, misses }),
            false => mean(Formula::Threshold { threshold: threshold.into(), misses }),
        };
        let by_class = |score: &dyn Fn(Average) -> Score, average: Option<Average>| {
            let task = task(width, average.is_some());
            ClassScore::new(task, score(average.unwrap_or(Average::Macro))).map(AnyMetric::from)
        };
        let by_query = |metric: Ranking, k: Option<usize>, when_none_relevant: f64| {
            let metric = metric.when_none_relevant(when_none_relevant)?;
            k.into_iter().try_fold(metric, Ranking::at).map(AnyMetric::from)
        };
        let prevalence = if width.is_per_class() { Average::Weighted } else { Average::Macro };
        let or = |setting: Option<f32>, default| setting.map_or(default, f64::from);
        Ok(match *self {
            Self::Rmse => Mean::rmse().into(),
            Self::Mse => Mean::mse().into(),
            Self::Rmsle => mean(Formula::SquaredLog { floored: true })?,
            Self::Mae => Mean::mae().into(),
            Self::Mape => Mean::mape().into(),
            Self::Mphe { slope } => Mean::pseudo_huber(or(slope, 1.0))?.into(),
            Self::Quantile { ref alphas } if alphas.is_empty() => Mean::pinball(&[0.5])?.into(),
            Self::Quantile { ref alphas } => {
                mean(Formula::Pinball { quantiles: alphas.iter().map(|&a| a.into()).collect() })?
            }
            Self::R2 => Moments::r2().into(),
            Self::ExplainedVariance => Moments::explained_variance().into(),
            Self::Pearson => Moments::pearson().into(),
            Self::Spearman => Ordered::spearman().into(),
            Self::Gini => Ordered::gini().into(),
            Self::ActualOverExpected => Moments::actual_over_expected().into(),
            Self::PoissonNll => Mean::negative_log_likelihood(1.0)?.into(),
            Self::GammaNll => Mean::negative_log_likelihood(2.0)?.into(),
            Self::TweedieNll { power } => Mean::negative_log_likelihood(or(power, 1.5))?.into(),
            Self::PoissonDeviance => Mean::poisson_deviance().into(),
            Self::GammaDeviance => mean(Formula::Deviance { power: 2.0, shift: 1e-6 })?,
            Self::TweedieDeviance { power } => Mean::tweedie_deviance(or(power, 1.5))?.into(),
            Self::LogLoss | Self::MultiLogLoss => {
                mean(Formula::LogLoss { scores: Scores::Probabilities, floor: 1e-16 })?
            }
            Self::Brier => Mean::brier(Scores::Probabilities).into(),
            Self::CalibrationError { bins } => {
                Calibration::new(bins, Scores::Probabilities, Norm::Mean)?.into()
            }
            Self::Error { threshold } => decisions(threshold, true)?,
            Self::MultiError => mean(Formula::TopK { k: 1, misses: true })?,
            Self::Accuracy { threshold } => decisions(threshold, false)?,
            Self::TopKAccuracy { k } => Mean::top_k_accuracy(k)?.into(),
            Self::BalancedAccuracy => by_class(&|_| Score::BalancedAccuracy, None)?,
            Self::Precision { average } => by_class(&Score::Precision, average)?,
            Self::Recall { average } => by_class(&Score::Recall, average)?,
            Self::FBeta { beta, average } => by_class(&|a| Score::FBeta(beta.into(), a), average)?,
            Self::Iou { average } => by_class(&Score::Iou, average)?,
            Self::Mcc => by_class(&|_| Score::Mcc, None)?,
            Self::Kappa => by_class(&|_| Score::Kappa, None)?,
            Self::Auc if in_queries => Ranking::auc().into(),
            Self::Auc => Area::roc_auc().average(prevalence).into(),
            Self::AucPr if in_queries => Ranking::pr_auc().into(),
            Self::AucPr => Area::pr_auc().into(),
            Self::AveragePrecision => Area::average_precision().into(),
            Self::Ams { fraction } => Ordered::ams(as_written(fraction))?.into(),
            Self::Ndcg { .. }
            | Self::NdcgLinear { .. }
            | Self::Map { .. }
            | Self::PrecisionAt { .. }
            | Self::Mrr { .. }
                if !in_queries =>
            {
                return Err(Error::NeedsGroups);
            }
            Self::Ndcg { k, minus } => by_query(Ranking::ndcg_exponential(), k, f64::from(!minus))?,
            Self::NdcgLinear { k } => by_query(Ranking::ndcg_linear(), k, 0.0)?,
            Self::Map { k, minus } => by_query(Ranking::map(), k, f64::from(!minus))?,
            Self::PrecisionAt { k } => by_query(Ranking::precision(), k, 0.0)?,
            Self::Mrr { k } => by_query(Ranking::mrr(), k, 0.0)?,
            Self::CoxNll => Ordered::cox().into(),
            Self::AftNll { noise } => {
                let (distribution, scale) = noise.unwrap_or((AftDistribution::Normal, 1.0));
                Mean::aft(distribution, scale.into())?.into()
            }
            Self::IntervalAccuracy => Mean::interval_accuracy().into(),
        })
    }
}

fn task(width: Width, averaged: bool) -> Task {
    match width.labels {
        _ if width.is_per_class() => Task::multiclass(width.predictions),
        1 if averaged => Task::binary(0.5).both_classes(),
        1 => Task::binary(0.5),
        labels => Task::multilabel(labels, 0.5),
    }
}

/// Just above a share's decimal value: 0.7 of 100 rows is 70, but the nearest `f32` would give 69.
fn as_written(share: f32) -> f64 {
    if share > 0.0 && share < 1.0 { share.next_up().into() } else { share.into() }
}
