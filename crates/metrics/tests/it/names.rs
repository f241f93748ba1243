//! Metrics by name.

use boskage_metrics::*;
use ndarray::{Array2, array};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::cases::{REFERENCES, named};

fn parse(text: &str) -> NamedMetric {
    text.parse().unwrap()
}

#[test]
fn names_print_as_they_parse() {
    let with_settings = ["f0.5_weighted", "recall_micro", "ece@10", "top_k_accuracy@5", "mrr@3"];
    let checked = named().map(|(case, _)| &*case.metric);
    for name in
        NamedMetric::names().filter(|&name| name != "ams").chain(with_settings).chain(checked)
    {
        let json = serde_json::to_string(&parse(name)).unwrap();
        assert_eq!(json, format!("{name:?}"));
        assert_eq!(serde_json::from_str::<NamedMetric>(&json).unwrap(), parse(name));
    }
    assert_eq!(
        [" ROC_AUC", "gamma_deviance"].map(parse),
        [NamedMetric::Auc, NamedMetric::GammaDeviance]
    );
    assert_eq!(
        ["quantile@0.9", "ndcg@3-"].map(|name| parse(name).label()),
        ["quantile", "ndcg@3-"]
    );
}

#[test]
fn a_wrong_name_gets_advice() {
    let message = |text: &str| text.parse::<NamedMetric>().unwrap_err().to_string();
    assert_eq!(message("rsme"), r#"there is no metric "rsme"; did you mean "rmse"?"#);
    assert!(message("f1_marco").ends_with(r#""f1_macro"?"#));
    assert!(message("zzzzzz").contains("the metrics are rmse, mse"));
    assert_eq!(message("ndcg@ten"), r#"cannot read the metric "ndcg@ten"; write it like ndcg@10"#);
    assert_eq!(message("rmse@3"), r#"cannot read the metric "rmse@3"; write it like rmse"#);
    assert_eq!(message("map@0"), "k is 0, but must be at least 1");
    assert_eq!(message("tweedie-nloglik@3"), "the power is 3.0, but must be from 1 to 2");
}

#[test]
fn the_direction_agrees_with_the_values() {
    let labels = array![[1.0], [0.0], [1.0], [0.0], [0.0]];
    let good = labels.mapv(|label| 0.1 + 0.8 * label);
    let bad = good.mapv(|share| 1.0 - share);
    let need_other_labels = ["cox-nloglik", "aft-nloglik", "interval-regression-accuracy"];
    let need_other_scores = ["merror", "top_k_accuracy", "gamma-deviance", "gamma-nloglik"];
    for name in NamedMetric::names()
        .filter(|n| !need_other_labels.contains(n) && !need_other_scores.contains(n))
        // It is best at 1, and so has no direction.
        .filter(|&name| name != "actual_over_expected")
    {
        let metric = parse(if name == "pre" { "pre@2" } else { name });
        let [good, bad] = [&good, &bad].map(|predictions| {
            metric
                .evaluate(&Scored::new(predictions.view(), labels.view()).groups(&[5][..]), &Solo)
                .unwrap()
        });
        assert!(
            if metric.higher_is_better() { good > bad } else { good < bad },
            "{name}: {good}, {bad}"
        );
    }
}

#[test]
fn names_beyond_xgboosts_give_scikit_learns_values() {
    let mut compared = 0;
    for case in &REFERENCES.scikit_learn {
        let name = match case.metric.replace(" binary", "").replace(' ', "_").as_str() {
            "class_accuracy" => "accuracy".to_owned(),
            "calibration_mean" => "ece@8".to_owned(),
            "average_precision_macro" => "average_precision".to_owned(),
            "deviance_1" => "poisson-deviance".to_owned(),
            "deviance_1.5" => "tweedie-deviance".to_owned(),
            "top_k_2" => "top_k_accuracy".to_owned(),
            name => name.to_owned(),
        };
        if let (Ok(metric), true) = (name.parse::<NamedMetric>(), case.is_from_a_model()) {
            let value = metric.evaluate(&case.table().scored(), &Solo).unwrap();
            assert!((value / case.expected[0] - 1.0).abs() < 1e-9, "{case:?} gave {value}");
            compared += 1;
        }
    }
    assert!(compared > 150, "{compared}");
}

#[test]
fn no_rows_give_xgboosts_values() {
    let none = Array2::zeros((0, 1));
    let value = |name| parse(name).evaluate(&Scored::new(none.view(), none.view()), &Solo).unwrap();
    assert_eq!(["rmse", "logloss", "ndcg", "map-"].map(value), [0.0, 0.0, 1.0, 0.0]);
    assert!(value("auc").is_nan());
}

#[test]
fn a_stream_counts_rows_from_its_first_batch() {
    let (good, bad) = (array![[0.0], [1.0]], array![[0.0], [2.0]]);
    let mut auc = NamedMetric::Auc.accumulator();
    auc.update(&Scored::new(good.view(), good.view())).unwrap();
    assert!(matches!(
        auc.update(&Scored::new(good.view(), bad.view())),
        Err(Error::Value { row: 3, .. })
    ));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 2000, ..Default::default() })]

    #[test]
    fn a_mutated_name_is_refused_or_survives_printing(
        stem in prop::sample::select(NamedMetric::names().collect::<Vec<_>>()),
        pieces in prop::collection::vec(prop::sample::select(
            &["@", "@", "-", ":", "0", "1", ".5", "nan", "1e99", "_macro", "é", "logistic", " "][..]), 0..5),
        cut in 0..3usize,
    ) {
        let text = format!("{}{}", &stem[..stem.len() - cut / 2], pieces.concat());
        if let Ok(metric) = text.parse::<NamedMetric>() {
            prop_assert_eq!(metric.to_string().parse(), Ok(metric));
        }
    }
}
