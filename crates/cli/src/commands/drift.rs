//! `boskage drift`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use boskage_pipeline::ScoreOptions;

use crate::flags::InputArgs;
use crate::{device, output};

/// List the columns of new data whose distribution has changed since training
#[derive(clap::Args)]
#[command(after_help = "\
The rows need no labels. A column has drifted when over a tenth of its distribution has moved, and
the change is too large for chance. Dates are expected to move, so only their share of missing
values is compared.

Examples:
  boskage drift delay.bsk march.csv
  boskage drift delay.bsk march.csv --json")]
pub struct Args {
    /// A Boskage model
    model: PathBuf,
    /// Table files, LIBSVM files or one array file; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Print every column's distance as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        self.input.threads.start()?;
        let context = device::context(None);
        let scoring =
            self.input.open(&self.model, &self.data, ScoreOptions::default(), &context)?;
        output::report(out, &scoring.drift()?, self.json)
    }
}
