//! How the copies of one state, from several threads or ranks, become one.

use std::str::FromStr;

use ndarray::{ArrayD, ArrayViewD, Axis, concatenate, stack};

use crate::Error;

/// How a state is combined when metrics merge. The names without a function also parse.
///
/// A number is no reduction:
///
/// ```compile_fail,E0308
/// boskage_metrics::States::default().add("x", ndarray::arr0(0.0), 42);
/// ```
#[derive(Clone, Copy, Debug)]
pub enum Reduction {
    /// Adds, element by element.
    Sum,
    /// The mean over the merged metrics, however many rows each saw. For a mean over rows, keep a
    /// sum and a count.
    Mean,
    /// Joins along the first axis; scalars become a list.
    Cat,
    /// The least, element by element.
    Min,
    /// The greatest, element by element.
    Max,
    /// Stacks along a new first axis.
    None,
    /// Calls a function with every metric's copy.
    Custom(fn(&[ArrayViewD<'_, f64>]) -> ArrayD<f64>),
}

impl Reduction {
    /// Combines the copies; `None` if there are none or their shapes do not fit.
    pub fn apply(self, copies: &[ArrayViewD<'_, f64>]) -> Option<ArrayD<f64>> {
        let (first, others) = copies.split_first()?;
        let fold = |combine: fn(f64, f64) -> f64| {
            others.iter().try_fold(first.to_owned(), |mut result, other| {
                (other.shape() == result.shape()).then_some(())?;
                result.zip_mut_with(other, |ours, &theirs| *ours = combine(*ours, theirs));
                Some(result)
            })
        };
        match self {
            Self::Sum => fold(|a, b| a + b),
            Self::Mean => Self::Sum.apply(copies).map(|sum| sum / copies.len() as f64),
            // Unlike `f64::min` and `max`, these do not hide a NaN.
            Self::Min => fold(|a, b| if a < b || a.is_nan() { a } else { b }),
            Self::Max => fold(|a, b| if a > b || a.is_nan() { a } else { b }),
            Self::Custom(reduce) => Some(reduce(copies)),
            _ if others.iter().any(|other| other.ndim() != first.ndim()) => None,
            Self::Cat if first.ndim() > 0 => concatenate(Axis(0), copies).ok(),
            Self::Cat | Self::None => stack(Axis(0), copies).ok(),
        }
    }
}

impl FromStr for Reduction {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "sum" => Ok(Self::Sum),
            "mean" => Ok(Self::Mean),
            "cat" => Ok(Self::Cat),
            "min" => Ok(Self::Min),
            "max" => Ok(Self::Max),
            "none" => Ok(Self::None),
            _ => Err(Error::UnknownReduction { name: name.to_owned() }),
        }
    }
}
