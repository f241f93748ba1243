//! Prepares a model with derived features for `benches/scoring.py`, whose peers cannot derive them.
//!
//! Usage: `export_features FOLDER`, which holds `model.bsk` and `rows.csv`. It writes the rows'
//! inputs to `inputs.f32` and all their features to `x.f32`. `model.ubj` gets the same trees, as an
//! XGBoost model of those features.

mod csv_rows;

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use boskage_gbdt_model::{Field, Format, Kind, Model, ModelParts, Schema};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args().nth(1).ok_or("usage: export_features FOLDER")?);
    let model = Model::load(folder.join("model.bsk"))?;
    let (header, rows) = csv_rows::read(&folder.join("rows.csv"))?;
    let (inputs, parts) = (csv_rows::encode(&model, &header, &rows)?, model.parts());
    let features = model.encode(&inputs, &Vec::from_iter(0..parts.schema.len() as u32))?;

    let numbered = |(at, field): (usize, &Field)| {
        let kind = if field.kind.is_categorical() { Kind::Code } else { Kind::Number };
        Field::new(at.to_string(), kind)
    };
    let schema = Schema::new(parts.schema.fields().iter().enumerate().map(numbered).collect());
    let mut trees = ModelParts::new(schema, parts.objective.clone(), parts.intercepts.clone());
    // hessboost refuses rounds of unequal sizes, which an ensemble has.
    trees.rounds = model.trees().map(|tree| vec![tree.clone()]).collect();
    let trees = Model::new(trees)?;
    if trees.margins(features.t())? != model.margins(&inputs)? {
        return Err("the trees alone give other margins".into());
    }
    fs::write(folder.join("model.ubj"), trees.export(Format::XgboostUbjson)?)?;
    fs::write(folder.join("inputs.f32"), bytemuck::cast_slice(&inputs.concat()))?;
    let features = Vec::from_iter(features.t().iter().copied());
    Ok(fs::write(folder.join("x.f32"), bytemuck::cast_slice(&features))?)
}
