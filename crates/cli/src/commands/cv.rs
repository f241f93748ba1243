//! `boskage cv`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use boskage_gbdt_core::task::{CrossValidation, Plan, Progress, Scores};
use serde::Serialize;

use crate::figures;
use crate::output;
use crate::progress::Bar;
use crate::sheet::{self, Layout, Sheet};
use crate::summary::About;
use crate::training::TrainingArgs;

/// Estimate by cross-validation how well `train` would do
#[derive(clap::Args)]
#[command(after_help = "\
Each fold trains as `train` would on the other rows, so the rows that it is scored on have no say
in its number of rounds.

Examples:
  boskage cv flights.csv --label arr_delay --drop-missing-labels --folds 5
  boskage cv visits.csv --label cured --group patient --keep patient -o out-of-fold.csv")]
pub struct Args {
    /// The number of folds
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(2..))]
    folds: u32,
    /// Write each row's out-of-fold prediction to this CSV or .npy file
    #[arg(short, long, value_name = "FILE", visible_alias = "out-of-fold")]
    output: Option<PathBuf>,
    /// Copy these columns into that CSV file
    #[arg(long, value_name = "COLS", requires = "output")]
    keep: Vec<String>,
    #[command(flatten)]
    training: TrainingArgs,
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    about: About,
    split: String,
    mean: Scores,
    std: Scores,
    folds: Vec<Fold<'a>>,
}

#[derive(Serialize)]
struct Fold<'a> {
    rows: usize,
    rounds: usize,
    scores: &'a Scores,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let params = self.training.params()?;
        let card = crate::device::open(&params)?;
        let device = card.as_deref().map(|card| card as _);
        sheet::check_target(self.output.as_deref(), &self.keep, &self.training.inputs())?;
        let loaded = self.training.load(&self.keep, None)?;
        let task = loaded.task(&params, None)?;

        let bar = Bar::new(params.verbosity());
        let show = |progress: Progress<'_>| bar.show(progress);
        let plan = Plan { device, on_round: Some(&show), ..self.training.plan() };
        let split = plan.scheme.unwrap_or_else(|| task.scheme()).to_string();
        let done = task.cross_validate(&params, &plan, self.folds as usize);
        let done = done.map_err(|error| loaded.refusal(error))?;
        drop(bar);

        if self.output.is_some() {
            let layout = Layout::predictions(&done.folds[0].model);
            let mut sheet = Sheet::new(layout, self.output.as_deref(), &self.keep, out)?;
            sheet.push(&loaded.rows, done.predictions(loaded.rows.len()).into_iter().collect())?;
            sheet.finish()?;
        }
        let summary = Summary::new(About::new(&task, &loaded.roles)?, split, &done);
        if self.training.json { output::json(out, &summary) } else { summary.print(out) }
    }
}

impl<'a> Summary<'a> {
    fn new(about: About, split: String, done: &'a CrossValidation) -> Self {
        let folds = done.folds.iter().map(|fold| Fold {
            rows: fold.rows.len(),
            rounds: fold.model.rounds(),
            scores: &fold.scores,
        });
        Self { about, split, mean: done.mean(), std: done.deviation(), folds: folds.collect() }
    }

    fn print(&self, out: &mut dyn Write) -> Result<()> {
        let mut lines = self.about.lines();
        lines.push(("Folds", format!("{}, split {}", self.folds.len(), self.split)));
        writeln!(out, "{}", figures::headed(&lines))?;
        let row = |start: [String; 3], scores: &Scores| {
            start.into_iter().chain(scores.0.iter().map(|(_, v)| figures::number(*v))).collect()
        };
        let heads = ["fold", "rows", "rounds"].map(String::from).into_iter();
        let mut table: Vec<Vec<String>> =
            vec![heads.chain(self.mean.0.iter().map(|(name, _)| name.clone())).collect()];
        for (fold, number) in self.folds.iter().zip(1..) {
            table.push(row([number, fold.rows, fold.rounds].map(|n| n.to_string()), fold.scores));
        }
        table.push(row(["mean", "", ""].map(String::from), &self.mean));
        table.push(row(["std", "", ""].map(String::from), &self.std));
        Ok(figures::table(out, &table, |column| column > 0)?)
    }
}
