//! Trees whose leaves hold a value for every output.

use boskage_gbdt_core::device::conformance::{Sample, Shape, uniform};
use boskage_gbdt_core::{Dataset, Model, Objective, Options, Pair, Session, Trainer};
use boskage_tensor_core::random::Key;
use ndarray::{Array2, ArrayView1, Zip, s};

use crate::common::{train, xgboost};

const VECTORS: &str = "multi_strategy=multi_output_tree";

/// Rows scattered about a point for each class.
fn clusters(rows: usize, classes: usize) -> Sample {
    let centres = uniform((classes, 8), -1.0, 1.0, Key::new(1));
    let mut features = uniform((rows, 8), -0.3, 0.3, Key::new(2));
    features.indexed_iter_mut().for_each(|((row, at), x)| *x += centres[[row % classes, at]]);
    let labels = Array2::from_shape_fn((rows, 1), |(row, _)| (row % classes) as f32);
    Sample::of(features, labels, Objective::Softmax { classes })
}

/// The textbook gradient and hessian of one output.
fn derivatives(
    objective: &Objective,
    margins: ArrayView1<'_, f32>,
    labels: ArrayView1<'_, f32>,
    output: usize,
) -> (f64, f64) {
    let margin = f64::from(margins[output]);
    match objective {
        Objective::Softmax { .. } => {
            let p = margin.exp() / margins.iter().map(|&m| f64::from(m).exp()).sum::<f64>();
            (p - f64::from(labels[0] as usize == output), 2.0 * p * (1.0 - p))
        }
        Objective::Logistic => {
            let p = 1.0 / (1.0 + (-margin).exp());
            let weight = if labels[output] == 1.0 { 3.0 } else { 1.0 };
            (weight * (p - f64::from(labels[output])), weight * p * (1.0 - p))
        }
        _ => (margin - f64::from(labels[output]), 1.0),
    }
}

#[test]
fn each_value_is_the_newton_step_of_all_the_rows_of_its_leaf() {
    let mut unlike_units = Sample::new(Shape::Targets, 0);
    unlike_units.labels *= &ndarray::arr1(&[1e9, 1.0, 1e-9]);
    let mut tags = Sample::new(Shape::Targets, 1);
    tags.labels.mapv_inplace(|signal| f32::from(signal > 0.0));
    tags.objective = Objective::Logistic;
    for (sample, settings, units) in [
        (clusters(900, 3).offset(), "subsample=0.5", vec![1.0; 3]),
        (clusters(900, 37), "subsample=0.5 sampling_method=gradient_based", vec![1.0; 37]),
        (unlike_units, "", vec![1e9, 1.0, 1e-9]),
        (tags, "scale_pos_weight=3", vec![1.0; 3]),
    ] {
        let sample = sample.weighted();
        let objective = sample.objective.name();
        let settings = format!("{VECTORS} {settings} objective={objective} eta=0.2 lambda=2");
        let model = train(&settings, &sample.dataset(), 3);
        let offsets = sample.base_margins.iter().map(|margins| margins.view());
        let scorer = offsets.fold(model.scorer(), |scorer, margins| scorer.base_margins(margins));
        let leaves = scorer.leaves(&sample.features).unwrap();
        assert_eq!(leaves.ncols(), 3);
        for (round, tree) in model.trees().enumerate() {
            assert!(tree.nodes.len() > 1, "{settings}");
            let margins = scorer.rounds(..round).margins(&sample.features).unwrap();
            let mut sums = Array2::from_elem((tree.nodes.len(), model.outputs()), (0.0, 0.0));
            for ((row, output), _) in margins.indexed_iter() {
                let (margins, labels) = (margins.row(row), sample.labels.row(row));
                let (grad, hess) = derivatives(&sample.objective, margins, labels, output);
                let weight = f64::from(sample.weights.as_ref().unwrap()[row]);
                let sum = &mut sums[[leaves[[row, round]] as usize, output]];
                *sum = (sum.0 + weight * grad, sum.1 + weight * hess);
            }
            for ((node, output), (grad, hess)) in sums.indexed_iter() {
                let Some(&found) = tree.values(node).get(output) else { continue };
                let error = f64::from(found) + 0.2 * grad / (hess + 2.0);
                assert!(error.abs() < 1e-5 * units[output], "{settings}: {found} is {error} off");
            }
        }
    }
}

