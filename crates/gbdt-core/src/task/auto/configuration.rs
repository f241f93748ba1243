//! One way to learn a task: its parameters, and what is made of each many-valued category.

use boskage_tensor_core::Schema;

use super::derive::Recipe;
use super::target_sums::EncodedTargets;
use crate::task::{Choices, Task, Trained, Validation};
use crate::{Model, Params, Result};

/// How the trees see a many-valued categorical feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CategoryMode {
    /// By target encoding: as each category's mean label and count.
    TargetEncoded,
    /// As any categorical feature, split into sets.
    Sets,
    Ignored,
}

#[derive(Clone, Debug)]
pub(super) struct Configuration {
    pub(super) params: Params,
    pub(super) schema: Schema,
    /// By position, the feature with the most categories first.
    pub(super) many_valued: Vec<(usize, CategoryMode)>,
    /// Each pair in ascending order.
    pub(super) crosses: Vec<[usize; 2]>,
    /// What is derived besides the target encodings.
    pub(super) derived: Vec<Recipe>,
}

/// All that a configuration's binned rows depend on.
#[derive(PartialEq)]
pub(super) struct Binning {
    max_bin: usize,
    recipes: Vec<Recipe>,
    replaced: Vec<usize>,
}

impl Configuration {
    /// What is done unless held-out rows show a better way.
    pub(super) fn new(task: &Task<'_>, params: &Params, many_valued: &[String]) -> Result<Self> {
        let schema = task.dataset.schema()?;
        // A derived feature would belong to no group of the constraints, and have no weight.
        let settings = &params.settings;
        let is_free =
            settings.interaction_constraints.is_empty() && settings.feature_weights.is_empty();
        let mode = if is_free && EncodedTargets::suit(task) {
            CategoryMode::TargetEncoded
        } else {
            CategoryMode::Sets
        };
        let many_valued =
            many_valued.iter().filter_map(|name| Some((schema.position(name)?, mode)));
        Ok(Self {
            params: params.clone(),
            many_valued: many_valued.collect(),
            schema,
            crosses: Vec::new(),
            derived: Vec::new(),
        })
    }

    pub(super) fn features(&self, mode: CategoryMode) -> impl Iterator<Item = usize> {
        self.many_valued.iter().filter(move |feature| feature.1 == mode).map(|feature| feature.0)
    }

    /// The features that each statistic is looked up by.
    pub(super) fn statistics(&self) -> Vec<Vec<u32>> {
        let crosses = self.crosses.iter().map(|pair| pair.map(|feature| feature as u32).to_vec());
        self.features(CategoryMode::TargetEncoded)
            .map(|feature| vec![feature as u32])
            .chain(crosses)
            .collect()
    }

    pub(super) fn recipes(&self) -> Vec<Recipe> {
        let encodings = self.statistics().into_iter().map(Recipe::TargetEncoding);
        encodings.chain(self.derived.iter().cloned()).collect()
    }

    /// The features that a target encoding empties.
    pub(super) fn replaced(&self) -> Vec<usize> {
        if self.statistics().is_empty() {
            return Vec::new();
        }
        let encoded = self.features(CategoryMode::TargetEncoded);
        encoded.chain(self.features(CategoryMode::Ignored)).collect()
    }

    pub(super) fn binning(&self) -> Binning {
        let max_bin = self.params.settings.max_bin;
        Binning { max_bin, recipes: self.recipes(), replaced: self.replaced() }
    }

    pub(super) fn trained(
        &self,
        model: Model,
        rows: usize,
        validation: Option<Validation>,
    ) -> Trained {
        let name = |feature: usize| self.schema.fields()[feature].name.clone();
        let names = |mode| {
            let mut features = Vec::from_iter(self.features(mode));
            features.sort_unstable();
            features.into_iter().map(name).collect()
        };
        let choices = Choices {
            learning_rate: self.params.settings.learning_rate,
            max_leaves: self.params.settings.max_leaves,
            ids: Vec::new(),
            unhelpful: names(CategoryMode::Ignored),
            by_statistics: names(CategoryMode::TargetEncoded),
            crosses: self.crosses.iter().map(|pair| pair.map(name)).collect(),
        };
        let warnings = validation.as_ref().map(Validation::warnings).unwrap_or_default();
        Trained {
            model,
            rows,
            validation,
            choices,
            warnings,
            coverage: Vec::new(),
            continued: None,
        }
    }
}
