//! The choices, and so the model, do not depend on where or in how many goes it is trained.

use boskage_gbdt_core::task::{Roles, Task};
use boskage_tensor_core::Table;
use ndarray::Array2;

use super::{Draws, continued, loss, pairs, same_everywhere, shops, with_names};
use crate::common::{low_effort, ours, rounds, task};

#[test]
fn threads_pages_ranks_and_checkpoints_give_one_model() {
    let draws = Draws { seed: 0, rows: 600 };
    let with_ids = with_names(shops(draws), "remark", &draws.codes(7, 1 << 40)).build().unwrap();
    let crossed = pairs(Draws { seed: 0, rows: 6000 });
    for (table, settings) in [(with_ids, ""), (crossed, "max_leaves=4 eta=0.5 ignored_features=")] {
        let choices = same_everywhere(&table, settings, low_effort()).choices;
        assert!(!(choices.ids.is_empty() && choices.crosses.is_empty()), "{choices:?}");
    }
}

#[test]
fn an_array_of_codes_gives_the_trees_of_the_table() {
    let table = shops(Draws { seed: 0, rows: 1000 }).build().unwrap();
    let array = Array2::from_shape_fn((1000, 3), |(row, column)| table.values(column)[row]);
    let roles = Roles { categorical: vec!["1".into()], ..Roles::label("2") };
    let [by_name, by_code] = [task(&table), Task::new(&array, &roles, None).unwrap()]
        .map(|task| task.train(&ours(""), &rounds(5)).unwrap().model);
    assert_eq!(by_name.parts().derived.len(), 1);
    assert_eq!(by_name.parts().rounds, by_code.parts().rounds);
}

#[test]
fn a_model_with_statistics_is_continued_on_the_same_rows_or_on_others() {
    let rows = |seed, rows| shops(Draws { seed, rows }).build().unwrap();
    let (table, fresh, params) = (rows(0, 2000), rows(9, 4000), ours("max_leaves=4"));
    let [half, whole] =
        [8, 16].map(|count| task(&table).train(&params, &rounds(count)).unwrap().model);
    let continued = |table: &Table, count| continued(&half, table, "max_leaves=4", count);
    assert!(continued(&table, 8).to_bytes() == whole.to_bytes());

    // The old rows and a few more do as well as a model of their own, and a few alone do no harm.
    let (grown, few) = (rows(0, 2400), rows(1, 500));
    let afresh = task(&grown).train(&params, &rounds(100)).unwrap().model;
    assert!(loss(&continued(&grown, 92), &fresh) < 1.01 * loss(&afresh, &fresh));
    let topped_up = continued(&few, 8);
    assert_eq!(topped_up.parts().derived, half.parts().derived);
    assert!(loss(&topped_up, &fresh) < 0.95 * loss(&half, &fresh));
}
