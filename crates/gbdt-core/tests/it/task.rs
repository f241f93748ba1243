//! Roles, classes, divisions and cross-validation.

use std::collections::HashSet;

use boskage_gbdt_core::task::{Evaluator, Input, Parts, Plan, Roles, Scheme, Task, TaskError};
use boskage_gbdt_core::{Error, Objective, Params};
use boskage_tensor_core::random::Key;
use boskage_tensor_core::{Table, TableBuilder};
use ndarray::array;

use crate::common::{low_effort, ours, rounds, task};

fn with_feature(rows: usize) -> TableBuilder {
    Table::builder().numbers("x", Vec::from_iter((0..rows).map(|row| row as f32)))
}

/// The objective's name, the classes, and the labels as the learner gets them.
fn chosen(table: TableBuilder, objective: Option<Objective>) -> String {
    let table = table.build().unwrap();
    let task = Task::new(&table, &Roles::label("y"), objective.as_ref()).unwrap();
    let classes = task.classes().map(|classes| classes.join(" ")).unwrap_or_default();
    let labels: Vec<f32> = task.dataset().targets().labels().iter().copied().collect();
    format!("{} [{classes}] {labels:?}", task.objective().name())
}

#[test]
fn the_labels_choose_the_task() {
    let text = |labels: [&str; 3]| chosen(with_feature(3).categories("y", labels), None);
    let numbers = |labels: [f32; 3]| chosen(with_feature(3).numbers("y", labels), None);
    assert_eq!(text(["b", "a", "b"]), "binary:logistic [a b] [1.0, 0.0, 1.0]");
    assert_eq!(text(["TRUE", "false", "TRUE"]), "binary:logistic [false true] [1.0, 0.0, 1.0]");
    assert_eq!(text(["10", "9", "-1"]), "multi:softprob [-1 9 10] [2.0, 1.0, 0.0]");
    assert_eq!(numbers([1.0, -1.0, 1.0]), "binary:logistic [-1 1] [1.0, 0.0, 1.0]");
    assert_eq!(numbers([0.0, -0.0, 1.0]), "binary:logistic [0 1] [0.0, 0.0, 1.0]");
    assert_eq!(numbers([0.0, 1.0, 2.0]), "reg:squarederror [] [0.0, 1.0, 2.0]");
}

#[test]
fn a_set_objective_reads_the_labels_its_way() {
    let numbers =
        |labels: [f32; 3], asked| chosen(with_feature(3).numbers("y", labels), Some(asked));
    let softmax = |classes| Objective::Softmax { classes };
    assert_eq!(numbers([8.0, 3.0, 5.0], softmax(0)), "multi:softprob [3 5 8] [2.0, 0.0, 1.0]");
    assert_eq!(numbers([3.0, 0.0, 3.0], softmax(4)), "multi:softprob [0 1 2 3] [3.0, 0.0, 3.0]");
    assert_eq!(
        numbers([0.25, 0.5, 0.25], Objective::Logistic),
        "binary:logistic [] [0.25, 0.5, 0.25]"
    );
    assert_eq!(numbers([1.0, 2.0, 1.0], Objective::Hinge), "binary:hinge [1 2] [0.0, 1.0, 0.0]");
    assert_eq!(numbers([1.0, 7.0, 1.0], Objective::Poisson), "count:poisson [] [1.0, 7.0, 1.0]");
}

#[test]
fn several_flags_are_multi_label_and_several_amounts_are_targets() {
    let flags = with_feature(3).categories("a", ["yes", "no", "no"]).numbers("b", [0.0, 1.0, 1.0]);
    let table = flags.numbers("c", [0.0, 1.0, 2.0]).build().unwrap();
    let objective = |labels: [&str; 2]| {
        let roles = Roles { labels: labels.map(String::from).into(), ..Roles::default() };
        Task::new(&table, &roles, None).unwrap().objective().clone()
    };
    assert_eq!(objective(["a", "b"]), Objective::Logistic);
    assert_eq!(objective(["b", "c"]), Objective::SquaredError);
}

