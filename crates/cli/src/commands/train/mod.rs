//! `boskage train`.

mod valid;

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use boskage_gbdt_core::task::{Plan, Progress, TaskError, Trained, Valid};
use boskage_gbdt_core::{Checkpoint, Error, Model};
use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::data;
use crate::figures::count;
use crate::large::LargeArgs;
use crate::output;
use crate::progress::Bar;
use crate::report::{self, Report};
use crate::summary::{About, Summary};
use crate::targets::{self, has_extension};
use crate::training::TrainingArgs;
use valid::ValidArg;

/// Train a model
#[derive(clap::Args)]
#[command(after_help = "\
A label that is text or has two values means classification, and any other regression, unless
--set objective=... says otherwise.

Examples:
  boskage train penguins.csv --label species -o penguins.bsk --report penguins.html
  boskage train flights.csv --label arr_delay --drop dep_delay,air_time --drop-missing-labels -o delay.bsk
  boskage train x.npy --labels y.npy --categorical 4,6 --preset xgboost --rounds 100 --set eta=0.1 -o m.bsk
  boskage train rank.train --set objective=rank:ndcg --valid rank.test --early-stopping 20 -o rank.bsk")]
// An automatic hold-out could hold rows that the continued model has trained on.
#[command(group = clap::ArgGroup::new("length").args(["rounds", "valid"]).multiple(true))]
pub struct Args {
    /// Write the model to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write a page of charts on how well the model does and what it relies on
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Evaluation data: a file, or a share of the rows such as 0.2. It is never trained on
    #[arg(long, value_name = "FILE_OR_FRACTION", help_heading = "Training")]
    #[arg(value_parser = PathBufValueParser::new().map(ValidArg::parse))]
    valid: Option<ValidArg>,
    /// The labels of --valid, where they stand in a file of their own
    #[arg(long, value_name = "FILE", requires = "valid", help_heading = "Training")]
    valid_labels: Option<PathBuf>,
    /// Add rounds to this model, ours or XGBoost's or LightGBM's; needs --rounds or --valid
    #[arg(long, value_name = "MODEL", requires = "length", help_heading = "Training")]
    continue_from: Option<PathBuf>,
    #[command(flatten)]
    training: TrainingArgs,
    #[command(flatten)]
    large: LargeArgs,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let start = Instant::now();
        let memory = self.large.start()?;
        let params = self.training.params()?;
        let card = crate::device::open(&params)?;
        self.check_outputs()?;
        let checkpoint = self.large.checkpoint();

        let earlier = self.continue_from.as_ref().map(Model::load).transpose()?;
        let earlier = earlier.map(|model| data::for_files(model, &self.training.data));
        let loaded = match &earlier {
            Some(model) => self.training.load_for(model, &self.large)?,
            None => self.training.load(&[], Some(&self.large))?,
        };
        let task = loaded.task(&params, earlier.as_ref())?;
        let valid_file = self.valid.as_ref().and_then(ValidArg::file);
        let valid = valid_file.map(|file| self.load_valid(file, &loaded, &task)).transpose()?;
        let valid_task = valid.as_ref().map(|valid| {
            task.sibling(valid.rows.input(), &valid.roles).map_err(|error| valid.refusal(error))
        });
        let valid_task = valid_task.transpose()?;

        self.note_on_saving();
        let share = self.valid.as_ref().and_then(ValidArg::share);
        let bar = Bar::new(params.verbosity());
        let plan = Plan {
            valid: share.map(Valid::Share).or(valid_task.as_ref().map(Valid::Rows)),
            continuing: earlier.as_ref(),
            collective: Some(crate::ranks::job()),
            memory: memory.as_ref(),
            checkpoint: checkpoint.as_ref(),
            sample: self.report.as_ref().map(|_| report::sample_rows(&task)),
            on_round: Some(&|progress: Progress<'_>| bar.show(progress)),
            device: card.as_deref().map(|card| card as _),
            ..self.training.plan()
        };
        let trained = task.train(&params, &plan).map_err(|error| match (error, &valid) {
            (TaskError::Train(Error::EvalSet { source, .. }), Some(valid)) => {
                valid.refusal(*source)
            }
            (error, _) => loaded.refusal(error),
        })?;
        drop(bar);

        if trained.validation.is_none() && self.training.plan().rounds.is_none() {
            output::note("there are too few rows or groups to hold any out, so there is no score");
        }
        self.save(&trained, checkpoint.as_ref())?;
        if !crate::ranks::is_first() {
            return Ok(());
        }
        let (about, leak) = (About::new(&task, &loaded.roles)?, task.leak(&trained.model)?);
        let summary = Summary::new(about, &trained, leak, start.elapsed().as_secs_f64())
            .with_files(self.output.as_deref(), self.report.as_deref());
        if let Some(target) = &self.report {
            let report = Report {
                files: &self.training.data,
                task: &task,
                params: &params,
                trained: &trained,
                earlier_rounds: earlier.as_ref().map_or(0, Model::rounds),
                summary: &summary,
            };
            // A link may lead to the model only now that it exists.
            self.check_outputs_differ()?;
            report.save(target)?;
        }
        summary.print(out, self.training.json)
    }

    fn check_outputs(&self) -> Result<()> {
        let mut inputs = self.training.inputs();
        inputs.extend(
            self.valid.iter().filter_map(ValidArg::file).chain(&self.valid_labels).cloned(),
        );
        // A continued model may be replaced by its successor, but not by a report.
        self.output.iter().try_for_each(|target| targets::check(target, &inputs))?;
        inputs.extend(self.continue_from.clone());
        self.report.iter().try_for_each(|target| targets::check(target, &inputs))?;
        self.check_outputs_differ()?;
        if let Some(report) = self.report.as_ref().filter(|report| report.extension().is_some()) {
            let is_html = has_extension(report, "html") || has_extension(report, "htm");
            ensure!(is_html, "cannot write {}: the report is HTML; name it so", report.display());
        }
        Ok(())
    }

    fn check_outputs_differ(&self) -> Result<()> {
        targets::check_distinct(&[
            ("checkpoint", self.large.checkpoint.as_deref()),
            ("report", self.report.as_deref()),
            ("model", self.output.as_deref()),
        ])
    }

    /// Said before training, while there is no wait to lose.
    fn note_on_saving(&self) {
        match &self.output {
            None => output::note("the model is not saved; pass -o FILE to keep it"),
            Some(file) if has_extension(file, "json") || has_extension(file, "ubj") => {
                output::note(
                    "the model is in Boskage's format; `boskage convert` writes XGBoost's",
                );
            }
            Some(_) => {}
        }
    }

    /// The checkpoint goes only once the model is safe.
    fn save(&self, trained: &Trained, checkpoint: Option<&Checkpoint>) -> Result<()> {
        if let Some(target) = self.output.as_ref().filter(|_| crate::ranks::is_first()) {
            trained.model.save(target)?;
        }
        let Some(checkpoint) = checkpoint else { return Ok(()) };
        if let found @ 1.. = checkpoint.rounds_found() {
            output::note(format!("resumed with {} from the checkpoint", count(found, "round")));
        }
        Ok(checkpoint.remove()?)
    }
}
