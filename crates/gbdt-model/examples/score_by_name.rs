//! Loads a model and scores requests as a service would: one row at a time, by name.

use std::error::Error;

use boskage_gbdt_model::Model;
use serde::Serialize;

/// A model of `shop` and `x`, as `boskage train` saves it.
const MODEL: &[u8] = include_bytes!("../tests/it/fixtures/version-1-encodings.bsk");

#[derive(Debug, Serialize)]
struct Sale<'a> {
    shop: &'a str,
    x: Option<f64>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let model = Model::from_bytes(MODEL)?;
    let scorer = model.row_scorer();
    let mut prediction = vec![0.0_f32; model.outputs()];

    for sale in [Sale { shop: "s17", x: Some(-1.4) }, Sale { shop: "a new shop", x: None }] {
        scorer.predict(&sale, &mut prediction)?;
        println!("{sale:?}: {prediction:?}");
    }
    for request in [r#"{"shop": "s3", "x": "-1.25", "id": 7}"#, r#"{"shop": "s3", "x": "high"}"#] {
        let row: serde_json::Value = serde_json::from_str(request)?;
        match scorer.predict(&row, &mut prediction) {
            Ok(()) => println!("{request}: {prediction:?}"),
            Err(error) => println!("{request}: {error}"),
        }
    }
    Ok(())
}
