//! Adds derived features to a task's rows, and afterwards to the model that was trained on them.
//!
//! The trainer sees the task's columns, with the replaced ones emptied, and then the derived ones.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use boskage_tensor_core::{Kind, Schema, Table};
use rayon::prelude::*;

use super::target_sums::in_fold;
use super::{Derivation, OutOfFold, TrainingRows, target_encoding, text};
use crate::data::check_features;
use crate::model::{Derived, ModelParts, category_key};
use crate::task::{Plan, Task};
use crate::train::joint_schema;
use crate::{Model, Params, Result};

/// Clones share their tables.
#[derive(Clone, Default)]
pub(in crate::task::auto) struct Extension {
    inputs: Schema,
    /// The inputs and then the derived features.
    schema: Schema,
    /// The inputs that no tree tests.
    pub(in crate::task::auto) replaced: Vec<usize>,
    derivations: Vec<Derivation>,
}

impl Extension {
    pub(super) fn new(inputs: Schema, derivations: Vec<Derivation>, replaced: &[usize]) -> Self {
        let mut fields = inputs.fields().to_vec();
        for name in derivations.iter().flat_map(|own| &own.names) {
            fields.push(ModelParts::derived_field(name.clone(), &fields));
        }
        let mut replaced = replaced.to_vec();
        for (at, field) in inputs.fields().iter().enumerate() {
            if field.is_free_text() && !derivations.is_empty() && !replaced.contains(&at) {
                replaced.push(at);
            }
        }
        Self { inputs, schema: Schema::new(fields), replaced, derivations }
    }

    /// For a model that is continued, if it has derived features. It keeps them, so that its trees
    /// go on seeing what they saw.
    pub(in crate::task::auto) fn of_model(
        model: &Model,
        train: &Task<'_>,
        params: &Params,
        plan: &Plan<'_>,
    ) -> Result<Option<Self>> {
        let parts = model.parts();
        if parts.derived.is_empty() {
            return Ok(None);
        }
        let inputs = joint_schema(model, &train.dataset)?;
        let stored = |(derived, features): (&Derived, Range<usize>)| {
            let names = parts.schema.fields()[features].iter().map(|field| field.name.clone());
            Derivation::new(derived.clone(), names.collect(), None)
        };
        let mut derivations = Vec::from_iter(parts.derived_features().map(stored));
        let rows = TrainingRows::new(train, &inputs, params.seed(), plan)?;
        target_encoding::continue_stored(&rows, &mut derivations)?;
        derivations.iter_mut().try_for_each(|own| text::continue_stored(&rows, own))?;

        let splits = model.trees().flat_map(|tree| tree.splits());
        let tested = HashSet::<u32>::from_iter(splits.map(|split| split.feature));
        let encoded = parts.derived.iter().filter(|own| own.fits_xgboost(inputs.fields()));
        let replaced = encoded.flat_map(Derived::sources).filter(|at| !tested.contains(at));
        let replaced = Vec::from_iter(replaced.map(|at| at as usize));
        Ok(Some(Self::new(inputs, derivations, &replaced)))
    }

    /// For other rows than those that the features were fitted to, which need no out-of-fold values.
    pub(in crate::task::auto) fn without_folds(mut self) -> Self {
        self.derivations.iter_mut().for_each(|own| own.out_of_fold = None);
        self
    }

    /// The model that derives the features which this one, trained on extended rows, takes as given.
    pub(in crate::task::auto) fn attach(self, model: Model) -> Result<Model> {
        if self.derivations.is_empty() {
            return Ok(model);
        }
        let mut parts = model.into_parts();
        let derived = self.derivations.into_iter().map(|own| Arc::unwrap_or_clone(own.derived));
        parts.derived = derived.collect();
        Ok(Model::new(parts)?)
    }

    /// The task with the derived columns added.
    pub(in crate::task::auto) fn apply<'t>(self, task: &'t Task<'_>) -> Result<Task<'t>> {
        let (from, to) = (self.inputs.clone(), self.schema.clone());
        let mapping = move |first, batch: &Table| self.extend(batch, first);
        Ok(task.with_features(task.dataset.features.mapped(&from, &to, mapping)?))
    }

    /// `batch` has the inputs, under their own rules.
    fn extend(&self, batch: &Table, first_row: usize) -> Result<Table> {
        check_features(batch.into(), &self.inputs, first_row)?;
        let derivations = self.derivations.par_iter();
        let derived: Vec<Vec<f32>> =
            derivations.flat_map_iter(|own| own.columns(batch, first_row)).collect();

        let emptied = self.replaced.iter().map(|&at| (at, vec![f32::NAN; batch.rows()]));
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

impl Derivation {
    fn columns(&self, batch: &Table, first: usize) -> Vec<Vec<f32>> {
        let (rows, width) = (batch.rows(), self.derived.width());
        match self.out_of_fold.as_deref() {
            None => by_row(rows, width, |row, out| self.derived.evaluate_row(batch, row, out)),
            Some(OutOfFold::Lookup(folds, table)) => {
                let sources = self.derived.sources();
                by_row(rows, width, |row, out| {
                    let key = category_key(&sources, |feature| batch.encoded(feature)[row]);
                    let values = table.get(key.map(|key| in_fold(key, folds.of(first + row))));
                    out.iter_mut().zip(values).for_each(|(to, from)| *to = from);
                })
            }
            Some(OutOfFold::ByFold(folds, fitted)) => by_row(rows, width, |row, out| {
                fitted[usize::from(folds.of(first + row))].evaluate_row(batch, row, out);
            }),
            Some(OutOfFold::Columns(all)) => {
                all.iter().map(|column| column[first..first + rows].to_vec()).collect()
            }
        }
    }
}

/// `width` columns, of which `fill` gives a row at a time.
pub(super) fn by_row(
    rows: usize,
    width: usize,
    fill: impl Fn(usize, &mut [f32]) + Sync,
) -> Vec<Vec<f32>> {
    const CHUNK_ROWS: usize = 1024;
    let mut columns = vec![vec![0.0; rows]; width];
    let mut chunks = Vec::from_iter((0..rows.div_ceil(CHUNK_ROWS)).map(|_| Vec::new()));
    for column in &mut columns {
        chunks.iter_mut().zip(column.chunks_mut(CHUNK_ROWS)).for_each(|(own, part)| own.push(part));
    }
    chunks.into_par_iter().enumerate().for_each(|(chunk, mut parts)| {
        let mut values = vec![0.0; width];
        for at in 0..parts.first().map_or(0, |part| part.len()) {
            fill(chunk * CHUNK_ROWS + at, &mut values);
            parts.iter_mut().zip(&values).for_each(|(part, &value)| part[at] = value);
        }
    });
    columns
}

/// The inputs as a model stores them: with no levels of free text.
pub(super) fn without_free_texts(inputs: &Schema) -> Schema {
    let mut fields = inputs.fields().to_vec();
    for field in fields.iter_mut().filter(|field| field.is_free_text()) {
        field.kind = Kind::Category([].into());
    }
    Schema::new(fields)
}

/// The model that takes the derived features as given.
pub(in crate::task::auto) fn without_derived(model: &Model) -> Result<Model> {
    let mut parts = model.parts().clone();
    parts.derived.clear();
    Ok(Model::new(parts)?)
}
