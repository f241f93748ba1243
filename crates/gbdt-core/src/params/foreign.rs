//! Names that users bring from XGBoost and LightGBM, and what to do here in their place.

const ROUNDS: &[&str] =
    &["n_estimators", "num_boost_round", "num_round", "num_rounds", "num_iterations"];
const EARLY_STOPPING: &[&str] = &["early_stopping_rounds", "early_stopping_round"];
const CATEGORICAL: &[&str] = &["feature_types", "categorical_feature"];

/// Advice for each group of names.
const FOREIGN: &[(&[&str], &str)] = &[
    (ROUNDS, "give the number of rounds to `Trainer::fit` or `Plan::rounds`"),
    (EARLY_STOPPING, "use `Trainer::early_stopping` or `Plan::early_stopping`"),
    (CATEGORICAL, "use `Dataset::categorical` or `Roles::categorical`"),
    (&["missing"], "replace that value by NaN, or name it as a missing marker of the data"),
    (&["importance_type"], "leave it out, since a model reports every kind of importance"),
    (&["silent", "verbose"], "use verbosity"),
    (
        &["updater", "refresh_leaf", "sketch_eps"],
        "leave it out, since only the hist method is supported",
    ),
    (&["feature_selector", "top_k"], "it belongs to the linear booster, which is not supported"),
    (&["expectile_alpha"], "use reg:quantileerror, or a custom objective"),
    (&["linear_tree", "extra_trees", "path_smooth", "cat_l2"], "that feature is not supported"),
    (&["num_leaves"], "use max_leaves, with grow_policy=lossguide and max_depth=0"),
    (&["min_sum_hessian_in_leaf"], "use min_child_weight"),
    (&["min_gain_to_split", "min_split_gain"], "use min_split_loss"),
    (&["lambda_l1"], "use reg_alpha"),
    (&["lambda_l2"], "use reg_lambda"),
    (&["feature_fraction"], "use colsample_bytree"),
    (&["feature_fraction_bynode"], "use colsample_bynode"),
    (
        &["bagging_fraction", "bagging_freq", "subsample_freq"],
        "use subsample, which samples the rows for every tree",
    ),
    (&["top_rate", "other_rate"], "use subsample, with sampling_method=gradient_based"),
    (&["boosting", "boosting_type"], "use booster"),
    (&["drop_rate"], "use rate_drop"),
    (&["is_unbalance", "class_weight"], "use scale_pos_weight, or row weights"),
    (&["lambdarank_truncation_level"], "use lambdarank_num_pair_per_sample"),
    (&["metric"], "use eval_metric"),
    (&["num_threads"], "use threads"),
    (&["device_type"], "use device"),
];

pub(super) fn advice(name: &str) -> Option<&'static str> {
    FOREIGN.iter().find(|(names, _)| names.contains(&name)).map(|(_, advice)| *advice)
}

/// The training option that does what a foreign parameter does, if one does.
pub(super) fn option(name: &str) -> Option<&'static str> {
    let options =
        [(ROUNDS, "rounds"), (EARLY_STOPPING, "early_stopping"), (CATEGORICAL, "categorical")];
    options.into_iter().find_map(|(names, option)| names.contains(&name).then_some(option))
}
