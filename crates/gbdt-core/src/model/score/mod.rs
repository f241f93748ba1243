//! Scoring rows.

mod rows;

use std::ops::{Bound, RangeBounds};

use ndarray::{Array2, ArrayView2};

use super::{Model, ModelError, Tree};
use crate::Features;
use rows::Rows;

impl Model {
    /// The predictions, rows by outputs: a value, or the probability of the positive class or of
    /// each class.
    ///
    /// # Errors
    /// When the columns do not match the model's, or a value is infinite.
    pub fn predict<'a>(
        &self,
        features: impl Into<Features<'a>>,
    ) -> Result<Array2<f32>, ModelError> {
        self.scorer().predict(features)
    }

    /// The raw scores, rows by outputs, before the link.
    ///
    /// # Errors
    /// As [`Model::predict`].
    pub fn margins<'a>(
        &self,
        features: impl Into<Features<'a>>,
    ) -> Result<Array2<f32>, ModelError> {
        self.scorer().margins(features)
    }

    /// Scores with options: a range of rounds, or base margins.
    pub fn scorer(&self) -> Scorer<'_> {
        Scorer { model: self, rounds: (0, self.rounds()), base_margins: None }
    }
}

/// A model together with the options for scoring it, from [`Model::scorer`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Scorer<'m> {
    model: &'m Model,
    rounds: (usize, usize),
    base_margins: Option<ArrayView2<'m, f32>>,
}

impl<'m> Scorer<'m> {
    /// Uses the trees of these rounds only, counted from 0. The intercept is always added.
    pub fn rounds(self, rounds: impl RangeBounds<usize>) -> Self {
        let start = match rounds.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match rounds.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.model.rounds(),
        };
        Self { rounds: (start, end), ..self }
    }

    /// Starts each row from its own margins, rows by outputs, in place of the intercepts.
    pub fn base_margins(self, margins: ArrayView2<'m, f32>) -> Self {
        Self { base_margins: Some(margins), ..self }
    }

    /// As [`Model::predict`].
    ///
    /// # Errors
    /// Also when the options do not fit the model or the rows.
    pub fn predict<'a>(
        &self,
        features: impl Into<Features<'a>>,
    ) -> Result<Array2<f32>, ModelError> {
        let mut margins = self.margins(features)?;
        let values = margins.as_slice_mut().expect("margins are row-major");
        self.model.parts().link.apply(values, self.model.outputs());
        Ok(margins)
    }

    /// As [`Model::margins`].
    ///
    /// # Errors
    /// As [`Scorer::predict`].
    pub fn margins<'a>(
        &self,
        features: impl Into<Features<'a>>,
    ) -> Result<Array2<f32>, ModelError> {
        let rows = Rows::new(self.model, features.into())?;
        let intercepts = &self.model.parts().intercepts;
        let mut margins = match self.base_margins {
            Some(base) => base.as_standard_layout().into_owned(),
            None => Array2::from_shape_fn((rows.len(), intercepts.len()), |(_, k)| intercepts[k]),
        };
        let trees = self.trees()?;
        for (row, mut margins) in margins.outer_iter_mut().enumerate() {
            for tree in trees.clone() {
                let leaf = tree.leaf(|feature| rows.value(row, feature));
                margins[tree.output as usize] += tree.nodes[leaf].value;
            }
        }
        Ok(margins)
    }

    fn trees(&self) -> Result<impl Iterator<Item = &'m Tree> + Clone, ModelError> {
        let ((start, end), rounds) = (self.rounds, &self.model.parts().rounds);
        let chosen = rounds.get(start..end);
        Ok(chosen.ok_or(ModelError::Rounds { start, end, rounds: rounds.len() })?.iter().flatten())
    }
}
