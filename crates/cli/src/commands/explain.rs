//! `boskage explain`.

use std::io::Write;

use anyhow::Result;
use boskage_gbdt_core::Model;

use super::row_results::RowResults;
use crate::sheet::Layout;

/// Say how much each feature adds to each row's margin (exact TreeSHAP)
#[derive(clap::Args)]
#[command(after_help = "\
A row's values, with the bias last, add up to its margin. An array is rows x (features + 1), with
an axis of outputs after the first if there are several.

Examples:
  boskage explain delay.bsk new.csv --keep id -o shap.csv
  boskage explain delay.bsk new.csv --interactions -o pairs.npy")]
pub struct Args {
    /// Give a value for every pair of features
    #[arg(long)]
    interactions: bool,
    #[command(flatten)]
    rows: RowResults,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let (scoring, pairs) = (self.rows.open()?, self.interactions);
        let model = scoring.model.clone();
        let terms = model.schema().len() + 1;
        let shape = [model.outputs(), terms, if pairs { terms } else { 1 }];
        let layout = Layout::new(&shape, move || header(&model, pairs));
        if pairs {
            self.rows.write(layout, scoring, |scorer, x| scorer.interactions(x), out)
        } else {
            self.rows.write(layout, scoring, |scorer, x| scorer.shap(x), out)
        }
    }
}

/// `feature`, `class:feature` for several outputs, and `first*second` for pairs.
fn header(model: &Model, pairs: bool) -> Vec<String> {
    let mut terms: Vec<_> = model.schema().fields().iter().map(|f| f.name.clone()).collect();
    let bias = if terms.iter().any(|name| name == "bias") { "(bias)" } else { "bias" };
    terms.push(bias.to_owned());
    let product = |firsts: &[String], sign: char, seconds: &[String]| {
        let with = |first| seconds.iter().map(move |second| format!("{first}{sign}{second}"));
        firsts.iter().flat_map(with).collect()
    };
    if pairs {
        terms = product(&terms, '*', &terms);
    }
    if model.outputs() > 1 { product(&model.output_names(), ':', &terms) } else { terms }
}
