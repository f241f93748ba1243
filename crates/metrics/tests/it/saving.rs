//! States as JSON.

use boskage_metrics::*;
use ndarray::{arr0, array};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cases::{assert_close, catalogue};

/// One metric of each kind, after the rows of `first_rows`.
const VERSION_1: &str = include_str!("../fixtures/state_v1.json");

fn first_rows() -> Batch<'static> {
    Batch::new(&[0.25, 0.75, 0.5, 0.875], &[0, 1, 1, 0])
        .weights(&[1.0, 2.0, 0.5, 0.5])
        .groups(&[2, 2])
}

fn later_rows() -> Batch<'static> {
    Batch::new(&[0.125, 0.625], &[0, 1]).groups(&[2])
}

fn one_of_each_kind() -> Result<Collection, Error> {
    Collection::new()
        .with("auc", Area::roc_auc())?
        .with("binned auc", Area::roc_auc().binned(2, Scores::Probabilities)?)?
        .with("ece", Calibration::new(2, Scores::Probabilities, Norm::Mean)?)?
        .with("f1", ClassScore::new(Task::binary(0.5), Score::F1(Average::Macro))?)?
        .with("mae", Mean::mae())?
        .with("mrr", Ranking::mrr())?
        .with("r2", Moments::r2())?
        .with("spearman", Ordered::spearman())
}

#[test]
fn a_state_of_format_1_gives_its_result_and_carries_on() {
    let mut restored = Collection::from_json(VERSION_1).unwrap();
    let expected = [
        ("auc", 2.0 / 3.0),
        ("binned auc", 5.0 / 6.0),
        ("ece", 0.015625),
        ("f1", 0.8),
        ("mae", 0.359375),
        ("mrr", 0.875),
        ("r2", 31.0 / 120.0),
    ];
    expected.into_iter().for_each(|(name, value)| assert_close(restored.compute()[name], value));

    let mut unbroken = one_of_each_kind().unwrap();
    unbroken.update(&first_rows()).and(unbroken.update(&later_rows())).unwrap();
    restored.update(&later_rows()).unwrap();
    assert_eq!(restored.compute(), unbroken.compute());
}

#[test]
fn a_state_of_format_2_gives_its_result_and_carries_on() -> Result<(), Error> {
    let mut unbroken = Collection::new()
        .with("mae", Mean::mae())?
        .with("confusion", ConfusionMatrix::new(Task::binary(0.5))?)?
        .with("curves", Curves::exact())?
        .with("report", ClassReport::new(Task::binary(0.5))?)?;
    unbroken.update(&first_rows())?;
    let mut restored = Collection::from_json(include_str!("../fixtures/state_v2.json"))?;
    assert_eq!(restored.summary()["confusion"], array![[1.0, 0.5], [0.5, 2.0]].into());
    unbroken.update(&later_rows()).and(restored.update(&later_rows()))?;
    assert_eq!(restored.summary(), unbroken.summary());
    Ok(())
}

/// The sum of the batches' mean absolute errors.
#[derive(Clone, Serialize, Deserialize)]
struct TotalError;

impl Definition for TotalError {
    type Input<'a> = Batch<'a>;
    type Output = f64;

    fn declare(&self, states: &mut States) -> Result<(), Error> {
        states.add("total", arr0(0.0), Reduction::Sum)
    }

    fn update(&self, states: &mut States, batch: &Batch<'_>) -> Result<(), Error> {
        Mean::mae().of(batch).map(|error| states["total"] += error)
    }

    fn compute(&self, states: &States) -> f64 {
        states["total"].sum()
    }
}

