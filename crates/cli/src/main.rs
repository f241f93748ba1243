//! The `boskage` command: arguments and presentation over the Boskage crates.
//!
//! Results go to standard output; progress, notes and errors go to standard error.

// `println!` panics when the reader has gone; commands write to the handle that they are given.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod commands;
mod data;
mod device;
mod figures;
#[cfg(unix)]
mod interrupt;
mod large;
mod output;
mod progress;
mod ranks;
mod reading;
mod report;
mod scoring;
mod sheet;
mod summary;
mod targets;
mod threads;
mod training;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;

/// Train, score and explain gradient-boosted trees.
#[derive(Parser)]
#[command(name = "boskage", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const EXAMPLES: &str = "\
Examples:
  boskage inspect penguins.csv
  boskage train penguins.csv --label species -o penguins.bsk
  boskage predict penguins.bsk new.csv -o scored.csv

`boskage COMMAND --help` describes one command.";

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::say(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<()> {
    #[cfg(unix)]
    interrupt::discard_outputs_on_signal()?;
    #[cfg(feature = "parquet")]
    boskage_datasets::table::silence_parquet_panics();
    let mut out = BufWriter::new(io::stdout());
    let outcome = cli.command.run(&mut out);
    outcome.and(out.flush().map_err(Into::into))
}

/// A reader such as `head` has seen enough, which is no failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
