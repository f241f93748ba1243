//! The trees of a continued model go on seeing what they saw.

use boskage_gbdt_core::{Model, Table};

use super::{Draws, continued, effect, loss, with_names};
use crate::common::{ours, rounds, task};

fn assert_same_predictions(one: &Model, other: &Model, table: &Table) {
    let gaps = one.predict(table).unwrap() - other.predict(table).unwrap();
    assert!(gaps.iter().all(|gap| gap.abs() < 1e-5));
}

/// The label is `sign` times the shop's effect, and a little noise.
fn sales(seed: u64, shops: std::ops::Range<u64>, sign: f32) -> Table {
    let draws = Draws { seed, rows: 30 * (shops.end - shops.start) as usize };
    let shop = Vec::from_iter(shops.cycle().take(draws.rows));
    let noise = draws.noise(0);
    let y = draws.each(|row| sign * effect(shop[row]) + noise[row] / 10.0);
    with_names(Table::builder(), "shop", &shop).numbers("y", y).build().unwrap()
}

#[test]
fn rows_of_some_categories_leave_the_target_encodings_as_they_are() {
    let all = sales(0, 0..60, 1.0);
    let model = task(&all).train(&ours(""), &rounds(40)).unwrap().model;
    assert_eq!(model.parts().derived.len(), 1);
    for shops in [1, 3, 33, 60] {
        let own = all.take(&Vec::from_iter((0..all.rows()).filter(|row| row % 60 < shops)));
        for rows in [own, sales(1, 0..shops as u64, 1.0)] {
            assert_same_predictions(&continued(&model, &rows, "eta=1e-9", 1), &model, &all);
        }
    }
    let in_one_go = task(&all).train(&ours(""), &rounds(45)).unwrap().model;
    assert_eq!(continued(&model, &all, "", 5).parts().rounds, in_one_go.parts().rounds);
}

#[test]
fn new_categories_and_changed_effects_are_learnt() {
    let old = sales(0, 0..60, 1.0);
    let model = task(&old).train(&ours(""), &rounds(40)).unwrap().model;
    let wider = sales(1, 40..100, 1.0);
    assert_same_predictions(&continued(&model, &wider, "eta=1e-9", 1), &model, &old);
    assert!(loss(&continued(&model, &wider, "", 20), &sales(2, 0..100, 1.0)) < 0.12);
    let turned = continued(&model, &sales(1, 0..60, -1.0), "", 60);
    assert!(loss(&turned, &sales(2, 0..60, -1.0)) < 0.12);
}

#[test]
fn the_original_rows_do_not_see_their_own_labels_in_the_stored_encodings() {
    let table = |seed| {
        let draws = Draws { seed, rows: 4000 };
        let table = with_names(Table::builder(), "ticket", &draws.codes(0, 1500));
        table.numbers("y", draws.noise(1)).build().unwrap()
    };
    let (all, fresh) = (table(0), table(1));
    let model = task(&all.slice(0..3000)).train(&ours("max_leaves=4"), &rounds(2)).unwrap().model;
    for rows in [1000, 2400, 3000, 4000] {
        let loss = loss(&continued(&model, &all.slice(0..rows), "max_leaves=4", 30), &fresh);
        assert!(loss < 1.03 / 3f64.sqrt(), "{loss} on {rows} rows");
    }
}

#[test]
fn the_weight_of_the_positive_class_is_kept_in_either_format() {
    let draws = Draws { seed: 0, rows: 400 };
    let y = draws.each(|row| f32::from(row % 10 == 0));
    let table = Table::builder().numbers("x", draws.noise(0)).numbers("y", y).build().unwrap();
    let model = task(&table).train(&ours("scale_pos_weight=9"), &rounds(2)).unwrap().model;
    let folder = tempfile::tempdir().unwrap();
    for name in ["m.bsk", "m.json"] {
        let path = folder.path().join(name);
        model.save(&path).unwrap();
        let model = Model::load(&path).unwrap();
        let mean =
            |settings| continued(&model, &table, settings, 60).predict(&table).unwrap().mean();
        assert!(mean("max_leaves=2").unwrap() > 0.4, "{name}");
        assert!(mean("max_leaves=2 scale_pos_weight=1").unwrap() < 0.2, "{name}");
    }
}

#[test]
fn another_spelling_of_a_level_is_that_level() {
    let table = |levels: [&str; 4]| {
        let rows = || (0..200).map(|row| row % 4);
        let table = Table::builder().categories("kind", rows().map(|at| levels[at]));
        table.numbers("y", rows().map(|at| at as f32 / 3.0)).build().unwrap()
    };
    let first = table(["true", " Private", "11", "other"]);
    let model = task(&first).train(&ours(""), &rounds(30)).unwrap().model;
    let respelt = table(["TRUE", "Private", "11.0", "other"]);
    let same = continued(&model, &respelt, "eta=1e-9", 1);
    assert_eq!(same.schema(), model.schema());
    assert_same_predictions(&same, &model, &respelt);
    let wider = table(["True", "Private", "11", "new"]);
    assert!(loss(&continued(&model, &wider, "", 60), &wider) < 0.05);
}
