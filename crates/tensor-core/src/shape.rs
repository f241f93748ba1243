//! Lengths of axes whose product is known not to overflow.

use std::fmt;
use std::ops::Deref;

/// The most axes that a shape may have, as in NumPy.
pub const MAX_RANK: usize = 64;

/// So that the bytes of the widest element type still fit an `isize`.
const MAX_ELEMENTS: usize = isize::MAX as usize / 8;

/// Lengths that no array can have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum ShapeError {
    #[error("the shape has {rank} axes, more than the limit of {MAX_RANK}")]
    TooManyAxes { rank: usize },
    #[error("the shape {lengths:?} has more elements than memory can address")]
    Overflow { lengths: Vec<usize> },
}

/// The length of each axis. It derefs to a slice, and prints as a Python tuple.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape(Vec<usize>);

impl Shape {
    /// Checks the lengths. No lengths make a scalar.
    ///
    /// # Errors
    /// When there are over [`MAX_RANK`], or those that are not zero multiply past what memory
    /// can address.
    pub fn new(lengths: impl Into<Vec<usize>>) -> Result<Self, ShapeError> {
        let lengths = lengths.into();
        if lengths.len() > MAX_RANK {
            return Err(ShapeError::TooManyAxes { rank: lengths.len() });
        }
        // An empty array still has strides, which are products of its other lengths.
        match lengths.iter().try_fold(1usize, |product, &len| product.checked_mul(len.max(1))) {
            Some(..=MAX_ELEMENTS) => Ok(Self(lengths)),
            _ => Err(ShapeError::Overflow { lengths }),
        }
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.0.len()
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        self.0.iter().product()
    }
}

impl Deref for Shape {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.0
    }
}

impl<const N: usize> PartialEq<[usize; N]> for Shape {
    fn eq(&self, lengths: &[usize; N]) -> bool {
        self.0 == lengths
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lengths: Vec<String> = self.iter().map(usize::to_string).collect();
        let comma = if self.rank() == 1 { "," } else { "" };
        f.pad(&format!("({}{comma})", lengths.join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zero_length_does_not_hide_an_overflow() {
        assert!(matches!(Shape::new([0, usize::MAX, 2]), Err(ShapeError::Overflow { .. })));
        assert_eq!(Shape::new([1; 65]), Err(ShapeError::TooManyAxes { rank: 65 }));
        assert_eq!(Shape::new([0, 7]).unwrap().elements(), 0);
    }

    #[test]
    fn prints_as_python_does() {
        let printed = [&[][..], &[3], &[2, 3]].map(|s| Shape::new(s).unwrap().to_string());
        assert_eq!(printed, ["()", "(3,)", "(2, 3)"]);
    }
}
