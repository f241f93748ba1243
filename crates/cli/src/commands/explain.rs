//! `boskage explain`.

use std::io::Write;

use anyhow::Result;
use boskage_pipeline::Output;

use super::row_results::RowResults;

/// Say how much each feature adds to each row's margin (exact TreeSHAP)
#[derive(clap::Args)]
#[command(after_help = "\
A row's values, with the bias last, add up to its margin. An array is rows x (features + 1), with
an axis of outputs after the first if there are several.

Examples:
  boskage explain delay.bsk new.csv --top 5
  boskage explain delay.bsk new.csv --keep id -o shap.csv
  boskage explain delay.bsk new.csv --interactions -o pairs.npy")]
pub struct Args {
    /// Give the prediction, and only the N features that moved it most, with their values
    #[arg(long, value_name = "N", conflicts_with = "interactions")]
    top: Option<std::num::NonZeroUsize>,
    /// Give a value for every pair of features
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
