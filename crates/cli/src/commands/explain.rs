//! `boskage explain`.

use std::io::Write;

use anyhow::Result;
use boskage_pipeline::Output;

use super::row_results::RowResults;

/// Compute each feature's contribution to each prediction (exact SHAP values)
#[derive(clap::Args)]
#[command(after_help = "\
A row's SHAP values and the bias, which comes last, add up to its margin (raw score). An .npy output
has the shape rows x (features + 1), or rows x outputs x (features + 1) if the model has several.

Examples:
  boskage explain delay.bsk new.csv --top 5
  boskage explain delay.bsk new.csv --keep id -o shap.csv
  boskage explain delay.bsk new.csv --interactions -o pairs.npy")]
pub struct Args {
    /// Write the prediction, and only the N features with the largest SHAP values
    #[arg(long, value_name = "N", conflicts_with = "interactions")]
    top: Option<std::num::NonZeroUsize>,
    /// Write a SHAP interaction value for every pair of features
    #[arg(long)]
    interactions: bool,
    #[command(flatten)]
    rows: RowResults,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let output = if self.interactions { Output::Interactions } else { Output::Shap };
        self.rows.write(self.top.map_or(output, |most| Output::Top(most.get())), "cpu", out)
    }
}
