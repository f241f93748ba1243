//! Fits derived features to training rows, and extends rows by them.
//!
//! A [`Recipe`] says what to derive, a [`RecipeCache`] fits each recipe once, and an [`Extension`]
//! adds their columns to rows in memory or streamed.
//!
//! Invariant: no row's label has a part in the features that the row is trained with, except as one
//! of thousands in the few weights of learnt [`directions`].

mod columns;
mod directions;
mod extension;
mod ridge;
mod target_encoding;
pub(super) mod target_sums;
mod text;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use boskage_tensor_core::{Schema, Table};

use crate::data::check_features;
use crate::model::{DatePart, Derived, Lookup, Operation};
use crate::parallel::lock;
use crate::task::{Plan, Task};
use crate::{Params, Result};
pub use columns::may_be_text;
pub(super) use columns::{are_mostly_distinct, open_columns, usual};
pub(super) use directions::Directions;
pub(super) use extension::{Extension, without_derived};
use target_sums::{EncodedTargets, Folds};

/// The most outputs that get a linear score. Of more classes, the commonest do.
const MOST_SCORES: usize = 32;
/// The sample that says how two numbers share the credit for their pair.
const ROWS_FOR_SHARES: usize = 1024;

/// What to derive from which inputs, by their positions.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Recipe {
    /// Of one feature or, ascending, two. Each holds categories or whole numbers from 0 to 2^24.
    TargetEncoding(Vec<u32>),
    DatePart(u32, DatePart),
    DateDifference([u32; 2]),
    Pair([u32; 2], Operation),
    /// A ridge model's score for each output, from numbers and the commonest levels of categories.
    Ridge(Vec<u32>),
    /// Sums of these numbers along which the labels change, found with this seed.
    Directions(Vec<u32>, Directions, u64),
    TextScore(u32),
    TextLength(u32),
}

impl Recipe {
    pub(super) fn sources(&self) -> Vec<u32> {
        match self {
            Self::TargetEncoding(all) | Self::Ridge(all) | Self::Directions(all, ..) => all.clone(),
            Self::DateDifference(both) | Self::Pair(both, _) => both.to_vec(),
            Self::DatePart(only, _) | Self::TextScore(only) | Self::TextLength(only) => vec![*only],
        }
    }

    pub(super) fn is_text(&self) -> bool {
        matches!(self, Self::TextScore(_) | Self::TextLength(_))
    }

    /// About how many features it adds, for a task of this many encoded targets.
    pub(super) fn width(&self, targets: usize) -> usize {
        match self {
            Self::TargetEncoding(_) => targets + 1,
            Self::Ridge(_) | Self::TextScore(_) => targets,
            Self::Directions(..) => directions::WIDTH,
            _ => 1,
        }
    }

    /// About the most bytes that fitting it takes, unless it is a target encoding.
    pub(super) fn bytes(&self, task: &Task<'_>, inputs: &Schema) -> usize {
        match self {
            Self::TextScore(source) => text::bytes(&inputs.fields()[*source as usize], task),
            Self::Ridge(_) => ridge::BYTES,
            Self::Directions(..) => directions::BYTES,
            _ => 0,
        }
    }
}

/// A recipe as it was fitted. Clones share their tables.
#[derive(Clone)]
struct Derivation {
    derived: Arc<Derived>,
    /// The names of its features.
    names: Vec<String>,
    /// The values that its own training rows get, if it was fitted to their labels.
    out_of_fold: Option<Arc<OutOfFold>>,
}

enum OutOfFold {
    /// By category and fold.
    Lookup(Arc<Folds>, Lookup),
    /// What was fitted without each fold.
    ByFold(Arc<Folds>, Vec<Derived>),
    /// Each feature's value in every row.
    Columns(Vec<Vec<f32>>),
}

impl Derivation {
    fn new(derived: Derived, names: Vec<String>, out_of_fold: Option<OutOfFold>) -> Self {
        Self { derived: Arc::new(derived), names, out_of_fold: out_of_fold.map(Arc::new) }
    }

    /// Whether its features have these names, but for the primes that set them apart from others.
    fn is_named(&self, names: &[String]) -> bool {
        self.names.iter().map(|name| name.trim_end_matches('\'')).eq(names)
    }
}

/// The recipes that have been fitted to one set of training rows, for its trials to share.
pub(super) struct RecipeCache {
    seed: u64,
    unseen_with_bulk: bool,
    /// It is never locked during a fit, because a waiting thread may start another trial.
    known: Mutex<BTreeMap<Recipe, Derivation>>,
}

impl RecipeCache {
    pub(super) fn new(params: &Params) -> Self {
        let unseen_with_bulk = params.settings.unseen_with_bulk;
        Self { seed: params.seed(), unseen_with_bulk, known: Mutex::default() }
    }

