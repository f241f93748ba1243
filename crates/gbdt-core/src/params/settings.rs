//! The table of parameters: each one's description, name, aliases, type, XGBoost default and range.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::ops::RangeInclusive;

use boskage_metrics::NamedMetric;

use super::values::{
    Booster, DeviceName, DropSampling, DropScaling, GpuApi, GrowNewTrees, GrowPolicy, Monotone,
    MultiStrategy, PairMethod, Sampling, TreeMethod, Value,
};
use super::{FeatureRef, ParamInfo, ParamsBuilder};
use crate::data::MAX_BINS;
use crate::{AftDistribution, Error, Objective, Result};

/// An entry is a line of description and `name | aliases: type = default, range;`, the range being
/// optional. Entries under `setters` also get a typed method, which takes the type after `from` if
/// there is one. `[neutral]` marks a parameter that cannot change the trees.
macro_rules! settings {
    (
        setters {$(
            #[doc = $doc:literal]
            $([$neutral:ident])? $name:ident $(| $alias:ident)*: $type:ty $([from $given:ty])?
                = $default:expr $(, $range:expr)?;
        )*}
        text_only {$(
            #[doc = $text_doc:literal]
            $([$text_neutral:ident])? $text_name:ident: $text_type:ty = $text_default:expr;
        )*}
    ) => {
        #[derive(Clone, Debug)]
        pub(crate) struct Settings {
            $(pub(crate) $name: $type,)*
            $(pub(super) $text_name: $text_type,)*
            /// Whether what is not given takes our defaults, and not XGBoost's.
            pub(super) are_ours: bool,
            pub(super) given: BTreeSet<&'static str>,
            /// The features that target encodings stand in for. Trees ignore them.
            pub(super) replaced_features: Vec<usize>,
        }

        impl ParamsBuilder {$(
            #[doc = $doc]
            $(#[doc = concat!("Also `", stringify!($alias), "`.")])*
            pub fn $name(mut self, value: settings!(@first $($given,)? $type)) -> Self {
                self.settings.$name = value.into();
                self.settings.given.insert(stringify!($name));
                self
            }
        )*}

        impl Settings {
            pub(super) const TABLE: &[ParamInfo] = &[
                $(settings!(@info $doc, $name [$($alias)*] $($neutral)?),)*
                $(settings!(@info $text_doc, $text_name [] $($text_neutral)?),)*
            ];

            pub(super) fn xgboost() -> Self {
                Self {
                    $($name: $default,)*
                    $($text_name: $text_default,)*
                    are_ours: false,
                    given: BTreeSet::new(),
                    replaced_features: Vec::new(),
                }
            }

            /// `name` is one in [`Self::TABLE`], and no alias.
            pub(super) fn set(&mut self, name: &'static str, text: &str) -> Result<()> {
                match name {
                    $(stringify!($name) => self.$name = parse(name, text)?,)*
                    $(stringify!($text_name) => self.$text_name = parse(name, text)?,)*
                    _ => unreachable!("{name} is not in the table"),
                }
                self.given.insert(name);
                Ok(())
            }

            pub(super) fn get(&self, name: &str) -> Option<String> {
                match name {
                    $(stringify!($name) => self.$name.text(),)*
                    $(stringify!($text_name) => self.$text_name.text(),)*
                    _ => None,
                }
            }

            pub(super) fn check(&self) -> Result<()> {
                $($(within(stringify!($name), self.$name, $range)?;)?)*
                Ok(())
            }
        }
    };
    (@first $first:ty $(, $second:ty)?) => { $first };
    (@info $doc:literal, $name:ident [$($alias:ident)*] $($neutral:ident)?) => {
        ParamInfo {
            name: stringify!($name),
            aliases: &[$(stringify!($alias)),*],
            description: $doc.trim_ascii_start(),
            shapes_model: stringify!($($neutral)?).is_empty(),
        }
    };
}

/// The upper limit of most numbers. It is finite in `f32`, the type of leaves and gradients.
const HUGE: f64 = 1e30;

settings! {
    setters {
        /// The loss to minimise.
        objective: Option<Objective> [from Objective] = None;
        /// The metrics of evaluation sets; early stopping watches the last. Default: the objective's.
        [neutral] eval_metric: Vec<NamedMetric> = Vec::new();
        /// The first prediction, in place of one estimated from the labels.
        base_score: Option<f64> [from f64] = None, -HUGE..=HUGE;
        /// Multiplies the weight of each label that is 1, for objectives with a positive class.
        scale_pos_weight: f32 = 1.0, 0.0..=HUGE as f32;
        /// Whether the defaults follow the scale of weights and labels, and an offset gets an intercept.
        scale_free: bool = false;

        /// Shrinks each tree's leaves.
        learning_rate | eta: f64 = 0.3, 0.0..=HUGE;
        /// The minimum gain of a split.
        min_split_loss | gamma: f64 = 0.0, 0.0..=HUGE;
        /// The L2 penalty on leaf weights.
        reg_lambda | lambda: f64 = 1.0, 0.0..=HUGE;
        /// The L1 penalty on leaf weights.
        reg_alpha | alpha: f64 = 0.0, 0.0..=HUGE;
        /// The minimum hessian sum of a leaf.
        min_child_weight: f64 = 1.0, 0.0..=HUGE;
        /// The fewest rows of a leaf, estimated from its share of its parent's hessian as in LightGBM.
        min_child_samples | min_data_in_leaf: usize = 0;
        /// The largest leaf weight; 0 is no limit. Default: 0.7 for Poisson, else 0.
        max_delta_step: Option<f64> [from f64] = None, 0.0..=HUGE;

        /// Which leaf is split next: the shallowest (depthwise) or the best (lossguide).
        grow_policy: GrowPolicy = GrowPolicy::DepthWise;
        /// The most levels of splits; 0 is no limit.
        max_depth: usize = 6;
        /// The most leaves of a tree; 0 is no limit.
        max_leaves: usize = 0;
        /// The most bins of a numeric feature. At 256, one of them is for missing values.
        max_bin: usize = 256, 2..=MAX_BINS;
        /// The trees grown for each output in a round, which share the learning rate.
        num_parallel_tree: usize = 1, 1..=1 << 20;
        /// Either one_output_per_tree, or multi_output_tree, whose leaves hold a value for every output.
        multi_strategy: MultiStrategy = MultiStrategy::OneOutputPerTree;

        /// Features with fewer categories than this split one category from the rest.
        max_cat_to_onehot: usize = 4, 1..=usize::MAX;
        /// The most categories that a split sets apart.
        max_cat_threshold: usize = 64, 1..=usize::MAX;
        /// Added to each category's hessian sum when ordering them, to discount rare ones.
        cat_smooth: f64 = 0.0, 0.0..=HUGE;
        /// A task replaces a feature of more categories than this by its target encoding.
        max_cat_to_split: usize = usize::MAX;
        /// The most pairs of categorical features that a task may cross.
        max_crosses: usize = 0, 0..=1000;
        /// Whether a missing value or category that a node never saw goes to its larger child.
        unseen_with_bulk: bool = false;

        /// The share of rows that a tree learns from.
        subsample: f32 = 1.0, 0.0..=1.0;
        /// How subsample chooses rows: uniform or gradient_based.
        sampling_method: Sampling = Sampling::Uniform;
        /// The share of features that a tree may use.
        colsample_bytree: f64 = 1.0, 0.0..=1.0;
        /// The share of the tree's features that a level may use.
        colsample_bylevel: f64 = 1.0, 0.0..=1.0;
        /// The share of the level's features that a node may use.
        colsample_bynode: f64 = 1.0, 0.0..=1.0;
        /// Each feature's weight in column sampling. One that is not listed has weight 1.
        feature_weights: Vec<(FeatureRef, f32)> = Vec::new();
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
        /// Whether every round drops at least one tree.
        one_drop: bool = false;
        /// The chance that a round drops nothing at all.
        skip_drop: f64 = 0.0, 0.0..=1.0;
        /// Which trees DART drops: uniform, or weighted to favour heavier ones.
        sample_type: DropSampling = DropSampling::Uniform;
        /// Whether a new tree weighs as much as one dropped tree (tree) or as all of them (forest).
        normalize_type: DropScaling = DropScaling::Tree;

        /// Which pairs of rows a ranker learns from: topk, or mean for random ones.
        lambdarank_pair_method: PairMethod = PairMethod::TopK;
        /// How many top rows are paired (default 32), or partners drawn for a row (default 1).
        lambdarank_num_pair_per_sample: Option<usize> [from usize] = None, 1..=u32::MAX as usize;
        /// Whether a query's gradients are scaled down when it has many pairs.
        lambdarank_normalization: bool = true;
        /// Whether a pair counts for less the further apart its margins are.
        lambdarank_score_normalization: bool = true;
        /// Whether labels are clicks, to be corrected for the position of their row in its query.
        lambdarank_unbiased: bool = false;
        /// Weakens the correction of lambdarank_unbiased as it grows.
        lambdarank_bias_norm: f64 = 1.0, 0.0..=HUGE;
        /// Whether NDCG's gain is `2^grade - 1`, and not the grade itself.
        ndcg_exp_gain: bool = true;

        /// The number of worker threads; 0 or less is one for each core.
        [neutral] threads | nthread | n_jobs: i32 = 0, i32::MIN..=4096;
        /// How much a front end prints, from 0 (nothing) to 3.
        [neutral] verbosity: u8 = 1, 0..=3;
    }
    text_only {
        /// The number of classes of `multi:softprob`. Default: as many as the labels have.
        num_class: Option<usize> = None;
        /// The residual at which `reg:pseudohubererror` turns linear.
        huber_slope: Option<f32> = None;
        /// The ascending levels that `reg:quantileerror` predicts.
        quantile_alpha: Option<Vec<f32>> = None;
        /// The power of `reg:tweedie`, from 1 (Poisson) up to 2 (gamma).
        tweedie_variance_power: Option<f32> = None;
        /// The noise of `survival:aft`: normal, logistic or extreme.
        aft_loss_distribution: Option<AftDistribution> = None;
        /// The scale of the noise of `survival:aft`.
        aft_loss_distribution_scale: Option<f32> = None;
        /// The number of outputs, which is only checked against the labels.
        [neutral] num_target: Option<usize> = None;
        /// Whether the first prediction is estimated from the labels. Otherwise it is 0.5.
        boost_from_average: bool = true;
        /// Whether evaluation leaves out the objective's own metric.
        [neutral] disable_default_eval_metric: bool = false;
        /// Either gbtree or dart. Trees are dropped only with rate_drop or one_drop.
        [neutral] booster: Booster = Booster::Trees;
        /// Only default, which grows new trees.
        [neutral] process_type: GrowNewTrees = GrowNewTrees;

        /// Where to train: cpu, gpu or gpu:N.
        [neutral] device: Option<DeviceName> = None;
        /// Either hist, or gpu_hist, which asks for a GPU.
        [neutral] tree_method: TreeMethod = TreeMethod::Hist;
        /// The number of the GPU to train on; -1 asks for none.
        [neutral] gpu_id: i32 = -1;
        /// Whether a GPU number that does not exist is an error. Otherwise it wraps round.
        [neutral] fail_on_invalid_gpu_id: bool = false;
        /// The only GPU interface to try. Default: CUDA if it works, else Vulkan.
        [neutral] gpu_api: Option<GpuApi> = None;
        /// An XGBoost parameter with no effect: histograms always hold integers.
        [neutral] single_precision_histogram: bool = false;
        /// An XGBoost parameter with no effect: parameters are always checked.
        [neutral] validate_parameters: bool = true;
        /// An XGBoost parameter with no effect: every way of scoring gives the same values.
        [neutral] predictor: String = String::new();
        /// An XGBoost parameter with no effect: draws always follow from the seed and the round.
        [neutral] seed_per_iteration: bool = true;
        /// An XGBoost parameter with no effect: categorical features are always allowed.
        [neutral] enable_categorical: bool = true;
        /// An XGBoost parameter with no effect: histograms are limited in bytes.
        [neutral] max_cached_hist_node: u64 = 0;
        /// An XGBoost parameter with no effect: each feature's layout is chosen from its values.
        [neutral] sparse_threshold: f64 = 0.0;
        /// An XGBoost parameter with no effect: the GPU device has its own allocator.
        [neutral] use_rmm: bool = false;
    }
}

impl Settings {
    /// Whether the user set the parameter of this name, which must not be an alias.
    pub(crate) fn is_given(&self, name: &str) -> bool {
        self.given.contains(name)
    }

    /// Everything that ranks must agree on, as text.
    pub(crate) fn fingerprint(&self) -> String {
        let shaping = Self::TABLE.iter().filter(|info| info.shapes_model);
        let values = Vec::from_iter(shaping.map(|info| self.get(info.name)));
        let metrics = (&self.eval_metric, self.disable_default_eval_metric);
        format!("{:?} {values:?} {metrics:?}", self.objective)
    }
}

fn parse<T: Value>(name: &'static str, text: &str) -> Result<T> {
    T::parse(text).map_err(|expected| Error::bad_param(name, format!("{text:?}"), expected))
}

fn within<T: PartialOrd + Debug>(
    name: &'static str,
    value: impl Into<Option<T>>,
    range: RangeInclusive<T>,
) -> Result<()> {
    match value.into() {
        Some(value) if !range.contains(&value) => {
            let expected = format!("a number from {:?} to {:?}", range.start(), range.end());
            Err(Error::bad_param(name, format!("{value:?}"), expected))
        }
        _ => Ok(()),
    }
}
