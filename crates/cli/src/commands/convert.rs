//! `boskage convert`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use boskage_pipeline::{Format, Model, outputs};

use crate::output;

/// Convert a model to Boskage's format, XGBoost's format or ONNX
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  boskage convert delay.bsk -o delay.onnx
  boskage convert delay.bsk --to xgboost -o delay.json
  boskage convert lightgbm.txt -o theirs.bsk")]
pub struct Args {
    /// A Boskage, XGBoost (JSON or UBJSON) or LightGBM (text) model
    model: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The format to write [default: xgboost for .json and .ubj, onnx for .onnx, else boskage]
    #[arg(long, value_name = "FORMAT")]
    to: Option<Target>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    /// Boskage's own format, which holds every model
    Boskage,
    /// UBJSON if the file ends in .ubj, else JSON
    Xgboost,
    /// An ONNX graph that takes the table's raw columns
    Onnx,
}

impl Args {
    pub fn run(self, _: &mut dyn Write) -> Result<()> {
        let named = outputs::model_format(&self.output)?;
        let format = match self.to {
            None => named,
            Some(Target::Boskage) => Format::Boskage,
            Some(Target::Xgboost) if named.is_xgboost() => named,
            Some(Target::Xgboost) => Format::XgboostJson,
            Some(Target::Onnx) => Format::Onnx,
        };
        if format != named
            && (named != Format::Boskage || outputs::has_extension(&self.output, "bsk"))
        {
            bail!(
                "the extension of {} is that of another format than --to names; change one of them",
                self.output.display()
            );
        }
        // Only our own format may replace the original, since the others can lose information.
        outputs::check(&self.output, (format != Format::Boskage).then_some(&self.model))?;
        let model = Model::load(&self.model)?;
        outputs::save_model(&model, &self.output, format)?
            .into_iter()
            .for_each(output::library_note);
        Ok(())
    }
}