#[test]
fn one_stray_word_among_amounts_is_no_classification() {
    let mut labels: Vec<String> = (0..200).map(|row| (row % 40).to_string()).collect();
    labels[7] = "tbc".into();
    let table =
        with_feature(200).categories("y", labels.iter().map(String::as_str)).build().unwrap();
    let error = Task::new(&table, &Roles::label("y"), None).unwrap_err();
    assert!(matches!(error, TaskError::Cell { row: 7, .. }), "{error}");
}

#[test]
fn groups_are_gathered_and_rows_still_count_as_in_the_input() {
    let x = array![[0.0], [1.0], [2.0], [f32::INFINITY], [4.0]];
    let labels = Table::builder().numbers("y", [1.0, 2.0, f32::NAN, 3.0, 4.0]);
    let beside = labels.numbers("q", [7.0, 5.0, f32::NAN, 7.0, 5.0]).build().unwrap();
    let roles = Roles { group: Some("q".into()), drop_missing_labels: true, ..Roles::label("y") };
    let task = Task::new(Input::new(&x, &beside), &roles, None).unwrap();
    assert_eq!(task.dataset().targets().groups(), Some(&[2, 2][..]));
    assert_eq!([0, 1, 2, 3].map(|row| task.input_row(row)), [0, 3, 1, 4]);
    let error = task.train(&ours(""), &Plan::default()).unwrap_err();
    assert!(matches!(error, TaskError::Train(Error::BadFeature { row: 3, .. })), "{error}");
}

/// 120 rows: one in six is positive, groups are scattered, and time runs backwards in fours.
fn visits() -> Table {
    let column = |value: fn(usize) -> usize| Vec::from_iter((0..120).map(|row| value(row) as f32));
    let table = with_feature(120).numbers("y", column(|row| usize::from(row % 6 == 0)));
    let table = table.numbers("patient", column(|row| row % 17));
    table.numbers("day", column(|row| 30 - row / 4)).build().unwrap()
}

/// A hold-out and four folds, with their rows counted as in the input.
fn divisions(table: &Table, roles: &Roles, scheme: Scheme) -> Vec<Parts> {
    let task = Task::new(table, roles, None).unwrap();
    assert_eq!(task.scheme(), scheme);
    let mut all = task.folds(4, scheme, 0).unwrap();
    all.push(task.hold_out(0.25, scheme, 0).unwrap());
    for Parts { train, test } in &mut all {
        train.iter_mut().chain(test).for_each(|row| *row = task.input_row(*row));
    }
    all
}

#[test]
fn stratified_parts_keep_each_class_in_proportion_and_score_each_row_once() {
    let all = divisions(&visits(), &Roles::label("y"), Scheme::Stratified);
    for Parts { train, test } in &all {
        assert_eq!((train.len(), test.len()), (90, 30));
        assert_eq!(test.iter().filter(|&row| row % 6 == 0).count(), 5);
    }
    assert_eq!(all[..4].iter().flat_map(|parts| &parts.test).collect::<HashSet<_>>().len(), 120);
}

#[test]
fn no_group_spans_a_division() {
    let roles = Roles { group: Some("patient".into()), ..Roles::label("y") };
    for Parts { train, test } in divisions(&visits(), &roles, Scheme::ByGroup) {
        let patients = |rows: &[usize]| rows.iter().map(|row| row % 17).collect::<HashSet<_>>();
        assert!(patients(&train).is_disjoint(&patients(&test)));
        assert_eq!(train.len() + test.len(), 120);
    }
}

#[test]
fn by_time_every_scored_row_is_later_than_every_trained_one() {
    let (table, roles) = (visits(), Roles { time: Some("day".into()), ..Roles::label("y") });
    let day = table.column("day").unwrap();
    for Parts { train, test } in divisions(&table, &roles, Scheme::ByTime) {
        assert!(train.iter().all(|&early| test.iter().all(|&late| day[early] < day[late])));
    }
}

