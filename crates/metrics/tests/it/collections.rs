//! Collections of every kind of metric, and their summaries.

use boskage_metrics::collective::run_in_process;
use boskage_metrics::*;
use ndarray::array;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The worst accuracy of any batch. It refuses a batch with no hit.
#[derive(Clone, Serialize, Deserialize)]
struct WorstBatch;

impl Definition for WorstBatch {
    type Input<'a> = Batch<'a>;
    type Output = f64;

    fn declare(&self, states: &mut States) -> Result<(), Error> {
        states.add("worst", ndarray::arr0(1.0), Reduction::Min)
    }

    fn update(&self, states: &mut States, batch: &Batch<'_>) -> Result<(), Error> {
        let accuracy = Mean::accuracy().of(batch)?;
        states["worst"].mapv_inplace(|worst| worst.min(accuracy));
        if accuracy > 0.0 { Ok(()) } else { Err(Error::Custom("no hit".into())) }
    }

    fn compute(&self, states: &States) -> f64 {
        states["worst"].sum()
    }
}

fn mixed() -> Result<Collection, Error> {
    Collection::new()
        .with("accuracy", Mean::accuracy())?
        .with("classes", ClassReport::new(Task::multiclass(3))?)?
        .with("confusion", ConfusionMatrix::new(Task::multiclass(3))?)?
        .with("worst", Custom::new(WorstBatch)?)
}

fn batch(number: usize) -> Batch<'static> {
    [Batch::new(&[0, 1, 1, 2], &[0, 0, 2, 2]), Batch::new(&[1], &[1])][number].clone()
}

fn fed() -> Result<Collection, Error> {
    let mut metrics = mixed()?;
    metrics.update(&batch(0))?;
    assert_eq!(metrics.forward(&batch(1))?["worst"], 1.0);
    Ok(metrics)
}

#[test]
fn a_summary_prints_and_serialises_every_member() -> Result<(), Error> {
    let metrics = fed()?;
    assert_eq!(metrics.compute(), [("accuracy".into(), 0.6), ("worst".into(), 0.5)].into());
    let text = "\
accuracy   0.60
classes
            precision     recall         f1        iou    support
  0              1.00       0.50       0.67       0.50          2
  1              0.33       1.00       0.50       0.33          1
  2              1.00       0.50       0.67       0.50          2
  micro          0.60       0.60       0.60       0.43          5
  macro          0.78       0.67       0.61       0.44          5
  weighted       0.87       0.60       0.63       0.47          5
  accuracy 0.60, balanced 0.67, MCC 0.53, kappa 0.44
confusion
  [[1, 1, 0],
   [0, 1, 0],
   [0, 1, 1]]
worst      0.50";
    assert_eq!(format!("{:.2}", metrics.summary()), text);

    let data = json!(metrics.summary());
    assert_eq!((&data["worst"], &data["confusion"][2]), (&json!(0.5), &json!([0.0, 1.0, 1.0])));
    assert_eq!(data["classes"]["micro"]["recall"], 0.6);
    let report = metrics.member::<ClassReport>("classes").unwrap().compute().named(["cat", "dog"]);
    let dog = json!({"name": "dog", "precision": 1.0 / 3.0, "recall": 1.0, "f1": 0.5, "iou": 1.0 / 3.0, "support": 1.0});
    assert_eq!(json!(report)["classes"][1], dog);
    Ok(())
}

#[test]
fn a_batch_that_any_kind_of_member_refuses_counts_in_none() -> Result<(), Error> {
    let mut metrics = fed()?;
    let before = metrics.summary();
    let two_columns = array![[0, 1]];
    for bad in [
        Batch::new(&[0], &[1]),
        Batch::new(&[3, 0, 0], &[3, 1, 1]),
        Batch::new(&two_columns, &two_columns),
    ] {
        assert!(metrics.update(&bad).is_err() && metrics.forward(&bad).is_err());
    }
    let other = mixed()?.with("more", Cached::new(Mean::mae()))?;
    assert_eq!(metrics.merge(&other), Err(Error::Mismatch));
    assert_eq!(metrics.summary(), before);
    assert!(matches!(metrics.with("worst", Mean::mae()), Err(Error::DuplicateName { .. })));
    Ok(())
}

#[test]
fn a_member_of_your_own_is_restored_and_synced() -> Result<(), Error> {
    let (whole, mut restored) = (fed()?, mixed()?);
    let saved = whole.to_json()?;
    assert!(Collection::from_json(&saved).unwrap_err().to_string().contains("restore_json"));
    assert_eq!(mixed()?.with("more", Mean::mae())?.restore_json(&saved), Err(Error::Mismatch));
    let cached = |metric| Collection::new().with("loss", Cached::new(metric));
    let other_settings = cached(Mean::mse())?.to_json()?;
    assert_eq!(cached(Mean::mae())?.restore_json(&other_settings), Err(Error::Mismatch));
    restored.restore_json(&saved)?;
    assert_eq!(restored.summary(), whole.summary());

    let ranks = run_in_process(2, |job| {
        let mut own = mixed()?;
        own.update(&batch(job.rank()))?;
        Ok::<_, Error>(own.synced(job)?.summary())
    });
    assert_eq!(ranks, [Ok(whole.summary()), Ok(whole.summary())]);
    Ok(())
}

#[test]
fn a_binary_report_bears_the_name_of_the_positive_class() -> Result<(), Error> {
    let report = ClassReport::new(Task::binary(0.5))?.of(&Batch::new(&[0.9, 0.1], &[1, 0]))?;
    for names in [&["ham", "spam"][..], &["spam"]] {
        assert_eq!(json!(report.clone().named(names))["classes"][0]["name"], "spam");
    }
    Ok(())
}

#[test]
fn a_nested_collection_reports_and_restores_all_its_members() -> Result<(), Error> {
    let outer = Collection::new().with("valid", fed()?)?;
    let mut restored = outer.fresh();
    restored.restore_json(&outer.to_json()?)?;
    assert_eq!(json!(restored.summary())["valid"], json!(fed()?.summary()));
    Ok(())
}