#[test]
fn many_classes_are_learnt_by_a_model_of_a_byte_a_value() {
    let sample = clusters(2400, 300);
    let take = |rows: std::ops::Range<usize>| sample.dataset().take(&Vec::from_iter(rows)).unwrap();
    let (training, test) = (take(0..2100), take(2100..2400));
    let settings = "objective=multi:softprob scale_free=true max_depth=3 eta=0.7 lambda=0.1";
    let params = xgboost(&format!("{VECTORS} {settings}"));
    let fit = Trainer::new(&params).watch("test", &test).fit(&training, 30).unwrap();
    let loss = fit.history[0].values[29];
    assert!(loss < 0.25 * 300f64.ln(), "{loss}");
    assert_eq!(Trainer::new(&params).evaluate(&fit.model, &test).unwrap(), [loss]);

    let bytes = fit.model.to_bytes();
    assert!(bytes.len() < 30 * 8 * 300 * 5 / 4, "{} bytes", bytes.len());
    assert_eq!(Model::from_bytes(&bytes).unwrap(), fit.model);
}

#[test]
fn quantiles_share_their_trees_and_cover_their_shares() {
    let sample = Sample::new(Shape::Mixed, 0);
    let settings = format!("{VECTORS} objective=reg:quantileerror quantile_alpha=0.2,0.9");
    let model = train(&format!("{settings} max_depth=3"), &sample.dataset(), 20);
    assert_eq!(model.trees().count(), 20);
    let predictions = model.predict(&sample.features).unwrap();
    for (bounds, alpha) in predictions.columns().into_iter().zip([0.2, 0.9]) {
        let below = bounds.iter().zip(&sample.labels).filter(|(bound, label)| label <= bound);
        assert!((below.count() as f64 / bounds.len() as f64 - alpha).abs() < 0.02);
    }
}

#[test]
fn continuing_gives_the_model_of_one_training_and_may_change_the_strategy() {
    let sample = clusters(600, 5).weighted();
    let (rows, scalars) = (sample.dataset(), "objective=multi:softprob max_depth=3 subsample=0.7");
    let vectors = format!("{VECTORS} {scalars}");
    let continued = |settings: &str| {
        let (params, first) = (xgboost(settings), train(&vectors, &rows, 3));
        let trainer = Trainer::new(&params);
        let fit = trainer.continuing(&first).watch("train", &rows).fit(&rows, 2).unwrap();
        let loss = Trainer::new(&params).evaluate(&fit.model, &rows).unwrap()[0];
        assert_eq!(loss, fit.history[0].values[1]);
        fit.model
    };
    assert!(continued(&vectors).to_bytes() == train(&vectors, &rows, 5).to_bytes());
    assert_eq!(continued(scalars).trees().count(), 3 + 2 * 5);
}

#[test]
fn early_stopping_ends_at_the_best_round() {
    let sample = Sample::new(Shape::Targets, 0);
    let part = |rows| Dataset::new(sample.features.slice(rows), sample.labels.slice(rows));
    let (training, test) = (part(s![..90, ..]), part(s![90.., ..]));
    let params = xgboost(VECTORS);
    let trainer = Trainer::new(&params).watch("test", &test);
    let fit = trainer.early_stopping(3).fit(&training, 100).unwrap();
    let losses = &fit.history[0].values;
    assert_eq!(losses.len(), fit.model.rounds() + 3);
    let best = losses.iter().copied().fold(f64::MAX, f64::min);
    assert_eq!(Trainer::new(&params).evaluate(&fit.model, &test).unwrap(), [best]);
}

#[test]
fn a_session_takes_given_gradients_and_new_parameters() {
    let sample = Sample::new(Shape::Targets, 0);
    let (rows, params) = (sample.dataset(), xgboost(VECTORS));
    let binned = Trainer::new(&params).bin(&rows).unwrap();
    let mut session = Session::new(&params, &binned, &[], Options::default()).unwrap();
    for _ in 0..3 {
        let margins = session.margins().unwrap();
        let both = Zip::from(&margins).and(&sample.labels);
        session.step_with(both.map_collect(|m, y| Pair { grad: m - y, hess: 1.0 }).view()).unwrap();
        session.set_params(&params).unwrap();
    }
    assert_eq!(session.model().unwrap(), train(VECTORS, &rows, 3));
}

#[test]
fn one_output_has_plain_trees_and_what_needs_them_is_refused_by_name() {
    let (one, several) = (Sample::new(Shape::Binary, 0), Sample::new(Shape::Targets, 0));
    assert!(train(VECTORS, &one.dataset(), 2).trees().eq(train("", &one.dataset(), 2).trees()));
    for setting in ["monotone_constraints=3:1", "rate_drop=0.1", "one_drop=true"] {
        let params = xgboost(&format!("{VECTORS} {setting}"));
        let refusal = Trainer::new(&params).fit(&several.dataset(), 1).unwrap_err().to_string();
        assert!(refusal.contains(setting.split('=').next().unwrap()), "{refusal}");
    }
}
