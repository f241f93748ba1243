//! What `predict`, `eval`, `explain` and `importance` share: a model, and new rows read its way.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use boskage_gbdt_core::model::{Origin, Scorer};
use boskage_gbdt_core::task::Roles;
use boskage_gbdt_core::{Features, Model, ModelError};
use ndarray::{ArrayView1, Axis};

use crate::data::{self, Data, Places, RoleArgs, Rows};
use crate::output;
use crate::reading::Reading;
use crate::threads::Threads;

#[derive(clap::Args)]
pub struct ScoringArgs {
    /// Use the first N rounds only, or the rounds from A up to B, counted from 0
    #[arg(long, value_name = "N|A..B", value_parser = parse_rounds)]
    rounds: Option<Range<usize>>,
    /// Columns to skip where a model without feature names takes them by position
    #[arg(long, value_name = "COLS")]
    drop: Vec<String>,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    reading: Reading,
}

fn parse_rounds(text: &str) -> Result<Range<usize>> {
    let (start, end) = text.split_once("..").unwrap_or(("0", text));
    Ok(start.parse()?..end.parse()?)
}

/// A model, and the files that it is about to score.
pub struct Scoring {
    pub model: Model,
    pub data: Data,
    drop: Vec<String>,
}

impl ScoringArgs {
    /// The model, with the chosen rounds only.
    pub fn model(&self, path: &Path) -> Result<Model> {
        let model = Model::load(path)?;
        let (all, best) = (model.rounds(), model.parts().best_rounds);
        let Some(rounds) = self.rounds.clone() else {
            if let Some(best) = best.filter(|&best| best < all) {
                output::note(format!("using all {all} rounds; --rounds {best} stops at the best"));
            }
            return Ok(model);
        };
        if rounds.start > rounds.end || rounds.end > all {
            bail!("--rounds {rounds:?} is out of range: the model has {all} rounds");
        }
        let mut parts = model.parts().clone();
        (parts.rounds, parts.best_rounds) = (parts.rounds.drain(rounds).collect(), None);
        Ok(Model::new(parts)?)
    }

    pub fn open(&self, model: &Path, files: &[PathBuf]) -> Result<Scoring> {
        self.threads.start()?;
        data::refuse_models(files)?;
        let model = data::for_files(self.model(model)?, files);
        // The names that it expects help the reader to tell a header from data.
        let data = Data::open(files, &self.reading.reader().schema(model.schema().clone()))?;
        Ok(Scoring { drop: data::column_names(&self.drop, &data), model, data })
    }
}

impl Scoring {
    /// The roles for scoring without labels: just the offset, if there is one.
    pub fn offset_role(&mut self, offset: Option<String>) -> Result<Roles> {
        let known = Roles { offset: self.model.parts().columns.offset.clone(), ..Roles::default() };
        let roles = RoleArgs { offset, ..RoleArgs::default() }.apply(known, &mut self.data)?;
        if let Some(offset) = roles.offset.as_ref().filter(|name| !self.data.may_have(name)) {
            bail!(
                "the model needs the offset {offset:?}, which the data lacks; add that column, or \
                 name another column or an array file with --offset"
            );
        }
        Ok(Roles { offset: roles.offset, ..Roles::default() })
    }

    /// Visits the rows in batches of at most `most`, with the columns of `roles` and `keep`.
    pub fn batches(
        self,
        roles: &Roles,
        keep: &[String],
        most: Option<usize>,
        mut visit: impl FnMut(&Rows, &Places) -> Result<()>,
    ) -> Result<()> {
        let Self { model, mut data, drop } = self;
        // XGBoost tells an unseen category from a missing one, so the model must see its name.
        let own_levels = model.parts().origin == Origin::Xgboost;
        let keep = data.keep(keep)?;
        let schema = data.schema_for(&model, roles, &drop, &keep);
        data.expect_schema(&schema, &model.parts().columns, roles, own_levels)?;

        let mut unseen = BTreeMap::<String, usize>::new();
        let mut visit = |rows: &Rows, places: &Places| match rows.features() {
            Features::Dense(array)
                if !drop.is_empty() || data::needs_numbers(&model, roles, array.ncols()) =>
            {
                visit(&rows.numbered(&drop)?, places)
            }
            Features::Table(table) if own_levels => {
                for (column, cells) in model.unseen_categories(table)? {
                    *unseen.entry(column).or_default() += cells;
                }
                visit(rows, places)
            }
            _ => visit(rows, places),
        };
        match most {
            Some(most) => data.batches(most, visit)?,
            None => {
                let fields = model.schema().fields();
                let counts_unseen = own_levels && fields.iter().any(|f| f.kind.is_categorical());
                let (rows, places) =
                    if counts_unseen { data.whole() } else { data.for_groups(roles) }?;
                visit(&rows, &places)?;
            }
        }
        for (column, cells) in unseen {
            output::note(format!(
                "column {column:?}: {cells} cells with a category that training never saw, scored \
                 as XGBoost scores them"
            ));
        }
        Ok(())
    }

    /// Gives `take` what `score` makes of each batch, where a row yields `width` numbers.
    pub fn score<T>(
        mut self,
        offset: Option<String>,
        keep: &[String],
        width: usize,
        score: impl Fn(Scorer<'_>, Features<'_>) -> Result<T, ModelError>,
        mut take: impl FnMut(&Rows, T) -> Result<()>,
    ) -> Result<()> {
        let roles = self.offset_role(offset)?;
        let model = self.model.clone();
        self.batches(&roles, keep, Some(batch_rows(width)), |rows, places| {
            let refusal = |error| places.refusal(error, rows.first, &roles);
            let offsets = roles.offset.as_ref().map(|name| rows.input().numbers(name));
            let offsets = offsets.transpose().map_err(refusal)?;
            let mut scorer = model.scorer();
            if let Some(offsets) = &offsets {
                scorer = scorer.base_margins(ArrayView1::from(offsets).insert_axis(Axis(1)));
            }
            take(rows, score(scorer, rows.features()).map_err(|error| refusal(error.into()))?)
        })
    }
}

/// Enough rows to keep every thread busy, in results of a few tens of megabytes at most.
pub fn batch_rows(width: usize) -> usize {
    ((1 << 22) / width.max(1)).clamp(2 * rayon::current_num_threads(), 1 << 18)
}
