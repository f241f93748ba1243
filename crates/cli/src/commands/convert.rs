//! `boskage convert`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use boskage_gbdt_core::Model;
use boskage_gbdt_core::model::Format;

use crate::output;
use crate::targets::{self, has_extension};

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
        let format = match self.to {
            Some(Target::Boskage) => Format::Boskage,
            _ if has_extension(&self.output, "ubj") => Format::XgboostUbjson,
            None if !has_extension(&self.output, "json") => Format::Boskage,
            _ => Format::XgboostJson,
        };
        targets::check(&self.output, [])?;
        let model = Model::load(&self.model)?;
        let saved = model.save_as(&self.output, format);
        saved.with_context(|| format!("cannot convert {}", self.model.display()))?;
        if let Some(offset) =
            model.parts().columns.offset.as_ref().filter(|_| format != Format::Boskage)
        {
            output::note(format!("give XGBoost the column {offset:?} as its base_margin"));
        }
        Ok(())
    }
}
