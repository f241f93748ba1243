//! Where our defaults differ from XGBoost's. docs/defaults.md gives the reasons.
//!
//! Parameters that act together go back to XGBoost's together: whoever sets `max_depth` gets the
//! tree that XGBoost would grow, not that depth under a limit on leaves which they never saw.

use super::values::{GrowPolicy, MultiStrategy, Sampling};
use super::{FeatureRef, Params, Settings};

const COLUMN_SAMPLING: [&str; 3] = ["colsample_bytree", "colsample_bylevel", "colsample_bynode"];

impl Settings {
    /// Fills in each of our defaults that no given parameter overrules.
    pub(super) fn fill_in_ours(&mut self) {
        let theirs = Self::xgboost();
        macro_rules! fill {
            ($applies:expr; $($name:ident = $ours:expr),*) => {{
                let applies = $applies;
                $(if !self.is_given(stringify!($name)) {
                    self.$name = if applies { $ours } else { theirs.$name };
                })*
            }};
        }
        fill!(true; learning_rate = 0.1, min_child_weight = 0.1, max_crosses = 36);
        fill!(true; scale_free = true, unseen_with_bulk = true);
        fill!(self.grows_our_way(); max_depth = 0, max_leaves = 40);
        // With no limit on leaves the order of the splits changes nothing, and levels are quicker.
        fill!(self.grows_our_way() && self.max_leaves > 0; grow_policy = GrowPolicy::LossGuide);
        fill!(!self.is_given("subsample"); subsample = 0.6, sampling_method = Sampling::GradientBased);
        fill!(self.gives_none(&COLUMN_SAMPLING); colsample_bylevel = 0.7);
        let about_sets = ["max_cat_to_onehot", "max_cat_threshold", "cat_smooth"];
        fill!(self.gives_none(&about_sets); max_cat_to_split = 32);
    }

    /// Scales the default penalties, which suit hessians near 1, to rows of this `hessian`.
    pub(crate) fn scale_penalties(&mut self, hessian: f64) {
        if !self.is_given("reg_lambda") {
            self.reg_lambda *= hessian;
        }
        if !self.is_given("min_child_weight") {
            self.min_child_weight *= hessian;
        }
    }

    fn gives_none(&self, names: &[&str]) -> bool {
        !names.iter().any(|name| self.is_given(name))
    }

    fn grows_our_way(&self) -> bool {
        let is_depthwise =
            self.is_given("grow_policy") && self.grow_policy == GrowPolicy::DepthWise;
        !(self.is_given("max_depth") || is_depthwise)
    }
}

/// What a [`Task`](crate::task::Task) may choose from the data, and how it sets its choices.
impl Params {
    pub(crate) fn are_ours(&self) -> bool {
        self.settings.are_ours
    }

    /// Under dropout the rate is not tuned, since half the rate does not mean twice the rounds.
    pub(crate) fn may_choose_rate(&self) -> bool {
        self.are_ours()
            && self.settings.gives_none(&["learning_rate"])
            && !self.settings.drops_trees()
    }

    pub(crate) fn may_choose_size(&self) -> bool {
        self.are_ours()
            && self.settings.gives_none(&["max_leaves"])
            && self.settings.grows_our_way()
    }

    /// Constraints may name features by position, so no feature may be dropped if any is given.
    pub(crate) fn may_drop_features(&self) -> bool {
        let by_feature = [
            "ignored_features",
            "monotone_constraints",
            "interaction_constraints",
            "feature_weights",
        ];
        self.are_ours() && self.settings.gives_none(&by_feature)
    }

    /// Whether scaling all weights leaves the model as it is. A given penalty is not scaled with
    /// them.
    pub(crate) fn ignores_scale_of_weights(&self) -> bool {
        let penalties =
            ["reg_lambda", "reg_alpha", "min_child_weight", "min_split_loss", "cat_smooth"];
        self.settings.scale_free && self.settings.gives_none(&penalties)
    }

    /// In a small table many splits fit equally well, and only varied trees average over them.
    pub(crate) fn suited_to(&self, rows: usize) -> Self {
        let mut settings = self.settings.clone();
        if rows < 2000 && settings.gives_none(&["subsample", "sampling_method"]) {
            (settings.subsample, settings.sampling_method) = (0.5, Sampling::Uniform);
        }
        if rows < 2000 && settings.gives_none(&COLUMN_SAMPLING) {
            settings.colsample_bylevel = 0.4;
        }
        if rows < 5000 && settings.gives_none(&["max_bin"]) {
            settings.max_bin = 128;
        }
        Self { settings }
    }

    pub(crate) fn on_threads(&self, threads: usize) -> Self {
        Self { settings: Settings { threads: threads as i32, ..self.settings.clone() } }
    }

    pub(crate) fn with_seed(&self, seed: u64) -> Self {
        Self { settings: Settings { seed, ..self.settings.clone() } }
    }

    /// With these shares of the features for a tree and for a node, unless any is given.
    pub(crate) fn sampling_features(&self, by_tree: f64, by_node: f64) -> Option<Self> {
        let mut settings = self.settings.clone();
        (settings.colsample_bytree, settings.colsample_bynode) = (by_tree, by_node);
        settings.colsample_bylevel = 1.0;
        settings.gives_none(&COLUMN_SAMPLING).then_some(Self { settings })
    }

    /// With this many bins, unless `max_bin` is given.
    pub(crate) fn with_bins(&self, bins: usize) -> Self {
        let max_bin = if self.settings.is_given("max_bin") { self.settings.max_bin } else { bins };
        Self { settings: Settings { max_bin, ..self.settings.clone() } }
    }

    /// Switches between vector leaves and a tree for each output, if that is left open. A vector
    /// tree does the work of several, so it gets a higher rate and a smaller penalty.
    pub(crate) fn with_other_leaves(&self, outputs: usize) -> Option<Self> {
        let mut settings = self.settings.clone();
        let (strategy, faster, lambda) = match settings.has_vector_leaves(outputs) {
            false => (MultiStrategy::MultiOutputTree, 2.0, 0.1),
            true => (MultiStrategy::OneOutputPerTree, 0.5, Settings::xgboost().reg_lambda),
        };
        settings.multi_strategy = strategy;
        settings.learning_rate *= faster;
        if settings.gives_none(&["reg_lambda"]) {
            settings.reg_lambda = lambda;
        }
        let is_open =
            settings.gives_none(&["multi_strategy"]) && settings.against_vector_leaves().is_none();
        (is_open && outputs > 1).then_some(Self { settings })
    }

    pub(crate) fn with_rate(&self, learning_rate: f64) -> Self {
        Self { settings: Settings { learning_rate, ..self.settings.clone() } }
    }

    /// With this many leaves, unless the size of the trees is given.
    pub(crate) fn with_leaves(&self, leaves: usize) -> Self {
        let max_leaves = if self.may_choose_size() { leaves } else { self.settings.max_leaves };
        Self { settings: Settings { max_leaves, ..self.settings.clone() } }
    }

    pub(crate) fn ignoring(&self, features: impl Iterator<Item = usize>) -> Self {
        let mut params = self.clone();
        params.settings.ignored_features.extend(features.map(FeatureRef::from));
        params
    }

    pub(crate) fn replacing(&self, replaced_features: Vec<usize>) -> Self {
        Self { settings: Settings { replaced_features, ..self.settings.clone() } }
    }
}
