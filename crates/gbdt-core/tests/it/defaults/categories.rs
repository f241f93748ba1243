//! Many-valued categories help where they can, and otherwise do no harm.

use boskage_gbdt_core::task::{Roles, Task};
use boskage_tensor_core::{Table, TableBuilder};

use super::{Draws, effect, loss, pairs, shops, train, with_names};
use crate::common::{ours, rounds, task};

const FRESH: Draws = Draws { seed: 1, rows: 4000 };

#[test]
fn a_many_valued_category_is_learnt_through_its_statistics() {
    let [table, fresh] = [Draws { seed: 0, rows: 3000 }, FRESH].map(|d| shops(d).build().unwrap());
    let trained = train(&table, "");
    assert_eq!(trained.choices.by_statistics, ["shop"]);
    // Without the shop no model gets below 0.82.
    assert!(loss(&trained.model, &fresh) < 0.64);
    for settings in ["max_cat_to_split=300", "cat_smooth=1", "interaction_constraints=[[x]]"] {
        let model = task(&table).train(&ours(settings), &rounds(1)).unwrap().model;
        assert!(model.parts().derived.is_empty(), "{settings}");
    }
}

#[test]
fn a_rows_own_label_never_reaches_its_statistics() {
    // With two rows to a category, a mean that held a row's own label would give half of it away.
    let table = |draws: Draws| {
        let table = with_names(Table::builder(), "ticket", &draws.codes(0, 1500));
        table.numbers("y", draws.noise(1)).build().unwrap()
    };
    let rows = table(Draws { seed: 0, rows: 3000 });
    let trained = task(&rows).train(&ours("max_leaves=4"), &rounds(30)).unwrap();
    assert_eq!(trained.choices.by_statistics, ["ticket"]);
    let fresh = loss(&trained.model, &table(FRESH));
    assert!(fresh < 1.02 / 3f64.sqrt(), "{fresh}");
}

#[test]
fn ids_and_free_text_are_left_out_and_not_asked_for_again() {
    let draws = Draws { seed: 0, rows: 400 };
    let plain =
        || Table::builder().numbers("x", draws.noise(0)).numbers("day", draws.codes(5, 100_000));
    let labelled = |table: TableBuilder| table.numbers("y", draws.noise(0)).build().unwrap();
    let with_ids = with_names(
        plain().numbers("OrderId", draws.each(|row| row as f32)),
        "remark",
        &draws.codes(1, 1 << 40),
    );
    let (trained, plain) = (train(&labelled(with_ids), ""), train(&labelled(plain()), ""));
    assert_eq!(trained.choices.ids, ["OrderId", "remark"]);
    assert_eq!(trained.model.to_bytes(), plain.model.to_bytes());
}

#[test]
fn an_id_stays_if_it_is_all_there_is_or_features_are_named() {
    let draws = Draws { seed: 0, rows: 100 };
    let ids = || {
        Table::builder().numbers("id", draws.each(|row| row as f32)).numbers("y", draws.noise(0))
    };
    assert!(train(&ids().build().unwrap(), "").choices.ids.is_empty());
    let table = ids().numbers("x", draws.noise(1)).build().unwrap();
    assert_eq!(train(&table, "").choices.ids, ["id"]);
    assert!(train(&table, "ignored_features=").choices.ids.is_empty());
    assert!(train(&table, "monotone_constraints=(0,1)").choices.ids.is_empty());
}

#[test]
fn columns_are_crossed_only_where_that_pays() {
    let (table, fresh) = (pairs(Draws { seed: 0, rows: 8000 }), pairs(FRESH));
    let crossed = train(&table, "max_leaves=6");
    assert_eq!(crossed.choices.crosses, [["user", "item"]]);
    let plain = train(&table, "max_leaves=6 max_crosses=0");
    assert!(plain.choices.crosses.is_empty());
    assert!(loss(&crossed.model, &fresh) < 0.9 * loss(&plain.model, &fresh));

    let draws = Draws { seed: 0, rows: 6000 };
    let table = with_names(shops(draws), "till", &draws.codes(5, 4)).build().unwrap();
    assert!(train(&table, "max_leaves=6").choices.crosses.is_empty());
}

#[test]
fn a_category_that_only_turns_another_feature_round_is_split_into_sets() {
    let draws = Draws { seed: 0, rows: 3000 };
    let (x, kind) = (draws.noise(0), draws.codes(1, 60));
    let y = draws.each(|row| x[row] * effect(kind[row]).signum());
    let table = with_names(Table::builder().numbers("x", x), "kind", &kind).numbers("y", y);
    let trained = train(&table.build().unwrap(), "max_leaves=16");
    assert!(trained.choices.by_statistics.is_empty() && trained.choices.unhelpful.is_empty());
    assert!(trained.validation.unwrap().scores["r2"] > 0.9);
}

#[test]
fn each_class_gets_its_share_and_rows_of_no_weight_have_no_say() {
    let draws = Draws { seed: 0, rows: 3000 };
    let shop = draws.codes(0, 200);
    // The last third has no weight, and contradicts the rest.
    let class = |row: usize| (shop[row] + u64::from(row >= 2000)) % 3;
    let table = with_names(Table::builder(), "shop", &shop)
        .numbers("w", draws.each(|row| f32::from(row < 2000) * 1e-3));
    let table = with_names(table, "y", &Vec::from_iter((0..3000).map(class))).build().unwrap();
    let task =
        Task::new(&table, &Roles { weight: Some("w".into()), ..Roles::label("y") }, None).unwrap();
    let model = task.train(&ours("lambda=0 min_child_weight=0"), &rounds(20)).unwrap().model;
    let derived =
        Vec::from_iter(model.parts().schema.fields()[1..].iter().map(|field| &field.name));
    assert_eq!(
        derived,
        ["share of y0(shop)", "share of y1(shop)", "share of y2(shop)", "count(shop)"]
    );
    assert!(task.evaluate(&model, &[]).unwrap()["accuracy"] > 0.99);
}

#[test]
fn a_bad_code_is_refused_although_no_tree_would_see_it() {
    let draws = Draws { seed: 0, rows: 500 };
    let codes = draws.each(|row| if row == 321 { -4.0 } else { (row % 50) as f32 });
    let table =
        Table::builder().numbers("zip", codes).numbers("y", draws.noise(0)).build().unwrap();
    let task =
        Task::new(&table, &Roles { categorical: vec!["zip".into()], ..Roles::label("y") }, None);
    let error = task.unwrap().train(&ours(""), &rounds(1)).unwrap_err().to_string();
    assert!(error.contains("\"zip\" is -4 in row 321"), "{error}");
}
