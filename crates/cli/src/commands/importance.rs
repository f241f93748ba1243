//! `boskage importance`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use boskage_pipeline::{ColumnSource, FeatureImportance, Model, RoleOptions, ScoreOptions};

use crate::flags::ScoringArgs;
use crate::{device, output};

/// Rank a model's features by how much it relies on them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  boskage importance delay.bsk
  boskage importance delay.bsk holdout.csv --by shap --top 10")]
pub struct Args {
    /// A Boskage, XGBoost (JSON or UBJSON) or LightGBM (text) model
    model: PathBuf,
    /// Rows over which to take each feature's mean |SHAP|
    #[arg(required_if_eq("by", "shap"))]
    data: Vec<PathBuf>,
    /// What to sort by [default: shap with DATA, else total-gain]
    #[arg(long, value_name = "MEASURE", visible_alias = "type")]
    by: Option<Measure>,
    /// Show the first N features only
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// The base margins of DATA: a column, or an array file [default: as in training]
    #[arg(long, value_name = "COL", requires = "data")]
    offset: Option<String>,
    /// Print the table as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scoring: ScoringArgs,
}

/// The measures mean what XGBoost's `importance_type` does.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Measure {
    /// The loss that the feature's splits saved
    #[value(alias = "total_gain")]
    TotalGain,
    /// The same for an average split
    Gain,
    /// The hessian sum that reached its splits
    #[value(alias = "total_cover")]
    TotalCover,
    /// The same for an average split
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
        self.scoring.threads.start()?;
        let context = device::context(None);
        let (mut features, default) = if self.data.is_empty() {
            let model = Model::load(&self.model)?;
            let model = boskage_pipeline::select_rounds(&model, self.scoring.rounds, &context)?;
            (boskage_pipeline::importance(&model), Measure::TotalGain)
        } else {
            let offset = self.offset.as_deref().map(ColumnSource::name_or_array_file);
            let roles = RoleOptions { offset, ..RoleOptions::default() };
            let options = ScoreOptions { roles, ..ScoreOptions::default() };
            let scoring = self.scoring.open(&self.model, &self.data, options, &context)?;
            (scoring.importance()?, Measure::Shap)
        };
        let measure = self.by.unwrap_or(default);
        features.sort_by(|a, b| measure.of(b).total_cmp(&measure.of(a)));
        features.truncate(self.top.unwrap_or(usize::MAX));
        output::report(out, &features, self.json)
    }
}
