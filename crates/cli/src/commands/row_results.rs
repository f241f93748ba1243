//! What `predict` and `explain` share: numbers for each row, from a model to a table or an array.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use boskage_pipeline::{Destination, Output, Params, ScoreOptions, outputs};

use crate::device;
use crate::flags::{InputArgs, OffsetArgs, RoundsArg};
use crate::output::STDOUT;

#[derive(clap::Args)]
pub struct RowResults {
    /// A Boskage, XGBoost (JSON or UBJSON) or LightGBM (text) model
    model: PathBuf,
    /// Table files, LIBSVM files or one array file; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Write to this CSV, .parquet or .npy file [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Copy these columns into the output
    #[arg(long, value_name = "COLS")]
    keep: Vec<String>,
    /// Copy the --keep columns exactly. By default, CSV cells that a spreadsheet would run as
    /// formulas, such as @id, get a leading apostrophe
    #[arg(long, requires = "keep")]
    verbatim: bool,
    /// Predict the positive class at or above this probability [default: the model's threshold, else 0.5]
    #[arg(long, value_name = "T")]
    threshold: Option<f32>,
    #[command(flatten)]
    offset: OffsetArgs,
    #[command(flatten)]
    rounds: RoundsArg,
    #[command(flatten)]
    input: InputArgs,
}

impl RowResults {
    pub fn write(self, output: Output, device: &str, out: &mut dyn Write) -> Result<()> {
        let roles = self.offset.options();
        let inputs = self.data.iter().chain([&self.model]).chain(roles.files());
        let destination = match self.output.as_deref() {
            Some(target) if !outputs::is_standard_stream(target) => {
                Destination::check(target, &self.keep, inputs)?;
                Destination::File(target)
            }
            _ => {
                // `>>` may have sent standard output to the end of an input.
                let is_output = |input: &&PathBuf| outputs::is_same_file(input, STDOUT.as_ref());
                if let Some(input) = inputs.into_iter().find(is_output) {
                    bail!("{} is also an input; send the results elsewhere", input.display());
                }
                Destination::Writer(out)
            }
        };
        // Opening a GPU uses the pool, which would then start at its default size.
        self.input.threads.start()?;
        let gpu = device::open(&Params::builder().set("device", device)?.build()?, 0)?;
        let context = device::context(gpu.as_deref());
        let Self { keep, verbatim, threshold, rounds: RoundsArg { rounds }, .. } = self;
        let options =
            ScoreOptions { keep, verbatim, threshold, roles, rounds, ..ScoreOptions::default() };
        let scoring = self.input.open(&self.model, &self.data, options, &context)?;
        Ok(scoring.write(output, destination)?)
    }
}
