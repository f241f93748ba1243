//! `boskage info`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use boskage_pipeline::{Model, ModelInfo, Recipe};
use boskage_report::Description;

use crate::output;

/// Show a model's inputs, settings and held-out scores, and how to train it again
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  boskage info delay.bsk
  boskage info delay.bsk --json")]
pub struct Args {
    /// A Boskage, XGBoost (JSON or UBJSON) or LightGBM (text) model
    model: PathBuf,
    /// Print it as JSON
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
    let options = recipe.options.iter().map(|(name, value)| {
        let flag = format!("--{}", name.replace('_', "-"));
        match value {
            None => flag,
            Some(value) if value.starts_with('-') => format!("{flag}={}", quoted(value)),
            Some(value) => format!("{flag} {}", quoted(value)),
        }
    });
    let set =
        |(name, value): &(String, String)| format!("--set {}", quoted(&format!("{name}={value}")));
    let words = Vec::from_iter(options.chain(recipe.parameters.iter().map(set)));
    format!("boskage train DATA {}", words.join(" "))
}

/// A word that a shell passes on as it is.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-.,:=@/+".contains(c);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
