//! Names that users bring from XGBoost and LightGBM, and what to do here in their place.

/// Advice for each group of names.
const FOREIGN: &[(&[&str], &str)] = &[
    (
        &["n_estimators", "num_boost_round", "num_round", "num_rounds", "num_iterations"],
        "give the number of rounds to `fit`, or with --rounds",
    ),
    (
        &["early_stopping_rounds", "early_stopping_round"],
        "use `Trainer::early_stopping`, or --early-stopping",
    ),
    (&["missing"], "turn that value into NaN, which always means missing"),
    (&["feature_types", "categorical_feature"], "use `Dataset::categorical`, or --categorical"),
    (&["importance_type"], "a model reports every kind of importance"),
    (&["silent", "verbose"], "use verbosity"),
    (&["updater", "refresh_leaf", "sketch_eps"], "trees are always grown afresh from histograms"),
    (&["feature_selector", "top_k"], "there is no linear booster"),
    (&["expectile_alpha"], "use reg:quantileerror, or an objective of your own"),
    (&["linear_tree", "extra_trees", "path_smooth", "cat_l2"], "it has no counterpart"),
    (&["num_leaves"], "use max_leaves, with grow_policy=lossguide and max_depth=0"),
    (&["min_sum_hessian_in_leaf"], "use min_child_weight"),
    (&["min_gain_to_split", "min_split_gain"], "use min_split_loss"),
    (&["lambda_l1"], "use reg_alpha"),
    (&["lambda_l2"], "use reg_lambda"),
    (&["feature_fraction"], "use colsample_bytree"),
    (&["feature_fraction_bynode"], "use colsample_bynode"),
    (&["bagging_fraction", "bagging_freq", "subsample_freq"], "subsample draws for every tree"),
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
