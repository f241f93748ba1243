//! A network's outputs: a class axis, and labels to ignore.

use boskage_metrics::*;
use ndarray::{Array, Array2, Axis, array};

use crate::cases::{REFERENCES, assert_close};

const PADDING: i64 = -100;

/// The references' tables of logits become images with padding, whose scores must not change.
#[test]
fn every_class_metric_matches_scikit_learn_on_padded_images() {
    let cases = REFERENCES.scikit_learn.iter().filter(|case| case.table.starts_with("multiclass"));
    let mut compared = 0;
    for (case, metric) in cases.filter_map(|case| Some((case, case.scalar_metric()?))) {
        let table = case.table();
        // Every third pixel is padding, with predictions that no metric would take.
        let row = |n, y, x| (x % 3 != 1).then_some(((n * 5 + y) * 6 + x) / 3 * 2 + x % 3 / 2);
        let scores = Array::from_shape_fn((3, 4, 5, 6), |(n, class, y, x)| {
            row(n, y, x).map_or(f32::NAN, |row| table.predictions[[row, class]])
        });
        let pixels = |value: &dyn Fn(usize) -> f32| {
            Array::from_shape_fn((3, 5, 6), |(n, y, x)| row(n, y, x).map_or(PADDING as f32, value))
        };
        let labels = pixels(&|row| table.labels[[row, 0]]);
        let weights = table.weights.as_ref().map(|weights| pixels(&|row| weights[row]));
        let last = scores.view().permuted_axes([0, 2, 3, 1]);
        for batch in
            [Batch::new(&scores, &labels).class_axis(1), Batch::new(last, &labels).class_axis(3)]
        {
            let batch = weights.iter().fold(batch.ignoring(PADDING), Batch::weights);
            assert_close(metric.of(&batch).unwrap(), case.expected[0]);
        }
        compared += 1;
    }
    assert!(compared > 80, "{compared}");
}

#[test]
fn a_large_batch_gives_the_bits_of_its_kept_rows() -> Result<(), Error> {
    let logits =
        Array::from_shape_fn((2, 3, 20_000), |(n, c, at)| ((n + c * 7 + at * at) % 11) as f64);
    // One thread's share is all padding.
    let labels = Array::from_shape_fn((2, 1, 20_000), |(n, _, at)| {
        if n == 0 || at % 1000 > 900 { PADDING } else { at as i64 % 3 }
    });
    let kept = Vec::from_iter((0..20_000).filter(|&at| labels[[1, 0, at]] != PADDING));
    let kept_logits = logits.index_axis(Axis(0), 1).t().select(Axis(0), &kept);
    let kept_labels = Vec::from_iter(kept.iter().map(|at| at % 3));
    let mut metrics = Collection::new()
        .with("loss", Mean::log_loss(Scores::Logits))?
        .with("ece", Calibration::new(9, Scores::Logits, Norm::Mean)?)?
        .with("curves", Curves::exact())?
        .with("matrix", ConfusionMatrix::new(Task::multiclass(3))?)?;
    let mut plain = metrics.fresh();
    metrics.update(&Batch::new(&logits, &labels).class_axis(1).ignoring(PADDING))?;
    metrics.update(&Batch::new(&[0.5], &[PADDING]).ignoring(PADDING))?;
    plain.update(&Batch::new(&kept_logits, &kept_labels))?;
    assert_eq!(metrics.summary(), plain.summary());
    Ok(())
}

#[test]
fn sequences_of_class_numbers_are_flattened() -> Result<(), Error> {
    let (predicted, labels) = (array![[0, 1, 1], [1, 1, 0]], array![[0, 0, 1], [1, 1, 1]]);
    let batch = Batch::new(&predicted, &labels).ignoring(0);
    assert!(Mean::accuracy().of(&batch).unwrap_err().to_string().contains("`flatten`"));
    assert_eq!(Mean::accuracy().of(&batch.clone().flatten())?, 0.75);
    let mut shown = Vec::new();
    batch.clone().flatten().for_each_row(|p, y, weight| shown.push([p[0], y[0], weight]))?;
    assert_eq!(shown, [[1.0; 3], [1.0; 3], [1.0; 3], [0.0, 1.0, 1.0]]);
    let matrix = ConfusionMatrix::new(Task::multiclass(2))?.of(&batch.flatten())?;
    assert_eq!(matrix, array![[0.0, 0.0], [1.0, 3.0]]);
    Ok(())
}

#[test]
fn a_wrong_axis_and_a_bad_label_are_named() {
    let loss = Mean::log_loss(Scores::Logits);
    let logits = Array::<f32, _>::zeros((2, 3, 4));
    let mut labels = Array2::from_elem((2, 3), PADDING);
    labels[[1, 1]] = 4;
    let of = |axis| loss.of(&Batch::new(&logits, &labels).class_axis(axis).ignoring(PADDING));
    assert!(
        [0, 1, 3, usize::MAX].iter().all(|&axis| matches!(of(axis), Err(Error::ClassAxis { .. })))
    );
    assert!(matches!(of(2), Err(Error::Value { row: 4, value: 4.0, .. })));
    let in_queries = Batch::new(&[0.5, 0.1], &[1, 0]).groups(&[2]).ignoring(PADDING);
    assert!(matches!(Ranking::map().of(&in_queries), Err(Error::Setting { .. })));
}

#[test]
fn masks_whose_axes_lie_in_another_order_are_refused() {
    let mask = array![[[0, 1, 1], [1, 0, 0]]];
    let turned = Batch::new(&mask, mask.view().permuted_axes([0, 2, 1]));
    for batch in [turned.clone().flatten(), turned] {
        assert!(matches!(Mean::accuracy().of(&batch), Err(Error::Shapes { .. })));
    }
    let with_channel = Batch::new(&mask, mask.view().insert_axis(Axis(1)));
    for batch in [with_channel, Batch::new(&mask, &[0, 1, 1, 1, 0, 0]).flatten()] {
        assert_eq!(Mean::accuracy().of(&batch), Ok(1.0));
    }
}

#[test]
fn a_class_masked_with_the_least_logit_counts_for_nothing() -> Result<(), Error> {
    let logits = array![[1.0, f32::MIN, 1.0]];
    let batch = Batch::new(&logits, &[0]);
    assert_close(Mean::log_loss(Scores::Logits).of(&batch)?, 2f64.ln());
    assert_close(Mean::brier(Scores::Logits).of(&batch)?, 0.5);
    Ok(())
}
