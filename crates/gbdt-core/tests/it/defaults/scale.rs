//! The scale of weights, the origin of labels and the level of offsets do not matter.

use boskage_gbdt_core::collective::run_in_process;
use boskage_gbdt_core::model::Format;
use boskage_gbdt_core::task::{Plan, Roles, Task, TaskError, Valid};
use boskage_gbdt_core::{Checkpoint, Dataset, Objective, Params, Table, Trainer};
use ndarray::Array2;

use super::{Draws, continued, effect, loss, shops, with_names};
use crate::common::{low_effort, ours, rounds, task, xgboost};

fn with_column(table: &Table, name: &str, values: Vec<f64>) -> Table {
    table.beside(&Table::builder().numbers(name, values).build().unwrap()).unwrap()
}

fn weighted(table: &Table, weights: Vec<f64>, params: &Params, plan: &Plan<'_>) -> Array2<f32> {
    let roles = Roles { weight: Some("w".into()), ..Roles::label("y") };
    let rows = with_column(table, "w", weights);
    let model = Task::new(&rows, &roles, None).unwrap().train(params, plan).unwrap().model;
    model.predict(table.slice(0..200)).unwrap()
}

#[test]
fn scaling_all_weights_changes_no_prediction() {
    let table = shops(Draws { seed: 0, rows: 400 }).build().unwrap();
    let predict = |unit: f64| {
        let weights = (0..400).map(|row| unit * f64::from(1 + row % 3)).collect();
        weighted(&table, weights, &ours(""), &rounds(20))
    };
    for unit in [2f64.powi(-24), 4096.0] {
        assert_eq!(predict(unit), predict(1.0), "{unit}");
    }
}

#[test]
fn rows_of_weight_zero_change_no_prediction() {
    let all = shops(Draws { seed: 0, rows: 300 }).build().unwrap();
    let weights = Vec::from_iter((0..300).map(|row| f64::from(row < 200)));
    for params in [ours(""), xgboost("")] {
        let plan = Plan { early_stopping: Some(3), ..rounds(30) };
        let kept = weighted(&all.slice(0..200), vec![1.0; 200], &params, &plan);
        assert_eq!(weighted(&all, weights.clone(), &params, &plan), kept);
    }
}

/// The shops, with labels that count from `origin`.
fn far(origin: f64) -> Table {
    let table = shops(Draws { seed: 0, rows: 600 }).build().unwrap();
    let labels = table.column("y").unwrap().iter().map(|&label| origin + f64::from(label));
    with_column(&table.without(&["y"]).unwrap(), "y", labels.collect())
}

#[test]
fn labels_far_from_zero_are_learnt_and_scored_as_those_near_it() {
    let plan = Plan { valid: Some(Valid::Share(0.25)), ..rounds(30) };
    for objective in [Objective::SquaredError, Objective::Quantile { alphas: vec![0.2, 0.8] }] {
        let [near, far] = [0.0, 5.4e9].map(|origin| {
            let table = far(origin);
            let task = Task::new(&table, &Roles::label("y"), Some(&objective)).unwrap();
            let trained = task.train(&ours("subsample=1"), &plan).unwrap();
            assert_eq!(trained.model.parts().label_origins.is_empty(), origin == 0.0);
            let validation = trained.validation.unwrap();
            let score = validation.scores.0[0].1;
            assert_eq!(validation.history[0].values.last(), Some(&score));
            let mean = trained.model.predict_f64(&table).unwrap().mean().unwrap() - origin;
            let on_all = task.evaluate(&trained.model, &[]).unwrap().0[0].1;
            [score, validation.baseline.0[0].1, on_all, mean]
        });
        assert!(near.iter().zip(far).all(|(a, b)| (a - b).abs() < 0.02), "{near:?} {far:?}");
    }
}

