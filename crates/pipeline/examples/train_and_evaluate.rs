//! Trains on one table, and measures the model on another whose columns stand in another order.

use boskage_pipeline::{Context, ScoreOptions, Scoring, Table, TrainOptions, train};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let areas = |first: u32| (first..200).step_by(2).map(|area| 30 + area);
    let rents = |first| areas(first).map(|area| 200 + 12 * area);
    let flats = Table::builder().numbers("area", areas(0)).numbers("rent", rents(0)).build()?;
    let new = Table::builder().numbers("rent", rents(1)).numbers("area", areas(1)).build()?;

    let context = Context::new();
    let training = train(flats, &TrainOptions::label("rent"), &context)?;
    let scoring = Scoring::new(training.model(), new, &ScoreOptions::default(), &context)?;
    println!("{:?}", scoring.evaluate(&["mae", "r2"])?);
    context.take_notes().iter().for_each(|note| println!("note: {note}"));
    Ok(())
}
