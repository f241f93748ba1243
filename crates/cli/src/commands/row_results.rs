//! What `predict` and `explain` share: numbers for each row, from a model to a sheet.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use boskage_gbdt_core::model::Scorer;
use boskage_gbdt_core::{Features, ModelError};
use ndarray::{Array, Dimension};

use crate::scoring::{Scoring, ScoringArgs};
use crate::sheet::{self, Layout, Sheet};
use crate::targets;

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

impl RowResults {
    fn target(&self) -> Option<&Path> {
        self.output.as_deref().filter(|target| !targets::is_standard_output(target))
    }

    pub fn open(&self) -> Result<Scoring> {
        let inputs = self.data.iter().chain([&self.model]);
        sheet::check_target(self.target(), &self.keep, inputs)?;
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
        let mut sheet = Sheet::new(layout, self.target(), &self.keep, out)?;
        scoring.score(self.offset, &self.keep, width, score, |rows, results| {
            sheet.push(rows, results.as_standard_layout().into_owned().into_raw_vec_and_offset().0)
        })?;
        sheet.finish()
    }
}
