//! The number of columns on each side of a batch.

use serde::{Deserialize, Serialize};

use crate::Error;

/// How many predictions and labels a row has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Width {
    pub(crate) predictions: usize,
    pub(crate) labels: usize,
}

impl Width {
    pub(crate) const SINGLE: Self = Self { predictions: 1, labels: 1 };

    /// Whether each prediction has its own label.
    pub(crate) fn is_paired(self) -> bool {
        self.predictions == self.labels
    }

    /// Whether a row is a score for each class, and one class number.
    pub(crate) fn is_per_class(self) -> bool {
        self.labels == 1 && self.predictions > 1
    }

    pub(crate) fn require(self, holds: bool, expected: impl ToString) -> Result<(), Error> {
        let Self { predictions, labels } = self;
        let error = || Error::Columns { predictions, labels, expected: expected.to_string() };
        if holds { Ok(()) } else { Err(error()) }
    }

    pub(crate) fn require_paired(self) -> Result<(), Error> {
        self.require(self.is_paired(), "one label for each prediction")
    }

    pub(crate) fn require_classes(self) -> Result<(), Error> {
        let expected = "a label for each prediction, or a score for each class and one label";
        self.require(self.is_paired() || self.is_per_class(), expected)
    }

    /// The first rows that a metric sees fix its width.
    pub(crate) fn require_same(self, earlier: Option<Self>) -> Result<(), Error> {
        let Self { predictions, labels } = earlier.unwrap_or(self);
        let expected = format_args!("{predictions} and {labels}, as earlier rows had");
        self.require(Self::agree(Some(self), earlier), expected)
    }

    pub(crate) fn agree(left: Option<Self>, right: Option<Self>) -> bool {
        left.zip(right).is_none_or(|(left, right)| left == right)
    }
}
