//! One way to learn a task: its parameters, and what is made of each many-valued category.

use boskage_tensor_core::Schema;

use super::tally::Goals;
use crate::task::{Choices, Task, Trained, Validation};
use crate::{Model, Params, Result};

/// How the trees see a many-valued categorical feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Seen {
    /// As each category's mean label and count.
    AsStatistics,
    /// As any categorical feature, split into sets.
    AsSets,
    Never,
}

#[derive(Clone, Debug)]
pub(super) struct Recipe {
    pub(super) params: Params,
    pub(super) schema: Schema,
    /// By position, the feature with the most categories first.
    pub(super) many_valued: Vec<(usize, Seen)>,
    /// Each pair in ascending order.
    pub(super) crosses: Vec<[usize; 2]>,
}

impl Recipe {
    /// What is done unless held-out rows show a better way.
    pub(super) fn new(task: &Task<'_>, params: &Params, many_valued: &[String]) -> Result<Self> {
        let schema = task.dataset.schema()?;
        // A derived feature would belong to no group of the constraints.
        let is_free = params.settings.interaction_constraints.is_empty();
        let seen = if is_free && Goals::suit(task) { Seen::AsStatistics } else { Seen::AsSets };
        let many_valued =
            many_valued.iter().filter_map(|name| Some((schema.position(name)?, seen)));
        Ok(Self {
            params: params.clone(),
            many_valued: many_valued.collect(),
            schema,
            crosses: Vec::new(),
        })
    }

    pub(super) fn features(&self, seen: Seen) -> impl Iterator<Item = usize> {
        self.many_valued.iter().filter(move |feature| feature.1 == seen).map(|feature| feature.0)
    }

    /// The features that each statistic is looked up by.
    pub(super) fn statistics(&self) -> Vec<Vec<u32>> {
        let crosses = self.crosses.iter().map(|pair| pair.map(|feature| feature as u32).to_vec());
        self.features(Seen::AsStatistics)
            .map(|feature| vec![feature as u32])
            .chain(crosses)
            .collect()
    }

    pub(super) fn trained(
        &self,
        model: Model,
        rows: usize,
        validation: Option<Validation>,
    ) -> Trained {
        let name = |feature: usize| self.schema.fields()[feature].name.clone();
        let names = |seen| {
            let mut features = Vec::from_iter(self.features(seen));
            features.sort_unstable();
            features.into_iter().map(name).collect()
        };
        let choices = Choices {
            learning_rate: self.params.settings.learning_rate,
            max_leaves: self.params.settings.max_leaves,
            ids: Vec::new(),
            unhelpful: names(Seen::Never),
            by_statistics: names(Seen::AsStatistics),
            crosses: self.crosses.iter().map(|pair| pair.map(name)).collect(),
        };
        Trained { model, rows, validation, choices }
    }
}
