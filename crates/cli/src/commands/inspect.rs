//! `boskage inspect`.

use std::io::Write;
use std::path::PathBuf;

use boskage_pipeline::{Error, Note};

use crate::flags::{Reading, Threads, refuse_models};
use crate::output;

/// Show how a table is read: its format, and each column's type, missing values and range
#[derive(clap::Args)]
// Only a model gives the first index a meaning.
#[command(mut_arg("first_index", |flag| flag.hide(true)))]
#[command(after_help = "\
Examples:
  boskage inspect flights.csv
  boskage inspect 2023.csv.gz 2024.csv.gz --json
  boskage inspect export.txt --encoding windows-1252 --day-first --missing -999")]
pub struct Args {
    /// CSV, TSV, Parquet or LIBSVM files or folders that hold one table; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,

    /// Columns to leave out
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    drop: Vec<String>,

    /// Treat these columns as categorical
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    categorical: Vec<String>,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    reading: Reading,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        self.threads.start()?;
        refuse_models(&self.data)?;
        let reader =
            self.reading.options().reader().drop(&self.drop).categorical(&self.categorical);
        let summary = reader.open(&self.data).and_then(|files| files.summarize());
        let summary = summary.map_err(Error::from)?;
        summary.notes.iter().cloned().map(Note::Reading).for_each(output::library_note);
        output::report(out, &summary, self.json)
    }
}
