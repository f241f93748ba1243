//! What a model remembers of its training. None of it changes a prediction.

/// How the model's settings did on rows that training did not see.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HeldOut {
    /// How the rows were held out, in words.
    pub method: String,
    /// How many rows were scored.
    pub rows: u64,
    /// Each metric's name and value, the one that guided training first.
    pub scores: Vec<(String, f64)>,
}

/// The distribution of one training column, against which new data can be compared.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnSummary {
    /// The column's name.
    pub column: String,
    /// The share of its cells that were missing.
    pub missing: f64,
    /// Evenly spaced quantiles of its numbers, from the least to the greatest.
    pub quantiles: Vec<f64>,
    /// The share of its cells in each of its categories, by code.
    pub shares: Vec<f32>,
}
