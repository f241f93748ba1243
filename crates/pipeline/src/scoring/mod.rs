//! A model, and new rows that are read its way.

mod evaluate;
mod importance;
mod predict;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use boskage_gbdt_core::model::{Origin, Scorer};
use boskage_gbdt_core::task::Roles;
use boskage_gbdt_core::{Features, Model, ModelError};
use ndarray::{ArrayView1, Axis};

use crate::data::{DataRows, Opened, Places, Unused};
use crate::setting::{option, option_with};
use crate::{Context, Data, Error, ErrorKind, Note, ReadOptions, Result, RoleOptions};
pub use importance::{FeatureImportance, importance};

/// How to score. The default reads the rows as the model's training rows were read.
#[derive(Clone, Debug, Default)]
pub struct ScoreOptions {
    /// Use these rounds only, counted from 0.
    pub rounds: Option<Range<usize>>,
    /// Columns to skip where a model without feature names takes them by position.
    pub drop: Vec<String>,
    /// Columns of a table file to copy, as they were typed, into CSV results.
    pub keep: Vec<String>,
    /// The roles that differ from training's. Only evaluation needs more than the offset.
    pub roles: RoleOptions,
    /// How to read the data.
    pub reading: ReadOptions,
}

impl ScoreOptions {
    /// The files that the options name.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.roles.files()
    }
}

/// A model and the data that it is about to score. Files are read in batches, so only the results
/// that are returned take memory in proportion to the rows.
pub struct Scoring<'a> {
    model: Model,
    data: Opened,
    drop: Vec<String>,
    keep: Vec<String>,
    missing: Vec<f64>,
    roles: RoleOptions,
    context: &'a Context<'a>,
}

/// The model with the given rounds only, or else with all.
///
/// # Errors
/// When it has no such rounds.
pub fn select_rounds(
    model: &Model,
    rounds: Option<Range<usize>>,
    context: &Context<'_>,
) -> Result<Model> {
    let all = model.rounds();
    let Some(rounds) = rounds else {
        if let Some(best) = model.parts().best_rounds.filter(|&best| best < all) {
            context.note(Note::PastBestRound { rounds: all, best });
        }
        return Ok(model.clone());
    };
    if rounds.start > rounds.end || rounds.end > all {
        return Err(Error::advising(ErrorKind::Options, move |spell| {
            let given = option_with(spell, "rounds", format!("{rounds:?}"));
            format!("{given} is out of range: the model has {all} rounds")
        }));
    }
    let mut parts = model.parts().clone();
    parts.rounds = parts.rounds.drain(rounds).collect();
    parts.best_rounds = None;
    Ok(Model::new(parts)?)
}

impl<'a> Scoring<'a> {
    /// Opens the data for the model.
    ///
    /// # Errors
    /// When a file is unreadable, or an option does not suit the model or the data.
    pub fn new(
        model: &Model,
        data: impl Into<Data>,
        options: &ScoreOptions,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let model = select_rounds(model, options.rounds.clone(), context)?;
        // The names that it expects help the reader to tell a header from data.
        let reader = options.reading.reader().schema(model.schema().clone());
        let mut data = Opened::new(data.into(), &reader)?;
        let model = data.scoring_model(&model, &options.reading)?;
        data.expect_indices(&model, options.reading.first_index, context)?;
        let missing = options.reading.missing_numbers();
        let drop = data.column_names(&options.drop);
        let keep = data.keep(&options.keep)?;
        Ok(Self { model, data, drop, keep, missing, roles: options.roles.clone(), context })
    }

    /// The roles for scoring without labels: just the offset, if there is one.
    fn offset_role(&mut self) -> Result<Roles> {
        let known = Roles { offset: self.model.parts().columns.offset.clone(), ..Roles::default() };
        let given = RoleOptions { offset: self.roles.offset.clone(), ..RoleOptions::default() };
        let offset = self.data.assign_roles(&given, known, self.context)?.offset;
        if let Some(name) = offset.clone().filter(|name| !self.data.may_have(name)) {
            return Err(Error::advising(ErrorKind::Data, move |spell| {
                format!(
                    "the model needs the offset {name:?}, which the data lacks; add that column, \
                     or give another column or an array with {}",
                    option(spell, "offset")
                )
            }));
        }
        Ok(Roles { offset, ..Roles::default() })
    }

    /// Visits the rows with the columns of `roles`, in batches of at most `most` or else at once.
    fn batches(
        self,
        roles: &Roles,
        most: Option<usize>,
        mut visit: impl FnMut(&DataRows, &Places) -> Result<()>,
    ) -> Result<()> {
        let Self { model, mut data, drop, keep, context, .. } = self;
        // XGBoost tells an unseen category from a missing one, so the model must see its name.
        let own_levels = model.parts().origin == Origin::Xgboost;
        data.expect_model(&model, roles, Unused { drop: &drop, keep: &keep }, own_levels, context)?;

        let counts_unseen = model.schema().fields().iter().any(|field| field.kind.is_categorical())
            && (own_levels || !data.has_reader() || data.has_values_to_align());
        let mut unseen = BTreeMap::<String, usize>::new();
        let mut visit = |rows: &DataRows, places: &Places| {
            visit(rows, places)?;
            let Some(table) = rows.table().filter(|_| counts_unseen) else { return Ok(()) };
            // With labels among its columns, a table may not match a nameless model.
            for (column, cells) in model.unseen_categories(table).unwrap_or_default() {
                *unseen.entry(column).or_default() += cells;
            }
            Ok(())
        };
        match most {
            Some(most) => data.batches(most, context, visit)?,
            None => {
                let (rows, places) = match counts_unseen {
                    true => data.whole(context)?,
                    false => data.for_groups(roles, context)?,
                };
                context.check_cancelled()?;
                visit(&rows, &places)?;
            }
        }
        unseen.into_iter().for_each(|(column, cells)| context.note(Note::Unseen { column, cells }));
        Ok(())
    }

    /// Gives `take` what `score` makes of each batch, where a row yields `width` numbers.
    fn score<T>(
        mut self,
        width: usize,
        score: impl Fn(Scorer<'_>, Features<'_>) -> Result<T, ModelError>,
        mut take: impl FnMut(&DataRows, T) -> Result<()>,
    ) -> Result<()> {
        let roles = self.offset_role()?;
        let model = self.model.clone();
        let accelerator = self.context.accelerator;
        self.batches(&roles, Some(batch_rows(width)), |rows, places| {
            let locate = |error| places.locate(error, rows.first, &roles);
            let offsets = roles.offset.as_ref().map(|name| rows.input().numbers(name));
            let offsets = offsets.transpose().map_err(locate)?;
            let mut scorer = model.scorer();
            if let Some(offsets) = &offsets {
                scorer = scorer.base_margins(ArrayView1::from(offsets).insert_axis(Axis(1)));
            }
            if let Some(accelerator) = accelerator {
                scorer = scorer.on(accelerator);
            }
            take(rows, score(scorer, rows.features()).map_err(|error| locate(error.into()))?)
        })
    }
}

/// Enough rows to keep every thread busy, in results of a few tens of megabytes at most.
fn batch_rows(width: usize) -> usize {
    const MOST_VALUES: usize = 1 << 22;
    const MOST_ROWS: usize = 1 << 18;
    (MOST_VALUES / width.max(1)).clamp(2 * rayon::current_num_threads(), MOST_ROWS)
}
