//! One module for each subcommand: its `Args`, and a `run` that writes results to `out`.
//! `row_results` holds the arguments that two of them share.

mod completions;
mod convert;
mod cv;
mod dataset;
mod drift;
mod dump;
mod eval;
mod explain;
mod importance;
mod info;
mod inspect;
mod predict;
mod row_results;
mod tensor;
mod train;

use std::io::Write;

#[derive(clap::Subcommand)]
pub enum Command {
    Inspect(inspect::Args),
    Train(train::Args),
    Predict(predict::Args),
    Eval(eval::Args),
    Drift(drift::Args),
    Cv(cv::Args),
    Explain(explain::Args),
    Importance(importance::Args),
    Info(info::Args),
    Dump(dump::Args),
    Convert(convert::Args),
    #[command(subcommand)]
    Tensor(tensor::Action),
    #[command(subcommand)]
    Dataset(dataset::Action),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        match self {
            Self::Inspect(args) => args.run(out),
            Self::Train(args) => {
                crate::ranks::join(out, |out, job, local| args.run(out, job, local))
            }
            Self::Predict(args) => args.run(out),
            Self::Eval(args) => args.run(out),
            Self::Drift(args) => args.run(out),
            Self::Info(args) => args.run(out),
            Self::Cv(args) => args.run(out),
            Self::Explain(args) => args.run(out),
            Self::Importance(args) => args.run(out),
            Self::Dump(args) => args.run(out),
            Self::Convert(args) => args.run(out),
            Self::Tensor(tensor::Action::Info(args)) => args.run(out),
            Self::Tensor(tensor::Action::Convert(args)) => args.run(),
            Self::Dataset(dataset::Action::Check(args)) => args.run(out),
            Self::Completions(args) => args.run(out),
        }
    }
}
