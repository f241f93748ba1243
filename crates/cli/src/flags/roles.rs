//! The flags that say which columns are not features.

use std::path::PathBuf;

use boskage_pipeline::{ColumnSource, RoleOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Columns")]
pub struct RoleArgs {
    /// The column to predict; several for several targets, or for a survival time's bounds
    #[arg(long, value_name = "COL", visible_alias = "target")]
    label: Vec<String>,
    /// A file of labels, one row for each row of the data
    #[arg(long, value_name = "FILE", conflicts_with = "label")]
    labels: Option<PathBuf>,
    /// The row weights: a column, or an array file
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// Count every row alike, despite a .weight file or the weights that trained the model
    #[arg(long, conflicts_with = "weight")]
    unweighted: bool,
    /// The base margins: a column, or an array file
    #[arg(long, value_name = "COL")]
    offset: Option<String>,
    /// The time or size that each count or amount is for, not its log: a column, or an array file
    #[arg(long, value_name = "COL", conflicts_with = "offset")]
    exposure: Option<String>,
    /// Each row's query, or a group whose rows are held out together: a column, or an array file
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// Leave out rows that have no label
    #[arg(long)]
    drop_missing_labels: bool,
}

impl RoleArgs {
    pub fn options(&self) -> RoleOptions {
        let named = self.label.iter().cloned().map(ColumnSource::Name);
        let in_file = self.labels.iter().map(|file| ColumnSource::Values(file.into()));
        let source = |flag: &Option<String>| flag.as_deref().map(ColumnSource::name_or_array_file);
        RoleOptions {
            label: named.chain(in_file).collect(),
            weight: source(&self.weight),
            unweighted: self.unweighted,
            offset: source(&self.offset),
            exposure: source(&self.exposure),
            group: source(&self.group),
            drop_missing_labels: self.drop_missing_labels,
        }
    }
}
