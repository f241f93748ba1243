//! `boskage eval`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use boskage_gbdt_core::Error;
use boskage_gbdt_core::task::{Evaluator, Roles, Scores, Task, TaskError};
use boskage_metrics::NamedMetric;

use crate::data::{Places, RoleArgs};
use crate::scoring::{self, Scoring, ScoringArgs};
use crate::{figures, output};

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
        let names = self.metric.iter().map(|name| name.trim());
        let metrics: Vec<NamedMetric> = names.clone().map(str::parse).collect::<Result<_, _>>()?;
        let mut scoring = self.scoring.open(&self.model, &self.data)?;
        let roles = scoring.data.roles_for(&scoring.model, &self.roles)?;
        let mut scores = evaluate(scoring, &roles, &metrics)?;
        // Scripts look a score up by the name that they gave.
        scores.0.iter_mut().zip(names).for_each(|((name, _), given)| *name = given.to_owned());
        if self.json {
            return output::json(out, &scores);
        }
        let lines = scores.0.into_iter().map(|(name, value)| [name, figures::number(value)]);
        Ok(figures::table(out, &Vec::from_iter(lines), |column| column > 0)?)
    }
}

fn evaluate(scoring: Scoring, roles: &Roles, metrics: &[NamedMetric]) -> Result<Scores> {
    let model = scoring.model.clone();
    let mut evaluator = Evaluator::new(&model, metrics);
    // A group's rows may stand anywhere in the data, so grouped data is one batch.
    let most = roles.group.is_none().then(|| scoring::batch_rows(model.outputs()));
    let (mut scored, mut unlabelled, mut first_unlabelled) = (0, 0, None::<(usize, Places)>);
    scoring.batches(roles, &[], most, |rows, places| {
        let batch = Task::for_model(&model, rows.input(), roles);
        match batch.and_then(|batch| evaluator.update(&batch)) {
            Ok(predictions) => {
                scored += predictions.nrows();
                unlabelled += rows.len() - predictions.nrows();
            }
            Err(TaskError::NoRows) => unlabelled += rows.len(),
            // Go on, to count them all.
            Err(TaskError::Train(Error::MissingLabels { count, row })) => {
                first_unlabelled.get_or_insert_with(|| (rows.first + row, places.clone()));
                unlabelled += count;
            }
            Err(error) => return Err(places.refusal(error, rows.first, roles)),
        }
        Ok(())
    })?;
    if let Some((row, places)) = first_unlabelled {
        return Err(places.refusal(Error::MissingLabels { count: unlabelled, row }, 0, roles));
    }
    ensure!(scored > 0, "the data has no labelled rows to measure the model on");
    if unlabelled > 0 {
        output::note(format!("left out {} with no label", figures::count(unlabelled, "row")));
    }
    Ok(evaluator.scores())
}
