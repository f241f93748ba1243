//! The flags that `predict`, `eval`, `explain`, `drift` and `importance` share.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use boskage_pipeline::{Context, Model, ScoreOptions, Scoring};

use super::{Reading, Threads, refuse_models};

#[derive(clap::Args)]
pub struct ScoringArgs {
    /// Use the first N rounds only, or the rounds from A up to B, counted from 0
    #[arg(long, value_name = "N|A..B", value_parser = parse_rounds)]
    pub rounds: Option<Range<usize>>,
    /// Columns to skip where a model without feature names takes them by position
    #[arg(long, value_name = "COLS")]
    drop: Vec<String>,
    #[command(flatten)]
    pub threads: Threads,
    #[command(flatten)]
    reading: Reading,
}

fn parse_rounds(text: &str) -> Result<Range<usize>> {
    let (start, end) = text.split_once("..").unwrap_or(("0", text));
    Ok(start.parse()?..end.parse()?)
}

impl ScoringArgs {
    /// Opens the files for the model. The flags complete the `options`.
    pub fn open<'a>(
        &self,
        model: &Path,
        files: &[PathBuf],
        options: ScoreOptions,
        context: &'a Context<'a>,
    ) -> Result<Scoring<'a>> {
        refuse_models(files)?;
        let options = ScoreOptions {
            rounds: self.rounds.clone(),
            drop: self.drop.clone(),
            reading: self.reading.options(),
            ..options
        };
        Ok(Scoring::new(&Model::load(model)?, files.to_vec(), &options, context)?)
    }
}
