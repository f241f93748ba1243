//! Trained models: what users hold, score, explain and store.
//!
//! Invariant: a row's margin is its `f32` intercept plus its leaves, added in `f32` in tree order,
//! and then any label origin. Every way of scoring keeps that order, so they all agree to the bit.

use std::fmt;
use std::sync::{Arc, OnceLock};

use boskage_tensor_core::Schema;

use crate::inputs::Inputs;
use crate::{ModelError, ModelParts, Objective, Tree, score};

/// A trained ensemble of trees. It never changes, and its clones share their memory.
#[derive(Clone)]
pub struct Model(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    parts: ModelParts,
    inputs: Inputs,
    pub(crate) for_f64_input: OnceLock<Model>,
    pub(crate) spread: OnceLock<Model>,
    pub(crate) layouts: score::Layouts,
}

impl Model {
    /// Checks the parts and makes a model of them.
    ///
    /// # Errors
    /// When they contradict each other, or a tree is malformed.
    pub fn new(parts: ModelParts) -> Result<Self, ModelError> {
        parts.check()?;
        Ok(Self::unchecked(parts))
    }

    /// For parts that come from a model's own by a change that keeps them valid.
    pub(crate) fn unchecked(parts: ModelParts) -> Self {
        let (inputs, layouts) = (Inputs::new(&parts), score::Layouts::new(&parts));
        let (for_f64_input, spread) = Default::default();
        Self(Arc::new(Shared { parts, inputs, layouts, for_f64_input, spread }))
    }

    /// Everything that the model holds.
    pub fn parts(&self) -> &ModelParts {
        &self.0.parts
    }

    /// The parts again, which are copied only if a clone shares them.
    pub fn into_parts(self) -> ModelParts {
        Arc::try_unwrap(self.0).map_or_else(|shared| shared.parts.clone(), |own| own.parts)
    }

    /// The inputs: the name of each column that rows must have, and the rule for its cells.
    pub fn schema(&self) -> &Schema {
        &self.inputs().schema
    }

    /// How many columns an array must have. That is more than the inputs if the model has
    /// [`Positions`](crate::Positions).
    pub fn width(&self) -> usize {
        self.parts().positions.as_ref().map_or(self.schema().len(), |positions| positions.width)
    }

    pub(crate) fn inputs(&self) -> &Inputs {
        &self.0.inputs
    }

    /// The loss that the model was trained on.
    pub fn objective(&self) -> &Objective {
        &self.parts().objective
    }

    /// How many values it predicts for a row: one per target, quantile or class, but only one for
    /// two classes.
    pub fn outputs(&self) -> usize {
        self.parts().intercepts.len()
    }

    /// The number of boosting rounds.
    pub fn rounds(&self) -> usize {
        self.parts().rounds.len()
    }

    /// The trees, in the order in which their leaves are added.
    pub fn trees(&self) -> impl Iterator<Item = &Tree> + Clone {
        self.parts().trees()
    }
}

impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        self.parts() == other.parts()
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("objective", self.objective())
            .field("features", &self.schema().len())
            .field("outputs", &self.outputs())
            .field("rounds", &self.rounds())
            .finish_non_exhaustive()
    }
}