#[test]
fn labels_of_pure_noise_never_validate_better_than_chance() {
    let noise = Vec::from_iter((0..600).map(|row| Key::new(1).below(row, 2) as f32));
    let table = with_feature(600).numbers("y", noise).build().unwrap();
    let task = task(&table);
    let params = Params::xgboost().max_depth(12).min_child_weight(0.0).build().unwrap();
    let fixed = rounds(40);

    let learnt_by_heart = task.evaluate(&task.train(&params, &fixed).unwrap().model, &[]).unwrap();
    assert!(learnt_by_heart["auc"] > 0.8, "{learnt_by_heart:?}");
    let folds = task.cross_validate(&params, &fixed, 3).unwrap();
    assert!(folds.mean()["auc"] < 0.58, "{:?}", folds.mean());
    assert!(folds.predictions(600).iter().all(|p| (0.0..=1.0).contains(p)));

    let chosen = task.train(&params, &low_effort()).unwrap();
    let validation = chosen.validation.unwrap();
    assert!(validation.retrained && chosen.rows == 600 && chosen.model.rounds() < 10);
    assert!(validation.scores["logloss"] > 0.65, "{:?}", validation.scores);
}

#[test]
fn a_batch_of_one_class_is_read_with_the_models_classes() {
    let table = |labels: &[&str]| {
        with_feature(labels.len()).categories("y", labels.iter().copied()).build().unwrap()
    };
    let (training, roles) = (table(&["b", "b", "a", "a"]), Roles::label("y"));
    let params = Params::xgboost().min_child_weight(0.0).build().unwrap();
    let task = Task::new(&training, &roles, None).unwrap();
    let model = task.train(&params, &low_effort()).unwrap().model;

    let mut evaluator = Evaluator::new(&model, &["accuracy".parse().unwrap()]);
    for labels in [&["b", "b"][..], &["a", "a", "a"]] {
        evaluator.update(&Task::for_model(&model, &table(labels), &roles).unwrap()).unwrap();
    }
    assert_eq!(evaluator.scores()["accuracy"], 0.6);
}

#[test]
fn a_hold_out_that_cannot_judge_does_not_choose_the_rounds() {
    let rare = Vec::from_iter((0..100).map(|row| f32::from(row < 2)));
    let table = with_feature(100).numbers("y", rare).numbers("site", [1.0; 100]).build().unwrap();
    let params = ours("eval_metric=auc");
    let train = |roles: Roles| {
        Task::new(&table, &roles, None).unwrap().train(&params, &low_effort()).unwrap()
    };
    let one_group = Roles { group: Some("site".to_owned()), ..Roles::label("y") };
    let no_late_positive = Roles { time: Some("x".to_owned()), ..Roles::label("y") };
    for trained in [one_group, no_late_positive].map(train) {
        assert!(trained.validation.is_none() && trained.model.rounds() > 1);
    }
    assert!(train(Roles::label("y")).validation.unwrap().scores["auc"] > 0.5, "two folds can");
}

#[test]
fn early_stopping_watches_the_auc_that_is_reported_when_rows_are_grouped() {
    // A patient's visits all have one outcome, so no area can be taken within a patient.
    let patients = Vec::from_iter((0..600).map(|row| (row / 3) as f32));
    let ill =
        |&patient: &f32| f32::from(patient + Key::new(0).below(patient as u64, 150) as f32 > 175.0);
    let table = with_feature(600).numbers("y", Vec::from_iter(patients.iter().map(ill)));
    let table = table.numbers("patient", patients).build().unwrap();
    let roles = Roles { group: Some("patient".to_owned()), ..Roles::label("y") };
    let params = ours("eval_metric=auc");
    let trained = Task::new(&table, &roles, None).unwrap().train(&params, &low_effort());

    let validation = trained.unwrap().validation.unwrap();
    let best = validation.history[0].values.iter().copied().fold(f64::NAN, f64::max);
    assert!(best > 0.7 && (best - validation.scores["auc"]).abs() < 1e-9, "{validation:?}");
}
