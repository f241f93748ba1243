//! `boskage drift`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use boskage_pipeline::ScoreOptions;

use crate::flags::ScoringArgs;
use crate::{device, output};

/// Name the columns of new rows that no longer look as they did in training
#[derive(clap::Args)]
#[command(after_help = "\
The rows need no labels. A column has drifted when a tenth of its cells have moved, and chance
cannot explain that. Dates are expected to move, and only their missing cells count.

Examples:
  boskage drift delay.bsk march.csv
  boskage drift delay.bsk march.csv --json")]
pub struct Args {
    /// A Boskage model
    model: PathBuf,
    /// The rows: tables, LIBSVM files or one array; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Print every column's distance as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scoring: ScoringArgs,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        self.scoring.threads.start()?;
        let context = device::context(None);
        let scoring =
            self.scoring.open(&self.model, &self.data, ScoreOptions::default(), &context)?;
        output::report(out, &scoring.drift()?, self.json)
    }
}
