//! What is refused, and that a refusal changes nothing.

use boskage_metrics::collective::run_in_process;
use boskage_metrics::*;
use ndarray::{Array2, array, s};

use crate::cases::{Table, catalogue, named};

/// Copies of a table, each with one fault in its last row.
fn spoiled(table: &Table) -> Vec<Table> {
    let faults: [fn(&mut Table); 7] = [
        |table| *table.predictions.last_mut().unwrap() = f32::NAN,
        |table| *table.labels.last_mut().unwrap() = f32::NAN,
        |table| table.labels = table.labels.slice(s![..-1, ..]).to_owned(),
        |table| table.labels = Array2::zeros((table.labels.nrows(), 0)),
        |table| table.weights = Some(vec![1.0; table.units() - 1]),
        |table| table.weights = Some([vec![1.0; table.units() - 1], vec![-1.0]].concat()),
        |table| table.weights = Some([vec![1.0; table.units() - 1], vec![f32::INFINITY]].concat()),
    ];
    let mut copies = vec![table.clone(); faults.len()];
    copies.iter_mut().zip(faults).for_each(|(copy, fault)| fault(copy));
    copies
}

#[test]
fn every_metric_refuses_a_spoiled_batch_and_keeps_its_state() {
    for (case, mut metric) in catalogue() {
        let table = case.table();
        metric.update(&table.batch()).unwrap();
        let before = metric.to_json();
        // Long enough for the fault to come after blocks that are sound.
        for bad in spoiled(&table.take(&(0..600).map(|row| row % 10).collect::<Vec<_>>())) {
            assert!(metric.update(&bad.batch()).is_err() && metric.forward(&bad.batch()).is_err());
        }
        assert_eq!(metric.to_json(), before, "{case:?}");
    }
    for (case, metric) in named() {
        let mut streamed = metric.accumulator();
        assert!(spoiled(&case.table()).iter().all(|bad| streamed.update(&bad.scored()).is_err()));
        assert_eq!(streamed.to_json(), metric.accumulator().to_json());
    }
}

#[test]
fn messages_name_the_row_and_what_it_should_hold() {
    let message = |metric: AnyMetric, batch: Batch<'_>| metric.of(&batch).unwrap_err().to_string();
    let iou = || {
        ClassScore::new(Task::multiclass(19).ignoring(255), Score::Iou(Average::Macro))
            .unwrap()
            .into()
    };
    assert_eq!(
        message(iou(), Batch::new(&array![[0, 1], [2, 3]], &array![[0, 255], [2, 19]])),
        "the label at row index 1 is 19, but must be a whole number from 0 to 18"
    );
    assert_eq!(
        message(iou(), Batch::new(&[255, 255], &[255, 3])),
        "the prediction at row index 1 is 255, but must be a whole number from 0 to 18"
    );
    assert_eq!(
        message(Area::roc_auc().into(), Batch::new(&[0.1, 0.2], &[1, -1])),
        "the label at row index 1 is -1, but must be 0 or 1"
    );
    assert_eq!(
        message(Mean::log_loss(Scores::Probabilities).into(), Batch::new(&[2.5], &[1])),
        "the prediction at row index 0 is 2.5, but must be from 0 to 1"
    );
    assert_eq!(
        message(Mean::interval_accuracy().into(), Batch::new(&[1], &array![[3, 2]])),
        "the lower bound at row index 0 is 3, but must be finite and at most the upper bound, 2"
    );
    assert!(message(Mean::accuracy().into(), Batch::new(&[0.7], &[1])).contains("whole number"));
}

#[test]
fn the_earliest_fault_of_a_parallel_update_is_reported() {
    let mut predictions = vec![0.0; 100_000];
    (predictions[49_000], predictions[51_000]) = (f32::NAN, f32::NAN);
    let mut error = Mean::mae();
    let refused = error.update(&Batch::new(&predictions, &vec![1u8; 100_000]));
    assert!(matches!(refused, Err(Error::Value { row: 49_000, .. })));
    let refused = error.par_update(predictions.chunks(1000).collect::<Vec<_>>(), |part, chunk| {
        part.update(&Batch::new(chunk, chunk))
    });
    assert!(refused.is_err());
    assert_eq!(error, Mean::mae());
}

#[test]
fn a_small_batch_for_a_large_matrix_is_all_or_nothing_too() {
    let mut matrix = ConfusionMatrix::new(Task::multiclass(100)).unwrap();
    let labels: Vec<u8> = [vec![7; 600], vec![100]].concat();
    assert!(matrix.update(&Batch::new(&labels, &labels)).is_err());
    matrix.update(&Batch::new(&labels[..600], &labels[..600])).unwrap();
    assert_eq!((matrix.compute()[[7, 7]], matrix.compute().sum()), (600.0, 600.0));
}

#[test]
fn a_collection_counts_a_batch_in_all_its_members_or_in_none() {
    let both = Collection::new().with("a", Mean::mae()).unwrap();
    let mut both = both.with("b", Area::roc_auc()).unwrap();
    assert!(both.update(&Batch::new(&[0.5], &[2])).is_err());
    assert!(both.compute()["a"].is_nan());
    assert!(matches!(both.with("a", Mean::mse()), Err(Error::DuplicateName { .. })));
}

