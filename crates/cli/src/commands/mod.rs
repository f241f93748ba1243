//! One module for each subcommand: its `Args`, and a `run` that writes results to `out`.

mod completions;
mod dataset;
mod inspect;
mod tensor;

use std::io::Write;

#[derive(clap::Subcommand)]
pub enum Command {
    Inspect(inspect::Args),
    Tensor(tensor::Args),
    Dataset(dataset::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        match self {
            Self::Inspect(args) => args.run(out),
            Self::Tensor(args) => args.run(out),
            Self::Dataset(args) => args.run(out),
            Self::Completions(args) => args.run(out),
        }
    }
}
