//! What `boskage train` and `boskage predict` do, through the libraries.

use boskage_pipeline::{Context, ScoreOptions, Scoring, TrainOptions, train};
use boskage_report::{Report, Summary};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/penguins.csv");
    let context = Context::new();
    let training = train(file, &TrainOptions::label("species"), &context)?;
    print!("{}", Summary::new(&training).text());

    let model = training.model();
    let scoring = Scoring::new(model, file, &ScoreOptions::default(), &context)?;
    println!("{:?}: {}", model.output_names(), scoring.predictions()?.row(0));
    Ok(())
}
