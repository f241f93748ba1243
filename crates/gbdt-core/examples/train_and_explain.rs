//! Trains on a table of numbers and categories, saves the model, and explains a prediction.

use boskage_gbdt_core::{Dataset, Model, Params, Trainer};
use boskage_tensor_core::Table;
use ndarray::s;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let towns = [("Lima", 1.5), ("Oslo", 6.0), ("Pune", 1.0)];
    let flats = || (0..600).map(|row| ((30 + row % 97) as f32, towns[row % 3]));
    let table = Table::builder()
        .numbers("area", flats().map(|(area, _)| area))
        .categories("town", flats().map(|(_, (town, _))| town))
        .build()?;
    let prices: Vec<f32> = flats().map(|(area, (_, rate))| area * rate).collect();

    let params = Params::xgboost().max_depth(3).build()?;
    let trained = Trainer::new(&params).fit(&Dataset::new(&table, &prices), 100)?.model;
    let file = tempfile::NamedTempFile::new()?.into_temp_path();
    trained.save(&file)?;
    let model = Model::load(&file)?;

    // Columns and categories are matched by name.
    let flat = Table::builder().categories("town", ["Oslo"]).numbers("area", [70.0]).build()?;
    println!("price {:.0}", model.predict(&flat)?[[0, 0]]);
    let names = model.schema().names().chain(["the mean"]);
    for (name, share) in names.zip(model.scorer().shap(&flat)?.slice(s![0, 0, ..])) {
        println!("{share:+5.0} from {name}");
    }
    Ok(())
}
