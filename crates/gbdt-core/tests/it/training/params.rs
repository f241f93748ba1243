use boskage_gbdt_core::{FeatureRef, GpuRequest, Monotone, Objective, Params};

use crate::common::{builder, xgboost};

fn refusal(name: &str, value: &str) -> String {
    Params::xgboost().set(name, value).and_then(|params| params.build()).unwrap_err().to_string()
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    assert_eq!(
        refusal("max_dept", "3"),
        r#"there is no parameter "max_dept"; the nearest is "max_depth""#
    );
    assert!(refusal("colsample_by_tree", "1").ends_with(r#""colsample_bytree""#));
}

#[test]
fn values_out_of_range_are_refused_by_name() {
    for (name, value) in [
        ("learning_rate", "-0.1"),
        ("learning_rate", "nan"),
        ("reg_lambda", "inf"),
        ("subsample", "1.5"),
        ("max_bin", "1"),
        ("max_bin", "65536"),
        ("max_depth", "-1"),
        ("max_depth", "2.5"),
        ("grow_policy", "leafwise"),
        ("tree_method", "exact"),
        ("booster", "gblinear"),
        ("multi_strategy", "one_tree"),
        ("process_type", "update"),
        ("rate_drop", "1.5"),
        ("lambdarank_num_pair_per_sample", "0"),
        ("objective", "binary"),
        ("eval_metric", "rsme"),
        ("device", "cuda:x"),
        ("monotone_constraints", "(1,2)"),
        ("interaction_constraints", "0,1"),
    ] {
        assert!(refusal(name, value).starts_with(&format!("{name} cannot be")), "{name}={value}");
    }
    assert!(refusal("objective", "reg:quantileerror").starts_with("quantile_alpha"));
}

#[test]
fn a_name_from_another_library_gets_advice() {
    assert!(refusal("num_leaves", "31").contains("use max_leaves"));
    assert!(refusal("n_estimators", "100").contains("number of rounds"));
}

#[test]
fn a_parameter_that_would_change_nothing_is_refused() {
    for setting in [
        "num_class=3",
        "huber_slope=2",
        "quantile_alpha=0.5",
        "tweedie_variance_power=1.2",
        "aft_loss_distribution=logistic",
        "aft_loss_distribution_scale=2",
        "scale_pos_weight=2",
        "lambdarank_pair_method=mean",
        "lambdarank_num_pair_per_sample=8",
        "lambdarank_normalization=false",
        "lambdarank_score_normalization=false",
        "lambdarank_unbiased=true",
        "lambdarank_bias_norm=2",
        "ndcg_exp_gain=false",
        "skip_drop=0.5",
        "sample_type=weighted",
        "normalize_type=forest",
    ] {
        let found = builder(&format!("objective=count:poisson {setting}")).build().unwrap_err();
        let name = setting.split('=').next().unwrap();
        assert!(found.to_string().starts_with(&format!("{name} would change nothing")), "{found}");
    }
    let neutral =
        "objective=count:poisson num_class=0 scale_pos_weight=1 booster=gbtree skip_drop=0";
    xgboost(neutral);
}

#[test]
fn the_default_metric_follows_the_parameters() {
    let names = |settings: &str| {
        let params = xgboost(settings);
        let metrics = params.metrics(params.objective().unwrap());
        metrics.iter().map(ToString::to_string).collect::<String>()
    };
    assert_eq!(names("objective=rank:ndcg"), "ndcg@32");
    assert_eq!(names("objective=rank:map lambdarank_num_pair_per_sample=8"), "map@8");
    assert_eq!(
        names("objective=rank:ndcg lambdarank_pair_method=mean ndcg_exp_gain=0"),
        "ndcg_linear"
    );
    assert_eq!(names("objective=reg:gamma disable_default_eval_metric=1"), "");
}

#[test]
fn aliases_set_the_same_parameters() {
    let aliases = builder("eta=0.2 gamma=1 lambda=2 alpha=3 nthread=4 random_state=5 verbosity=0");
    let names = Params::xgboost().learning_rate(0.2).min_split_loss(1.0).reg_lambda(2.0);
    let names = names.reg_alpha(3.0).threads(4).seed(5).verbosity(0);
    assert_eq!(format!("{aliases:?}"), format!("{names:?}"));
}

#[test]
fn an_objectives_values_may_come_before_or_after_it() {
    for settings in ["num_class=3 objective=multi:softmax", "objective=multi:softprob num_class=3"]
    {
        let params = xgboost(settings);
        assert_eq!(params.objective(), Some(&Objective::Softmax { classes: 3 }));
    }
}

#[test]
fn every_spelling_of_a_gpu_is_understood() {
    let gpu = |settings| xgboost(settings).gpu();
    let card = |ordinal| Some(GpuRequest { ordinal, ..GpuRequest::default() });
    assert_eq!(gpu("tree_method=hist gpu_id=-1 single_precision_histogram=True"), None);
    assert_eq!(gpu("tree_method=gpu_hist"), card(0));
    assert_eq!(gpu("tree_method=gpu_hist gpu_id=3 predictor=gpu_predictor"), card(3));
    let api = |settings| gpu(settings).unwrap().api;
    assert_eq!(api("device=vulkan:1"), Some(boskage_gbdt_core::GpuApi::Vulkan));
    assert_eq!(api("device=gpu gpu_api=cuda"), Some(boskage_gbdt_core::GpuApi::Cuda));
    assert_eq!(gpu("device=CUDA:2"), card(2));
    assert_eq!(gpu("device=cpu tree_method=gpu_hist"), None);
}

#[test]
fn one_parser_takes_hyphens_aliases_and_repeated_metrics() {
    let pairs = [("eval-metric", "mae"), ("N_JOBS", "3"), ("eval_metric", "[rmse, mape]")];
    let params = Params::builder().set_all(pairs).unwrap().build().unwrap();
    assert_eq!(params.get("eval_metric").unwrap().unwrap(), "[mae,rmse,mape]");
    assert_eq!(params.thread_limit(), Some(3));
}

#[test]
fn every_parameter_is_described_and_reads_back_its_own_text() {
    let params = Params::builder().build().unwrap();
    for info in Params::describe() {
        assert!(info.description.starts_with(char::is_uppercase), "{}", info.name);
        if let Some(text) = params.get(info.name).unwrap() {
            let again = Params::builder().set(info.name, &text).unwrap().build().unwrap();
            assert_eq!(again.get(info.name).unwrap(), Some(text));
        }
    }
    assert_eq!(params.get("eta").unwrap().unwrap(), "0.1");
    assert_eq!(params.get("base_score").unwrap(), None);
    assert!(params.get("etta").is_err());
}

#[test]
fn parameters_survive_serde() {
    let odd = FeatureRef::from(r#"a, "b"]: c"#);
    let params = Params::xgboost()
        .objective(Objective::Quantile { alphas: vec![0.1, 0.9] })
        .monotone_constraints(vec![(odd.clone(), Monotone::Decreasing)])
        .interaction_constraints(vec![vec![odd, 2.into()], vec!["2".into()]])
        .seed(u64::MAX);
    let params = params.set("ignored_features", "7,5\" pipe").unwrap().build().unwrap();
    let back: Params = serde_json::from_str(&serde_json::to_string(&params).unwrap()).unwrap();
    assert_eq!(back, params);
    assert_eq!(back.objective(), params.objective());
    assert_eq!(
        back.get("interaction_constraints").unwrap().unwrap(),
        r#"[["a, ""b""]: c",position(2)],["2"]]"#
    );
    assert_ne!(back, params.to_builder().seed(1).build().unwrap());

    let written = r#"{"eta": 0.5, "one_drop": true, "monotone_constraints": [1, -1]}"#;
    let typed = Params::builder().learning_rate(0.5).one_drop(true);
    let typed = typed.set("monotone_constraints", "(1,-1)").unwrap().build().unwrap();
    assert_eq!(serde_json::from_str::<Params>(written).unwrap(), typed);
    assert!(serde_json::from_str::<Params>(r#"{"subsample": 2}"#).is_err());
}

#[test]
fn no_limit_on_leaves_brings_in_no_depth() {
    let params = Params::builder().max_leaves(0).build().unwrap();
    assert_eq!(params.get("max_depth").unwrap().unwrap(), "0");
}
