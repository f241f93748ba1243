//! Values worked out by hand: the rule for 0/0, and inputs on which other libraries go wrong.

use boskage_metrics::collective::run_in_process;
use boskage_metrics::*;
use ndarray::{Array2, Array3, array};

use crate::cases::{assert_close, catalogue};

#[test]
fn auc_ranks_raw_scores_however_they_arrive() {
    let (scores, labels) = ([-1.0, 0.0, 1.0], [1, 0, 1]);
    let mut one_at_a_time = Area::roc_auc();
    (0..3)
        .for_each(|row| one_at_a_time.update(&Batch::new(&[scores[row]], &[labels[row]])).unwrap());
    assert_eq!(one_at_a_time.compute(), 0.5);
    assert_eq!(Area::roc_auc().of(&Batch::new(&scores, &labels)), Ok(0.5));
    assert_eq!(Area::roc_auc().of(&Batch::new(&[98.0, 99.0, 100.0], &[0, 1, 1])), Ok(1.0));
    assert_eq!(Area::roc_auc().of(&Batch::new(&[0.0, -0.0], &[0, 1])), Ok(0.5));
}

#[test]
fn members_of_a_collection_equal_their_values_alone() {
    let [mut precision, mut recall] = [Score::Precision, Score::Recall]
        .map(|score| ClassScore::new(Task::binary(0.5), score(Average::Macro)).unwrap());
    let both = Collection::new().with("precision", precision.clone()).unwrap();
    let mut both = both.with("recall", recall.clone()).unwrap();
    for batch in [Batch::new(&[1, 1, 1], &[1, 0, 0]), Batch::new(&[0, 0, 1], &[1, 1, 1])] {
        both.update(&batch).and(precision.update(&batch)).and(recall.update(&batch)).unwrap();
        let values = both.compute();
        assert_eq!(
            [values["precision"], values["recall"]],
            [precision.compute(), recall.compute()]
        );
    }
    assert_eq!(both.get("recall").unwrap().compute(), 0.5);
}

#[test]
fn an_ignored_class_is_neither_counted_nor_scored() {
    let masks = ClassReport::new(Task::multiclass(3).ignoring(0)).unwrap();
    let report = masks.of(&Batch::new(&[2, 1, 0, 1], &[2, 1, 0, 0])).unwrap();
    assert_eq!(
        [report.iou(Average::Macro), report.dice(Average::Macro), report.accuracy()],
        [1.0; 3]
    );
    // Predicting it is still a miss for the true class.
    let report = masks.of(&Batch::new(&[2, 1, 0], &[2, 1, 1])).unwrap();
    assert_eq!((report.iou(Average::Macro), report.support(1)), (0.75, 2.0));
}

#[test]
fn masks_of_any_rank_and_layout_are_scored_by_pixel() {
    let truth =
        Array3::from_shape_fn((2, 3, 4), |(n, y, x)| if x == 0 { 255 } else { (n + y) as u8 });
    let matrix = ConfusionMatrix::new(Task::multiclass(4).ignoring(255)).unwrap();
    let expected = Array2::from_diag(&array![3.0, 6.0, 6.0, 3.0]);
    assert_eq!(matrix.of(&Batch::new(&truth, &truth)).unwrap(), expected);
    let in_c_order = truth.t().as_standard_layout().mapv(i64::from);
    assert_eq!(matrix.of(&Batch::new(truth.t(), &in_c_order)).unwrap(), expected);
}

#[test]
fn recall_sums_counts_and_never_averages_ratios() {
    let mut recall = ClassScore::new(Task::binary(0.5), Score::Recall(Average::Macro)).unwrap();
    for (found, all) in [(40, 90), (20, 30)] {
        let predictions: Vec<bool> = (0..all).map(|row| row < found).collect();
        recall.update(&Batch::new(&predictions, &vec![true; all])).unwrap();
    }
    assert_eq!(recall.compute(), 0.5);
}

#[test]
fn unequal_shards_weigh_each_row_once() {
    let accuracies = run_in_process(2, |job| {
        let predictions: &[u8] = [&[0, 1, 1][..], &[1, 1]][job.rank()];
        let mut accuracy = Mean::accuracy();
        accuracy.update(&Batch::new(predictions, &vec![1; predictions.len()])).unwrap();
        accuracy.synced(job).unwrap().compute()
    });
    assert_eq!(accuracies, [0.8; 2]);
}

