//! Whether a memory limit has room for the tables that are built between fits.

use std::cmp::Reverse;

use boskage_tensor_core::{Kind, Schema};

use super::pace::Pace;
use super::recipe::{Recipe, Seen};
use super::search::MOST_COMBINATIONS;
use super::tally::{FOLDS, Goals};
use crate::task::{Plan, Task, Valid};
use crate::{Result, Trainer};

/// An entry is a category in a fold. These are its bytes, and those for each goal, while it is
/// tallied and then in the tables.
const TALLY_BYTES: [usize; 2] = [70, 12];
const TABLE_BYTES: [usize; 2] = [20, 6];
/// Under a limit no more entries are tallied in one pass, unless a single statistic has more.
const ENTRIES_TOGETHER: usize = 1 << 18;
/// The copies that a hold-out makes of a row's label and place.
const HELD_OUT_BYTES: usize = 16;

/// Refuses a limit before the first tally, which the trainer would only see once it was made.
/// `categories` counts those of each many-valued feature.
pub(super) fn check(
    task: &Task<'_>,
    recipe: &Recipe,
    categories: &[usize],
    plan: &Plan<'_>,
) -> Result<()> {
    let has_statistics = recipe.features(Seen::AsStatistics).next().is_some();
    let Some(limit) = plan.memory.filter(|_| has_statistics) else { return Ok(()) };
    let (rows, pace) = (task.rows(), Pace::asked(plan));
    let mut all = Vec::from_iter(categories.iter().map(|&count| entries(count, rows)));
    if recipe.params.are_ours() && plan.rounds.is_none() {
        all.append(&mut largest_crosses(recipe, categories, rows));
    }
    let (sum, goals): (usize, _) = (all.iter().sum(), Goals::new(task).len());
    let tallied = all.into_iter().fold(sum.min(ENTRIES_TOGETHER), usize::max);
    let bytes = |[entry, goal]: [usize; 2]| entry + goal * goals;
    let holds_out = pace.patience.is_some() || matches!(plan.valid, Some(Valid::Share(_)));
    let tables = tallied * bytes(TALLY_BYTES) + sum * bytes(TABLE_BYTES);
    let beside = tables + if holds_out { HELD_OUT_BYTES * rows } else { 0 };

    let share = task.share(plan.collective())?;
    let mut trainer = Trainer::new(&recipe.params).collective(plan.collective());
    trainer = pace.patience.into_iter().fold(trainer, Trainer::early_stopping);
    if let Some(Valid::Rows(valid)) = plan.valid {
        trainer = trainer.watch("valid", &valid.dataset);
    }
    limit.admit(&trainer, &share.as_ref().unwrap_or(task).dataset, pace.rounds, beside)
}

/// How many of the first statistics, by their sources, share a pass under a limit.
pub(super) fn tallied_together(statistics: &[Vec<u32>], inputs: &Schema, rows: usize) -> usize {
    let levels = |&source: &u32| match &inputs.fields()[source as usize].kind {
        Kind::Category(levels) => levels.len(),
        _ => rows,
    };
    let mut taken = 0;
    let fitting = statistics.iter().take_while(|sources| {
        taken += entries(sources.iter().map(levels).fold(1, usize::saturating_mul), rows);
        taken <= ENTRIES_TOGETHER
    });
    fitting.count().max(1)
}

fn entries(categories: usize, rows: usize) -> usize {
    rows.min(categories.saturating_mul(FOLDS as usize))
}

/// The entries of the largest crosses that a search may try together.
fn largest_crosses(recipe: &Recipe, many: &[usize], rows: usize) -> Vec<usize> {
    let settings = &recipe.params.settings;
    let others = recipe.schema.fields().iter().enumerate();
    let others = others.filter(|(at, _)| recipe.many_valued.iter().all(|(many, _)| many != at));
    let few = others.filter_map(|(_, field)| match &field.kind {
        Kind::Category(levels) => Some(levels.len().min(settings.max_cat_to_split)),
        Kind::Code => Some(settings.max_cat_to_split),
        _ => None,
    });
    let all = Vec::from_iter(many.iter().copied().chain(few));
    let pairs = (0..many.len()).flat_map(|at| all[at + 1..].iter().map(move |&other| (at, other)));
    let mut crosses =
        Vec::from_iter(pairs.map(|(at, other)| rows.min(many[at].saturating_mul(other))));
    crosses
        .sort_unstable_by_key(|&combinations| (Reverse(entries(combinations, rows)), combinations));
    let mut room = MOST_COMBINATIONS;
    crosses
        .retain(|&combinations| room.checked_sub(combinations).map(|rest| room = rest).is_some());
    crosses.into_iter().take(settings.max_crosses).map(|count| entries(count, rows)).collect()
}
