//! What each objective learns, seen from outside.

use boskage_gbdt_core::device::conformance::{Sample, Shape, fit, uniform};
use boskage_gbdt_core::{
    BoxError, Cpu, CustomMetric, CustomObjective, Dataset, Error, Objective, Pair, Targets,
    Trainer, formulas,
};
use boskage_metrics::{NamedMetric, Scored};
use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::{Solo, run_in_process};
use boskage_tensor_core::random::Key;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, array, s};

use crate::common::{builder, train, xgboost};

const SIDES: &[[f32; 1]] = &[[0.0], [0.0], [0.0], [0.0], [1.0], [1.0], [1.0], [1.0]];

#[test]
fn a_leaf_is_the_weighted_median_of_its_residuals() {
    let rows = Dataset::new(SIDES, &[1.0, 2.0, 4.0, 9.0, 20.0, 30.0, 50.0, 1e6]);
    let sides = |settings: &str, rows: &Dataset<'_>| {
        let model = train(&format!("objective=reg:absoluteerror {settings}"), rows, 1);
        let predicted = model.predict(SIDES).unwrap();
        [model.parts().intercepts[0], predicted[[0, 0]], predicted[[7, 0]]]
    };
    assert_eq!(sides("eta=1", &rows), [14.5, 3.0, 40.0]);
    assert_eq!(sides("eta=1 num_parallel_tree=2", &rows), [14.5, 3.0, 40.0]);
    assert_eq!(sides("eta=0.5 max_delta_step=20", &rows), [14.5, 8.75, 24.5]);
    let weighted = rows.weights(&[0.0, 1.0, 1.0, 3.0, 1.0, 0.5, 0.25, 0.0]);
    assert_eq!(sides("eta=1", &weighted), [9.0, 9.0, 20.0]);
}

#[test]
fn labels_tied_at_the_median_do_not_stall_it() {
    let labels = [1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 1.0];
    let model = train("objective=reg:absoluteerror eta=1", &Dataset::new(SIDES, &labels), 1);
    assert_eq!(model.predict(&SIDES[3..5]).unwrap(), array![[1.0], [0.0]]);
}

#[test]
fn quantiles_cover_their_share_and_never_cross() {
    let x = uniform((6_000, 2), 0.0, 1.0, Key::new(0));
    let y = &x.column(0) * &uniform((6_000, 1), 0.0, 100.0, Key::new(1)).column(0);
    let rows = Dataset::new(x.slice(s![..4_000, ..]), y.slice(s![..4_000]));
    let settings = "objective=reg:quantileerror quantile_alpha=0.1,0.5,0.51,0.9 max_depth=2";
    let predicted = train(settings, &rows, 20).predict(x.slice(s![4_000.., ..])).unwrap();
    assert!(predicted.rows().into_iter().all(|row| row.iter().is_sorted()));
    for (column, alpha) in predicted.columns().into_iter().zip([0.1, 0.5, 0.51, 0.9]) {
        let below = column.iter().zip(y.slice(s![4_000..])).filter(|(p, y)| y < p).count();
        assert!((below as f32 / 2_000.0 - alpha).abs() < 0.04, "{below} below {alpha}");
    }
}

#[test]
fn refitted_leaves_obey_monotone_constraints() {
    let x = uniform((1_000, 2), 0.0, 1.0, Key::new(2));
    let y = x.map_axis(Axis(1), |row| row[0] + (20.0 * row[0] * row[1]).sin());
    let settings = "objective=reg:absoluteerror monotone_constraints=(1,-1)";
    let model = train(settings, &Dataset::new(&x, &y), 20);
    let grid = Array2::from_shape_fn((1_600, 2), |(at, c)| [at % 40, at / 40][c] as f32 / 40.0);
    let surface = model.predict(&grid).unwrap().into_shape_with_order((40, 40)).unwrap();
    assert!(surface.rows().into_iter().all(|along| along.iter().is_sorted()));
    assert!(surface.columns().into_iter().all(|along| along.iter().is_sorted_by(|a, b| a >= b)));
    assert!(surface[[0, 39]] > surface[[39, 0]] + 0.5);
}

#[test]
fn pseudo_huber_starts_among_the_labels() {
    let labels = [100.0, 100.0, 100.0, 100.0, 100.0, 100.0, 100.0, 1e7];
    let model = train("objective=reg:pseudohubererror", &Dataset::new(SIDES, &labels), 0);
    assert_eq!(model.parts().intercepts, [100.0]);
}

