//! `boskage cv`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use boskage_pipeline::Destination;
use boskage_pipeline::gbdt::task::Progress;
use boskage_report::FoldScores;

use crate::flags::TrainingArgs;
use crate::progress::Bar;
use crate::{device, output};

/// Estimate a model's scores by cross-validation
#[derive(clap::Args)]
#[command(after_help = "\
Each fold is tuned and trained on the other rows, exactly as `train` would. The rows that it is
scored on do not influence its settings or its number of rounds.

Examples:
  boskage cv flights.csv --label arr_delay --drop-missing-labels --folds 5
  boskage cv visits.csv --label cured --group patient --keep patient -o out-of-fold.csv")]
pub struct Args {
    /// The number of folds
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(2..))]
    folds: u32,
    /// Write each row's out-of-fold prediction to this CSV, .parquet or .npy file
    #[arg(short, long, value_name = "FILE", visible_alias = "out-of-fold")]
    output: Option<PathBuf>,
    /// Copy these columns into the output file
    #[arg(long, value_name = "COLS", requires = "output")]
    keep: Vec<String>,
    #[command(flatten)]
    training: TrainingArgs,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let options = self.training.options()?;
        let gpu = device::open(&options.params, 0)?;
        let data = &self.training.data;
        if let Some(target) = &self.output {
            Destination::check(target, &self.keep, data.iter().chain(options.files()))?;
        }

        let bar = Bar::new(options.params.verbosity());
        let show = |progress: Progress<'_>| bar.show(progress);
        let context = device::context(gpu.as_deref()).on_progress(&show);
        let folds = self.folds as usize;
        let done =
            boskage_pipeline::cross_validate(data.clone(), &options, folds, &self.keep, &context)?;
        bar.clear();

        self.output.iter().try_for_each(|target| done.write(Destination::File(target)))?;
        output::report_beside(&self.output, out, &FoldScores::new(&done), self.training.json)
    }
}
