//! One module for each subcommand: its `Args`, and a `run` that writes results to `out`.

mod completions;

use std::io::Write;

#[derive(clap::Subcommand)]
pub enum Command {
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        match self {
            Self::Completions(args) => args.run(out),
        }
    }
}
