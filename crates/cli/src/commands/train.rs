//! `boskage train`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use boskage_pipeline::gbdt::task::Progress;
use boskage_pipeline::outputs;
use boskage_pipeline::{ColumnSource, Format, Model, RoleOptions, TrainOptions, ValidData};
use boskage_report::Summary;
use boskage_tensor_core::{Collective, atomic};

use crate::flags::{MemoryArgs, TrainingArgs};
use crate::progress::Bar;
use crate::{device, output};

/// Train a model
#[derive(clap::Args)]
#[command(after_help = "\
The task is classification if the label is text or has two values, and otherwise regression.
--set objective=NAME chooses another. Parameters that you do not set are tuned on held-out rows.

Examples:
  boskage train penguins.csv --label species -o penguins.bsk --report penguins.html
  boskage train flights.csv --label arr_delay --drop dep_delay,air_time --drop-missing-labels -o delay.bsk
  boskage train x.npy --labels y.npy --categorical 4,6 --preset xgboost --rounds 100 --set eta=0.1 -o m.bsk
  boskage train rank.train --set objective=rank:ndcg --valid rank.test --early-stopping 20 -o rank.bsk")]
// An automatic hold-out could hold rows that the continued model has trained on.
#[command(group = clap::ArgGroup::new("length").args(["rounds", "valid"]).multiple(true))]
pub struct Args {
    /// Write the model to this file. The extension .json or .ubj selects XGBoost's format, and
    /// .onnx selects ONNX
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write an HTML report with charts of the model's accuracy and its most important features
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// The validation data: a file, or a share of the rows such as 0.2. It is never trained on
    #[arg(long, value_name = "FILE_OR_FRACTION", help_heading = "Training")]
    valid: Option<PathBuf>,
    /// A separate file with the labels of --valid
    #[arg(long, value_name = "FILE", requires = "valid", help_heading = "Training")]
    valid_labels: Option<PathBuf>,
    /// Add rounds to this Boskage, XGBoost or LightGBM model; needs --rounds or --valid
    #[arg(long, value_name = "MODEL", requires = "length", help_heading = "Training")]
    continue_from: Option<PathBuf>,
    #[command(flatten)]
    training: TrainingArgs,
    #[command(flatten)]
    memory: MemoryArgs,
}

impl Args {
    pub fn run(self, out: &mut dyn Write, job: &dyn Collective, local_rank: usize) -> Result<()> {
        self.memory.share_freed_memory();
        let mut options = self.options()?;
        let gpu = device::open(&options.params, local_rank)?;
        self.check_outputs(&options)?;
        match self.output.as_deref().map(outputs::model_format).transpose()? {
            None => output::note("the model is not saved; pass -o FILE to keep it"),
            // A model that XGBoost's format can hold fits every other format too.
            Some(format) if format == Format::Boskage || options.format.is_xgboost() => {}
            Some(format) => options.format = format,
        }

        let bar = Bar::new(options.params.verbosity());
        let show = |progress: Progress<'_>| bar.show(progress);
        let print = |note| bar.suspend(|| output::library_note(note));
        let context = device::context(gpu.as_deref()).as_rank_of(job);
        let context = context.on_progress(&show).on_note(&print);
        let training = boskage_pipeline::train(self.training.data.clone(), &options, &context)?;
        bar.clear();

        if let Some(target) = &self.output {
            training.save(target)?.into_iter().for_each(output::library_note);
        }
        if job.rank() > 0 {
            return Ok(());
        }
        if let Some(target) = &self.report {
            atomic::write(target, boskage_report::html(&training, &output::flag)?.as_bytes())?;
        }
        let summary =
            Summary::new(&training).with_files(self.output.as_deref(), self.report.as_deref());
        let written = self.output.iter().chain(&self.report);
        output::report_beside(written, out, &summary, self.training.json)?;
        out.flush()?;
        training.warnings().into_iter().for_each(output::warn);
        Ok(())
    }

    fn options(&self) -> Result<TrainOptions> {
        Ok(TrainOptions {
            valid: self.valid_data(),
            continue_from: self.continue_from.as_ref().map(Model::load).transpose()?,
            keep_sample: self.report.is_some(),
            memory_limit: self.memory.memory_limit,
            cache_dir: self.memory.cache_dir.clone(),
            checkpoint: self.memory.checkpoint.clone(),
            ..self.training.options()?
        })
    }

    fn valid_data(&self) -> Option<ValidData> {
        let given = self.valid.as_ref()?;
        let share = given.to_str().and_then(|text| match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().map(|percent: f64| percent / 100.0),
            None => text.parse().ok(),
        });
        let label =
            self.valid_labels.iter().map(|file| ColumnSource::Values(file.into())).collect();
        let roles = RoleOptions { label, ..RoleOptions::default() }.into();
        Some(share.map_or(ValidData::Rows { data: given.into(), roles }, ValidData::Share))
    }

    fn check_outputs(&self, options: &TrainOptions) -> Result<()> {
        let mut inputs = options.files();
        inputs.extend(&self.training.data);
        // A continued model may be replaced by its successor, but by nothing else.
        self.output.iter().try_for_each(|target| outputs::check(target, inputs.iter().copied()))?;
        inputs.extend(&self.continue_from);
        for target in self.report.iter().chain(&self.memory.checkpoint) {
            outputs::check(target, inputs.iter().copied())?;
        }
        outputs::check_distinct(&[
            ("checkpoint", self.memory.checkpoint.as_deref()),
            ("report", self.report.as_deref()),
            ("model", self.output.as_deref()),
        ])?;
        Ok(self.report.iter().try_for_each(|page| outputs::check_page_name(page))?)
    }
}
