//! One pass over the columns, to find the ids and high-cardinality categories that trees would
//! memorise.

use std::cmp::Reverse;

use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{Field, Kind};
use foldhash::HashMap;
use rayon::prelude::*;

use super::derive::{are_mostly_distinct, may_be_text};
use crate::data::{check_features, column};
use crate::task::serial::{FEWEST_IDS, is_named_as_an_id};
use crate::task::{Plan, Task};
use crate::{Features, Params, Result};

/// In an id or free text, no more than this share of the cells has a value that recurs.
const MOST_RECURRING: f64 = 0.1;

#[derive(Default)]
pub(in crate::task) struct Survey {
    pub(in crate::task) ids: Vec<String>,
    /// The categorical features of more than `max_cat_to_split` categories, the most first.
    pub(super) many_valued: Vec<String>,
    /// How many each of those has.
    pub(super) categories: Vec<usize>,
}

impl Survey {
    /// Finds nothing in sparse rows, or for a continued model, whose features are fixed.
    pub(in crate::task) fn new(task: &Task<'_>, params: &Params, plan: &Plan<'_>) -> Result<Self> {
        if plan.continuing.is_some() || matches!(task.dataset.features(), Features::Sparse(_)) {
            return Ok(Self::default());
        }
        let schema = task.dataset.schema()?;
        let limit = params.settings.max_cat_to_split;
        let ignored = params.settings.ignored_features.iter().map(|feature| feature.find(&schema));
        let ignored = ignored.collect::<Result<Vec<_>>>()?;
        let may_be_id = |field: &Field| match field.kind {
            _ if !params.may_drop_features() => false,
            Kind::Category(ref levels) => levels.len() >= FEWEST_IDS,
            Kind::Number => is_named_as_an_id(&field.name),
            _ => false,
        };
        let may_be_many = |field: &Field| match &field.kind {
            Kind::Category(levels) => levels.len() > limit,
            kind => *kind == Kind::Code && limit < usize::MAX,
        };
        let fields = schema.fields().iter().enumerate();
        let fields = fields.filter(|(at, field)| !ignored.contains(at) && !field.is_free_text());
        let suspects = fields.filter(|(_, field)| may_be_id(field) || may_be_many(field));
        let mut counted = Vec::from_iter(suspects.map(|(at, _)| (at, Counts::default())));
        if counted.is_empty() {
            return Ok(Self::default());
        }
        // The trainer may never see these columns, so it cannot be left to check them.
        task.dataset.features.for_each_batch(|first, batch| {
            plan.options().check_cancelled_if_alone()?;
            check_features(batch, &schema, first).map_err(|error| task.relocated(error))?;
            counted.par_iter_mut().for_each(|(at, counts)| counts.add(&column(batch, *at)));
            Ok(())
        })?;
        let columns = counted.into_iter();
        let columns = columns.map(|(at, own)| Column::new(&schema.fields()[at], own, task.ranks));
        let columns = columns.collect::<Result<Vec<_>>>()?;

        let is_id = |column: &Column<'_>| may_be_id(column.field) && column.holds_ids;
        let (mut ids, mut rest): (Vec<_>, Vec<_>) = columns.into_iter().partition(is_id);
        if ids.len() == schema.len() {
            rest.append(&mut ids);
        }
        rest.retain(|column| column.field.kind.is_categorical() && column.values > limit);
        rest.sort_by_key(|column| Reverse(column.values));
        let name = |column: &Column<'_>| column.field.name.clone();
        Ok(Self {
            ids: ids.iter().map(name).collect(),
            many_valued: rest.iter().map(name).collect(),
            categories: rest.iter().map(|column| column.values).collect(),
        })
    }
}

/// A column that may be an id or have many categories.
struct Column<'a> {
    field: &'a Field,
    /// Its number of distinct values.
    values: usize,
    holds_ids: bool,
}

impl<'a> Column<'a> {
    fn new(field: &'a Field, Counts(mut counts): Counts, ranks: Ranks<'_>) -> Result<Self> {
        if !ranks.is_alone() {
            let own = counts.drain().map(<[u32; 2]>::from).collect();
            for [bits, count] in ranks.shuffle(own, |entry| entry[0].into())? {
                let all = counts.entry(bits).or_default();
                *all = all.saturating_add(count);
            }
        }
        let each = || counts.values().map(|&count| count as usize);
        let [values, cells, recurring, fractions] = ranks.counts([
            counts.len(),
            each().sum(),
            each().filter(|&count| count > 1).sum(),
            counts.keys().filter(|&&bits| f32::from_bits(bits).fract() != 0.0).count(),
        ])?;
        let hardly_recur = recurring as f64 <= MOST_RECURRING * cells as f64;
        let are_ids = values >= FEWEST_IDS && hardly_recur && fractions == 0;
        // Free text that cannot be used is dropped too. As a category, the model would store its
        // cells.
        let is_unread_text = may_be_text(field) && are_mostly_distinct(values, cells);
        Ok(Self { field, values, holds_ids: are_ids || is_unread_text })
    }
}

/// How often each value occurs, by its bits.
#[derive(Default)]
struct Counts(HashMap<u32, u32>);

impl Counts {
    fn add(&mut self, values: &[f32]) {
        for value in values.iter().filter(|value| !value.is_nan()) {
            let count = self.0.entry((value + 0.0).to_bits()).or_default();
            *count = count.saturating_add(1);
        }
    }
}
