//! Puts statistics of the labels in the place of many-valued categories.
//!
//! The trainer sees the task's columns, with the replaced ones emptied, and then the derived ones.

use std::sync::Arc;

use boskage_tensor_core::{Field, Kind, Schema, Table};
use rayon::prelude::*;

use super::recipe::{Recipe, Seen};
use super::room;
use super::tally::{Folds, Goals, Tally, in_fold};
use crate::data::{check_features, column};
use crate::model::{Lookup, Statistic, category_key};
use crate::task::{Plan, Task};
use crate::train::joint_schema;
use crate::{Features, Model, Result};

pub(super) struct Encoding(Arc<Tables>);

struct Tables {
    inputs: Schema,
    /// The inputs and then the derived features.
    schema: Schema,
    /// The inputs that no tree tests.
    emptied: Vec<usize>,
    statistics: Vec<Statistic>,
    /// For each statistic, what the rows that it was taken from see of it.
    by_fold: Option<(Folds, Vec<Lookup>)>,
}

impl Encoding {
    /// `None` if the recipe has no statistics.
    pub(super) fn of_recipe(
        recipe: &Recipe,
        train: &Task<'_>,
        plan: &Plan<'_>,
    ) -> Result<Option<Self>> {
        let (sources, inputs) = (recipe.statistics(), recipe.schema.clone());
        if sources.is_empty() {
            return Ok(None);
        }
        let folds = Folds::new(train, recipe.params.seed());
        let (statistics, by_fold) = tally(train, &inputs, sources, &folds, plan)?;
        let schema = with_derived(&inputs, &statistics, train);
        let emptied =
            recipe.features(Seen::AsStatistics).chain(recipe.features(Seen::Never)).collect();
        let by_fold = Some((folds, by_fold));
        Ok(Some(Self(Arc::new(Tables { inputs, schema, emptied, statistics, by_fold }))))
    }

    /// For a model that is continued, if it has statistics. Rows that are many enough to replace them
    /// do, because they may be the very rows that they came from, and would see their own labels.
    pub(super) fn of_model(
        model: &Model,
        train: &Task<'_>,
        seed: u64,
        plan: &Plan<'_>,
    ) -> Result<Option<Self>> {
        let (known, derived) =
            (&model.parts().statistics, &model.parts().schema.fields()[model.schema().len()..]);
        if known.is_empty() {
            return Ok(None);
        }
        let inputs = joint_schema(model, &train.dataset)?;
        let schema = Schema::new([inputs.fields(), derived].concat());
        let sources = Vec::from_iter(known.iter().map(|known| known.sources.clone()));
        let emptied =
            sources.iter().filter(|all| all.len() == 1).map(|only| only[0] as usize).collect();
        let folds = Folds::new(train, seed);
        let (anew, by_fold) = tally(train, &inputs, sources, &folds, plan)?;
        // Other rows may have other commonest classes.
        let can_replace = with_derived(&inputs, &anew, train) == schema
            && covers_half(&anew[0].table, &known[0].table);
        let (statistics, by_fold) =
            if can_replace { (anew, Some((folds, by_fold))) } else { (known.clone(), None) };
        Ok(Some(Self(Arc::new(Tables { inputs, schema, emptied, statistics, by_fold }))))
    }

    pub(super) fn replaced(&self) -> impl Iterator<Item = usize> {
        self.0.emptied.iter().copied()
    }

    /// The rows that the encoding was made for.
    pub(super) fn for_training<'t>(&self, train: &'t Task<'_>) -> Result<Task<'t>> {
        self.apply(train, true)
    }

    pub(super) fn for_scoring<'t>(&self, valid: &'t Task<'_>) -> Result<Task<'t>> {
        self.apply(valid, false)
    }

    fn apply<'t>(&self, task: &'t Task<'_>, is_training: bool) -> Result<Task<'t>> {
        let tables = Arc::clone(&self.0);
        let mapping =
            Arc::new(move |first, batch: &Table| tables.derive(batch, first, is_training));
        let features = task.dataset.features.mapped(&self.0.inputs, &self.0.schema, mapping)?;
        Ok(task.with_features(features))
    }

    pub(super) fn into_statistics(self) -> Vec<Statistic> {
        Arc::try_unwrap(self.0)
            .map_or_else(|shared| shared.statistics.clone(), |own| own.statistics)
    }
}

