//! Ranks that each hold only a share of the rows choose and train as one process does.

use boskage_gbdt_core::task::{Effort, Input, Plan, Roles, Task, TaskError, Threshold, Valid};
use boskage_gbdt_core::{Error, Objective, Streamed};
use boskage_tensor_core::collective::run_in_process;
use boskage_tensor_core::{Table, TableBuilder};

use super::{Draws, effect, shops, with_names};
use crate::common::{low_effort, ours, rounds, task};

/// An empty share, a tiny one, and two that are unequal.
fn share(table: &Table, rank: usize) -> Table {
    let ends = [0, 0, 3, table.rows() * 2 / 3 + 1, table.rows()];
    table.slice(ends[rank]..ends[rank + 1])
}

/// The shares give the model, the scores and the samples of the whole. It returns the choices.
fn assert_same(table: TableBuilder, roles: &Roles, settings: &str, plan: Plan<'_>) -> String {
    let (table, params) = (table.build().unwrap(), ours(&format!("{settings} threads=1")));
    let plan = Plan { sample: Some(50), ..plan };
    let outcome = |input: Input<'_>| {
        let task = Task::new(input, roles, params.objective()).unwrap();
        let trained = task.train(&params, &plan).unwrap();
        let validation = trained.validation.map(|own| {
            let sample = &own.sample[0].rows;
            let rows = Vec::from_iter((0..sample.rows()).map(|row| sample.input_row(row)));
            (own.scheme, own.rows, own.scores, own.baseline, rows, sample.feature(0))
        });
        let found = (trained.rows, trained.coverage, task.leak(&trained.model).unwrap());
        (trained.model.to_bytes(), format!("{:?} {found:?} {validation:?}", trained.choices))
    };
    let (bytes, told) = outcome((&table).into());
    for own in
        run_in_process(4, |job| outcome(Input::from(&share(&table, job.rank())).share_of(job)))
    {
        assert_eq!(own.1, told);
        assert!(own.0 == bytes, "{told}");
    }
    told
}

#[test]
fn categories_dates_text_and_ids_in_sorted_rows() {
    let draws = Draws { seed: 0, rows: 1500 };
    let (x, noise, word) = (draws.noise(0), draws.noise(1), draws.codes(2, 30));
    let shop = Vec::from_iter((0..1500).map(|row| row / 10));
    let texts = (0..1500).map(|row| format!("it was word{} on visit {row}", word[row]));
    let y = draws.each(|row| {
        x[row] + effect(shop[row]) + effect(word[row]) + f32::from(row % 7 < 2) + noise[row] / 4.0
    });
    let table = with_names(Table::builder().numbers("x", x), "shop", &shop)
        .categories("review", texts)
        .days("day", Vec::from_iter((0..1500).map(|row| f64::from(19_000 + row))))
        .numbers("w", draws.codes(3, 4))
        .numbers("y", y);
    let table = with_names(table, "remark", &draws.codes(4, 1 << 40));
    let roles = Roles { weight: Some("w".into()), ..Roles::label("y") };
    let told = assert_same(table, &roles, "max_leaves=4 eta=0.3", low_effort());
    for choice in [r#"ids: ["remark"]"#, r#"["day"]"#, r#"["review"]"#] {
        assert!(told.contains(choice), "{told}");
    }
}

#[test]
fn an_average_with_directions_and_a_linear_score() {
    let draws = Draws { seed: 1, rows: 1000 };
    let [a, b, c] = [0, 1, 2].map(|stream| draws.noise(stream));
    let y = draws.each(|row| a[row] + b[row] + c[row]);
    let table = Table::builder().numbers("a", a).numbers("b", b).numbers("c", c);
    let plan = Plan { effort: Effort::Medium, valid: Some(Valid::Share(0.2)), ..Plan::default() };
    let told =
        assert_same(table.numbers("y", y), &Roles::label("y"), "max_leaves=3 max_bin=16", plan);
    assert!(told.contains("linear score") || told.contains("directions"), "{told}");
}

