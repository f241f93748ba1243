//! The flags that say which columns are not features.

use std::path::PathBuf;

use boskage_pipeline::{ColumnSource, RoleOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Columns")]
pub struct RoleArgs {
    /// The column to predict; name several for multiple targets, or for a survival time's bounds
    #[arg(long, value_name = "COL", visible_alias = "target")]
    label: Vec<String>,
    /// A separate file of labels, with one row for each row of the data
    #[arg(long, value_name = "FILE", conflicts_with = "label")]
    labels: Option<PathBuf>,
    /// The row weights: a column, or an array file
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// Weight all rows equally, ignoring any .weight file and the model's weight column
    #[arg(long, conflicts_with = "weight")]
    unweighted: bool,
    /// The offsets (base margins) that are added to the trees' output: a column, or an array file
    #[arg(long, value_name = "COL")]
    offset: Option<String>,
    /// The exposures, such as years insured, and not their logarithms: a column, or an array file
    #[arg(long, value_name = "COL", conflicts_with = "offset")]
    exposure: Option<String>,
    /// The ids of ranking queries, or of groups whose rows are held out together: a column, or an array file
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
