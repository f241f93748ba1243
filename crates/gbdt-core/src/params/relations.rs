//! What parameters mean together. One that would change nothing is refused, not ignored.

use super::values::Booster;
use super::{DropSampling, DropScaling, Monotone, MultiStrategy, PairMethod, Settings};
use crate::{Error, NamedMetric, Objective, RankGain, Result, objective};

/// How many of a query's top rows are paired, unless told.
const TOP_ROWS: usize = 32;

impl Settings {
    /// `objective` with the values that XGBoost sets apart from it, checked.
    pub(crate) fn applied_to(&self, objective: &Objective) -> Result<Objective> {
        fn fold<T: Clone>(field: &mut T, given: &Option<T>) {
            if let Some(given) = given {
                field.clone_from(given);
            }
        }
        self.refuse_idle_with(objective)?;
        let mut objective = objective.clone();
        match &mut objective {
            Objective::Softmax { classes } => fold(classes, &self.num_class.filter(|&n| n > 0)),
            Objective::PseudoHuber { slope } => fold(slope, &self.huber_slope),
            Objective::Quantile { alphas } => fold(alphas, &self.quantile_alpha),
            Objective::Tweedie { variance_power } => {
                fold(variance_power, &self.tweedie_variance_power);
            }
            Objective::Aft { distribution, scale } => {
                fold(distribution, &self.aft_loss_distribution);
                fold(scale, &self.aft_loss_distribution_scale);
            }
            _ => {}
        }
        objective::check(&objective).map(|()| objective)
    }

    fn refuse_idle_with(&self, objective: &Objective) -> Result<()> {
        use Objective::*;
        let needs = |suits: bool, which: &str, given: &[(&'static str, bool)]| {
            refuse_unless(suits, || format!("{which}, not {}", objective.name()), given)
        };
        needs(
            matches!(objective, Softmax { .. }),
            "objective=multi:softprob",
            &[("num_class", self.num_class.is_some_and(|classes| classes > 1))],
        )?;
        needs(
            matches!(objective, PseudoHuber { .. }),
            "objective=reg:pseudohubererror",
            &[("huber_slope", self.huber_slope.is_some())],
        )?;
        needs(
            matches!(objective, Quantile { .. }),
            "objective=reg:quantileerror",
            &[("quantile_alpha", self.quantile_alpha.is_some())],
        )?;
        needs(
            matches!(objective, Tweedie { .. }),
            "objective=reg:tweedie",
            &[("tweedie_variance_power", self.tweedie_variance_power.is_some())],
        )?;
        needs(
            matches!(objective, Aft { .. }),
            "objective=survival:aft",
            &[
                ("aft_loss_distribution", self.aft_loss_distribution.is_some()),
                ("aft_loss_distribution_scale", self.aft_loss_distribution_scale.is_some()),
            ],
        )?;
        needs(
            matches!(objective, Logistic | LogisticRegression | LogitRaw | Hinge),
            "an objective with a positive class, such as binary:logistic",
            &[("scale_pos_weight", self.scale_pos_weight != 1.0)],
        )?;
        needs(
            matches!(objective, Rank(_)),
            "a ranking objective",
            &[
                ("lambdarank_pair_method", self.lambdarank_pair_method != PairMethod::TopK),
                ("lambdarank_num_pair_per_sample", self.lambdarank_num_pair_per_sample.is_some()),
                ("lambdarank_normalization", !self.lambdarank_normalization),
                ("lambdarank_score_normalization", !self.lambdarank_score_normalization),
                ("lambdarank_unbiased", self.lambdarank_unbiased),
            ],
        )?;
        needs(
            matches!(objective, Rank(RankGain::Ndcg | RankGain::Pairwise)),
            "objective=rank:ndcg or rank:pairwise",
            &[("ndcg_exp_gain", !self.ndcg_exp_gain)],
        )
    }

    /// Refuses what is idle whatever the objective.
    pub(super) fn refuse_idle(&self) -> Result<()> {
        refuse_unless(
            self.drops_trees() || self.booster == Booster::Dart,
            || "rate_drop above 0, or one_drop".to_owned(),
            &[
                ("skip_drop", self.skip_drop > 0.0),
                ("sample_type", self.sample_type != DropSampling::Uniform),
                ("normalize_type", self.normalize_type != DropScaling::Tree),
            ],
        )?;
        refuse_unless(
            self.lambdarank_unbiased,
            || "lambdarank_unbiased".to_owned(),
            &[("lambdarank_bias_norm", self.lambdarank_bias_norm != 1.0)],
        )
    }

    /// The metrics that were set, or else the objective's default.
    pub(crate) fn metrics(&self, objective: &Objective) -> Vec<NamedMetric> {
        let k = self.top_rows();
        let metrics = match (&self.eval_metric[..], objective) {
            ([], _) if self.disable_default_eval_metric => Vec::new(),
            ([], Objective::Rank(RankGain::Map)) => vec![NamedMetric::Map { k, minus: false }],
            ([], Objective::Rank(_)) => vec![NamedMetric::Ndcg { k, minus: false }],
            ([], _) => objective::default_metric(objective).into_iter().collect(),
            (asked, _) => asked.to_vec(),
        };
        let complete = |metric| match metric {
            NamedMetric::Ndcg { k, .. } if !self.ndcg_exp_gain => NamedMetric::NdcgLinear { k },
            other => objective::complete_metric(objective, other),
        };
        metrics.into_iter().map(complete).collect()
    }

    /// `num_target` only states what the labels show.
    pub(crate) fn check_targets(&self, outputs: usize) -> Result<()> {
        match self.num_target {
            Some(stated) if stated > 1 && stated != outputs => Err(Error::BadParam {
                name: "num_target",
                value: stated.to_string(),
                expected: format!("{outputs}, as the labels and the objective have it"),
            }),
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
        match self.against_vector_leaves().filter(|_| self.has_vector_leaves(outputs)) {
            Some(name) => Err(Error::BadParam {
                name: "multi_strategy",
                value: "multi_output_tree".to_owned(),
                expected: format!("one_output_per_tree, which {name} needs"),
            }),
            None => Ok(()),
        }
    }

    /// The first prediction, unless it is to be estimated. XGBoost's is 0.5 when it may not.
    pub(crate) fn fixed_base_score(&self) -> Option<f64> {
        self.base_score.or((!self.boost_from_average).then_some(0.5))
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

/// `given` says of each parameter whether the user moved it from its default.
fn refuse_unless(
    suits: bool,
    needs: impl Fn() -> String,
    given: &[(&'static str, bool)],
) -> Result<()> {
    match given.iter().find(|(_, given)| *given && !suits) {
        Some((name, _)) => Err(Error::Idle { name, needs: needs() }),
        None => Ok(()),
    }
}
