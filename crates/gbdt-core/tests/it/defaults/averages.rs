//! An average of unlike models is one model, and keeps every promise of one.

use std::sync::Mutex;

use boskage_gbdt_core::Model;
use boskage_gbdt_core::model::Format;
use boskage_gbdt_core::task::{Plan, Progress, Valid};
use boskage_tensor_core::Table;
use ndarray::Axis;

use super::{Draws, continued, loss, same_everywhere, train};
use crate::common::{ours, table_of, task};

/// A small fixed size saves the trials of others.
const SMALL: &str = "max_leaves=4";

/// The label steps across a plane that no axis is normal to, under noise of this size.
fn slanted(seed: u64, rows: usize, noise: f32) -> Table {
    let draws = Draws { seed, rows };
    let [a, b, c, error] = [0, 1, 2, 3].map(|stream| draws.noise(stream));
    let y = draws.each(|row| f32::from(a[row] + b[row] - c[row] > 0.3) + noise * error[row]);
    table_of([("a", a), ("b", b), ("c", c), ("y", y)])
}

#[test]
fn it_beats_the_best_single_model_and_is_scored_explained_and_continued_as_one() {
    let (table, fresh) = (slanted(0, 1200, 0.3), slanted(1, 3000, 0.3));
    let done = Mutex::new(Vec::new());
    let on_round = |progress: Progress<'_>| done.lock().unwrap().push(progress.done.unwrap());
    let plan = Plan { on_round: Some(&on_round), ..Plan::default() };
    let trained = task(&table).train(&ours(&format!("{SMALL} threads=1")), &plan).unwrap();
    let (model, members, done) =
        (&trained.model, &trained.choices.members, done.into_inner().unwrap());
    assert!(done[0] < 0.01 && done.last() == Some(&1.0));
    assert!(members.len() > 1 && members.iter().any(|own| own.kind == "directions"), "{members:?}");
    assert!((members.iter().map(|own| own.weight).sum::<f64>() - 1.0).abs() < 1e-9);
    assert_eq!(Some(model.rounds()), members.iter().map(|own| own.rounds).max());

    let (own, single) = (loss(model, &fresh), loss(&train(&table, SMALL).model, &fresh));
    let validated = trained.validation.as_ref().unwrap().scores["rmse"];
    assert!(
        own < 0.8 * single && (validated / own - 1.0).abs() < 0.1,
        "{own} {single} {validated}"
    );
    assert!(Model::from_bytes(&model.to_bytes()).unwrap() == *model);

    let rows = slanted(2, 20, 0.3);
    let (shap, margins) = (model.scorer().shap(&rows).unwrap(), model.predict(&rows).unwrap());
    assert_eq!(shap.len(), 20 * 4, "three columns and the bias");
    for (values, margin) in shap.axis_iter(Axis(0)).zip(&margins) {
        assert!((values.sum() - margin).abs() < 1e-3);
    }

    // Its first half is an average too, and not just some of its members.
    let half = model.scorer().rounds(0..model.rounds() / 2).predict(&rows).unwrap();
    assert!(half.iter().zip(&margins).all(|(half, whole)| (half - whole).abs() < 0.2));

    let more = slanted(3, 1200, 0.3);
    let continued = continued(model, &more, SMALL, 3);
    assert_eq!(continued.rounds(), model.rounds() + 3);
    assert!(loss(&continued, &more) < loss(model, &more));
}

#[test]
fn threads_pages_ranks_and_checkpoints_give_one_average() {
    let trained = same_everywhere(&slanted(0, 1000, 0.8), SMALL, Plan::default());
    assert!(trained.choices.members.len() > 1 && !trained.model.parts().derived.is_empty());
}

#[test]
fn choosing_among_members_finds_no_signal_in_noise() {
    for seed in 0..2 {
        let trained =
            task(&slanted(seed, 1000, 1000.0)).train(&ours(""), &Plan::default()).unwrap();
        let validation = trained.validation.unwrap();
        assert!(validation.scores["rmse"] > 0.995 * validation.baseline["rmse"]);
        assert!(trained.model.export(Format::XgboostJson).is_ok());
    }
}

#[test]
fn few_rows_or_a_plan_for_xgboost_get_a_model_that_its_format_holds() {
    for (rows, format) in [(999, None), (1000, Some(Format::XgboostUbjson))] {
        let table = slanted(0, rows, 0.8);
        let model =
            task(&table).train(&ours(SMALL), &Plan { format, ..Plan::default() }).unwrap().model;
        let exported = Model::from_bytes(&model.export(Format::XgboostUbjson).unwrap()).unwrap();
        assert_eq!(exported.rounds(), model.rounds());
        assert!((loss(&exported, &table) - loss(&model, &table)).abs() < 1e-5);
    }
}

#[test]
fn no_member_breaks_a_monotone_constraint_and_evaluation_rows_score_the_model_itself() {
    let [table, held_out] = [0, 1].map(|seed| slanted(seed, 1000, 0.5));
    let (table, held_out) = (task(&table), task(&held_out));
    let plan = Plan { valid: Some(Valid::Rows(&held_out)), ..Plan::default() };
    let trained = table.train(&ours("max_leaves=4 monotone_constraints=a:1"), &plan).unwrap();
    assert!(trained.choices.members.len() > 1 && !trained.model.parts().derived.is_empty());
    assert_eq!(trained.validation.unwrap().scores, held_out.evaluate(&trained.model, &[]).unwrap());
    for other in [-0.6, -0.1, 0.2, 0.7] {
        let a = Vec::from_iter((-100..100).map(|a| a as f32 / 100.0));
        let line = table_of([("a", a), ("b", vec![other; 200]), ("c", vec![0.1; 200])]);
        assert!(trained.model.predict(&line).unwrap().iter().is_sorted());
    }
}