#[test]
fn cox_gradients_are_the_slopes_of_its_metric() {
    let (times, weights) = ([3.0, -3.0, 3.0, 1.0, -5.0, 4.0], [1.0, 2.0, 0.5, 1.0, 3.0, 1.5]);
    let margins = array![0.3f32, -0.2, 1.0, 0.1, -0.7, 0.4];
    let loss = |row: usize, step: f32| {
        let mut moved = margins.clone().insert_axis(Axis(1));
        moved[[row, 0]] += step;
        let (ratios, labels) = (moved.mapv(f32::exp), ndarray::aview1(&times).insert_axis(Axis(1)));
        let scored = Scored::new(ratios.view(), labels).weights(&weights[..]);
        NamedMetric::CoxNll.evaluate(&scored, &Solo).unwrap()
    };
    // With a leaf for each row and no penalty, a leaf is Newton's step for its row.
    let x = Array2::from_shape_fn((6, 1), |(row, _)| row as f32);
    let rows = Dataset::new(&x, &times).weights(&weights).base_margins(&margins);
    let model = train("objective=survival:cox eta=1 lambda=0 min_child_weight=0", &rows, 1);
    for (row, found) in model.margins(&x).unwrap().into_iter().enumerate() {
        let [before, at, after] = [-0.05, 0.0, 0.05].map(|step| loss(row, step));
        let step = -(after - before) / 0.1 / ((after + before - 2.0 * at) / 0.0025);
        assert!((f64::from(found) / step - 1.0).abs() < 0.01, "row {row}: {found} for {step}");
    }
}

#[test]
fn every_host_objective_improves_its_metric_and_takes_no_rows() {
    let amounts = || Sample::new(Shape::Mixed, 0);
    for (sample, settings) in [
        (amounts().censored(), ""),
        (amounts().bounded(), "aft_loss_distribution=logistic"),
        (amounts().ranked(5), "lambdarank_pair_method=mean lambdarank_num_pair_per_sample=3"),
        (amounts().ranked(99), "ndcg_exp_gain=false lambdarank_normalization=false"),
        (amounts().ranked(2), "objective=rank:map lambdarank_score_normalization=false"),
        (amounts(), "objective=reg:absoluteerror one_drop=true"),
    ] {
        let params = builder(&format!("objective={} {settings}", sample.objective.name()));
        let curve = fit(&Cpu::new(), params.clone(), &sample.dataset(), 8).history.remove(0);
        let gain = (curve.values[7] - curve.values[0]) / curve.values[0].abs();
        assert!(if curve.higher_is_better { gain > 0.01 } else { gain < -0.01 }, "{curve:?}");
        let none = sample.dataset().take(&[]).unwrap();
        Trainer::new(&params.build().unwrap()).fit(&none, 2).unwrap();
    }
}

#[test]
fn a_ranker_compares_rows_within_their_query_and_weighs_queries() {
    // The first query has the higher labels and prefers 0; the second prefers 1.
    let (x, labels) = (&[[0.0], [1.0], [0.0], [1.0]][..], [9.0, 8.0, 0.0, 1.0]);
    let prefers_one = |weights: [f32; 4]| {
        let rows = Dataset::new(x, &labels).groups(&[2, 0, 2]).weights(&weights);
        let scores =
            train("objective=rank:pairwise min_child_weight=0", &rows, 3).predict(x).unwrap();
        scores[[1, 0]] > scores[[0, 0]]
    };
    assert!(prefers_one([1.0, 1.0, 2.0, 2.0]) && !prefers_one([2.0, 2.0, 1.0, 1.0]));
}

#[test]
fn unbiased_ranking_sees_through_the_order_in_which_rows_were_shown() {
    // Rows were shown in the order of feature 1, which has no merit, and early ones get more clicks.
    let (rows, key) = (12_000, Key::new(3));
    let mut x = uniform((rows, 2), 0.0, 1.0, key.child(0));
    x.column_mut(1).indexed_iter_mut().for_each(|(row, place)| *place = (row % 6) as f32);
    let clicked = |row: usize| key.unit(row as u64) < f64::from(x[[row, 0]] / (1.0 + x[[row, 1]]));
    let clicks = Array1::from_shape_fn(rows, |row| f32::from(clicked(row)));
    let rows = Dataset::new(&x, &clicks).groups(vec![6; rows / 6]);
    let lead_of_first_place = |settings: &str| {
        let model = train(&format!("objective=rank:pairwise max_depth=2 {settings}"), &rows, 20);
        let scores = model.predict(&[[0.5, 0.0], [0.5, 5.0], [0.9, 0.0], [0.1, 0.0]][..]).unwrap();
        (scores[[0, 0]] - scores[[1, 0]]) / (scores[[2, 0]] - scores[[3, 0]])
    };
    let plain = lead_of_first_place("");
    let corrected = lead_of_first_place("lambdarank_unbiased=true lambdarank_bias_norm=0");
    assert!(plain > 0.5 && corrected.abs() < 0.6 * plain, "{plain} and {corrected}");
}

