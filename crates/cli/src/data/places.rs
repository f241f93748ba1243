//! Turns the libraries' row numbers into the files and lines that users know.

use std::path::PathBuf;

use anyhow::anyhow;
use boskage_datasets::table::Origin;
use boskage_gbdt_core::task::{Roles, TaskError};
use boskage_gbdt_core::{Error, ModelError};
use boskage_tensor_core::Schema;

/// Where the rows of the data, and of each attached column, stand.
#[derive(Clone)]
pub struct Places {
    file: File,
    attached: Vec<(Schema, File)>,
}

#[derive(Clone)]
enum File {
    Array(PathBuf),
    Tables(Origin),
}

impl Places {
    pub(super) fn of_array(path: PathBuf) -> Self {
        Self { file: File::Array(path), attached: Vec::new() }
    }

    pub(super) fn of_tables(origin: Origin) -> Self {
        Self { file: File::Tables(origin), attached: Vec::new() }
    }

    pub(super) fn attach(&mut self, columns: &Schema, own: &Self) {
        self.attached.push((columns.clone(), own.file.clone()));
    }

    /// The name of the first file.
    pub fn file(&self) -> String {
        match &self.file {
            File::Array(path) => path.display().to_string(),
            File::Tables(origin) => origin.locate(0).file,
        }
    }

    fn cell(&self, row: usize, column: Option<&String>) -> String {
        let holds =
            |(columns, _): &&(Schema, File)| column.is_some_and(|c| columns.position(c).is_some());
        let attached = self.attached.iter().find(holds);
        let place = match attached.map_or(&self.file, |(_, file)| file) {
            File::Array(path) => format!("{}, row index {row}", path.display()),
            File::Tables(origin) => origin.locate(row).to_string(),
        };
        match column.filter(|_| attached.is_none()) {
            Some(column) => format!("{place}, column {column:?}"),
            None => place,
        }
    }

    /// The refusal for an error about rows that start at `first`.
    pub fn refusal(
        &self,
        error: impl Into<TaskError>,
        first: usize,
        roles: &Roles,
    ) -> anyhow::Error {
        let cell = |row: usize, column| self.cell(first + row, column);
        // With several label columns, the error does not say which.
        let label =
            roles.labels.first().filter(|_| roles.labels.len() == 1 || !self.attached.is_empty());
        let role = |what: &str| match what {
            "label" => label,
            "weight" => roles.weight.as_ref(),
            "base margin" => roles.offset.as_ref(),
            _ => None,
        };
        let error = match error.into() {
            TaskError::Cell { row, column, fault } => {
                return anyhow!("{}: {fault}", cell(row, Some(&column)));
            }
            TaskError::Train(error) => error,
            other => return anyhow::Error::new(other).context(self.file()),
        };
        match error {
            Error::MissingLabels { count, row } => anyhow!(
                "{} no label, the first at {}; fill them in, or pass --drop-missing-labels",
                if count == 1 { "1 row has".to_owned() } else { format!("{count} rows have") },
                cell(row, label),
            ),
            Error::BadFeature { feature, row, value, expected } => {
                anyhow!("{}: the value is {value}; expected {expected}", cell(row, Some(&feature)))
            }
            Error::OutOfOrder { row } => anyhow!(
                "{}: this row stands among another group's; to be streamed, each group's rows \
                 must be together, so sort the file by group",
                cell(row, roles.group.as_ref())
            ),
            Error::BadTarget { what, row, value, expected } => {
                anyhow!("{}: the {what} is {value}; expected {expected}", cell(row, role(what)))
            }
            Error::Metric(boskage_metrics::Error::Value { what, row, value, expected }) => {
                let place = cell(row, role(what));
                anyhow!(
                    "{place}: the {what} is {}, but for this metric it must be {expected}",
                    value as f32
                )
            }
            Error::NeedsGroups | Error::Metric(boskage_metrics::Error::NeedsGroups) => {
                anyhow!("ranking needs queries; name their column with --group")
            }
            Error::Metric(error) => anyhow!("a metric does not suit this model: {error}"),
            Error::Model(ModelError::Infinite { row, column }) => anyhow!(
                "{}: the value is infinite; use a number or leave it missing",
                cell(row, Some(&column))
            ),
            Error::Model(ModelError::BaseMargin { row }) => {
                anyhow!("{}: the offset is missing or infinite", cell(row, roles.offset.as_ref()))
            }
            about_the_data @ (Error::Model(
                ModelError::FeatureCount { .. } | ModelError::Table(_),
            )
            | Error::Table(_)
            | Error::Width { .. }
            | Error::NoFeatures
            | Error::NoWeight) => anyhow::Error::new(about_the_data).context(self.file()),
            other => other.into(),
        }
    }
}
