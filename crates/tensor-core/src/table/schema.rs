//! The names and kinds of a table's columns.

use std::sync::{Arc, LazyLock};

use super::{Levels, Names};
use crate::cell::{Coding, Notation, TextUse};

/// Codes are stored as `f32`, which holds every integer below this exactly.
pub const MAX_LEVELS: usize = 1 << 24;

/// What a column's values mean.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    /// The [origin](Self::Timestamp::origin) of a column whose first time of day this is. A bare
    /// date gives none, and nor does a stand-in for "always" or "never".
    pub fn origin_for(days: f64) -> Option<i32> {
        /// From 1971 to 2099.
        const USUAL_DAYS: std::ops::Range<f64> = 365.0..47_482.0;
        (days.fract() != 0.0 && USUAL_DAYS.contains(&days)).then_some(days as i32)
    }

    /// The names of the categories. Other kinds have none.
    pub fn levels(&self) -> &Levels {
        static NONE: LazyLock<Levels> = LazyLock::new(Levels::default);
        if let Self::Category(levels) = self { levels } else { &NONE }
    }

    /// Whether the values have no order.
    pub fn is_categorical(&self) -> bool {
        matches!(self, Self::Code | Self::Category(_))
    }
}

/// One column's name, and the rule that an [`Encoder`](crate::cell::Encoder) applies to its cells.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Field {
    /// The name, as the header spells it.
    pub name: String,
    /// What the values mean.
    pub kind: Kind,
    /// How its text was written.
    pub notation: Notation,
    /// How a number becomes an `f32`.
    pub coding: Coding,
}

impl Field {
    /// A column in the usual notation, whose numbers are just rounded to `f32`.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self { name: name.into(), kind, notation: Notation::default(), coding: Coding::Plain }
    }

    /// Whether the column is [free text](TextUse::Free).
    pub fn is_free_text(&self) -> bool {
        self.notation.text == Some(TextUse::Free)
    }

    /// Whether the column holds dates that are written as 20240131.
    pub fn is_compact_date(&self) -> bool {
        matches!(self.kind, Kind::Timestamp { .. })
            && self.notation.date_format.as_deref() == Some(crate::cell::COMPACT_DATE)
    }

    /// Whether trees see the column's values as they are, with no coding and no words among them.
    pub fn only_rounds(&self) -> bool {
        self.coding == Coding::Plain && self.notation.words.is_empty()
    }
}

/// The columns of a table, in order. Clones share them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema {
    fields: Arc<[Field]>,
}

impl Schema {
    /// A schema of these columns.
    pub fn new(fields: Vec<Field>) -> Self {
        Self { fields: fields.into() }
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

    /// The names of the columns.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.fields.iter().map(|field| field.name.as_str())
    }

    /// The column of this name or, failing that, the only one that [folds](super::fold_name) to it.
    pub fn position(&self, name: &str) -> Option<usize> {
        let exact = self.names().position(|column| column == name);
        exact.or_else(|| Names::new(self.names()).find(name))
    }
}