#[test]
fn each_label_column_learns_as_it_would_alone() {
    let mut sample = Sample::new(Shape::Targets, 1).weighted();
    sample.labels.mapv_inplace(|label| f32::from(label > 0.5));
    for objective in ["binary:logistic", "binary:hinge"] {
        for weight in [1, 4] {
            let settings = format!("objective={objective} scale_pos_weight={weight} max_depth=2");
            let margins = |sample: &Sample| {
                train(&settings, &sample.dataset(), 3).margins(&sample.features).unwrap()
            };
            let together = margins(&sample);
            for column in 0..3 {
                let labels = sample.labels.slice(s![.., column..=column]).to_owned();
                let alone = margins(&Sample { labels, ..sample.clone() });
                assert_eq!(alone.column(0), together.column(column), "{settings}");
            }
        }
    }
}

#[test]
fn a_custom_loss_equals_the_built_in_one_that_it_copies() {
    let sample = Sample::new(Shape::Binary, 0).weighted();
    let (rows, settings) = (sample.dataset(), "objective=binary:logistic scale_pos_weight=2");
    let logistic = |margin: f32, label: f32| {
        let (grad, hess) = formulas::logistic(margin, label);
        Pair { grad, hess }
    };
    let params = xgboost(settings);
    let model = Trainer::new(&params).objective(&logistic).fit(&rows, 5).unwrap().model;
    assert!(model.to_bytes() == train(settings, &rows, 5).to_bytes());

    let broken = |_: f32, label: f32| Pair { grad: 1.0, hess: 1.0 / label };
    let rows = Dataset::new(&SIDES[..3], &[1.0, 1.0, 0.0]);
    let error = Trainer::new(&params).objective(&broken).fit(&rows, 1).unwrap_err();
    assert!(error.to_string().starts_with("the hessian of row 2 is inf"), "{error}");
    let params = builder("").objective(Objective::Custom).build().unwrap();
    assert!(matches!(Trainer::new(&params).fit(&rows, 1), Err(Error::NoLoss)));
}

/// Learns the mean of the label and of its square.
struct Moments;

impl CustomObjective for Moments {
    fn gradients(
        &self,
        margins: ArrayView2<f32>,
        targets: &Targets,
        mut pairs: ArrayViewMut2<Pair>,
    ) -> Result<(), BoxError> {
        for ((row, output), pair) in pairs.indexed_iter_mut() {
            let label = targets.labels()[[row, 0]].powi(output as i32 + 1);
            *pair = Pair { grad: margins[[row, output]] - label, hess: 1.0 };
        }
        Ok(())
    }

    fn outputs(&self, _: usize) -> usize {
        2
    }
}

/// The first row's first prediction, on this rank alone.
struct FirstPrediction;

impl CustomMetric for FirstPrediction {
    fn name(&self) -> String {
        "first".to_owned()
    }

    fn higher_is_better(&self) -> bool {
        false
    }

    fn evaluate(&self, rows: &Scored, _: &dyn Collective) -> Result<f64, BoxError> {
        Ok(rows.predictions[[0, 0]].into())
    }
}

#[test]
fn a_custom_loss_may_have_more_outputs_than_labels_and_a_custom_metric_stops_it() {
    let rows = Dataset::new(SIDES, &[1.0, 3.0, 1.0, 3.0, 0.0, 0.0, 0.0, 4.0]);
    let params = xgboost("eta=0.5 lambda=0");
    let trainer = || Trainer::new(&params).objective(&Moments).metric(&FirstPrediction);
    let fit = trainer().watch("train", &rows).early_stopping(2).fit(&rows, 9).unwrap();
    assert_eq!(
        (&*fit.history[0].metric, &*fit.history[0].values),
        ("first", &[1.0, 1.5, 1.75][..])
    );
    assert_eq!(fit.model.objective(), &Objective::Custom);
    assert_eq!(fit.model.predict(&SIDES[3..5]).unwrap(), array![[1.0, 2.5], [0.5, 2.0]]);

    for error in run_in_process(2, |job| {
        let own = rows.take(&Vec::from_iter(4 * job.rank()..4 * job.rank() + 4)).unwrap();
        trainer().collective(job).watch("train", &own).fit(&own, 1).unwrap_err()
    }) {
        assert!(format!("{error:?}").contains("ranks got different values"), "{error:?}");
    }
}
