//! What parameters mean together. One that would change nothing is refused, not ignored.

use super::values::Booster;
use super::{Monotone, MultiStrategy, PairMethod, Settings, complete_metric, default_metric};
use crate::{Error, NamedMetric, Objective, RankGain, Result};

/// How many of a query's top rows are paired, unless told.
const TOP_ROWS: usize = 32;

impl Settings {
    /// Refuses a parameter that only another objective uses.
    pub(super) fn refuse_unused_by(&self, objective: &Objective) -> Result<()> {
        use Objective::*;

        for name in self.given.iter().copied().filter(|&name| !self.is_default(name)) {
            let needs = match (name, objective) {
                ("num_class", _) if self.num_class <= Some(1) => continue,
                ("num_class", Softmax { .. })
                | ("huber_slope", PseudoHuber { .. })
                | ("quantile_alpha", Quantile { .. })
                | ("tweedie_variance_power", Tweedie { .. })
                | ("scale_pos_weight", Logistic | LogisticRegression | LogitRaw | Hinge)
                | ("ndcg_exp_gain", Rank(RankGain::Ndcg | RankGain::Pairwise)) => continue,
                ("num_class", _) => "objective=multi:softprob",
                ("huber_slope", _) => "objective=reg:pseudohubererror",
                ("quantile_alpha", _) => "objective=reg:quantileerror",
                ("tweedie_variance_power", _) => "objective=reg:tweedie",
                ("scale_pos_weight", _) => {
                    "an objective with a positive class, such as binary:logistic"
                }
                ("ndcg_exp_gain", _) => "objective=rank:ndcg or rank:pairwise",
                _ if name.starts_with("aft_") && !matches!(objective, Aft { .. }) => {
                    "objective=survival:aft"
                }
                _ if name.starts_with("lambdarank_") && !matches!(objective, Rank(_)) => {
                    "a ranking objective"
                }
                _ => continue,
            };
            return Err(Error::Idle { name, needs: format!("{needs}, not {}", objective.name()) });
        }
        Ok(())
    }

    /// Refuses a parameter of dropout or of position bias while that is turned off.
    pub(super) fn refuse_unused(&self) -> Result<()> {
        let has_dropout = self.drops_trees() || self.booster == Booster::Dart;
        for name in self.given.iter().copied() {
            let needs = match name {
                "skip_drop" | "sample_type" | "normalize_type" if !has_dropout => {
                    "rate_drop above 0, or one_drop"
                }
                "lambdarank_bias_norm" if !self.lambdarank_unbiased => "lambdarank_unbiased",
                _ => continue,
            };
            if !self.is_default(name) {
                return Err(Error::Idle { name, needs: needs.to_owned() });
            }
        }
        Ok(())
    }

    fn is_default(&self, name: &str) -> bool {
        self.get(name) == Self::xgboost().get(name)
    }

    /// The metrics that were set, or else the objective's default.
    pub(crate) fn metrics(&self, objective: &Objective) -> Vec<NamedMetric> {
        let k = self.top_rows();
        let metrics = match (&self.eval_metric[..], objective) {
            ([], _) if self.disable_default_eval_metric => Vec::new(),
            ([], Objective::Rank(RankGain::Map)) => vec![NamedMetric::Map { k, minus: false }],
            ([], Objective::Rank(_)) => vec![NamedMetric::Ndcg { k, minus: false }],
            ([], _) => default_metric(objective).into_iter().collect(),
            (asked, _) => asked.to_vec(),
        };
        let complete = |metric| match metric {
            NamedMetric::Ndcg { k, .. } if !self.ndcg_exp_gain => NamedMetric::NdcgLinear { k },
            other => complete_metric(objective, other),
        };
        metrics.into_iter().map(complete).collect()
    }

    /// Checks `num_target` against the labels, which decide the number of outputs.
    pub(crate) fn check_targets(&self, outputs: usize) -> Result<()> {
        match self.num_target {
            Some(stated) if stated > 1 && stated != outputs => {
                let expected =
                    format!("{outputs}, the number of outputs for these labels and this objective");
                Err(Error::bad_param("num_target", stated, expected))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn has_vector_leaves(&self, outputs: usize) -> bool {
        self.multi_strategy == MultiStrategy::MultiOutputTree && outputs > 1
    }

    /// The first parameter that vector leaves cannot honour.
    pub(crate) fn against_vector_leaves(&self) -> Option<&'static str> {
        let is_monotone = self.monotone_constraints.iter().any(|(_, way)| *way != Monotone::Free);
        let given = [
            ("monotone_constraints", is_monotone),
            ("rate_drop", self.rate_drop > 0.0),
            ("one_drop", self.one_drop),
        ];
        given.into_iter().find_map(|(name, is_given)| is_given.then_some(name))
    }

    pub(crate) fn check_vector_leaves(&self, outputs: usize) -> Result<()> {
        let Some(name) = self.against_vector_leaves().filter(|_| self.has_vector_leaves(outputs))
        else {
            return Ok(());
        };
        let expected = format!("one_output_per_tree, which {name} needs");
        Err(Error::bad_param("multi_strategy", "multi_output_tree", expected))
    }

    /// The first prediction, unless it is to be estimated. As in XGBoost, it is 0.5 without
    /// `boost_from_average`.
    pub(crate) fn fixed_base_score(&self) -> Option<f64> {
        self.base_score.or((!self.boost_from_average).then_some(0.5))
    }

    /// Whether features may be derived. One would belong to no group of interacting features, and
    /// have no weight.
    pub(crate) fn may_derive(&self) -> bool {
        self.interaction_constraints.is_empty() && self.feature_weights.is_empty()
    }

    pub(crate) fn drops_trees(&self) -> bool {
        self.rate_drop > 0.0 || self.one_drop
    }

    /// How many of a query's top rows are paired with all others, unless pairs are drawn.
    pub(crate) fn top_rows(&self) -> Option<usize> {
        let top = self.lambdarank_num_pair_per_sample.unwrap_or(TOP_ROWS);
        (self.lambdarank_pair_method == PairMethod::TopK).then_some(top)
    }

    /// How many partners are drawn for each row.
    pub(crate) fn pairs_per_row(&self) -> usize {
        self.lambdarank_num_pair_per_sample.unwrap_or(1)
    }
}