#[test]
fn every_way_to_hold_rows_out() {
    let draws = Draws { seed: 2, rows: 600 };
    let plan = Plan { valid: Some(Valid::Share(0.3)), ..rounds(4) };
    let each = |value: fn(usize) -> usize| Vec::from_iter((0..600).map(value));
    let with = |name: &str, value| shops(draws).numbers(name, each(value));
    let (label, name) = (Roles::label("y"), |name: &str| Some(name.to_owned()));
    let (timed, grouped) =
        (Roles { time: name("t"), ..label.clone() }, Roles { group: name("g"), ..label.clone() });
    let panel = Roles { time: name("t"), ..grouped.clone() };
    let copied = shops(draws).build().unwrap().take(&each(|row| row % 250));
    let copied = || {
        Table::builder()
            .numbers("x", copied.values(0))
            .numbers("z", copied.values(1))
            .numbers("y", copied.values(2))
    };
    for (table, roles, scheme) in [
        (
            shops(draws).categories("class", each(|row| row / 280)),
            &Roles::label("class"),
            "Stratified",
        ),
        (with("event", |row| (row > 570) as usize * row), &Roles::label("event"), "Random"),
        (with("t", |row| row * 7 % 90), &timed, "ByTime"),
        (with("g", |row| row / 7), &grouped, "ByGroup"),
        (with("g", |row| row % 41), &grouped, "ByGroup"),
        (with("g", |row| row / 7).numbers("t", each(|row| row % 7)), &panel, "ByTime"),
        (with("g", |row| row / 7).numbers("t", each(|row| row)), &panel, "ByTime"),
        (with("invoice_no", |row| 5000 - row), &label, "BySerialNumber"),
        (copied(), &label, "Random"),
        (copied().numbers("invoice_no", each(|row| row)), &label, "BySerialNumber"),
    ] {
        let told = assert_same(table, roles, "", plan);
        assert!(told.contains(scheme), "{scheme}: {told}");
    }
    let graded = with("g", |row| row / 7).numbers("grade", each(|row| row * 5 % 3));
    assert_same(
        graded,
        &Roles { group: name("g"), ..Roles::label("grade") },
        "objective=rank:ndcg",
        plan,
    );
}

#[test]
fn calibration_and_the_defaults_that_follow_the_labels() {
    let draws = Draws { seed: 3, rows: 500 };
    let (x, noise) = (draws.noise(0), draws.noise(1));
    let table = |label: &dyn Fn(usize) -> f32| {
        Table::builder()
            .numbers("x", &x)
            .numbers("e", draws.codes(2, 3).iter().map(|own| own + 1))
            .numbers("y", draws.each(label))
    };
    let amount = |row: usize| (row as f32 / 200.0 + x[row] + noise[row]).exp().floor();
    let (roles, plan) = (Roles::label("y"), Plan { early_stopping: Some(2), ..rounds(6) });
    let rule: Threshold = "f1".parse().unwrap();
    let is_high = |row: usize| f32::from(x[row] > noise[row]);
    assert_same(table(&is_high), &roles, "", Plan { threshold: Some(&rule), ..plan });
    assert_same(table(&amount), &roles, "", Plan { log_label: true, ..plan });
    assert_same(table(&amount), &roles, "objective=reg:quantileerror quantile_alpha=0.8", plan);
    assert_same(table(&amount), &roles, "objective=reg:pseudohubererror", plan);
    assert_same(table(&amount), &Roles { exposure: Some("e".into()), ..roles.clone() }, "", plan);
    let gappy = |row: usize| if row.is_multiple_of(9) { f32::NAN } else { amount(row) };
    assert_same(table(&gappy), &Roles { drop_missing_labels: true, ..roles.clone() }, "", plan);
    assert_same(shops(Draws { seed: 0, rows: 40 }), &roles, "", low_effort());
}

#[test]
fn streamed_shares_continue_a_model() {
    let [first, second] = [0, 1].map(|seed| shops(Draws { seed, rows: 900 }).build().unwrap());
    let (roles, params) = (Roles::label("y"), ours("threads=1"));
    let model = task(&first).train(&params, &rounds(3)).unwrap().model;
    let plan = Plan { continuing: Some(&model), valid: Some(Valid::Share(0.2)), ..rounds(3) };
    let continued = |input: Input<'_>| {
        let trained =
            Task::for_model(&model, input, &roles).unwrap().train(&params, &plan).unwrap();
        (trained.model.to_bytes(), trained.continued)
    };
    let on_ranks = run_in_process(4, |job| {
        let source = Streamed::new(share(&second, job.rank())).unwrap();
        continued(Input::streamed(&source, None).share_of(job))
    });
    assert!(on_ranks == vec![continued((&second).into()); 4]);
}

#[test]
fn a_fault_in_one_share_ends_the_job_and_names_its_row_in_the_whole() {
    let errors = |table: &(dyn Fn(usize) -> Table + Sync)| {
        run_in_process(4, |job| {
            let own = table(job.rank());
            let input = Input::from(&own).share_of(job);
            let task = Task::new(input, &Roles::label("y"), Some(&Objective::SquaredError));
            task.and_then(|task| task.train(&ours("threads=1"), &low_effort())).unwrap_err()
        })
    };
    let draws = Draws { seed: 0, rows: 300 };
    let with_bad = |name: &str, other: &str, bad: f32| {
        let values = draws.each(|row| if row == 250 { bad } else { 1.0 });
        Table::builder().numbers(name, values).numbers(other, draws.noise(0)).build().unwrap()
    };
    for table in [with_bad("y", "x", f32::NAN), with_bad("x", "y", f32::INFINITY)] {
        let errors = errors(&|rank| share(&table, rank));
        assert!(errors[3].to_string().contains("row 250"), "{errors:?}");
    }
    let own_levels = |rank: usize| shops(Draws { seed: rank as u64, rows: 50 }).build().unwrap();
    assert!(matches!(errors(&own_levels)[0], TaskError::Train(Error::RanksDisagree { rank: 1 })));
}
