//! `boskage eval`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use boskage_metrics::NamedMetric;
use boskage_pipeline::{ColumnSource, Data, EvalOptions, ScoreOptions, outputs};
use boskage_tensor_core::atomic;

use crate::flags::{InputArgs, RoleArgs, RoundsArg};
use crate::{device, output};

/// Evaluate a model on labelled rows
#[derive(clap::Args)]
#[command(after_help = format!("\
The label, weight, offset, exposure and group columns are those that training used, unless you
name others.

Metrics:
{}

Examples:
  boskage eval delay.bsk holdout.csv --metric rmse,mae --json
  boskage eval delay.bsk march.csv --by origin --report march.html
  boskage eval xgboost.json x.npy --labels y.npy --metric auc,error@0.7", metric_names()))]
pub struct Args {
    /// A Boskage, XGBoost (JSON or UBJSON) or LightGBM (text) model
    model: PathBuf,
    /// Table files, LIBSVM files or one array file; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The metrics to compute [default: the objective's loss, and a few that are easier to read]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', visible_alias = "metrics")]
    metric: Vec<String>,
    /// Predict the positive class at or above this probability [default: the model's threshold, else 0.5]
    #[arg(long, value_name = "T")]
    threshold: Option<f32>,
    /// Also report the scores for each value, or range of values, of this column or array file
    #[arg(long, value_name = "COL")]
    by: Option<String>,
    /// Write an HTML report with charts of the model's predictions on these rows
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Print the scores as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rounds: RoundsArg,
    #[command(flatten)]
    input: InputArgs,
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
        self.input.threads.start()?;
        let context = device::context(None);
        let roles = self.roles.options();
        let by = self.by.as_deref().map(ColumnSource::name_or_array_file);
        if let Some(page) = &self.report {
            let by = by.iter().filter_map(ColumnSource::values).flat_map(Data::files);
            outputs::check(
                page,
                self.data.iter().chain([&self.model]).chain(roles.files()).chain(by),
            )?;
            outputs::check_page_name(page)?;
        }
        let options = ScoreOptions {
            roles,
            rounds: self.rounds.rounds,
            threshold: self.threshold,
            ..ScoreOptions::default()
        };
        let scoring = self.input.open(&self.model, &self.data, options, &context)?;
        if by.is_none() && self.report.is_none() {
            let scores =
                scoring.evaluate(&Vec::from_iter(self.metric.iter().map(String::as_str)))?;
            return output::report(out, &scores, self.json);
        }
        let options = EvalOptions { metrics: self.metric, by, keep_sample: self.report.is_some() };
        let evaluation = scoring.examine(&options)?;
        if let Some(page) = &self.report {
            atomic::write(page, boskage_report::evaluation_html(&evaluation)?.as_bytes())?;
        }
        match evaluation.by {
            Some(_) => output::report_beside(&self.report, out, &evaluation, self.json),
            None => output::report_beside(&self.report, out, &evaluation.scores, self.json),
        }
    }
}