#[test]
fn zero_over_zero_is_nan_and_is_left_out_of_means() {
    assert!(catalogue().all(|(_, metric)| metric.compute().is_nan()));
    let report = ClassReport::new(Task::multiclass(3)).unwrap();
    let report = report.of(&Batch::new(&[0, 0, 0], &[0, 0, 1]).weights(&[0.1, 0.2, 0.3])).unwrap();
    assert!(report.precision(Average::Class(1)).is_nan() && report.mcc().is_nan());
    assert_close(report.precision(Average::Macro), 0.5);
    assert_eq!((report.recall(Average::Macro), report.kappa()), (0.5, 0.0));
    assert!(Area::roc_auc().of(&Batch::new(&[0.1, 0.2], &[1, 1])).unwrap().is_nan());

    let queries = Batch::new(&[2, 1, 2, 1], &[0, 1, 0, 0]).groups(&[2, 2]);
    assert_eq!(Ranking::mrr().of(&queries), Ok(0.5));
    assert_eq!(Ranking::mrr().when_none_relevant(0.0).unwrap().of(&queries), Ok(0.25));
    assert_eq!(Ranking::mrr().at(1).unwrap().of(&queries), Ok(0.0));
}

#[test]
fn a_row_of_no_weight_is_absent_even_if_its_loss_is_infinite() {
    assert_eq!(
        Mean::mae().of(&Batch::new(&[f64::INFINITY, 2.0], &[0, 0]).weights(&[0, 3])),
        Ok(2.0)
    );
}

#[test]
fn variances_do_not_cancel_far_from_zero() {
    let (predictions, labels, weights) =
        ([0.5, 1.0, 2.25, 2.5], [0.0, 1.0, 2.0, 3.0], [0.1, 0.7, 0.3, 0.9]);
    for metric in [Moments::r2(), Moments::explained_variance(), Moments::pearson()] {
        let [near, far] = [0.0, 1e12].map(|shift| {
            let [p, y] = [predictions, labels].map(|side| side.map(|value: f64| value + shift));
            metric.of(&Batch::new(&p, &y).weights(&weights)).unwrap()
        });
        assert_eq!(near, far);
    }
    let constant = Batch::new(&predictions, &[0.1; 4]).weights(&weights);
    assert_eq!(Moments::r2().of(&constant), Ok(f64::NEG_INFINITY));
    assert!(Moments::pearson().of(&constant).unwrap().is_nan());
}

#[test]
fn log_loss_of_confident_logits_needs_no_floor() {
    let loss = Mean::log_loss(Scores::Logits);
    assert_eq!(loss.of(&Batch::new(&[-800.0], &[1])), Ok(800.0));
    assert_eq!(loss.of(&Batch::new(&array![[900.0, 100.0]], &[1])), Ok(800.0));
    let shares = Mean::log_loss(Scores::Probabilities).of(&Batch::new(&[0.5, 1.0], &[0.3, 1.0]));
    assert_close(shares.unwrap(), 0.5 * 2f64.ln());
}

#[test]
fn areas_within_a_query_equal_those_counted_pair_by_pair() {
    let (scores, grades) = ([3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5], [2, 0, 1, 1, 0, 3, 0, 2, 3, 0, 1]);
    let pairs =
        (0..11).flat_map(|a| (0..11).map(move |b| (a, b))).filter(|&(a, b)| grades[a] > grades[b]);
    let credits: Vec<f64> =
        pairs.map(|(a, b)| 0.5 + 0.5 * f64::from(i32::signum(scores[a] - scores[b]))).collect();
    let query = Batch::new(&scores, &grades).groups(&[11]);
    assert_close(
        Ranking::auc().of(&query).unwrap(),
        credits.iter().sum::<f64>() / credits.len() as f64,
    );
    let relevant = grades.map(|grade| grade > 0);
    assert_eq!(Ranking::pr_auc().of(&query), Area::pr_auc().of(&Batch::new(&scores, &relevant)));
}

#[test]
fn a_weight_in_cox_stands_for_repeated_rows() {
    let weighted = Batch::new(&[0.5, 2.0, 1.0], &[3, 1, -2]).weights(&[1, 2, 3]);
    let repeated = Batch::new(&[0.5, 2.0, 2.0, 1.0, 1.0, 1.0], &[3, 1, 1, -2, -2, -2]);
    assert_close(Ordered::cox().of(&weighted).unwrap(), Ordered::cox().of(&repeated).unwrap());
}

#[test]
fn ams_without_a_fraction_finds_the_best_cut() {
    let batch = Batch::new(&[4, 3, 2, 1], &[1, 1, 0, 0]);
    let [best, half, most] =
        [0.0, 0.5, 0.75].map(|cut| Ordered::ams(cut).unwrap().of(&batch).unwrap());
    assert!(best == half && most < half);
}

#[test]
fn aft_densities_are_the_slopes_of_their_distributions() {
    for noise in [AftDistribution::Normal, AftDistribution::Logistic, AftDistribution::Extreme] {
        for z in [-12.0, -2.0, 0.0, 0.7, 3.0] {
            let slope = noise.between(z - 1e-5, z + 1e-5) / 2e-5;
            assert!((slope / noise.pdf(z) - 1.0).abs() < 1e-7, "{noise:?} at {z}");
            assert_close(noise.cdf(z) + noise.survival(z), 1.0);
        }
        assert_eq!(
            [f64::NEG_INFINITY, f64::INFINITY].map(|z| (noise.pdf(z), noise.cdf(z))),
            [(0.0, 0.0), (0.0, 1.0)]
        );
    }
}