#[test]
fn centred_labels_give_one_model_on_ranks_from_a_checkpoint_and_in_two_goes() {
    let (table, params) = (far(5.4e6), ours("threads=1"));
    let bytes = |plan: Plan<'_>| task(&table).train(&params, &plan).unwrap().model.to_bytes();
    let expected = bytes(rounds(8));
    let on_ranks = run_in_process(3, |job| bytes(Plan { collective: Some(job), ..rounds(8) }));
    assert!(on_ranks.iter().all(|own| *own == expected));

    let folder = tempfile::tempdir().unwrap();
    let checkpoint = Checkpoint::new(folder.path().join("rounds"));
    let half = task(&table).train(&params, &Plan { checkpoint: Some(&checkpoint), ..rounds(4) });
    assert!(bytes(Plan { checkpoint: Some(&checkpoint), ..rounds(8) }) == expected);
    assert_eq!(checkpoint.rounds_found(), 4);
    assert!(bytes(Plan { continuing: Some(&half.unwrap().model), ..rounds(4) }) == expected);
}

#[test]
fn our_defaults_fit_an_intercept_beside_an_offset_and_xgboosts_do_not() {
    let draws = Draws { seed: 0, rows: 2000 };
    let x = Array2::from_shape_vec((2000, 1), draws.noise(0)).unwrap();
    let log_years = Array2::from_shape_vec((2000, 1), draws.noise(1)).unwrap();
    let claims = Vec::from_iter(draws.codes(2, 30).into_iter().map(|code| f32::from(code == 0)));
    let rows = Dataset::new(&x, &claims).base_margins(&log_years);
    let ratio = |params: boskage_gbdt_core::ParamsBuilder| {
        let params = params.objective(Objective::Poisson).learning_rate(0.01).build().unwrap();
        let model = Trainer::new(&params).fit(&rows, 3).unwrap().model;
        let predicted = model.scorer().base_margins(log_years.view()).predict(&x).unwrap();
        predicted.sum() / claims.iter().sum::<f32>()
    };
    assert!((ratio(Params::builder()) - 1.0).abs() < 0.01);
    assert!(ratio(Params::xgboost()) > 10.0);
}

#[test]
fn a_new_category_among_many_goes_with_the_bulk() {
    let streets = Vec::from_iter((0..1000).map(|row| row % 50));
    let new = Table::builder().categories("street", [Some("elsewhere"), None]).build().unwrap();
    for extreme in [-300.0, 300.0] {
        let price = streets.iter().map(|&street| if street < 2 { extreme } else { effect(street) });
        let table = with_names(Table::builder(), "street", &streets).numbers("y", price);
        let table = table.build().unwrap();
        let model = task(&table).train(&ours(""), &rounds(60)).unwrap().model;
        assert_eq!(model.parts().derived.len(), 1);
        assert!(model.predict(&new).unwrap().iter().all(|price| price.abs() < 2.0));
    }
}

#[test]
fn in_a_tiny_table_a_weight_is_a_count_and_the_order_does_not_matter() {
    let table = shops(Draws { seed: 0, rows: 18 }).build().unwrap().without(&["shop"]).unwrap();
    let counts = Vec::from_iter((0..18).map(|row| row % 5));
    let repeated = (0..18).rev().flat_map(|row| std::iter::repeat_n(row, counts[row]));
    let repeated = table.take(&Vec::from_iter(repeated));
    let weighted = with_column(&table, "w", counts.iter().map(|&count| count as f64).collect());
    let roles = Roles { weight: Some("w".into()), ..Roles::label("y") };
    let [by_weight, by_copies] = [Task::new(&weighted, &roles, None).unwrap(), task(&repeated)]
        .map(|task| task.train(&ours(""), &low_effort()).unwrap().model.into_parts().rounds);
    assert_eq!(by_weight, by_copies);
}

