//! What a model's outputs are called.

use std::sync::Arc;

use crate::{Model, Objective};

impl Model {
    /// The classes, if the model picks one for each row; of two, the positive one is second. They
    /// are numbered from 0 if training knew no names.
    pub fn classes(&self) -> Option<Arc<[String]>> {
        let count = match self.objective() {
            Objective::Softmax { classes } => *classes,
            other if other.has_two_classes() && self.outputs() == 1 => 2,
            _ => return None,
        };
        let numbered = || (0..count).map(|class| class.to_string()).collect();
        Some(self.parts().columns.classes.clone().unwrap_or_else(numbered))
    }

    /// Which of the [`classes`](Self::classes) one row's predictions favour; a tie goes to the first.
    /// Of two, any [threshold](Self::with_threshold) decides.
    pub fn class_of(&self, predictions: &[f32]) -> usize {
        match predictions {
            [only] => usize::from(self.parts().is_positive(*only)),
            _ => (0..predictions.len())
                .reduce(
                    |best, class| if predictions[class] > predictions[best] { class } else { best },
                )
                .unwrap_or(0),
        }
    }

    /// For each output, its class, quantile or label column, or else its number.
    pub fn output_names(&self) -> Vec<String> {
        let (labels, outputs) = (&self.parts().columns.labels, self.outputs());
        match (self.classes(), self.objective()) {
            (Some(classes), _) => classes[classes.len() - outputs..].to_vec(),
            (_, Objective::Quantile { alphas }) => alphas.iter().map(f32::to_string).collect(),
            _ if labels.len() == outputs => labels.clone(),
            _ => (0..outputs).map(|output| output.to_string()).collect(),
        }
    }
}
