//! The table of true classes against predicted ones.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::error::{mismatch_unless, require};
use crate::stored::{checked_serde, require_consistent};
use crate::tally::Tally;
use crate::{Batch, Error, Metric, Task};

/// A matrix of this many classes takes 2 GiB.
const MAX_CLASSES: usize = 1 << 14;

/// The weight of each pair of true class (row) and predicted class (column).
///
/// A multi-label task gives each label's 2 x 2 table, one below another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct ConfusionMatrix {
    task: Task,
    pairs: Tally,
}
checked_serde!(ConfusionMatrix);

impl ConfusionMatrix {
    /// An empty matrix.
    ///
    /// # Errors
    /// When the task's settings are out of range, or it has more than 16,384 classes.
    pub fn new(task: Task) -> Result<Self, Error> {
        Ok(Self { task, pairs: Tally::new(cells(&task)?) })
    }

    fn checked(self) -> Result<Self, Error> {
        require_consistent(self.pairs.has_len(cells(&self.task)?)).map(|()| self)
    }

    pub(crate) fn fits(&self, other: &Self) -> bool {
        self.task == other.task
    }
}

fn cells(task: &Task) -> Result<usize, Error> {
    task.check()?;
    let expected = "at most 16384 for a matrix; a ClassReport takes more";
    require(task.classes <= MAX_CLASSES, "the number of classes", task.classes, expected)?;
    Ok(task.label_columns() * task.classes * task.classes)
}

impl Metric for ConfusionMatrix {
    type Input<'a> = Batch<'a>;
    type Output = Array2<f64>;

    fn fresh(&self) -> Self {
        Self::new(self.task).expect("the task was checked when this matrix was made")
    }

    fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let Some(rows) = batch.rows()? else { return Ok(()) };
        let classes = self.task.classes;
        let cell = move |actual, predicted| [actual * classes as u32 + predicted];
        self.task.count(&rows, &mut self.pairs, classes * classes, cell)
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        mismatch_unless(self.fits(other)).map(|()| self.pairs.merge(&other.pairs))
    }

    fn compute(&self) -> Array2<f64> {
        let classes = self.task.classes;
        let shape = (self.task.label_columns() * classes, classes);
        Array2::from_shape_fn(shape, |(row, column)| self.pairs.get(row * classes + column))
    }
}
