//! What the user of an exported model has to know.

use std::fmt;

use crate::error::listed;

/// What a user must do for an exported model to predict as ours does. It displays as a sentence.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the sentences describe the fields")]
pub enum ExportNote {
    Renamed { column: String, name: String },
    MissingMarkers { columns: Vec<String>, markers: Vec<String> },
    Words { column: String, codes: Vec<(String, f32)> },
    Dates { columns: Vec<String> },
    ClockTimes { columns: Vec<String> },
    Offset { column: String },
    Exposure { column: String },
    Threshold(f32),
    AbsentIsZero,
    OriginInLastRound,
    OnnxInput { column: String, needs: Vec<String> },
}

impl fmt::Display for ExportNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Renamed { column, name } => {
                write!(f, "XGBoost takes no [, ] or < in a name; give it {column:?} as {name:?}")
            }
            Self::MissingMarkers { columns, markers } => {
                write!(f, "give XGBoost NaN for {} in {}", markers.join(" and "), listed(columns))
            }
            Self::Words { column, codes } => {
                let codes = codes.iter().map(|(word, code)| format!("{code:e} for {word:?}"));
                write!(f, "in {column}, give XGBoost {}", Vec::from_iter(codes).join(", "))
            }
            Self::Dates { columns } => {
                write!(f, "give XGBoost {} as days since 1970-01-01 UTC", listed(columns))
            }
            Self::ClockTimes { columns } => {
                write!(f, "give XGBoost {} as seconds", listed(columns))
            }
            Self::Offset { column } => write!(f, "give XGBoost {column} as its base_margin"),
            Self::Exposure { column } => {
                write!(f, "give XGBoost the logarithm of {column} as its base_margin")
            }
            Self::Threshold(threshold) => write!(
                f,
                "XGBoost's format holds no threshold; take the positive class from the probability \
                 {threshold} on"
            ),
            Self::OnnxInput { column, needs } => {
                write!(f, "in {column}, give ONNX {}", needs.join(", "))
            }
            Self::AbsentIsZero => f.write_str(
                "give XGBoost dense rows: it takes an absent sparse entry for missing, and this \
                 model takes it for 0",
            ),
            Self::OriginInLastRound => f.write_str(
                "the labels are far from zero, so an extra last round adds their level; do not cut \
                 it off with iteration_range",
            ),
        }
    }
}
