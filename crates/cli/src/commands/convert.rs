//! `boskage convert`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use boskage_pipeline::{Format, Model, outputs};

use crate::output;

/// Convert a model between Boskage's format and XGBoost's
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  boskage convert delay.bsk --to xgboost -o delay.json
  boskage convert lightgbm.txt -o theirs.bsk")]
pub struct Args {
    /// A Boskage, XGBoost (JSON or UBJSON) or LightGBM (text) model
    model: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The format to write [default: xgboost for .json and .ubj, else boskage]
    #[arg(long, value_name = "FORMAT")]
    to: Option<Target>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    Boskage,
    /// UBJSON if the file ends in .ubj, else JSON
    Xgboost,
}

impl Args {
    pub fn run(self, _: &mut dyn Write) -> Result<()> {
        let format = match (self.to, outputs::model_format(&self.output)?) {
            (Some(Target::Xgboost), Format::Boskage)
                if !outputs::has_extension(&self.output, "bsk") =>
            {
                Format::XgboostJson
            }
            (Some(Target::Xgboost), Format::Boskage)
            | (Some(Target::Boskage), Format::XgboostJson | Format::XgboostUbjson) => {
                bail!("the name {} promises another format than --to", self.output.display())
            }
            (_, named) => named,
        };
        // XGBoost's formats hold less than the original may.
        outputs::check(&self.output, (format != Format::Boskage).then_some(&self.model))?;
        let model = Model::load(&self.model)?;
        outputs::save_model(&model, &self.output, format)?.into_iter().for_each(output::tell);
        Ok(())
    }
}
