//! `boskage train`.

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use boskage_gbdt_core::task::{Plan, Progress, Roles, Task, TaskError, Trained, Valid};
use boskage_gbdt_core::{Error, Model};

use crate::data::{self, Data, RoleArgs};
use crate::figures::count;
use crate::large::LargeArgs;
use crate::output;
use crate::progress::Bar;
use crate::report::{self, Report};
use crate::summary::{About, Summary};
use crate::targets::{self, has_extension};
use crate::training::{Loaded, TrainingArgs};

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
    valid: Option<PathBuf>,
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
        let mut inputs = self.training.inputs();
        inputs.extend(self.valid.iter().chain(&self.valid_labels).cloned());
        self.output.iter().try_for_each(|target| targets::check(target, &inputs))?;
        inputs.extend(self.continue_from.clone());
        self.report.iter().try_for_each(|target| targets::check(target, &inputs))?;
        let checkpoint = self.large.checkpoint();
        self.check_outputs_differ()?;

        let earlier = self.continue_from.as_ref().map(Model::load).transpose()?;
        let earlier = earlier.map(|model| data::for_files(model, &self.training.data));
        let loaded = match &earlier {
            Some(model) => self.training.load_for(model, &self.large)?,
            None => self.training.load(&[], Some(&self.large))?,
        };
        let task = loaded.task(&params, earlier.as_ref())?;
        let share = self.valid.as_ref().and_then(|valid| valid.to_str()?.parse::<f64>().ok());
        let valid_file = self.valid.as_ref().filter(|_| share.is_none());
        let valid = valid_file.map(|file| self.load_valid(file, &loaded, &task)).transpose()?;
        let valid_task = valid.as_ref().map(|valid| {
            task.sibling(valid.rows.input(), &valid.roles).map_err(|error| valid.refusal(error))
        });
        let valid_task = valid_task.transpose()?;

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
        if crate::ranks::is_first() {
            self.save(&trained)?;
        }
        if let Some(checkpoint) = &checkpoint {
            if let found @ 1.. = checkpoint.rounds_found() {
                output::note(format!("resumed with {} from the checkpoint", count(found, "round")));
            }
            checkpoint.remove()?;
        }
        if !crate::ranks::is_first() {
            return Ok(());
        }
        let (about, leak) = (About::new(&task, &loaded.roles)?, task.leak(&trained.model)?);
        let summary = Summary::new(about, &trained, leak, start.elapsed().as_secs_f64())
            .with_files(self.output.as_deref(), self.report.as_deref());
        if let Some(target) = &self.report {
            let (files, earlier_rounds) =
                (&self.training.data, earlier.as_ref().map_or(0, Model::rounds));
            let (task, params, trained, summary) = (&task, &params, &trained, &summary);
            let html = Report { files, task, params, trained, earlier_rounds, summary }.html();
            // A link may lead to the model only now that it exists.
            self.check_outputs_differ()?;
            let html = html.context("cannot draw the report")?;
            boskage_tensor_io::replace_file(target, |file| file.write_all(html.as_bytes()))?;
        }
        if self.training.json {
            output::json(out, &summary)?
        } else {
            write!(out, "{summary}")?
        }
        out.flush()?;
        summary
            .warning()
            .iter()
            .for_each(|warning| output::say(format_args!("warning: {warning}")));
        Ok(())
    }

    fn check_outputs_differ(&self) -> Result<()> {
        targets::check_distinct(&[
            ("checkpoint", self.large.checkpoint.as_deref()),
            ("report", self.report.as_deref()),
            ("model", self.output.as_deref()),
        ])
    }

    /// Reads the evaluation file as the training data was read.
    fn load_valid(&self, file: &PathBuf, training: &Loaded, task: &Task<'_>) -> Result<Loaded> {
        let (schema, reader) = (task.dataset().schema()?, self.training.reading.reader());
        let mut data = Data::open(std::slice::from_ref(file), &reader.schema(schema.clone()))?;
        let given = &self.training.roles;
        if given.labels.is_some() && data.header().is_none() && !data.is_libsvm() {
            ensure!(
                self.valid_labels.is_some(),
                "give the labels of --valid with --valid-labels FILE"
            );
        }
        if let Some(own) = given.files().find(|file| Some(file) != given.labels.as_ref()) {
            bail!(
                "{} has no counterpart for --valid FILE; hold out a share instead",
                own.display()
            );
        }
        let mut known = Roles { time: None, ..training.roles.clone() };
        if data.header().is_some() {
            (known.drop, known.categorical) = Default::default();
        }
        let (labels, drop_missing_labels) = (self.valid_labels.clone(), given.drop_missing_labels);
        let roles = RoleArgs { labels, drop_missing_labels, ..RoleArgs::default() };
        let roles = roles.labelled(known, &mut data)?;
        data.expect_schema(&schema, task.columns(), &roles, self.continue_from.is_some())?;
        let (rows, places) = data.for_training(&roles, Some(&self.large))?;
        Ok(Loaded { rows, places, roles })
    }

    fn save(&self, trained: &Trained) -> Result<()> {
        let Some(target) = &self.output else {
            output::note("the model is not saved; pass -o FILE to keep it");
            return Ok(());
        };
        if ["json", "ubj"].iter().any(|extension| has_extension(target, extension)) {
            output::note("the model is in Boskage's format; `boskage convert` writes XGBoost's");
        }
        Ok(trained.model.save(target)?)
    }
}
