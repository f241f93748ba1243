//! `boskage importance`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use boskage_pipeline::{FeatureImportance, Model, ScoreOptions};

use crate::flags::{InputArgs, OffsetArgs, RoundsArg};
use crate::{device, output};

/// Rank a model's features by importance
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  boskage importance delay.bsk
  boskage importance delay.bsk holdout.csv --by shap --top 10")]
pub struct Args {
    /// A Boskage, XGBoost (JSON or UBJSON) or LightGBM (text) model
    model: PathBuf,
    /// Data on which to compute each feature's mean absolute SHAP value
    #[arg(required_if_eq("by", "shap"))]
    data: Vec<PathBuf>,
    /// The measure to sort by [default: shap with DATA, else total-gain]
    #[arg(long, value_name = "MEASURE", visible_alias = "type")]
    by: Option<Measure>,
    /// Show only the first N features
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Print the table as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    offset: OffsetArgs,
    #[command(flatten)]
    rounds: RoundsArg,
    #[command(flatten)]
    input: InputArgs,
}

/// The measures mean what XGBoost's `importance_type` does.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Measure {
    /// The total loss reduction of the feature's splits
    #[value(alias = "total_gain")]
    TotalGain,
    /// The mean loss reduction of its splits
    Gain,
    /// The total hessian of the rows that reached its splits
    #[value(alias = "total_cover")]
    TotalCover,
    /// The mean hessian sum of its splits
    Cover,
    /// The number of its splits
    #[value(alias = "weight")]
    Count,
    /// Its mean absolute SHAP value over DATA
    Shap,
}

impl Measure {
    fn of(self, feature: &FeatureImportance) -> f64 {
        match self {
            Self::TotalGain => feature.total_gain,
            Self::Gain => feature.gain,
            Self::TotalCover => feature.total_cover,
            Self::Cover => feature.cover,
            Self::Count => feature.count as f64,
            Self::Shap => feature.shap.unwrap_or(0.0),
        }
    }
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        self.input.threads.start()?;
        let context = device::context(None);
        let rounds = self.rounds.rounds;
        let (mut features, default) = if self.data.is_empty() {
            let model = Model::load(&self.model)?;
            let model = boskage_pipeline::select_rounds(&model, rounds, &context)?;
            (boskage_pipeline::importance(&model), Measure::TotalGain)
        } else {
            let roles = self.offset.options();
            let options = ScoreOptions { roles, rounds, ..ScoreOptions::default() };
            let scoring = self.input.open(&self.model, &self.data, options, &context)?;
            (scoring.importance()?, Measure::Shap)
        };
        let measure = self.by.unwrap_or(default);
        features.sort_by(|a, b| measure.of(b).total_cmp(&measure.of(a)));
        features.truncate(self.top.unwrap_or(usize::MAX));
        output::report(out, &features, self.json)
    }
}
