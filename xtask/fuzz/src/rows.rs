//! Single rows by name, whose cells a model parses as it scores them.

use std::sync::LazyLock;

use boskage_datasets::table::TableReader;
use boskage_gbdt_core::{Dataset, Model, Params, Trainer};
use serde_json::{Map, Value};

use crate::{Target, files, in_repository, lines, models};

pub const TARGETS: &[Target] = &[Target { name: "row", seeds: || lines(".jsonl"), run: score }];

/// A model with a column of each notation, and the stored ones, which derive features.
static MODELS: LazyLock<Vec<Model>> = LazyLock::new(|| {
    let file = in_repository("xtask/fuzz/seeds/notations.csv");
    let table = TableReader::new().read(file).unwrap().table;
    let labels = Vec::from_iter((0..table.rows()).map(|row| row as f32));
    let params = Params::xgboost().threads(1).build().unwrap();
    let trained = Trainer::new(&params).fit(&Dataset::new(&table, &labels), 2).unwrap().model;
    let stored = files(models::FIXTURES, "derived.bsk").into_iter();
    std::iter::once(trained).chain(stored.map(|file| Model::from_bytes(&file).unwrap())).collect()
});

/// Takes a JSON list of cells, and gives them to the columns of each model in order.
fn score(bytes: &[u8]) -> Option<()> {
    let cells: Vec<Value> = serde_json::from_slice(bytes).ok()?;
    let is_scored = |model: &&Model| {
        let row = Map::from_iter(model.schema().names().map(String::from).zip(cells.clone()));
        let scorer = model.row_scorer();
        let is_scored = scorer.predict(&row, &mut vec![0.0_f64; model.outputs()]).is_ok();
        assert_eq!(scorer.shap(&[row]).is_ok(), is_scored);
        is_scored
    };
    (MODELS.iter().filter(is_scored).count() > 0).then_some(())
}
