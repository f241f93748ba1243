//! The `boskage` command: arguments and presentation over the Boskage crates.
//!
//! Results go to standard output; progress, notes and errors go to standard error.

// `println!` panics when the reader has gone; commands write to the handle that they are given.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod commands;
mod device;
mod flags;
#[cfg(unix)]
mod interrupt;
mod output;
mod progress;
mod ranks;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};

use anyhow::Context;
use boskage_pipeline::gbdt::{Error, Params};
use clap::Parser;
use clap::error::{ContextKind, ContextValue, ErrorKind};

/// Train, score and explain gradient-boosted trees.
#[derive(Parser)]
#[command(name = "boskage", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const DONE: u8 = 0;
const REFUSED: u8 = 1;
const WRONG_ARGUMENTS: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  boskage inspect penguins.csv
  boskage train penguins.csv --label species -o penguins.bsk
  boskage predict penguins.bsk new.csv -o scored.csv

Run `boskage COMMAND --help` for the options of one command.";

/// Runs the command with these arguments, of which the first is the program's name, and returns
/// its exit status. It sets signal handlers and sizes rayon's global pool, so call it once.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(arguments).map_err(with_parameter_tip) {
        Ok(cli) => cli,
        Err(message) => {
            // There is nowhere left to report that the output is closed.
            let _ = message.print();
            return if message.use_stderr() { WRONG_ARGUMENTS } else { DONE };
        }
    };
    match execute(cli) {
        Err(error) if !is_closed_pipe(&error) => {
            output::error(&error);
            REFUSED
        }
        _ => DONE,
    }
}

fn execute(cli: Cli) -> anyhow::Result<()> {
    #[cfg(unix)]
    interrupt::discard_outputs_on_signal()?;
    #[cfg(feature = "parquet")]
    boskage_datasets::table::silence_parquet_panics();
    let mut out = BufWriter::new(io::stdout());
    let outcome = cli.command.run(&mut out);
    outcome.and(out.flush().context("cannot write the results"))
}

/// Explains `--set` to a user who tries `--max-depth 3`. clap would only suggest a similar flag.
fn with_parameter_tip(mut error: clap::Error) -> clap::Error {
    let flag = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    let name = flag.trim_start_matches('-');
    let tip = match Params::builder().set(name, "") {
        _ if error.kind() != ErrorKind::UnknownArgument => return error,
        Err(Error::UnknownParam { .. }) => return error,
        Err(foreign @ Error::ForeignParam { .. }) => {
            boskage_pipeline::Error::from(foreign).worded(&output::flag)
        }
        _ => format!("`train` and `cv` take parameters as --set {}=VALUE", name.replace('-', "_")),
    };
    error.remove(ContextKind::SuggestedArg);
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    error
}

/// Whether a reader such as `head` has closed the pipe, which is not a failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let is_ours = |error: &boskage_pipeline::Error| {
        error.kind() == boskage_pipeline::ErrorKind::Io(io::ErrorKind::BrokenPipe)
    };
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    error.downcast_ref().is_some_and(is_ours)
        || causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
