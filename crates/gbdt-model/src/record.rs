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
