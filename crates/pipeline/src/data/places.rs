//! Turns the libraries' row numbers into the files and lines that users know.

use std::path::{Path, PathBuf};

use boskage_datasets::table::RowLocator;
use boskage_gbdt_core::task::{Roles, TaskError};
use boskage_gbdt_core::{Error as TrainError, ModelError};
use boskage_tensor_core::Schema;

use crate::error::advice;
use crate::{Error, ErrorKind};

/// The source file of the data and of each attached column, by which errors locate a row.
#[derive(Clone)]
pub struct Places {
    data: Location,
    attached: Vec<(Schema, Location)>,
}

#[derive(Clone)]
enum Location {
    Array(PathBuf),
    Tables(RowLocator),
    Memory,
}

impl Places {
    /// The places in an array file, or else in memory.
    pub(super) fn new(array_file: Option<&Path>) -> Self {
        let data = array_file.map_or(Location::Memory, |path| Location::Array(path.to_owned()));
        Self { data, attached: Vec::new() }
    }

    pub(super) fn of_tables(origin: RowLocator) -> Self {
        Self { data: Location::Tables(origin), attached: Vec::new() }
    }

    pub(super) fn attach(&mut self, columns: &Schema, own: &Self) {
        self.attached.push((columns.clone(), own.data.clone()));
    }

    /// The name of the first file.
    pub fn file(&self) -> Option<String> {
        match &self.data {
            Location::Array(path) => Some(path.display().to_string()),
            Location::Tables(origin) => Some(origin.locate(0).file),
            Location::Memory => None,
        }
    }

    fn cell(&self, row: usize, column: Option<&String>) -> String {
        let holds = |schema: &Schema| column.is_some_and(|name| schema.position(name).is_some());
        let attached = self.attached.iter().find(|(schema, _)| holds(schema));
        let location = attached.map_or(&self.data, |(_, location)| location);
        let place = match location {
            Location::Array(path) => format!("{}, row index {row}", path.display()),
            Location::Tables(origin) => origin.locate(row).to_string(),
            Location::Memory => format!("row index {row}"),
        };
        // An attached file's name says which column it is.
        match column.filter(|_| attached.is_none() || matches!(location, Location::Memory)) {
            Some(column) => format!("{place}, column {column:?}"),
            None => place,
        }
    }

    pub(super) fn in_file(&self, error: impl Into<Error>) -> Error {
        self.file().into_iter().fold(error.into(), Error::within)
    }

    /// An error about rows that start at `first`, with its place as the user knows it.
    pub fn locate(&self, error: impl Into<TaskError>, first: usize, roles: &Roles) -> Error {
        let at = |row: usize, column: Option<&String>, fault: String| {
            Error::new(ErrorKind::Data, fault).within(self.cell(first + row, column))
        };
        // With several label columns, the error does not say which.
        let label =
            roles.labels.first().filter(|_| roles.labels.len() == 1 || !self.attached.is_empty());
        let role = |what: &str| match what {
            "label" => label,
            "weight" => roles.weight.as_ref(),
            "base margin" => roles.offset_column(),
            _ => None,
        };
        let error = match error.into() {
            TaskError::Train(error) => error,
            TaskError::Cell { row, column, fault } => {
                return at(row, Some(&column), fault.to_string());
            }
            other => return self.in_file(other),
        };
        match &error {
            &TrainError::MissingLabels { count, row } => {
                let place = self.cell(first + row, label);
                let rows = if count == 1 { "row has" } else { "rows have" };
                advice!(
                    Data,
                    "{count} {rows} no label, the first at {place}; fill them in, or pass \
                     {drop_missing_labels}",
                    drop_missing_labels
                )
            }
            TrainError::BadFeature { feature, row, value, expected } => {
                at(*row, Some(feature), format!("the value is {value}; expected {expected}"))
            }
            TrainError::OutOfOrder { row } => {
                let fault = "this row is apart from the rest of its group; streaming needs each \
                             group's rows to be adjacent, so sort the file by group";
                at(*row, roles.group.as_ref(), fault.to_owned())
            }
            TrainError::BadTarget { what, row, value, expected } => {
                at(*row, role(what), format!("the {what} is {value}; expected {expected}"))
            }
            TrainError::Metric(boskage_metrics::Error::Value { what, row, value, expected }) => {
                let value = *value as f32;
                let fault =
                    format!("the {what} is {value}, but for this metric it must be {expected}");
                at(*row, role(what), fault)
            }
            TrainError::NeedsGroups | TrainError::Metric(boskage_metrics::Error::NeedsGroups) => {
                advice!(Options, "ranking needs queries; name their column with {group}", group)
            }
            TrainError::Metric(error) => Error::new(ErrorKind::Options, error.to_string())
                .within("a metric does not suit this model"),
            TrainError::Model(ModelError::Infinite { row, column }) => {
                let fault = "the value is infinite; use a number or leave it missing";
                at(*row, Some(column), fault.to_owned())
            }
            TrainError::Model(ModelError::BaseMargin { row } | ModelError::Exposure { row })
                if roles.exposure.is_some() =>
            {
                at(*row, roles.offset_column(), "the exposure must be a number above 0".to_owned())
            }
            TrainError::Model(ModelError::BaseMargin { row }) => {
                at(*row, roles.offset.as_ref(), "the offset is missing or infinite".to_owned())
            }
            TrainError::Model(ModelError::FeatureCount { .. } | ModelError::Table(_))
            | TrainError::Table(_)
            | TrainError::Width { .. }
            | TrainError::NoFeatures
            | TrainError::NoWeight => self.in_file(error),
            _ => error.into(),
        }
    }
}
