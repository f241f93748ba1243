//! The interface through which other hardware scores batches.

use std::error::Error;
use std::fmt::Debug;

use ndarray::ArrayViewMut2;

use crate::Features;
use crate::{ModelParts, Tree};

/// Hardware that scores batches of rows; see [`Scorer::on`](super::Scorer::on).
pub trait Accelerator: Debug + Sync {
    /// Adds each row's leaf of each tree to its margin, in `f32` and in the order of `trees`.
    ///
    /// The rows were checked, and their columns are in the model's order; a sparse matrix may have
    /// more or fewer. `margins` is rows by outputs, in row-major order.
    ///
    /// # Errors
    /// When the hardware fails or lacks the memory.
    fn add_leaves(
        &self,
        model: &ModelParts,
        trees: &[&Tree],
        rows: Features<'_>,
        margins: ArrayViewMut2<'_, f32>,
    ) -> Result<(), Box<dyn Error + Send + Sync>>;
}
