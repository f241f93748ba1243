//! What can be wrong with a table.

use super::{MAX_LEVELS, Schema};
use crate::cell::CellError;

/// Columns that do not form a table, or do not fit a schema.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum TableError {
    #[error("column {name:?} has {found} rows, but the first column has {expected}")]
    Length { name: String, expected: usize, found: usize },
    #[error("two columns are named {name:?}; rename one")]
    DuplicateName { name: String },
    #[error("there is no column {name:?}; the columns are {present}")]
    NoSuchColumn { name: String, present: String },
    #[error("column {name:?} has {found} categories, more than the limit of {MAX_LEVELS}")]
    TooManyLevels { name: String, found: usize },
    #[error("column {name:?}, row {row}: {value} is not the code of one of its categories")]
    BadCode { name: String, row: usize, value: f32 },
    #[error("column {name:?} should hold {expected}, but holds {found}")]
    WrongKind { name: String, expected: &'static str, found: &'static str },
    #[error("column {name:?}, row {row}: cannot read {value:?}: {fault}")]
    Cell { name: String, row: usize, value: String, fault: CellError },
}

impl TableError {
    pub(super) fn no_such_column(name: &str, present: &Schema) -> Self {
        const SHOWN: usize = 30;
        let more = (present.len() > SHOWN).then_some("...");
        let present = Vec::from_iter(present.names().take(SHOWN).chain(more)).join(", ");
        Self::NoSuchColumn { name: name.to_owned(), present }
    }
}
