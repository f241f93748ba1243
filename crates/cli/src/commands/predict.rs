//! `boskage predict`.

use std::io::Write;

use anyhow::Result;
use boskage_pipeline::Output;

use super::row_results::RowResults;

/// Make predictions for new rows
#[derive(clap::Args)]
#[command(after_help = "\
A table's columns are matched to the model's features by name, in any order. An array's columns are
matched by position.

Examples:
  boskage predict delay.bsk new.csv --keep id -o scored.csv
  boskage predict prices.bsk new.csv --interval 0.9 -o scored.parquet
  boskage predict xgboost.json x.npy --margin -o margins.npy")]
pub struct Args {
    /// Add a prediction interval at this level, such as 0.9, in the columns lower and upper
    #[arg(long, value_name = "LEVEL", conflicts_with_all = ["margin", "leaves", "threshold"])]
    interval: Option<f64>,
    /// Write margins, which are the raw scores before the link function
    #[arg(long, conflicts_with = "threshold")]
    margin: bool,
    /// Write the number of the leaf that each row reaches in each tree
    #[arg(long, conflicts_with_all = ["margin", "threshold"])]
    leaves: bool,
    /// The device to predict on: cpu, gpu, gpu:N or vulkan. The predictions are the same on each
    #[arg(long, conflicts_with = "leaves")]
    device: Option<String>,
    #[command(flatten)]
    rows: RowResults,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let output = match (self.leaves, self.margin) {
            (true, _) => Output::Leaves,
            (_, true) => Output::Margins,
            _ => self.interval.map_or(Output::Predictions, Output::Intervals),
        };
        self.rows.write(output, self.device.as_deref().unwrap_or("cpu"), out)
    }
}
