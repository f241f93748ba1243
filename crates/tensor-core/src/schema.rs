//! The names and kinds of a table's columns.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The names of a column's categories; a name's position is its code.
pub type Levels = Arc<[String]>;

/// Codes are stored as `f32`, which holds every integer below this exactly.
pub const MAX_LEVELS: usize = 1 << 24;

/// What a column's values mean.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// An ordered quantity.
    Number,
    /// A date or a moment, as days after the midnight UTC that starts the day `origin`.
    Timestamp {
        /// Counted from 1970-01-01. An `f32` of days since then moves in steps of three minutes,
        /// so a column with times of day takes an origin among its own values.
        origin: i32,
    },
    /// A category that has no name, only its whole number below [`MAX_LEVELS`].
    Code,
    /// A category, as its position among the names.
    Category(Levels),
}

impl Kind {
    /// Whether the values have no order.
    pub fn is_categorical(&self) -> bool {
        matches!(self, Self::Code | Self::Category(_))
    }
}

/// One column's name and kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// The name, as the header spells it.
    pub name: String,
    /// What the values mean.
    pub kind: Kind,
}

impl Field {
    /// A column of this name and kind.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self { name: name.into(), kind }
    }
}

/// The columns of a table, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Schema {
    fields: Vec<Field>,
}

impl Schema {
    /// A schema of these columns.
    pub fn new(fields: Vec<Field>) -> Self {
        Self { fields }
    }

    /// The schema of a bare array: numbers named `0`, `1` and so on.
    pub fn numbered(columns: usize) -> Self {
        Self::new((0..columns).map(|i| Field::new(i.to_string(), Kind::Number)).collect())
    }

    /// The columns.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The number of columns.
    pub fn len(&self) -> usize {
        self.fields.len()
    }

    /// Whether there are no columns.
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    /// The column of this name or, failing that, the only one that differs in letter case alone.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name).or_else(|| {
            let name = name.to_lowercase();
            let mut alike = (0..self.len()).filter(|&i| self.fields[i].name.to_lowercase() == name);
            alike.next().filter(|_| alike.next().is_none())
        })
    }
}
