//! Scoring: new rows are read as the model's training rows were, and passed to it in batches.

mod drift;
mod evaluate;
mod examine;
mod importance;
mod predict;
mod reasons;
mod segments;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use boskage_gbdt_core::model::{Columns, Origin, Scorer};
use boskage_gbdt_core::task::Roles;
use boskage_gbdt_core::{Features, Model, ModelError};
use ndarray::{ArrayView1, Axis};

use crate::data::{DataRows, Opened, Places, Unused};
use crate::error::advice;
use crate::setting::{option, option_with};
use crate::{Context, Data, Note, ReadOptions, Result, RoleOptions};
use drift::GrossDrift;
pub use examine::{Breakdown, EvalOptions, Evaluation, Segment, exact_labels, scorer_for};
pub use importance::{FeatureImportance, importance};
pub use segments::segments;

/// How to score. The default reads the rows as the model's training rows were read.
#[derive(Clone, Debug, Default)]
pub struct ScoreOptions {
    /// Use these rounds only, counted from 0.
    pub rounds: Option<Range<usize>>,
    /// Columns to skip where a model without feature names takes them by position.
    pub drop: Vec<String>,
    /// Columns of a table file whose raw text is copied into CSV or Parquet results.
    pub keep: Vec<String>,
    /// Copy them untouched even where a spreadsheet would run them as formulas, as it would ids that
    /// start with `-` or `@`. Otherwise CSV has an apostrophe before those.
    pub verbatim: bool,
    /// Predict the positive class at or above this probability, whatever threshold the model has.
    pub threshold: Option<f32>,
    /// The roles that differ from training's. Only evaluation needs more than the offset.
    pub roles: RoleOptions,
    /// How to read the data.
    pub reading: ReadOptions,
}

/// A model and the data that it is about to score. Files are read in batches, so only the results
/// that are returned take memory in proportion to the rows.
pub struct Scoring<'a> {
    model: Model,
    data: Opened,
    /// The options, with each list of columns split into names.
    options: ScoreOptions,
    has_all_rounds: bool,
    files: Vec<PathBuf>,
    /// Whether a category that training never saw keeps its name.
    keeps_new_levels: bool,
    /// Whether all rows must be in memory at once, even if they could be streamed by group.
    reads_whole: bool,
    notes_drift: bool,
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
        let it = option_with("rounds", format!("{rounds:?}"));
        return Err(advice!(Options, "{it} is out of range: the model has {all} rounds", it = it));
    }
    let mut parts = model.parts().clone();
    parts.rounds = parts.rounds.drain(rounds).collect();
    parts.best_rounds = None;
    if parts.rounds.len() < all {
        // These were measured on the whole model.
        parts.held_out = None;
        parts.intervals = None;
    }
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
        let all_rounds = model.rounds();
        let mut model = select_rounds(model, options.rounds.clone(), context)?;
        if let Some(threshold) = options.threshold {
            model = model.with_threshold(threshold)?;
            Note::on_threshold(&model).into_iter().for_each(|note| context.note(note));
        }
        let data = data.into();
        let files = data.files().to_vec();
        // The names that it expects help the reader to tell a header from data.
        let reader = options.reading.reader().schema(model.schema().clone());
        let mut data = Opened::new(data, &reader)?;
        let model = data.scoring_model(&model, &options.reading)?;
        data.expect_indices(&model, options.reading.first_index, context)?;
        let drop = data.column_names(&options.drop);
        let keep = data.keep(&options.keep)?;
        Ok(Self {
            options: ScoreOptions { drop, keep, ..options.clone() },
            has_all_rounds: model.rounds() == all_rounds,
            // XGBoost tells an unseen category from a missing one, so the model must see its name.
            keeps_new_levels: model.parts().origin == Origin::Xgboost,
            reads_whole: false,
            notes_drift: true,
            model,
            data,
            files,
            context,
        })
    }

    /// The roles for scoring without labels: just the offset or exposure, if there is one.
    fn offset_role(&mut self) -> Result<Roles> {
        self.options.roles.check_exposure(&self.model)?;
        let RoleOptions { offset, exposure, .. } = self.options.roles.clone();
        let given = RoleOptions { offset, exposure, ..RoleOptions::default() };
        let known = Roles::from(&self.model.parts().columns);
        let Roles { offset, exposure, .. } = self.data.assign_roles(&given, known, self.context)?;
        Ok(Roles { offset, exposure, ..Roles::default() })
    }

    /// Visits the rows with the columns of `roles`, in batches of at most `most` or else at once.
    fn batches(
        self,
        roles: &Roles,
        most: Option<usize>,
        mut visit: impl FnMut(&DataRows, &Places) -> Result<()>,
    ) -> Result<()> {
        let Self { model, mut data, options, context, keeps_new_levels, .. } = self;
        let unused = Unused { drop: &options.drop, keep: &options.keep };
        data.expect_model(&model, roles, unused, keeps_new_levels, context)?;

        let counts_unseen = model.schema().fields().iter().any(|field| field.kind.is_categorical())
            && (keeps_new_levels || !data.has_reader() || data.has_values_to_align());
        let mut unseen = BTreeMap::<String, usize>::new();
        let mut drift = GrossDrift::default();
        let mut visit = |rows: &DataRows, places: &Places| {
            visit(rows, places)?;
            if self.notes_drift {
                drift.update(&model, rows);
            }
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
                let (rows, places) = match counts_unseen || self.reads_whole {
                    true => data.whole(context)?,
                    false => data.for_groups(roles, context)?,
                };
                context.check_cancelled()?;
                visit(&rows, &places)?;
            }
        }
        unseen.into_iter().for_each(|(column, cells)| context.note(Note::Unseen { column, cells }));
        drift.columns().for_each(|column| context.note(Note::Drifted(column)));
        Ok(())
    }

    /// Runs `score` on each batch and passes its result to `take`. A row yields `width` numbers.
    fn score<T>(
        mut self,
        width: usize,
        score: impl Fn(Scorer<'_>, Features<'_>) -> Result<T, ModelError>,
        mut take: impl FnMut(&DataRows, T) -> Result<()>,
    ) -> Result<()> {
        let roles = self.offset_role()?;
        if let Some(name) = roles.offset_column().filter(|name| !self.data.may_have(name)).cloned()
        {
            let role = if roles.exposure.is_some() { "exposure" } else { "offset" };
            return Err(advice!(
                Data,
                "the model needs the {role} {name:?}, which the data lacks; add that column, or \
                 give another column or an array with {fix}",
                fix = option(role)
            ));
        }
        let model = self.model.clone();
        let gpu = self.context.gpu;
        let columns =
            Columns { offset_is_exposure: roles.exposure.is_some(), ..Columns::default() };
        self.batches(&roles, Some(batch_rows(width)), |rows, places| {
            let locate = |error| places.locate(error, rows.first, &roles);
            let offsets = roles.offset_column().map(|name| rows.input().numbers(name));
            let mut offsets = offsets.transpose().map_err(locate)?;
            offsets.iter_mut().flatten().for_each(|cell| *cell = columns.base_margin(*cell));
            let mut scorer = model.scorer();
            if let Some(offsets) = &offsets {
                scorer = scorer.base_margins(ArrayView1::from(offsets).insert_axis(Axis(1)));
            }
            if let Some(gpu) = gpu {
                scorer = scorer.on(gpu);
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
