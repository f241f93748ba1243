//! `boskage dump`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use boskage_pipeline::Model;
use boskage_report::figures::{count, printable};

/// Print a model's trees as text
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  boskage dump delay.bsk --tree 0
  boskage dump delay.bsk | less")]
pub struct Args {
    /// A Boskage, XGBoost (JSON or UBJSON) or LightGBM (text) model
    model: PathBuf,
    /// Print only these trees, counted from 0 [default: the intercepts and every tree]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    tree: Vec<usize>,
}

impl Args {
    pub fn run(mut self, out: &mut dyn Write) -> Result<()> {
        let model = Model::load(&self.model)?;
        let trees = model.trees().count();
        if let Some(absent) = self.tree.iter().find(|&&tree| tree >= trees) {
            anyhow::bail!("there is no tree {absent}: the model has {trees}, counted from 0");
        }
        if self.tree.is_empty() {
            let features = count(model.schema().len(), "feature");
            let objective = model.objective().name();
            let rounds = count(model.rounds(), "round");
            writeln!(out, "{objective}, {features}, {rounds}, {}", count(trees, "tree"))?;
            let parts = model.parts();
            for (output, name) in model.output_names().iter().enumerate() {
                let intercept = match parts.label_origins.get(output) {
                    Some(origin) => (origin + f64::from(parts.intercepts[output])).to_string(),
                    None => parts.intercepts[output].to_string(),
                };
                writeln!(out, "intercept of {}: {intercept}", printable(name))?;
            }
            writeln!(out)?;
            self.tree.extend(0..trees);
        }
        for tree in self.tree {
            writeln!(out, "{}", model.dump_tree(tree).context("the tree is missing")?)?;
        }
        Ok(())
    }
}
