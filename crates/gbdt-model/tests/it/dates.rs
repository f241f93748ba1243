//! Timestamps count from their column's origin, which must show nowhere else.

use boskage_gbdt_model::{Format, Model, Rule, Side};
use boskage_tensor_core::{Kind, Table};

use super::{margins, stump};

const ORIGIN: Kind = Kind::Timestamp { origin: 19_762 };

#[test]
fn a_split_on_a_moment_keeps_its_place_in_time() {
    let model = Model::new(stump(ORIGIN, Rule::Below(0.5), Side::Left)).unwrap();
    assert!(model.dump_tree(0).unwrap().contains("x < 2024-02-09T12:00:00Z"));

    let from_the_eve = Kind::Timestamp { origin: 19_761 };
    let table = Table::builder().column("x", from_the_eve, vec![1.25, 1.75]).build().unwrap();
    assert_eq!(model.predict(&table).unwrap().column(0).to_vec(), [-1.0, 1.0]);

    let exported = Model::from_bytes(&model.export(Format::XgboostJson).unwrap()).unwrap();
    assert_eq!(margins(&exported, &[19_762.25, 19_762.75]), [-1.0, 1.0]);
}
