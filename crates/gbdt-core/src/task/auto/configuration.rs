//! What a trial trains with: its parameters, its derived features, and the features that it drops.

use boskage_tensor_core::Schema;

use super::derive::Recipe;

use super::derive::target_sums::EncodedTargets;
use crate::task::{Choices, Member, Task, Trained, Validation};
use crate::{Model, Params, Result};

/// The most combinations that all crosses together may have, which bounds their memory.
pub(super) const MOST_COMBINATIONS: usize = 1 << 22;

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
    /// Other features that held-out rows score better without.
    pub(super) unhelpful: Vec<usize>,
    /// Numbers that the trees see only through what is derived from them.
    pub(super) hidden: Vec<usize>,
    /// What sets it apart from the best single model, if it was made as a member of an ensemble.
    pub(super) variation: Option<&'static str>,
}

/// Everything that decides a configuration's bins, so that trials can share them.
#[derive(PartialEq)]
pub(super) struct Binning {
    max_bin: usize,
    recipes: Vec<Recipe>,
    replaced: Vec<usize>,
}

impl Configuration {
    /// The configuration that the search starts from.
    pub(super) fn new(task: &Task<'_>, params: &Params, many_valued: &[String]) -> Result<Self> {
        let schema = task.dataset.schema()?;
        let mode = if params.settings.may_derive() && EncodedTargets::suit(task) {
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
            unhelpful: Vec::new(),
            hidden: Vec::new(),
            variation: None,
        })
    }

    /// Keeps trees from testing a feature. They may still test what is derived from it.
    pub(super) fn leave_out(&mut self, feature: usize) {
        match self.many_valued.iter_mut().find(|(many, _)| *many == feature) {
            Some((_, mode)) => *mode = CategoryMode::Ignored,
            None => self.unhelpful.push(feature),
        }
    }

    /// The features that were [left out](Self::leave_out), ascending.
    pub(super) fn ignored(&self) -> Vec<usize> {
        let mut all =
            Vec::from_iter(self.features(CategoryMode::Ignored).chain(self.unhelpful.clone()));
        all.sort_unstable();
        all
    }

    /// The ignored features and the hidden ones.
    pub(super) fn left_out(&self) -> Vec<usize> {
        [self.ignored(), self.hidden.clone()].concat()
    }

    /// Adds the recipes that it lacks.
    pub(super) fn derive(&mut self, recipes: impl IntoIterator<Item = Recipe>) {
        for recipe in recipes {
            if !self.derived.contains(&recipe) {
                self.derived.push(recipe);
            }
        }
    }

    /// Gives these columns of whole numbers a target encoding.
    pub(super) fn encode(&mut self, codes: &[u32]) {
        self.derive(codes.iter().map(|&at| Recipe::TargetEncoding(vec![at])));
    }

    /// The same with other random draws, unless `number` is 0.
    pub(super) fn reseeded(&self, number: u64) -> Self {
        let shifted = |seed: u64| seed.wrapping_add(number << 16);
        let mut config =
            Self { params: self.params.with_seed(shifted(self.params.seed())), ..self.clone() };
        for recipe in &mut config.derived {
            if let Recipe::Directions(_, _, seed) = recipe {
                *seed = shifted(*seed);
            }
        }
        config
    }

    pub(super) fn fits_xgboost(&self) -> bool {
        self.crosses.is_empty() && self.derived.is_empty()
    }

    pub(super) fn features(&self, mode: CategoryMode) -> impl Iterator<Item = usize> {
        self.many_valued.iter().filter(move |feature| feature.1 == mode).map(|feature| feature.0)
    }

    /// The source features of each target encoding.
    pub(super) fn encoded_sources(&self) -> Vec<Vec<u32>> {
        let crosses = self.crosses.iter().map(|pair| pair.map(|feature| feature as u32).to_vec());
        self.features(CategoryMode::TargetEncoded)
            .map(|feature| vec![feature as u32])
            .chain(crosses)
            .collect()
    }

    pub(super) fn recipes(&self) -> Vec<Recipe> {
        let encodings = self.encoded_sources().into_iter().map(Recipe::TargetEncoding);
        encodings.chain(self.derived.iter().cloned()).collect()
    }

    /// The features that a target encoding empties.
    pub(super) fn replaced(&self) -> Vec<usize> {
        if self.encoded_sources().is_empty() {
            return Vec::new();
        }
        let encoded = self.features(CategoryMode::TargetEncoded);
        encoded.chain(self.features(CategoryMode::Ignored)).collect()
    }

    pub(super) fn binning(&self) -> Binning {
        let max_bin = self.params.settings.max_bin;
        Binning { max_bin, recipes: self.recipes(), replaced: self.replaced() }
    }

    /// The outcome of a training whose best single model had this configuration.
    pub(super) fn trained(
        &self,
        (model, members): (Model, Vec<Member>),
        rows: usize,
        validation: Option<Validation>,
    ) -> Trained {
        let name = |feature: usize| self.schema.fields()[feature].name.clone();
        let names = |mut features: Vec<usize>| {
            features.sort_unstable();
            features.dedup();
            features.into_iter().map(name).collect()
        };
        let sources = |is_meant: fn(&Recipe) -> bool| {
            let sources = self.derived.iter().filter(|own| is_meant(own)).flat_map(Recipe::sources);
            names(sources.map(|at| at as usize).collect())
        };
        let choices = Choices {
            learning_rate: members[0].learning_rate,
            max_leaves: members[0].max_leaves,
            ids: Vec::new(),
            unhelpful: names(self.ignored()),
            by_statistics: names(self.features(CategoryMode::TargetEncoded).collect()),
            crosses: self.crosses.iter().map(|pair| pair.map(name)).collect(),
            dates: sources(|own| {
                matches!(own, Recipe::DatePart(..) | Recipe::DateDifference(_) | Recipe::Pair(..))
            }),
            texts: sources(Recipe::is_text),
            codes: sources(|own| matches!(own, Recipe::TargetEncoding(_))),
            members,
        };
        let warnings = validation.as_ref().map(Validation::warnings).unwrap_or_default();
        let coverage = Vec::new();
        Trained { model, rows, validation, choices, warnings, coverage, continued: None }
    }
}
