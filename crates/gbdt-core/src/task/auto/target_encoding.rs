//! Target encoding: puts statistics of the labels in the place of many-valued categories.
//!
//! The trainer sees the task's columns, with the replaced ones emptied, and then the derived ones.

use std::sync::Arc;

use boskage_tensor_core::{Field, Kind, Schema, Table};
use rayon::prelude::*;

use super::configuration::Configuration;
use super::memory;
use super::target_sums::{EncodedTargets, Folds, TargetSums, in_fold};
use crate::data::{check_features, column};
use crate::model::{Lookup, TargetEncoding, category_key};
use crate::task::{Plan, Task};
use crate::train::joint_schema;
use crate::{Features, Model, Params, Result};

/// Clones share their tables.
#[derive(Clone)]
pub(super) struct TargetEncoder {
    inputs: Schema,
    /// The inputs and then the derived features.
    schema: Schema,
    /// The inputs that no tree tests.
    pub(super) replaced: Vec<usize>,
    pub(super) statistics: Arc<Vec<TargetEncoding>>,
    /// For each statistic, what the rows that it was taken from see of it.
    out_of_fold: Option<Arc<(Folds, Vec<Lookup>)>>,
}

impl TargetEncoder {
    /// `None` if the configuration encodes no feature.
    pub(super) fn of_config(
        config: &Configuration,
        train: &Task<'_>,
        plan: &Plan<'_>,
    ) -> Result<Option<Self>> {
        let sources = config.statistics();
        if sources.is_empty() {
            return Ok(None);
        }
        let inputs = config.schema.clone();
        train.dataset.targets().check(train.rows())?;
        let targets = EncodedTargets::new(train);
        let folds = Folds::new(train, config.params.seed());
        let with_bulk = config.params.settings.unseen_with_bulk;
        let finish = |sums: TargetSums| sums.finish(&targets, with_bulk);
        let (statistics, by_fold) =
            tables(train, &inputs, &sources, &folds, &targets, plan, finish)?;
        Ok(Some(Self {
            schema: with_derived(&inputs, &statistics, &targets, train),
            inputs,
            replaced: config.replaced(),
            statistics: Arc::new(statistics),
            out_of_fold: Some(Arc::new((folds, by_fold))),
        }))
    }

    /// For a model that is continued, if it has statistics. It keeps them, so that its trees go on
    /// seeing what they saw.
    pub(super) fn of_model(
        model: &Model,
        train: &Task<'_>,
        params: &Params,
        plan: &Plan<'_>,
    ) -> Result<Option<Self>> {
        let known = &model.parts().statistics;
        if known.is_empty() {
            return Ok(None);
        }
        let inputs = joint_schema(model, &train.dataset)?;
        let derived = &model.parts().schema.fields()[inputs.len()..];
        let schema = Schema::new([inputs.fields(), derived].concat());
        let sources = Vec::from_iter(known.iter().map(|known| known.sources.clone()));
        let replaced = sources.iter().filter(|all| all.len() == 1).map(|only| only[0] as usize);
        let replaced = replaced.collect();
        train.dataset.targets().check(train.rows())?;
        let targets = EncodedTargets::new(train);
        // Other rows may have other commonest classes.
        if with_derived(&inputs, known, &targets, train) != schema {
            let statistics = Arc::new(known.clone());
            return Ok(Some(Self { inputs, schema, replaced, statistics, out_of_fold: None }));
        }
        let folds = Folds::new(train, params.seed());
        let finish = |sums: TargetSums| {
            let stored = known.iter().find(|stored| stored.sources == sums.sources);
            sums.continuing(&stored.expect("the sources are the model's").table, &targets)
        };
        let (statistics, by_fold) =
            tables(train, &inputs, &sources, &folds, &targets, plan, finish)?;
        let out_of_fold = Some(Arc::new((folds, by_fold)));
        Ok(Some(Self { inputs, schema, replaced, statistics: Arc::new(statistics), out_of_fold }))
    }

    /// The rows that the encoding was made for.
    pub(super) fn for_training<'t>(&self, train: &'t Task<'_>) -> Result<Task<'t>> {
        self.clone().apply(train)
    }

    pub(super) fn for_scoring<'t>(&self, valid: &'t Task<'_>) -> Result<Task<'t>> {
        Self { out_of_fold: None, ..self.clone() }.apply(valid)
    }

    fn apply<'t>(self, task: &'t Task<'_>) -> Result<Task<'t>> {
        let (from, to) = (self.inputs.clone(), self.schema.clone());
        let mapping = Arc::new(move |first, batch: &Table| self.derive(batch, first));
        Ok(task.with_features(task.dataset.features.mapped(&from, &to, mapping)?))
    }

