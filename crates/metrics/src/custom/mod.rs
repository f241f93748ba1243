//! Metrics of your own, from named states: merging, syncing and saving come with them.

mod reduction;
mod states;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Error, Metric};
pub use reduction::Reduction;
use states::SavedStates;
pub use states::{StateDict, States};

/// What is particular to a metric of your own. [`Custom`] makes it a [`Metric`].
///
/// ```
/// use boskage_metrics::{Custom, Definition, Error, Metric, Reduction, States};
/// use ndarray::arr0;
///
/// #[derive(Clone)]
/// struct WorstError;
///
/// impl Definition for WorstError {
///     type Input<'a> = (f64, f64);
///     type Output = f64;
///     fn declare(&self, states: &mut States) -> Result<(), Error> {
///         states.add("worst", arr0(0.0), Reduction::Max)
///     }
///     fn update(&self, states: &mut States, (guess, truth): &(f64, f64)) -> Result<(), Error> {
///         Ok(states["worst"].mapv_inplace(|worst| worst.max((guess - truth).abs())))
///     }
///     fn compute(&self, states: &States) -> f64 { states["worst"].sum() }
/// }
///
/// let mut metric = Custom::new(WorstError)?;
/// metric.par_update([(1.0, 1.5), (4.0, 1.0)], |part, pair| part.update(&pair))?;
/// assert_eq!(metric.compute(), 3.0);
/// # Ok::<(), Error>(())
/// ```
pub trait Definition: Clone {
    /// What one update takes.
    type Input<'a>: ?Sized;
    /// What the metric reports.
    type Output;

    /// Adds the metric's states.
    ///
    /// # Errors
    /// When a name repeats.
    fn declare(&self, states: &mut States) -> Result<(), Error>;

    /// Takes in a batch.
    ///
    /// # Errors
    /// As you choose; any change already made to the states is undone.
    fn update(&self, states: &mut States, input: &Self::Input<'_>) -> Result<(), Error>;

    /// The value, from states that have been reduced over any merged metrics.
    fn compute(&self, states: &States) -> Self::Output;
}

/// The [`Metric`] of a [`Definition`]. It can be saved and synced if the definition implements
/// serde's traits.
///
/// Its states are ordinary floats, so unlike the catalogue's, a sum that is not of whole numbers
/// may differ in its last bits with the batching.
#[derive(Clone, Debug)]
pub struct Custom<D> {
    definition: D,
    states: States,
}

impl<D: Definition> Custom<D> {
    /// A metric whose states have their defaults.
    ///
    /// # Errors
    /// As [`Definition::declare`].
    pub fn new(definition: D) -> Result<Self, Error> {
        let mut states = States::default();
        definition.declare(&mut states)?;
        Ok(Self { definition, states: states.fresh() })
    }

    /// The states of this metric's own updates, without those merged into it.
    pub fn states(&self) -> &States {
        &self.states
    }

    /// The persistent states by name, reduced over any merged metrics.
    pub fn state_dict(&self) -> StateDict {
        self.states.reduced().to_dict()
    }

    /// Replaces the persistent states.
    ///
    /// # Errors
    /// Unless the dictionary holds exactly the persistent states, each in its declared shape.
    pub fn load_state_dict(&mut self, dict: StateDict) -> Result<(), Error> {
        self.states.load_dict(dict)
    }
}

impl<D: Definition> Metric for Custom<D> {
    type Input<'a> = D::Input<'a>;
    type Output = D::Output;

    fn fresh(&self) -> Self {
        Self { definition: self.definition.clone(), states: self.states.fresh() }
    }

    fn update(&mut self, input: &Self::Input<'_>) -> Result<(), Error> {
        self.states.transact(|states| self.definition.update(states, input))
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        self.states.merge(&other.states)
    }

    fn compute(&self) -> D::Output {
        self.definition.compute(&self.states.reduced())
    }

    /// Updates twice, because merging is not the same as updating for every reduction.
    fn forward(&mut self, input: &Self::Input<'_>) -> Result<D::Output, Error> {
        let value = self.of(input)?;
        self.update(input).map(|()| value)
    }
}

#[derive(Serialize, Deserialize)]
struct Saved<D> {
    definition: D,
    states: SavedStates,
}

impl<D: Serialize> Serialize for Custom<D> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Saved { definition: &self.definition, states: self.states.save() }.serialize(to)
    }
}

impl<'de, D: Definition + Deserialize<'de>> Deserialize<'de> for Custom<D> {
    fn deserialize<F: Deserializer<'de>>(from: F) -> Result<Self, F::Error> {
        let Saved { definition, states } = Saved::deserialize(from)?;
        let mut metric = Self::new(definition).map_err(de::Error::custom)?;
        metric.states.restore(states).map_err(de::Error::custom)?;
        Ok(metric)
    }
}