    /// Forgets the recipes that are not to be kept.
    pub(super) fn retain(&self, is_kept: impl Fn(&Recipe) -> bool) {
        lock(&self.known).retain(|recipe, _| is_kept(recipe));
    }

    /// The extension by these recipes, which are fitted unless they have been. Trees will not test
    /// the `replaced` inputs. `None` if the rows are to stay as they are.
    pub(super) fn extension(
        &self,
        recipes: &[Recipe],
        replaced: &[usize],
        inputs: &Schema,
        train: &Task<'_>,
        plan: &Plan<'_>,
    ) -> Result<Option<Extension>> {
        if recipes.is_empty() && !inputs.fields().iter().any(|field| field.is_free_text()) {
            return Ok(None);
        }
        let mut lacking = recipes.to_vec();
        lacking.retain(|recipe| !lock(&self.known).contains_key(recipe));
        let inputs = extension::without_free_texts(inputs);
        if !lacking.is_empty() {
            let rows = TrainingRows::new(train, &inputs, self.seed, plan)?;
            let fitted = rows.fit(&lacking, self.unseen_with_bulk)?;
            lock(&self.known).extend(lacking.into_iter().zip(fitted));
        }
        let derivations = recipes.iter().map(|recipe| lock(&self.known)[recipe].clone()).collect();
        Ok(Some(Extension::new(inputs, derivations, replaced)))
    }
}

/// The rows that recipes are fitted to.
struct TrainingRows<'a> {
    task: &'a Task<'a>,
    inputs: &'a Schema,
    folds: Arc<Folds>,
    plan: &'a Plan<'a>,
}

impl<'a> TrainingRows<'a> {
    fn new(task: &'a Task<'a>, inputs: &'a Schema, seed: u64, plan: &'a Plan<'a>) -> Result<Self> {
        task.dataset.targets().check(task.own_rows())?;
        Ok(Self { task, inputs, folds: Arc::new(Folds::new(task, seed)?), plan })
    }

    fn fit(&self, recipes: &[Recipe], unseen_with_bulk: bool) -> Result<Vec<Derivation>> {
        let encoded = Vec::from_iter(recipes.iter().filter_map(|recipe| match recipe {
            Recipe::TargetEncoding(sources) => Some(sources.clone()),
            _ => None,
        }));
        let mut encodings = target_encoding::fit(self, &encoded, unseen_with_bulk)?.into_iter();
        let has_pairs = recipes.iter().any(|recipe| matches!(recipe, Recipe::Pair(..)));
        let sample = has_pairs.then(|| self.task.sample(ROWS_FOR_SHARES, 0)).transpose()?;
        let fit = |recipe: &Recipe| {
            let (derived, name) = match *recipe {
                Recipe::TargetEncoding(_) => return Ok(encodings.next().expect("each was fitted")),
                Recipe::Ridge(ref sources) => return ridge::fit(self, sources),
                Recipe::Directions(ref sources, how, seed) => {
                    return directions::fit(self, sources, how, seed);
                }
                Recipe::TextScore(source) => return text::fit(self, source),
                Recipe::DatePart(source, part) => (
                    Derived::DatePart { source, part },
                    format!("{}({})", part.name(), self.name(source)),
                ),
                Recipe::DateDifference(sources) => (
                    Derived::DateDifference { sources },
                    format!("days({})", sources.map(|at| self.name(at)).join(" - ")),
                ),
                Recipe::Pair(sources, operation) => {
                    let sample = sample.as_ref().expect("it was taken for the pairs");
                    let first_share =
                        operation.first_share(sources.map(|at| sample.feature(at as usize)));
                    let name =
                        sources.map(|at| self.name(at)).join(&format!(" {} ", operation.symbol()));
                    (Derived::Pair { sources, operation, first_share }, name)
                }
                Recipe::TextLength(source) => {
                    (Derived::TextLength { source }, format!("length({})", self.name(source)))
                }
            };
            Ok(Derivation::new(derived, vec![name], None))
        };
        recipes.iter().map(fit).collect()
    }

    fn name(&self, input: u32) -> &str {
        &self.inputs.fields()[input as usize].name
    }

    /// Such as `score(review)`, or `score of setosa(review)` where there are several targets.
    fn score_names(&self, targets: &EncodedTargets<'_>, what: &str, of: &str) -> Vec<String> {
        let name = |at| match targets.name(at, self.task) {
            Some(target) => format!("{what} of {target}({of})"),
            None => format!("{what}({of})"),
        };
        (0..targets.len()).map(name).collect()
    }

    /// One pass over the inputs, whose values have been checked.
    fn for_each_table(&self, mut visit: impl FnMut(usize, &Table)) -> Result<()> {
        self.plan.options().check_cancelled()?;
        self.task.dataset.features.for_each_table(self.inputs, |first, table| {
            check_features(table.into(), self.inputs, first)?;
            visit(first, table);
            Ok(())
        })
    }
}
