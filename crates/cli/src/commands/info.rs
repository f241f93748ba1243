//! `boskage info`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use boskage_pipeline::{Model, ModelInfo, Recipe};
use boskage_report::Description;

use crate::output::{self, flag_with};

/// Show a model's inputs, settings and held-out scores, and how to train it again
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  boskage info delay.bsk
  boskage info delay.bsk --json")]
pub struct Args {
    /// A Boskage, XGBoost (JSON or UBJSON) or LightGBM (text) model
    model: PathBuf,
    /// Print the description as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let info = ModelInfo::new(&Model::load(&self.model)?);
        let command = info.recipe.as_ref().map(command);
        output::report(out, &Description { info, command }, self.json)
    }
}

fn command(recipe: &Recipe) -> String {
    let options = recipe.options.iter().map(|(name, value)| flag_with(name, value.as_deref()));
    let set = |(name, value): &(String, String)| flag_with("set", Some(&format!("{name}={value}")));
    let words = Vec::from_iter(options.chain(recipe.parameters.iter().map(set)));
    format!("boskage train DATA {}", words.join(" "))
}
