//! What a summary says of one column.

use serde::Serialize;

/// One column.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// Its name.
    pub name: String,
    /// Its type and values.
    #[serde(flatten)]
    pub contents: Contents,
    /// The words that recur among its numbers or dates, with their counts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub words: Vec<(String, usize)>,
    /// The number of missing cells.
    pub missing: usize,
    /// Whether the cells that are not missing all have one value.
    pub constant: bool,
    /// Whether it has 20 values or more and they hardly repeat: 95% of its texts are distinct, or
    /// its first 50,000 whole numbers are.
    pub id_like: bool,
}

/// A column's type and values.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Contents {
    /// Every cell is missing.
    Empty,
    /// Numbers. The range and mean are those of the finite ones, and NaN without any.
    Number {
        /// The least.
        min: f64,
        /// The greatest.
        max: f64,
        /// The mean.
        mean: f64,
        /// Whether all are whole.
        whole: bool,
        /// How many differ, if all are whole and within half a million of zero.
        levels: Option<usize>,
        /// The number of infinite cells.
        infinite: usize,
    },
    /// Dates or moments.
    Date {
        /// The earliest, in ISO 8601.
        min: String,
        /// The latest.
        max: String,
    },
    /// Categories.
    Category {
        /// How many there are.
        levels: usize,
        /// Whether there are more than 100,000, so that `levels` is an estimate, good to about 1%.
        estimated: bool,
        /// The commonest five with their counts, unless `estimated`.
        commonest: Vec<(String, usize)>,
    },
}
