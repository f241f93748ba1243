use boskage_gbdt_core::{GpuRequest, Objective, Params};

use super::builder;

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
        let params = builder(settings).build().unwrap();
        assert_eq!(params.objective(), Some(&Objective::Softmax { classes: 3 }));
    }
}

#[test]
fn every_spelling_of_a_gpu_is_understood() {
    let gpu = |settings| builder(settings).build().unwrap().gpu();
    let card = |ordinal| Some(GpuRequest { ordinal, fail_on_invalid: false });
    assert_eq!(gpu("tree_method=hist gpu_id=-1 single_precision_histogram=True"), None);
    assert_eq!(gpu("tree_method=gpu_hist"), card(0));
    assert_eq!(gpu("tree_method=gpu_hist gpu_id=3 predictor=gpu_predictor"), card(3));
    assert_eq!(gpu("device=CUDA:2"), card(2));
    assert_eq!(gpu("device=cpu tree_method=gpu_hist"), None);
}