/// Release 0.1.0 wrote one line for each kind of state that its collections could not hold.
#[test]
fn the_other_states_of_format_1_carry_on() -> Result<(), Error> {
    fn compare<M>(json: &str, mut unbroken: M) -> Result<(), Error>
    where
        M: for<'a> Metric<Input<'a> = Batch<'a>, Output: PartialEq> + DeserializeOwned,
    {
        let mut restored = M::from_json(json)?;
        unbroken.update(&first_rows())?;
        unbroken.update(&later_rows()).and(restored.update(&later_rows()))?;
        assert!(restored.compute() == unbroken.compute(), "{json}");
        Ok(())
    }
    let lines = Vec::from_iter(include_str!("../fixtures/states_v1.jsonl").lines());
    let [report, curves, custom, pair, named] = lines.try_into().unwrap();
    compare(report, ClassReport::new(Task::binary(0.5))?)?;
    compare(curves, Curves::exact())?;
    compare(custom, Custom::new(TotalError)?)?;
    let losses = Collection::new().with("mae", Mean::mae())?;
    compare(pair, (losses, ConfusionMatrix::new(Task::binary(0.5))?))?;

    let mut rmse = Accumulator::from_json(named)?;
    assert_eq!(rmse.compute(), 1.0);
    rmse.update(&Scored::new(array![[7.0]].view(), array![[0.0]].view()))?;
    assert_eq!(rmse.compute(), 5.0);
    Ok(())
}

#[test]
fn a_state_of_format_2_holds_a_metric_of_your_own() -> Result<(), Error> {
    let mut metrics = Collection::new()
        .with("gini", Ordered::gini())?
        .with("ratio", Moments::actual_over_expected())?
        .with("total", Custom::new(TotalError)?)?;
    metrics.restore_json(include_str!("../fixtures/state_v2_own.json"))?;
    let expected = [("gini", 1.0 / 3.0), ("ratio", 40.0 / 39.0), ("total", 0.359375)];
    expected.into_iter().for_each(|(name, value)| assert_close(metrics.compute()[name], value));
    Ok(())
}

#[test]
fn every_metric_carries_on_after_a_round_trip() {
    for (case, mut metric) in catalogue() {
        let table = case.table();
        metric.update(&table.take(&[0, 1, 2, 3, 4]).batch()).unwrap();
        let mut restored = AnyMetric::from_json(&metric.to_json().unwrap()).unwrap();
        metric.update(&table.batch()).and(restored.update(&table.batch())).unwrap();
        assert_eq!(restored.compute().to_bits(), metric.compute().to_bits(), "{case:?}");
    }
}

#[test]
fn infinities_survive() {
    let batch = Batch::new(&[f64::INFINITY, f64::NEG_INFINITY], &[1, 0]);
    for (mut metric, expected) in
        [(AnyMetric::from(Mean::mae()), f64::INFINITY), (Area::roc_auc().into(), 1.0)]
    {
        metric.update(&batch).unwrap();
        assert_eq!(AnyMetric::from_json(&metric.to_json().unwrap()).unwrap().compute(), expected);
    }
}

#[test]
fn a_later_version_and_another_kind_are_refused() {
    let later = Mean::from_json(r#"{"version": 3, "metric": []}"#);
    assert_eq!(later, Err(Error::Version { found: 3, supported: 2 }));
    let matrix = ConfusionMatrix::new(Task::multiclass(3)).unwrap().to_json().unwrap();
    assert!(matches!(ClassReport::from_json(&matrix), Err(Error::Stored { .. })));
    let resized = matrix.replace(r#""classes":3"#, r#""classes":4"#);
    assert!(matches!(ConfusionMatrix::from_json(&resized), Err(Error::Stored { .. })));
}

#[test]
fn only_exact_rank_metrics_grow_with_the_rows() {
    for (case, mut metric) in catalogue().step_by(3) {
        let table = case.table();
        let [early, late] = [1, 30].map(|batches| {
            (0..batches).for_each(|_| metric.update(&table.batch()).unwrap());
            metric.to_json().unwrap().len()
        });
        let keeps_rows = ["auc", "average_precision", "spearman"]
            .iter()
            .any(|name| case.metric.starts_with(name));
        assert_eq!(late > 2 * early, keeps_rows, "{case:?}");
    }
}