    /// `batch` has the inputs, under their own rules.
    fn derive(&self, batch: &Table, first_row: usize) -> Result<Table> {
        check_features(batch.into(), &self.inputs, first_row)?;
        let rows = batch.rows();
        let out_of_fold = self.out_of_fold.as_deref();
        let folds = out_of_fold.map(|(folds, _)| folds.of_rows(first_row, rows));
        let columns_of = |(at, statistic): (usize, &TargetEncoding)| {
            let table = out_of_fold.map_or(&statistic.table, |(_, tables)| &tables[at]);
            let mut columns = Vec::from_iter((0..table.width).map(|_| Vec::with_capacity(rows)));
            for row in 0..rows {
                let key = category_key(&statistic.sources, |feature| batch.encoded(feature)[row]);
                let key = match &folds {
                    Some(folds) => key.map(|key| in_fold(key, folds[row])),
                    None => key,
                };
                for (column, value) in columns.iter_mut().zip(table.get(key)) {
                    column.push(value);
                }
            }
            columns
        };
        let derived: Vec<Vec<f32>> =
            self.statistics.par_iter().enumerate().flat_map_iter(columns_of).collect();

        let emptied = self.replaced.iter().map(|&at| (at, vec![f32::NAN; rows]));
        let kept = (0..self.inputs.len()).filter(|at| !self.replaced.contains(at));
        // The place in the schema of each column, the kept ones first.
        let mut places = Vec::from_iter(kept);
        let kept = batch.select(places.iter().copied());
        let mut new = Table::builder();
        for (at, values) in emptied.chain((self.inputs.len()..).zip(derived)) {
            new = new.field(self.schema.fields()[at].clone(), values);
            places.push(at);
        }
        let mut order = Vec::from_iter(0..places.len());
        order.sort_unstable_by_key(|&column| places[column]);
        Ok(kept.beside(&new.build()?)?.select(order))
    }
}

/// What `finish` makes of the sums of each source. It takes one pass over all the task's rows, or
/// under a memory limit as many as keep it small.
fn tables(
    train: &Task<'_>,
    inputs: &Schema,
    mut sources: &[Vec<u32>],
    folds: &Folds,
    targets: &EncodedTargets<'_>,
    plan: &Plan<'_>,
    finish: impl Fn(TargetSums) -> (TargetEncoding, Lookup) + Sync,
) -> Result<(Vec<TargetEncoding>, Vec<Lookup>)> {
    let mut tables = (Vec::new(), Vec::new());
    while !sources.is_empty() {
        plan.options().check_cancelled()?;
        let count = match plan.memory {
            Some(_) => memory::summed_together(sources, inputs, train.rows()),
            None => sources.len(),
        };
        let together = sources.split_off(..count).expect("they were counted");
        let mut sums = Vec::from_iter(together.iter().cloned().map(TargetSums::new));
        add_rows(&mut sums, train, inputs, folds, targets)?;
        tables.par_extend(sums.into_par_iter().map(&finish));
    }
    Ok(tables)
}

fn add_rows(
    all_sums: &mut [TargetSums],
    task: &Task<'_>,
    inputs: &Schema,
    folds: &Folds,
    targets: &EncodedTargets<'_>,
) -> Result<()> {
    task.dataset.features.aligned(inputs)?.for_each_batch(|first, batch| {
        if batch.columns() != inputs.len() || matches!(batch, Features::Sparse(_)) {
            // Deriving the columns refuses these.
            return Ok(());
        }
        let folds = folds.of_rows(first, batch.rows());
        all_sums.par_iter_mut().for_each(|sums| {
            let columns = Vec::from_iter(sums.sources.iter().map(|&at| column(batch, at as usize)));
            let places = &[0, 1][..columns.len()];
            for (row, &fold) in folds.iter().enumerate() {
                if let Some(key) = category_key(places, |at| columns[at][row]) {
                    sums.add(in_fold(key, fold), first + row, targets);
                }
            }
        });
        Ok(())
    })
}

/// The inputs and then names such as `mean(shop)` and `count(shop × day)`.
fn with_derived(
    inputs: &Schema,
    statistics: &[TargetEncoding],
    targets: &EncodedTargets<'_>,
    task: &Task<'_>,
) -> Schema {
    let labels = &task.columns().labels;
    let target = |at: usize| match (&targets.classes, task.classes()) {
        (Some(classes), Some(names)) => format!("share of {}", names[classes[at]]),
        _ if targets.len() > 1 => {
            format!("mean of {}", labels.get(at).cloned().unwrap_or(at.to_string()))
        }
        _ => "mean".to_owned(),
    };
    let mut fields = inputs.fields().to_vec();
    for statistic in statistics {
        let sources =
            statistic.sources.iter().map(|&at| inputs.fields()[at as usize].name.as_str());
        let sources = Vec::from_iter(sources).join(" × ");
        for what in (0..targets.len()).map(target).chain(["count".to_owned()]) {
            let mut name = format!("{what}({sources})");
            while fields.iter().any(|field| field.name == name) {
                name.push('\'');
            }
            fields.push(Field::new(name, Kind::Number));
        }
    }
    Schema::new(fields)
}