impl Tables {
    fn derive(&self, batch: &Table, first_row: usize, is_training: bool) -> Result<Table> {
        check_features(batch.into(), &self.inputs, first_row)?;
        let rows = batch.rows();
        let by_fold = self.by_fold.as_ref().filter(|_| is_training);
        let folds = by_fold.map(|(folds, _)| {
            Vec::from_iter((first_row..first_row + rows).map(|row| folds.of(row)))
        });
        let columns_of = |(at, statistic): (usize, &Statistic)| {
            let mut columns =
                Vec::from_iter((0..statistic.width()).map(|_| Vec::with_capacity(rows)));
            let table = by_fold.map_or(&statistic.table, |(_, tables)| &tables[at]);
            for row in 0..rows {
                let key = category_key(&statistic.sources, |feature| batch.values(feature)[row]);
                let key =
                    key.map(|key| folds.as_ref().map_or(key, |folds| in_fold(key, folds[row])));
                columns
                    .iter_mut()
                    .zip(table.get(key))
                    .for_each(|(column, value)| column.push(value));
            }
            columns
        };
        let derived: Vec<Vec<f32>> =
            self.statistics.par_iter().enumerate().flat_map_iter(columns_of).collect();

        let emptied = self.emptied.iter().map(|&at| (at, vec![f32::NAN; rows]));
        let new = emptied.chain((self.inputs.len()..).zip(derived)).fold(
            Table::builder(),
            |table, (at, values)| {
                let Field { name, kind, .. } = &self.schema.fields()[at];
                table.column(name, kind.clone(), values)
            },
        );
        let names = Vec::from_iter(self.emptied.iter().map(|&at| &self.inputs.fields()[at].name));
        Ok(batch.without(&names)?.beside(&new.build()?)?.align(&self.schema)?.table)
    }
}

/// Whether, category by category, `new` has counted at least half of the rows that `old` has.
fn covers_half(new: &Lookup, old: &Lookup) -> bool {
    let count = |table: &Lookup, &key: &u64| f64::from(table.get(Some(key)).last().unwrap_or(0.0));
    let covered: f64 = old.keys.iter().map(|key| count(new, key).min(count(old, key))).sum();
    2.0 * covered >= old.keys.iter().map(|key| count(old, key)).sum()
}

/// Takes one pass over all the task's rows, or under a memory limit as many as keep it small.
fn tally(
    task: &Task<'_>,
    inputs: &Schema,
    sources: Vec<Vec<u32>>,
    folds: &Folds,
    plan: &Plan<'_>,
) -> Result<(Vec<Statistic>, Vec<Lookup>)> {
    task.dataset.targets().check(task.rows())?;
    let (goals, mut rest, mut all) =
        (Goals::new(task), &sources[..], <(Vec<_>, Vec<_>)>::default());
    while !rest.is_empty() {
        let count =
            plan.memory.map_or(rest.len(), |_| room::tallied_together(rest, inputs, task.rows()));
        let together = rest.split_off(..count).expect("they were counted");
        let mut tallies = Vec::from_iter(together.iter().cloned().map(Tally::new));
        add_rows(&mut tallies, task, inputs, folds, &goals)?;
        all.par_extend(tallies.into_par_iter().map(|tally| tally.finish(goals.len())));
    }
    Ok(all)
}

fn add_rows(
    tallies: &mut [Tally],
    task: &Task<'_>,
    inputs: &Schema,
    folds: &Folds,
    goals: &Goals<'_>,
) -> Result<()> {
    task.dataset.features.aligned(inputs)?.for_each_batch(|first, batch| {
        if batch.columns() != inputs.len() || matches!(batch, Features::Sparse(_)) {
            // Deriving the columns refuses these.
            return Ok(());
        }
        let folds = Vec::from_iter((first..first + batch.rows()).map(|row| folds.of(row)));
        tallies.par_iter_mut().for_each(|tally| {
            let columns =
                Vec::from_iter(tally.sources.iter().map(|&at| column(batch, at as usize)));
            let places = &[0, 1][..columns.len()];
            for (row, &fold) in folds.iter().enumerate() {
                if let Some(key) = category_key(places, |at| columns[at][row]) {
                    tally.add(in_fold(key, fold), first + row, goals);
                }
            }
        });
        Ok(())
    })
}

/// The inputs and then names such as `mean(shop)` and `count(shop × day)`.
fn with_derived(inputs: &Schema, statistics: &[Statistic], task: &Task<'_>) -> Schema {
    let (goals, labels) = (Goals::new(task), &task.columns().labels);
    let goal = |at: usize| match (&goals.classes, task.classes()) {
        (Some(classes), Some(names)) => format!("share of {}", names[classes[at]]),
        _ if goals.len() > 1 => {
            format!("mean of {}", labels.get(at).cloned().unwrap_or(at.to_string()))
        }
        _ => "mean".to_owned(),
    };
    let mut fields = inputs.fields().to_vec();
    for statistic in statistics {
        let sources =
            statistic.sources.iter().map(|&at| inputs.fields()[at as usize].name.as_str());
        let sources = Vec::from_iter(sources).join(" × ");
        for what in (0..goals.len()).map(goal).chain(["count".to_owned()]) {
            let mut name = format!("{what}({sources})");
            while fields.iter().any(|field| field.name == name) {
                name.push('\'');
            }
            fields.push(Field::new(name, Kind::Number));
        }
    }
    Schema::new(fields)
}
