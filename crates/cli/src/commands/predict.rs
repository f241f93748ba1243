//! `boskage predict`.

use std::io::Write;

use anyhow::Result;
use boskage_gbdt_core::model::Scorer;
use boskage_gbdt_core::{Features, Params};

use super::row_results::RowResults;
use crate::sheet::Layout;

/// Score new rows with a model
#[derive(clap::Args)]
#[command(after_help = "\
Columns are matched by name, in any order; an array's by position.

Examples:
  boskage predict delay.bsk new.csv --keep id -o scored.csv
  boskage predict xgboost.json x.npy --margin -o margins.npy")]
pub struct Args {
    /// Give raw scores, before the link
    #[arg(long)]
    margin: bool,
    /// Give the leaf that each row reaches in each tree
    #[arg(long, conflicts_with = "margin")]
    leaves: bool,
    /// Where to score: cpu, gpu or gpu:N; it never changes the scores
    #[arg(long, conflicts_with = "leaves")]
    device: Option<String>,
    #[command(flatten)]
    rows: RowResults,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let (scoring, rows) = (self.rows.open()?, self.rows);
        let device = self.device.as_deref().unwrap_or("cpu");
        let card = crate::device::open(&Params::builder().set("device", device)?.build()?)?;
        let score = |scorer: Scorer, x: Features| {
            let run =
                |scorer: Scorer| if self.margin { scorer.margins(x) } else { scorer.predict(x) };
            card.as_deref().map_or_else(|| run(scorer), |card| run(scorer.on(card)))
        };
        let model = &scoring.model;
        if self.leaves {
            let trees = model.trees().count();
            let leaves =
                |scorer: Scorer, x: Features| Ok(scorer.leaves(x)?.mapv(|leaf| leaf as f32));
            rows.write(Layout::leaves(trees), scoring, leaves, out)
        } else if self.margin {
            rows.write(Layout::margins(model), scoring, score, out)
        } else {
            rows.write(Layout::predictions(model), scoring, score, out)
        }
    }
}
