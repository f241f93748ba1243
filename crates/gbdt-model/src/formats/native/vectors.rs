//! The section that holds the leaves of trees whose leaves are vectors.

use serde::{Deserialize, Serialize};

use super::damaged;
use crate::tree::as_steps;
use crate::{ModelError, Tree};

/// For each such tree, its position in the model and the vector of each node.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct LeafVectors(Vec<(usize, Vec<Vector>)>);

#[derive(Serialize, Deserialize)]
enum Vector {
    Values(Vec<f32>),
    /// A step, and each value as a multiple of it.
    Steps(f32, Vec<i8>),
}

impl LeafVectors {
    pub fn of(rounds: &[Vec<Tree>]) -> Self {
        let vector = |values: &Vec<f32>| match as_steps(values).filter(|_| !values.is_empty()) {
            Some((step, counts)) => Vector::Steps(step, counts),
            None => Vector::Values(values.clone()),
        };
        let trees = rounds.iter().flatten().enumerate().filter(|(_, tree)| tree.width() > 1);
        Self(trees.map(|(at, tree)| (at, tree.vectors.iter().map(vector).collect())).collect())
    }

    /// Gives the trees their vectors.
    pub fn restore(self, mut rounds: Vec<Vec<Tree>>) -> Result<Vec<Vec<Tree>>, ModelError> {
        let values = |vector| match vector {
            Vector::Values(values) => values,
            Vector::Steps(step, counts) => counts.iter().map(|&n| f32::from(n) * step).collect(),
        };
        let mut trees = rounds.iter_mut().flatten().enumerate();
        for (position, vectors) in self.0 {
            let found = trees.find(|&(at, _)| at == position);
            let (_, tree) = found.ok_or_else(|| damaged("it has leaf vectors of no tree"))?;
            tree.vectors = vectors.into_iter().map(values).collect();
        }
        Ok(rounds)
    }
}
