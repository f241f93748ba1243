//! Whether a memory limit has room for the tables that are built between fits.

use std::cmp::Reverse;

use boskage_tensor_core::Kind;

use super::pace::Pace;
use super::recipe::{Recipe, Seen};
use super::search::MOST_COMBINATIONS;
use super::tally::{FOLDS, Goals};
use crate::task::{Plan, Task, Valid};
use crate::{Result, Trainer};

/// What a tally takes for a category in a fold, and for each of its goals.
const ENTRY_BYTES: usize = 90;
const GOAL_BYTES: usize = 16;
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
    let mut entries: usize = categories.iter().map(|&count| entries(count, rows)).sum();
    if recipe.params.are_ours() && plan.rounds.is_none() {
        entries += most_crossed(recipe, categories, rows);
    }
    let holds_out = pace.patience.is_some() || matches!(plan.valid, Some(Valid::Share(_)));
    let tables = entries * (ENTRY_BYTES + GOAL_BYTES * Goals::new(task).len());
    let beside = tables + if holds_out { HELD_OUT_BYTES * rows } else { 0 };

    let share = task.share(plan.collective())?;
    let mut trainer = Trainer::new(&recipe.params).collective(plan.collective());
    trainer = pace.patience.into_iter().fold(trainer, Trainer::early_stopping);
    if let Some(Valid::Rows(valid)) = plan.valid {
        trainer = trainer.watch("valid", &valid.dataset);
    }
    limit.admit(&trainer, &share.as_ref().unwrap_or(task).dataset, pace.rounds, beside)
}

fn entries(categories: usize, rows: usize) -> usize {
    rows.min(FOLDS as usize * categories)
}

/// A bound on the entries of whichever crosses a search may try.
fn most_crossed(recipe: &Recipe, many: &[usize], rows: usize) -> usize {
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
    crosses.retain(|&combinations| combinations <= MOST_COMBINATIONS);
    crosses.sort_unstable_by_key(|&combinations| Reverse(combinations));
    // The smaller a cross, the more entries each of its combinations can have.
    let most =
        crosses.last().map_or(0, |&least| entries(least, rows) * MOST_COMBINATIONS / least.max(1));
    crosses
        .iter()
        .take(settings.max_crosses)
        .map(|&count| entries(count, rows))
        .sum::<usize>()
        .min(most)
}
