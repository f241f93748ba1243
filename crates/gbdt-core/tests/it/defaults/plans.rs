//! What a plan passes on to its fits, and what the model keeps of them.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use boskage_gbdt_core::collective::run_in_process;
use boskage_gbdt_core::device::{Cuts, Device, Matrix};
use boskage_gbdt_core::task::{Plan, Progress, Roles, Task, TaskError};
use boskage_gbdt_core::{
    BoxError, Collective, Cpu, CustomMetric, Error, Features, Model, Objective, Pair, Scored, Table,
};

use super::{Draws, continued, shops, train};
use crate::common::{low_effort, ours, rounds, task};

fn line(draws: Draws) -> Table {
    let (x, noise) = (draws.noise(0), draws.noise(1));
    let y = draws.each(|row| x[row] + noise[row]);
    Table::builder().numbers("x", x).numbers("y", y).build().unwrap()
}

/// Squared error that costs nine times as much when the prediction is too low.
struct Lopsided;

fn cost(prediction: f32, label: f32) -> f32 {
    if prediction < label { 9.0 } else { 1.0 }
}

impl CustomMetric for Lopsided {
    fn name(&self) -> String {
        "lopsided".into()
    }

    fn higher_is_better(&self) -> bool {
        false
    }

    fn evaluate(&self, rows: &Scored<'_>, _: &dyn Collective) -> Result<f64, BoxError> {
        let each = rows.predictions.iter().zip(rows.labels);
        let total: f32 = each.map(|(&p, &label)| cost(p, label) * (p - label).powi(2)).sum();
        Ok(f64::from(total) / rows.labels.len() as f64)
    }
}

#[test]
fn a_users_objective_and_metric_are_cross_validated() {
    let table = line(Draws { seed: 0, rows: 300 });
    let loss = |margin: f32, label: f32| {
        let hess = cost(margin, label);
        Pair { grad: hess * (margin - label), hess }
    };
    let usual = Plan { metrics: &[&Lopsided], early_stopping: Some(5), ..rounds(40) };
    let [usual, own] = [usual, Plan { objective: Some(&loss), ..usual }]
        .map(|plan| task(&table).cross_validate(&ours("max_leaves=4"), &plan, 2).unwrap().mean());
    assert!(own["lopsided"] < 0.8 * usual["lopsided"] && own["rmse"] > usual["rmse"]);
    assert_eq!(own.get("auc"), None);
}

#[test]
fn cancelling_or_a_failing_callback_ends_a_cross_validation() {
    let table = line(Draws { seed: 0, rows: 300 });
    let cancel = AtomicBool::new(false);
    let seen = AtomicUsize::new(0);
    let on_round = |_: Progress<'_>| {
        cancel.store(seen.fetch_add(1, Ordering::Relaxed) == 2, Ordering::Relaxed);
    };
    let plan = Plan { cancel: Some(&cancel), on_round: Some(&on_round), ..low_effort() };
    let error = task(&table).cross_validate(&ours(""), &plan, 3).unwrap_err();
    assert!(matches!(error, TaskError::Train(Error::Cancelled)) && seen.into_inner() == 3);

    let callback = |progress: Progress<'_>| match progress.fold {
        Some(1) => Err("enough".into()),
        _ => Ok(ControlFlow::Break(())),
    };
    let plan = Plan { callback: Some(&callback), ..rounds(1000) };
    let error = task(&table).cross_validate(&ours(""), &plan, 3).unwrap_err();
    assert!(matches!(error, TaskError::Train(Error::Callback { .. })));
}

#[test]
fn trials_of_other_tree_sizes_share_their_bins() {
    struct Counting(AtomicUsize);
    impl Device for Counting {
        fn is_gpu(&self) -> bool {
            false
        }

        fn bin(&self, features: Features<'_>, cuts: &Arc<Cuts>) -> Result<Box<dyn Matrix>, Error> {
            self.0.fetch_add(1, Ordering::Relaxed);
            Cpu::new().bin(features, cuts)
        }
    }
    let table = line(Draws { seed: 0, rows: 300 });
    let device = Counting(AtomicUsize::new(0));
    let plan = Plan { device: Some(&device), ..low_effort() };
    let trained = task(&table).train(&ours(""), &plan).unwrap();
    assert_eq!(device.0.into_inner(), 2 * trained.validation.unwrap().folds + 1);
}

#[test]
fn parameters_that_contradict_the_task_are_refused() {
    let table = line(Draws { seed: 0, rows: 30 });
    let error = task(&table).train(&ours("objective=reg:absoluteerror"), &rounds(1)).unwrap_err();
    assert!(matches!(error, TaskError::Train(Error::ObjectiveClash { .. })), "{error}");

    let classes = Table::builder().numbers("x", 0..30).numbers("y", (0..30).map(|row| row % 3));
    let classes = classes.build().unwrap();
    let task = Task::new(&classes, &Roles::label("y"), Some(&Objective::Softmax { classes: 0 }));
    let error = task.unwrap().train(&ours("num_class=10001"), &rounds(1)).unwrap_err();
    assert!(error.to_string().starts_with("num_class cannot be 10001"), "{error}");
}

#[test]
fn ranks_that_hold_only_a_share_of_a_task_are_refused() {
    let refusals = run_in_process(2, |job| {
        let table = line(Draws { seed: job.rank() as u64, rows: 50 });
        task(&table).train(&ours("threads=1"), &Plan { collective: Some(job), ..rounds(1) }).err()
    });
    let is_refused =
        |error| matches!(error, Some(TaskError::Train(Error::PartialTask { rank: 1 })));
    assert!(refusals.into_iter().all(is_refused));
}

#[test]
fn a_position_is_never_taken_for_a_name() {
    let draws = Draws { seed: 0, rows: 300 };
    let (a, b) = (draws.noise(0), draws.noise(1));
    let trees = |[first, second]: [&str; 2]| {
        let table = Table::builder().numbers(first, &a).numbers(second, &b);
        let table = table.numbers("y", draws.each(|row| a[row] - b[row])).build().unwrap();
        let trained = task(&table).train(&ours("monotone_constraints=(1,-1)"), &rounds(5));
        trained.unwrap().model.into_parts().rounds
    };
    assert_eq!(trees(["1", "0"]), trees(["a", "b"]));
}

#[test]
fn a_model_records_its_settings_and_scores_but_not_where_it_ran() {
    let trained = train(&shops(Draws { seed: 0, rows: 300 }).build().unwrap(), "threads=1 seed=3");
    let parts = Model::from_bytes(&trained.model.to_bytes()).unwrap().into_parts();
    let setting = |name| parts.settings.iter().find(|own| own.0 == name).map(|own| own.1.clone());
    assert_eq!(setting("learning_rate"), Some(trained.choices.learning_rate.to_string()));
    assert_eq!(setting("seed").unwrap(), "3");
    assert_eq!(setting("threads"), None);
    assert_eq!(parts.held_out.unwrap().scores, trained.validation.unwrap().scores.0);
}

#[test]
fn a_continued_model_keeps_its_constraints_unless_others_are_given() {
    let [old, new] = [0, 1].map(|seed| line(Draws { seed, rows: 400 }));
    let first = task(&old).train(&ours("monotone_constraints=x:1"), &rounds(10)).unwrap().model;
    let grid = Table::builder().numbers("x", (-50..50).map(|x| x as f32 / 50.0)).build().unwrap();
    let rises =
        |settings| continued(&first, &new, settings, 20).predict(&grid).unwrap().iter().is_sorted();
    assert!(rises("") && !rises("monotone_constraints="));
}
