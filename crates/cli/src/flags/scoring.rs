//! The flags that `predict`, `eval`, `explain`, `drift` and `importance` share.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use boskage_pipeline::{ColumnSource, Context, Model, RoleOptions, ScoreOptions, Scoring};

use super::{Reading, Threads, refuse_models};

#[derive(clap::Args)]
pub struct RoundsArg {
    /// Use only the first N rounds, or those from A up to but not including B, counted from 0
    #[arg(long, value_name = "N|A..B", value_parser = parse_rounds)]
    pub rounds: Option<Range<usize>>,
}

fn parse_rounds(text: &str) -> Result<Range<usize>> {
    let (start, end) = text.split_once("..").unwrap_or(("0", text));
    Ok(start.parse()?..end.parse()?)
}

#[derive(clap::Args)]
pub struct OffsetArgs {
    /// The exposures: a column, or an array file [default: the column that training used]
    #[arg(long, value_name = "COL", requires = "data", conflicts_with = "offset")]
    exposure: Option<String>,
    /// The offsets (base margins): a column, or an array file [default: the column that training used]
    #[arg(long, value_name = "COL", requires = "data")]
    offset: Option<String>,
}

impl OffsetArgs {
    pub fn options(&self) -> RoleOptions {
        let [offset, exposure] = [&self.offset, &self.exposure]
            .map(|flag| flag.as_deref().map(ColumnSource::name_or_array_file));
        RoleOptions { offset, exposure, ..RoleOptions::default() }
    }
}

/// How to read the rows that a model is given.
#[derive(clap::Args)]
pub struct InputArgs {
    /// Skip these columns, when the others are matched to the model's features by position
    #[arg(long, value_name = "COLS")]
    drop: Vec<String>,
    #[command(flatten)]
    pub threads: Threads,
    #[command(flatten)]
    reading: Reading,
}

impl InputArgs {
    /// Opens the files for the model. The flags complete the `options`.
    pub fn open<'a>(
        &self,
        model: &Path,
        files: &[PathBuf],
        options: ScoreOptions,
        context: &'a Context<'a>,
    ) -> Result<Scoring<'a>> {
        refuse_models(files)?;
        let options =
            ScoreOptions { drop: self.drop.clone(), reading: self.reading.options(), ..options };
        Ok(Scoring::new(&Model::load(model)?, files.to_vec(), &options, context)?)
    }
}
