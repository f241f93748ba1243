//! `boskage predict`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use boskage_gbdt_core::model::Scorer;
use boskage_gbdt_core::{Features, ModelError, Params};
use ndarray::{Array, Dimension};

use crate::scoring::{Scoring, ScoringArgs};
use crate::sheet::{self, Layout, Sheet};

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

/// The arguments of a command that writes results for each row.
#[derive(clap::Args)]
pub struct RowResults {
    /// A Boskage, XGBoost (JSON or UBJSON) or LightGBM (text) model
    model: PathBuf,
    /// The rows: tables, LIBSVM files or one array; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Write to this CSV or .npy file [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Copy these columns into CSV output
    #[arg(long, value_name = "COLS")]
    keep: Vec<String>,
    /// The base margins: a column, or an array file [default: the column that training used]
    #[arg(long, value_name = "COL")]
    offset: Option<String>,
    #[command(flatten)]
    scoring: ScoringArgs,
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

impl RowResults {
    pub fn open(&self) -> Result<Scoring> {
        let inputs = self.data.iter().chain([&self.model]);
        sheet::check_target(self.output.as_deref(), &self.keep, inputs)?;
        self.scoring.open(&self.model, &self.data)
    }

    pub fn write<D: Dimension>(
        self,
        layout: Layout,
        scoring: Scoring,
        score: impl Fn(Scorer, Features) -> Result<Array<f32, D>, ModelError>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let width = layout.width();
        let mut sheet = Sheet::new(layout, self.output.as_deref(), &self.keep, out)?;
        scoring.score(self.offset, &self.keep, width, score, |rows, results| {
            sheet.push(rows, results.as_standard_layout().into_owned().into_raw_vec_and_offset().0)
        })?;
        sheet.finish()
    }
}
