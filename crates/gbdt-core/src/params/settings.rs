//! The table of parameters: each one's name, aliases, type, XGBoost default and range.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::ops::RangeBounds;

use boskage_metrics::NamedMetric;

use super::ParamsBuilder;
use super::values::{
    Booster, DeviceName, DropSampling, DropScaling, FeatureRef, GrowNewTrees, GrowPolicy, Monotone,
    OneOutputPerTree, PairMethod, Sampling, TreeMethod, Value,
};
use crate::data::MAX_BINS;
use crate::{AftDistribution, Error, Objective, Result};

/// An entry is `name | aliases: type = default, range;`, the range being optional. Entries under
/// `setters` also get a typed method, which takes the type after `from` if there is one.
macro_rules! settings {
    (
        setters {$(
            $(#[$doc:meta])+
            $name:ident $(| $alias:ident)*: $type:ty $([from $given:ty])? = $default:expr
                $(, $range:expr)?;
        )*}
        text_only {$($text_name:ident $(| $text_alias:ident)*: $text_type:ty = $text_default:expr;)*}
    ) => {
        #[derive(Clone, Debug)]
        pub(crate) struct Settings {
            $(pub(crate) $name: $type,)*
            $(pub(super) $text_name: $text_type,)*
            /// Whether what is not given takes our defaults, and not XGBoost's.
            pub(super) are_ours: bool,
            pub(super) given: BTreeSet<&'static str>,
        }

        impl ParamsBuilder {$(
            $(#[$doc])+
            $(#[doc = concat!("Also `", stringify!($alias), "`.")])*
            pub fn $name(mut self, value: settings!(@first $($given,)? $type)) -> Self {
                self.settings.$name = value.into();
                self.settings.given.insert(stringify!($name));
                self
            }
        )*}

        impl Settings {
            pub(super) const NAMES: &[&str] = &[
                $(stringify!($name), $(stringify!($alias),)*)*
                $(stringify!($text_name), $(stringify!($text_alias),)*)*
            ];

            pub(super) fn xgboost() -> Self {
                let (are_ours, given) = (false, BTreeSet::new());
                Self { $($name: $default,)* $($text_name: $text_default,)* are_ours, given }
            }

            /// Returns whether the name is known.
            pub(super) fn set(&mut self, name: &str, text: &str) -> Result<bool> {
                match name {
                    $(stringify!($name) $(| stringify!($alias))* => {
                        self.$name = parse(stringify!($name), text)?;
                        self.given.insert(stringify!($name));
                    })*
                    $(stringify!($text_name) $(| stringify!($text_alias))* => {
                        self.$text_name = parse(stringify!($text_name), text)?;
                    })*
                    _ => return Ok(false),
                }
                Ok(true)
            }

            pub(super) fn check(&self) -> Result<()> {
                $($(within(stringify!($name), self.$name, $range)?;)?)*
                Ok(())
            }
        }
    };
    (@first $first:ty $(, $second:ty)?) => { $first };
}

/// Finite in `f32`, which leaves and gradients are.
const HUGE: f64 = 1e30;

settings! {
    setters {
        /// The loss to minimise.
        objective: Option<Objective> [from Objective] = None;
        /// The metrics of evaluation sets; early stopping watches the last. Default: the objective's.
        eval_metric: Vec<NamedMetric> = Vec::new();
        /// The first prediction, in place of one estimated from the labels.
        base_score: Option<f64> [from f64] = None, -HUGE..=HUGE;
        /// Multiplies the weight of each label that is 1, for objectives with a positive class.
        scale_pos_weight: f32 = 1.0, 0.0..=HUGE as f32;

        /// Shrinks each tree's leaves.
        learning_rate | eta: f64 = 0.3, 0.0..=HUGE;
        /// The least gain of a split.
        min_split_loss | gamma: f64 = 0.0, 0.0..=HUGE;
        /// The L2 penalty on leaf weights.
        reg_lambda | lambda: f64 = 1.0, 0.0..=HUGE;
        /// The L1 penalty on leaf weights.
        reg_alpha | alpha: f64 = 0.0, 0.0..=HUGE;
        /// The least hessian sum of a leaf.
        min_child_weight: f64 = 1.0, 0.0..=HUGE;
        /// The largest leaf weight; 0 is no limit. Default: 0.7 for Poisson, else 0.
        max_delta_step: Option<f64> [from f64] = None, 0.0..=HUGE;

        /// Which leaf is split next.
        grow_policy: GrowPolicy = GrowPolicy::DepthWise;
        /// The most levels of splits; 0 is no limit.
        max_depth: usize = 6;
        /// The most leaves of a tree; 0 is no limit.
        max_leaves: usize = 0;
        /// The most bins of a numeric feature. At 256, one of them is for missing values.
        max_bin: usize = 256, 2..=MAX_BINS;
        /// The trees grown for each output in a round, which share the learning rate.
        num_parallel_tree: usize = 1, 1..=1 << 20;

        /// Features with fewer categories than this split one category from the rest.
        max_cat_to_onehot: usize = 4, 1..=usize::MAX;
        /// The most categories that a split sets apart.
        max_cat_threshold: usize = 64, 1..=usize::MAX;
        /// Added to each category's hessian sum when ordering them, to discount rare ones.
        cat_smooth: f64 = 0.0, 0.0..=HUGE;
        /// A [task](crate::task) replaces a feature of more categories than this by their statistics.
        max_cat_to_split: usize = usize::MAX;
        /// The most pairs of categorical features that a [task](crate::task) may cross.
        max_crosses: usize = 0, 0..=1000;

        /// The share of rows that a tree learns from.
        subsample: f32 = 1.0, 0.0..=1.0;
        /// How those rows are chosen.
        sampling_method: Sampling = Sampling::Uniform;
        /// The share of features that a tree may use.
        colsample_bytree: f64 = 1.0, 0.0..=1.0;
        /// The share of the tree's features that a level may use.
        colsample_bylevel: f64 = 1.0, 0.0..=1.0;
        /// The share of the level's features that a node may use.
        colsample_bynode: f64 = 1.0, 0.0..=1.0;
        /// The seed of every random draw.
        seed | random_state: u64 = 0;

        /// Features in which predictions may only rise, or only fall.
        monotone_constraints: Vec<(FeatureRef, Monotone)> = Vec::new();
        /// Groups of features; a path from root to leaf stays within one group.
        interaction_constraints: Vec<Vec<FeatureRef>> = Vec::new();
        /// Features that no split uses.
        ignored_features: Vec<FeatureRef> = Vec::new();

        /// The chance that a round drops an earlier tree (DART).
        rate_drop: f64 = 0.0, 0.0..=1.0;
        /// Whether a round drops one tree where chance would drop none.
        one_drop: bool = false;
        /// The chance that a round drops nothing at all.
        skip_drop: f64 = 0.0, 0.0..=1.0;
        /// Which trees are dropped.
        sample_type: DropSampling = DropSampling::Uniform;
        /// What a new tree weighs beside the dropped ones.
        normalize_type: DropScaling = DropScaling::Tree;

        /// Which pairs a ranker learns from.
        lambdarank_pair_method: PairMethod = PairMethod::TopK;
        /// How many top rows are paired (default 32), or partners drawn for a row (default 1).
        lambdarank_num_pair_per_sample: Option<usize> [from usize] = None, 1..=u32::MAX as usize;
        /// Whether a query's gradients are scaled down when it has many pairs.
        lambdarank_normalization: bool = true;
        /// Whether a pair counts for less the further apart its margins are.
        lambdarank_score_normalization: bool = true;
        /// Whether labels are clicks, to be corrected for the position of their row in its query.
        lambdarank_unbiased: bool = false;
        /// The larger it is, the milder that correction.
        lambdarank_bias_norm: f64 = 1.0, 0.0..=HUGE;
        /// Whether NDCG's gain is `2^grade - 1`, and not the grade itself.
        ndcg_exp_gain: bool = true;

        /// The number of worker threads; 0 or less is one for each core.
        threads | nthread | n_jobs: i32 = 0, i32::MIN..=4096;
        /// How much a program should say, from 0 to 3.
        verbosity: u8 = 1, 0..=3;
    }
    text_only {
        num_class: Option<usize> = None;
        huber_slope: Option<f32> = None;
        quantile_alpha: Option<Vec<f32>> = None;
        tweedie_variance_power: Option<f32> = None;
        aft_loss_distribution: Option<AftDistribution> = None;
        aft_loss_distribution_scale: Option<f32> = None;
        num_target: Option<usize> = None;
        boost_from_average: bool = true;
        disable_default_eval_metric: bool = false;
        booster: Booster = Booster::Trees;
        multi_strategy: OneOutputPerTree = OneOutputPerTree;
        process_type: GrowNewTrees = GrowNewTrees;

        device: Option<DeviceName> = None;
        tree_method: TreeMethod = TreeMethod::Hist;
        gpu_id: i32 = -1;
        fail_on_invalid_gpu_id: bool = false;
        // These choose between ways of computing that are one here, so they change nothing.
        single_precision_histogram: bool = false;
        validate_parameters: bool = true;
        predictor: String = String::new();
        seed_per_iteration: bool = true;
        enable_categorical: bool = true;
        max_cached_hist_node: u64 = 0;
        sparse_threshold: f64 = 0.0;
        use_rmm: bool = false;
    }
}

impl Settings {
    /// Everything that ranks must agree on, as text.
    pub(crate) fn fingerprint(&self) -> String {
        let (device, given) = (None, BTreeSet::new());
        format!("{:?}", Self { threads: 0, verbosity: 0, device, gpu_id: 0, given, ..self.clone() })
    }
}

fn parse<T: Value>(name: &'static str, text: &str) -> Result<T> {
    T::parse(text).map_err(|expected| Error::BadParam {
        name,
        value: format!("{text:?}"),
        expected,
    })
}

fn within<T: PartialOrd + Debug>(
    name: &'static str,
    value: impl Into<Option<T>>,
    range: std::ops::RangeInclusive<T>,
) -> Result<()> {
    match value.into() {
        Some(value) if !RangeBounds::contains(&range, &value) => {
            let expected = format!("a number from {:?} to {:?}", range.start(), range.end());
            Err(Error::BadParam { name, value: format!("{value:?}"), expected })
        }
        _ => Ok(()),
    }
}
