//! Prints a training's summary, and draws its page of charts.

use boskage_report::pipeline::{Context, Setting, Table, TrainOptions, train};
use boskage_report::{Report, Summary};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let areas = || 30..230;
    let rents = areas().map(|area| 200 + 12 * area + area % 7 * 90);
    let flats = Table::builder().numbers("area", areas()).numbers("rent", rents).build()?;
    let options = TrainOptions { keep_sample: true, ..TrainOptions::label("rent") };
    let training = train(flats, &options, &Context::new())?;

    print!("{}", Summary::new(&training).text());
    let page = boskage_report::html(&training, &Setting::to_string)?;
    println!("The page has {} charts in {} bytes.", page.matches("<figure>").count(), page.len());
    Ok(())
}
