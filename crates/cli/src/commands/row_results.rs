//! What `predict` and `explain` share: numbers for each row, from a model to a table or an array.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use boskage_pipeline::{
    ColumnSource, Destination, Output, Params, RoleOptions, ScoreOptions, outputs,
};

use crate::device;
use crate::flags::ScoringArgs;
use crate::output::STDOUT;

#[derive(clap::Args)]
pub struct RowResults {
    /// A Boskage, XGBoost (JSON or UBJSON) or LightGBM (text) model
    model: PathBuf,
    /// The rows: tables, LIBSVM files or one array; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Write to this CSV, .parquet or .npy file [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Copy these columns into the output
    #[arg(long, value_name = "COLS")]
    keep: Vec<String>,
    /// Copy the --keep columns untouched, with no apostrophe before cells that a spreadsheet would run, such as @id
    #[arg(long, requires = "keep")]
    verbatim: bool,
    /// Give the positive class from this probability on [default: the model's threshold, else 0.5]
    #[arg(long, value_name = "T")]
    threshold: Option<f32>,
    /// The exposures: a column, or an array file [default: the column that training used]
    #[arg(long, value_name = "COL", conflicts_with = "offset")]
    exposure: Option<String>,
    /// The base margins: a column, or an array file [default: the column that training used]
    #[arg(long, value_name = "COL")]
    offset: Option<String>,
    #[command(flatten)]
    scoring: ScoringArgs,
}

impl RowResults {
    pub fn write(self, output: Output, device: &str, out: &mut dyn Write) -> Result<()> {
        let [offset, exposure] = [&self.offset, &self.exposure]
            .map(|flag| flag.as_deref().map(ColumnSource::name_or_array_file));
        let roles = RoleOptions { offset, exposure, ..RoleOptions::default() };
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
        // Opening a card uses the pool, which would then start at its default size.
        self.scoring.threads.start()?;
        let card = device::open(&Params::builder().set("device", device)?.build()?, 0)?;
        let context = device::context(card.as_deref());
        let Self { keep, verbatim, threshold, .. } = self;
        let options = ScoreOptions { keep, verbatim, threshold, roles, ..ScoreOptions::default() };
        let scoring = self.scoring.open(&self.model, &self.data, options, &context)?;
        Ok(scoring.write(output, destination)?)
    }
}
