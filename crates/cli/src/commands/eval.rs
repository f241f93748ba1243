//! `boskage eval`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use boskage_metrics::NamedMetric;

use crate::flags::{RoleArgs, ScoringArgs};
use crate::{device, output};

/// Measure a model on labelled rows
#[derive(clap::Args)]
#[command(after_help = format!("\
The label, weight, offset and group columns are the ones that training used, unless named here.

Metrics:
{}

Examples:
  boskage eval delay.bsk holdout.csv --metric rmse,mae --json
  boskage eval xgboost.json x.npy --labels y.npy --metric auc,error@0.7", metric_names()))]
pub struct Args {
    /// A Boskage, XGBoost (JSON or UBJSON) or LightGBM (text) model
    model: PathBuf,
    /// The rows: tables, LIBSVM files or one array; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// What to measure [default: the objective's loss, and a few that are easier to read]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', visible_alias = "metrics")]
    metric: Vec<String>,
    /// Print the scores as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scoring: ScoringArgs,
    #[command(flatten)]
    roles: RoleArgs,
}

fn metric_names() -> String {
    let names: Vec<_> = NamedMetric::names().collect();
    let lines: Vec<_> = names.chunks(7).map(|line| format!("  {}", line.join(" "))).collect();
    lines.join("\n")
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let context = device::context(None);
        let roles = self.roles.options();
        let scoring = self.scoring.open(&self.model, &self.data, roles, &[], &context)?;
        let scores = scoring.evaluate(&Vec::from_iter(self.metric.iter().map(String::as_str)))?;
        output::report(out, &scores, self.json)
    }
}
