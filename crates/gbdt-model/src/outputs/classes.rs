//! The order of a classifier's outputs.

use crate::{Model, ModelError};

impl Model {
    /// The same model with its classes in the order of these numbers.
    ///
    /// # Errors
    /// Unless each class has an output of its own, and is named once.
    pub fn with_classes_in_order(&self, order: &[usize]) -> Result<Self, ModelError> {
        let mut new_numbers = Vec::from_iter(0..order.len());
        new_numbers.sort_by_key(|&new| order[new]);
        let is_permutation = new_numbers.iter().map(|&new| order[new]).eq(0..self.outputs());
        let Some(classes) = self.classes().filter(|all| is_permutation && all.len() == order.len())
        else {
            let reason = "the order must name each class once".to_owned();
            return Err(ModelError::Inconsistent { reason });
        };
        let mut parts = self.parts().clone();
        parts.columns.classes = Some(order.iter().map(|&old| classes[old].clone()).collect());
        parts.intercepts = order.iter().map(|&old| parts.intercepts[old]).collect();
        for round in &mut parts.rounds {
            for tree in round.iter_mut() {
                if tree.width() == 1 {
                    tree.output = new_numbers[tree.output as usize] as _;
                }
                for vector in tree.vectors.iter_mut().filter(|vector| !vector.is_empty()) {
                    *vector = order.iter().map(|&old| vector[old]).collect();
                }
            }
            round.sort_by_key(|tree| tree.output);
        }
        Self::new(parts)
    }
}