#[test]
fn only_like_metrics_merge_and_columns_stay_as_they_began() {
    assert_eq!(Mean::mse().merge(&Mean::mae()), Err(Error::Mismatch));
    assert_eq!(Ranking::map().merge(&Ranking::map().at(3).unwrap()), Err(Error::Mismatch));
    let binned = Area::roc_auc().binned(4, Scores::Probabilities).unwrap();
    assert_eq!(Area::roc_auc().merge(&binned), Err(Error::Mismatch));
    let pair = array![[0, 1]];
    for mut narrow in [AnyMetric::from(Mean::mse()), Moments::r2().into(), binned.into()] {
        let mut wide = narrow.fresh();
        narrow.update(&Batch::new(&[0], &[1])).and(wide.update(&Batch::new(&pair, &pair))).unwrap();
        assert_eq!(narrow.merge(&wide), Err(Error::Mismatch));
        assert!(matches!(narrow.update(&Batch::new(&pair, &pair)), Err(Error::Columns { .. })));
    }
}

#[test]
fn queries_must_cover_the_rows() {
    let batch = || Batch::new(&[1, 2, 3], &[0, 1, 0]);
    assert_eq!(Ranking::map().of(&batch()), Err(Error::NeedsGroups));
    for sizes in [&[2][..], &[3, 0], &[usize::MAX, 4]] {
        assert_eq!(Ranking::map().of(&batch().groups(sizes)), Err(Error::Groups { rows: 3 }));
    }
}

#[test]
fn settings_out_of_range_are_refused() {
    let errors = [
        Mean::pinball(&[1.5]).err(),
        Mean::tweedie_deviance(0.5).err(),
        Mean::top_k_accuracy(0).err(),
        Mean::binary_accuracy(f64::NAN).err(),
        Ranking::map().at(0).err(),
        Curves::binned(0, Scores::Logits).err(),
        Calibration::new(usize::MAX, Scores::Logits, Norm::Max).err(),
        ClassReport::new(Task::multiclass(1)).err(),
        ConfusionMatrix::new(Task::multiclass(1 << 20)).err(),
        ClassScore::new(Task::binary(0.5), Score::FBeta(-1.0, Average::Macro)).err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::Setting { .. }))), "{errors:?}");
}

#[test]
fn bad_rows_on_one_rank_fail_every_rank() {
    let results = run_in_process(2, |job| {
        let labels = array![[[0.0, f32::NAN][job.rank()]]];
        NamedMetric::Rmse.evaluate(&Scored::new(array![[0.0]].view(), labels.view()), job)
    });
    assert!(matches!(
        results[..],
        [Err(Error::OtherRank { rank: 1, .. }), Err(Error::Value { .. })]
    ));
}

#[test]
fn sizes_past_the_limits_are_refused_before_they_are_allocated() {
    let two_columns = ndarray::array![[0.5, 0.5]];
    let binned = |bins| Curves::binned(bins, Scores::Probabilities);
    for refusal in [
        ClassReport::new(Task::multiclass((1 << 24) + 1)).err(),
        ClassReport::new(Task::multilabel(usize::MAX, 0.5)).err(),
        ConfusionMatrix::new(Task::multiclass((1 << 14) + 1)).err(),
        Calibration::new((1 << 16) + 1, Scores::Logits, Norm::Max).err(),
        binned((1 << 26) + 1).err(),
        binned(1 << 26).unwrap().update(&Batch::new(&two_columns, &[0])).err(),
    ] {
        assert!(matches!(refusal, Some(Error::Setting { .. })), "{refusal:?}");
    }
}

#[test]
fn swapped_sides_are_refused_wherever_their_values_show_it() -> Result<(), Error> {
    let scores = [0.1f32, 0.8, 0.4];
    let classifiers: [AnyMetric; 6] = [
        Mean::log_loss(Scores::Probabilities).into(),
        Mean::brier(Scores::Probabilities).into(),
        Mean::binary_accuracy(0.5)?.into(),
        Area::roc_auc().into(),
        Calibration::new(5, Scores::Probabilities, Norm::Mean)?.into(),
        ClassScore::new(Task::binary(0.5), Score::Precision(Average::Macro))?.into(),
    ];
    for metric in classifiers {
        assert_eq!(metric.of(&Batch::new(&[0, 1, 1], &scores)), Err(Error::Swapped));
        assert!(metric.of(&Batch::new(&[0.0, 1.0, 1.0], &scores)).is_err(), "{metric:?}");
    }
    assert_eq!(Moments::r2().of(&Batch::new(&[3, 1, 4], &scores)), Err(Error::Swapped));

    // What is meant can be said, and neither a baseline of zeros nor new logits look swapped.
    assert_eq!(Mean::mape().of(&Batch::predictions(&[1]).labels(&[0.25]))?, 3.0);
    Mean::mae().of(&Batch::new(&[0.0; 3], &scores))?;
    Mean::log_loss(Scores::Logits).of(&Batch::new(&[0.0; 3], &scores)).map(drop)
}

#[test]
fn whole_predictions_are_taken_where_a_swap_changes_nothing() -> Result<(), Error> {
    let (counts, amounts) = ([3, 1, 4], [2.5, 1.5, 4.25]);
    let symmetric: [AnyMetric; 6] = [
        Mean::rmse().into(),
        Mean::rmsle().into(),
        Mean::mae().into(),
        Mean::pseudo_huber(1.0)?.into(),
        Moments::pearson().into(),
        Ordered::spearman().into(),
    ];
    for metric in symmetric {
        let (one, other) = (Batch::new(&counts, &amounts), Batch::new(&amounts, &counts));
        crate::cases::assert_close(metric.of(&one)?, metric.of(&other)?);
    }
    Ok(())
}

#[test]
fn a_saturated_or_constant_classifier_is_scored_against_shares() {
    let brier = Mean::brier(Scores::Probabilities);
    assert_eq!(brier.of(&Batch::new(&[1f32; 2], &[0.75; 2])), Ok(0.0625));
    assert_eq!(brier.of(&Batch::new(&[0f32; 2], &[0.5, 0.0])), Ok(0.125));
}
