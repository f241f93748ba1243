//! `boskage predict`.

use std::io::Write;

use anyhow::Result;
use boskage_pipeline::Output;

use super::row_results::RowResults;

/// Score new rows with a model
#[derive(clap::Args)]
#[command(after_help = "\
Columns are matched by name, in any order; an array's by position.

Examples:
  boskage predict delay.bsk new.csv --keep id -o scored.csv
  boskage predict prices.bsk new.csv --interval 0.9 -o scored.parquet
  boskage predict xgboost.json x.npy --margin -o margins.npy")]
pub struct Args {
    /// Add the columns lower and upper, between which this share of new labels lie, such as 0.9
    #[arg(long, value_name = "LEVEL", conflicts_with_all = ["margin", "leaves", "threshold"])]
    interval: Option<f64>,
    /// Give raw scores, before the link
    #[arg(long, conflicts_with = "threshold")]
    margin: bool,
    /// Give the leaf that each row reaches in each tree
    #[arg(long, conflicts_with_all = ["margin", "threshold"])]
    leaves: bool,
    /// Where to score: cpu, gpu, gpu:N or vulkan; it never changes the scores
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