#[test]
fn squared_log_error_predicts_nothing_below_zero() {
    let [table, fresh] = [0, 1].map(|seed| {
        let draws = Draws { seed, rows: 1000 };
        let (a, b) = (draws.noise(0), draws.noise(1));
        let y = draws.each(|row| (4.0 + 5.0 * a[row] + 3.0 * a[row] * b[row]).exp().round());
        Table::builder().numbers("a", a).numbers("b", b).numbers("y", y).build().unwrap()
    });
    let objective = Objective::SquaredLogError;
    let task = Task::new(&table, &Roles::label("y"), Some(&objective)).unwrap();
    let trained = task.train(&ours(""), &low_effort()).unwrap();
    let model = trained.model;
    assert_eq!(*model.objective(), objective);
    assert!(model.predict(&fresh).unwrap().iter().all(|&prediction| prediction >= 0.0));
    let (held_out, found) = (trained.validation.unwrap().scores["rmsle"], loss(&model, &fresh));
    assert!(found < 0.15 && (held_out - found).abs() < 0.05, "{held_out} {found}");

    assert!(loss(&continued(&model, &table, "", 5), &fresh) < 0.15);

    let format = Some(Format::XgboostJson);
    let exported = task.train(&ours(""), &Plan { format, ..rounds(5) }).unwrap().model;
    assert!(!exported.parts().has_log_label());
}

#[test]
fn labels_far_from_a_small_offset_are_centred_or_else_refused() {
    let draws = Draws { seed: 0, rows: 600 };
    let (x, offset) = (draws.noise(0), draws.noise(1));
    let roles = Roles { offset: Some("o".into()), ..Roles::label("y") };
    // Margins near 1.7e9 move in steps of 128.
    for size in [30.0, 30_000.0] {
        let [near, far] = [0.0, 1.7e9].map(|origin| {
            let y = (0..600).map(|row| origin + f64::from(size * x[row] + 20.0 * offset[row]));
            let table = Table::builder().numbers("x", &x).numbers("y", y);
            table.numbers("o", draws.each(|row| 20.0 * offset[row])).build().unwrap()
        });
        let rmse = |table: &Table| {
            let task = Task::new(table, &roles, None).unwrap();
            let half = task.train(&ours(""), &rounds(50)).unwrap().model;
            let plan = Plan { continuing: Some(&half), ..rounds(50) };
            let model = task.train(&ours(""), &plan).unwrap().model;
            let labels = (0..600)
                .map(|row| table.exact(1).map_or(table.values(1)[row].into(), |all| all[row]));
            let errors = model.predict_f64(table).unwrap().into_iter().zip(labels);
            (errors.map(|(found, label)| (found - label).powi(2)).sum::<f64>() / 600.0).sqrt()
        };
        assert!(rmse(&far) < 1.1 * rmse(&near), "{} {}", rmse(&far), rmse(&near));

        let uncentred =
            Task::new(&far, &roles, None).unwrap().train(&ours("base_score=0"), &rounds(1));
        assert_eq!(matches!(uncentred, Err(TaskError::CoarseOffset { .. })), size == 30.0);
    }
}

#[test]
fn a_continued_model_of_logarithms_still_predicts_the_mean() {
    let [first, second] = [0, 1].map(|seed| {
        let draws = Draws { seed, rows: 2000 };
        let (x, noise) = (draws.noise(0), draws.noise(1));
        let y = draws.each(|row| (x[row] + 1.5 * noise[row]).exp());
        Table::builder().numbers("x", x).numbers("y", y).build().unwrap()
    });
    let params = ours("max_leaves=4");
    let model = task(&first).train(&params, &Plan { log_label: true, ..rounds(50) }).unwrap().model;
    let again = Task::for_model(&model, &second, &Roles::label("y")).unwrap();
    // Without a correction, the predictions would add up to 0.70 of the labels.
    for plan in [rounds(40), Plan { valid: Some(Valid::Share(0.3)), ..rounds(5) }, low_effort()] {
        let trained = again.train(&params, &Plan { continuing: Some(&model), ..plan }).unwrap();
        let total: f32 = second.column("y").unwrap().iter().sum();
        let ratio = trained.model.predict(&second).unwrap().sum() / total;
        assert!((ratio - 1.0).abs() < 0.06, "{ratio}");
    }
}
