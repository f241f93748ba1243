//! What metrics report, in a form that prints and serialises.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use ndarray::Array2;
use serde::{Serialize, Serializer};

use crate::{Curve, Report};

macro_rules! values {
    ($($(#[$attribute:meta])* $kind:ident($type:ty),)*) => {
        /// The result of any member of a [`Collection`](crate::Collection).
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        #[non_exhaustive]
        pub enum Value {
            $($(#[$attribute])* $kind($type),)*
        }

        $(impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$kind(value)
            }
        })*
    };
}

values! {
    /// One number.
    Number(f64),
    /// A number for each class, say.
    Numbers(Vec<f64>),
    /// That of a [`ClassReport`](crate::ClassReport).
    Report(Report),
    /// That of a [`ConfusionMatrix`](crate::ConfusionMatrix). It serialises as a list of rows.
    #[serde(serialize_with = "rows")]
    Matrix(Array2<f64>),
    /// That of [`Curves`](crate::Curves).
    Curves(Vec<Curve>),
    /// Several named results.
    Summary(Summary),
}

fn rows<S: Serializer>(matrix: &Array2<f64>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(matrix.rows().into_iter().map(|row| row.to_vec()))
}

impl From<BTreeMap<String, f64>> for Value {
    fn from(numbers: BTreeMap<String, f64>) -> Self {
        Self::Summary(Summary(
            numbers.into_iter().map(|(name, value)| (name, value.into())).collect(),
        ))
    }
}

/// Four decimals, unless the format asks for others.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = f.precision().unwrap_or(4);
        match self {
            Self::Number(number) => write!(f, "{number:.places$}"),
            Self::Numbers(numbers) => write!(f, "{numbers:.places$?}"),
            Self::Report(report) => report.fmt(f),
            Self::Matrix(matrix) => {
                let is_whole = matrix.iter().all(|cell| cell.fract() == 0.0);
                let places = if is_whole { 0 } else { places };
                let width = format!("{:.places$}", matrix.fold(0.0, |a, &b| b.max(a))).len();
                write!(f, "{matrix:width$.places$}")
            }
            Self::Curves(curves) => {
                let points = Vec::from_iter(curves.iter().map(|curve| curve.thresholds.len()));
                write!(f, "curves of {points:?} points")
            }
            Self::Summary(summary) => summary.fmt(f),
        }
    }
}

/// Results by name, from [`Collection::summary`](crate::Collection::summary). It prints as text and
/// serialises as a map, in which JSON spells NaN and infinity `null`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Summary(pub BTreeMap<String, Value>);

impl Deref for Summary {
    type Target = BTreeMap<String, Value>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = f.precision().unwrap_or(4);
        let width = self.keys().map(|name| name.chars().count()).max().unwrap_or(0);
        let entries = self.iter().map(|(name, value)| match format!("{value:.places$}") {
            text if text.contains('\n') => format!("{name}\n  {}", text.replace('\n', "\n  ")),
            text => format!("{name:width$}  {text}"),
        });
        f.write_str(&Vec::from_iter(entries).join("\n"))
    }
}
