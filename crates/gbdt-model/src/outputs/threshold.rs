//! The probability from which a row is given the positive class.

use crate::{Link, Model, ModelError, ModelParts};

impl Model {
    /// The same model, which gives the positive class from this probability on.
    ///
    /// # Errors
    /// When the model does not give the probability of one of two classes, or the threshold is not
    /// from 0 to 1.
    pub fn with_threshold(&self, threshold: f32) -> Result<Self, ModelError> {
        let mut parts = self.parts().clone();
        parts.threshold = Some(threshold);
        match parts.threshold_fault() {
            Some(reason) => Err(ModelError::Threshold { reason }),
            None => Ok(Self::unchecked(parts)),
        }
    }
}

impl ModelParts {
    /// Whether a threshold can turn its predictions into one of two classes.
    pub fn takes_threshold(&self) -> bool {
        self.objective.has_two_classes() && self.intercepts.len() == 1 && self.link != Link::Step
    }

    /// Whether one prediction, a probability or else log-odds, stands for the positive class.
    pub(crate) fn is_positive(&self, prediction: f32) -> bool {
        match (self.threshold, self.link) {
            (None, Link::Identity) => prediction > 0.0,
            (None, _) => prediction > 0.5,
            (Some(threshold), Link::Identity) => {
                let mut probability = [prediction];
                Link::Sigmoid.apply(&mut probability, 1);
                probability[0] >= threshold
            }
            (Some(threshold), _) => prediction >= threshold,
        }
    }

    pub(crate) fn threshold_fault(&self) -> Option<String> {
        match self.threshold? {
            _ if !self.takes_threshold() => Some(format!(
                "a threshold needs the probability of one of two classes, which this model of {} \
                 does not give",
                self.objective.name()
            )),
            0.0..=1.0 => None,
            other => Some(format!("a threshold is a probability from 0 to 1, not {other}")),
        }
    }
}
