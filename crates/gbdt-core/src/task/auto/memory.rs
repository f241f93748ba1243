//! Whether a memory limit allows for the target encodings that are built between fits.

use std::cmp::Reverse;

use boskage_tensor_core::Kind;

use super::configuration::{CategoryMode, Configuration, MOST_COMBINATIONS};

use super::schedule::Schedule;

use super::derive::target_sums::{ENTRIES_TOGETHER, EncodedTargets, MOST_TARGETS, entries};
use crate::Result;
use crate::task::{Plan, Task, Valid};

/// An entry is a category in a fold. These are its bytes, and those for each target, while it is
/// summed and then in the tables.
const SUMMING_BYTES: [usize; 2] = [70, 12];
const TABLE_BYTES: [usize; 2] = [20, 6];
/// The copies that a hold-out makes of a row's label and place.
const HELD_OUT_BYTES: usize = 16;

/// Refuses a limit before the first sums are taken, which the trainer would only see afterwards.
/// `categories` counts those of each many-valued feature.
pub(super) fn check(
    task: &Task<'_>,
    config: &Configuration,
    categories: &[usize],
    plan: &Plan<'_>,
) -> Result<()> {
    let has_encodings = config.features(CategoryMode::TargetEncoded).next().is_some();
    let Some(limit) = plan.memory else { return Ok(()) };
    let derived: usize = config.derived.iter().map(|own| own.bytes(task, &config.schema)).sum();
    if !has_encodings && derived == 0 {
        return Ok(());
    }
    let rows = task.rows();
    let schedule = Schedule::asked(plan);
    let mut all = Vec::from_iter(categories.iter().map(|&count| entries(count, rows)));
    if config.params.are_ours() && plan.rounds.is_none() {
        all.append(&mut largest_crosses(config, categories, rows));
    }
    let sum: usize = all.iter().sum();
    let targets = EncodedTargets::count(task, MOST_TARGETS);
    let summed = all.into_iter().fold(sum.min(ENTRIES_TOGETHER), usize::max);
    let bytes = |[entry, target]: [usize; 2]| entry + target * targets;
    let holds_out =
        schedule.early_stopping.is_some() || matches!(plan.valid, Some(Valid::Share(_)));
    let tables = summed * bytes(SUMMING_BYTES) + sum * bytes(TABLE_BYTES);
    let beside = tables + derived + if holds_out { HELD_OUT_BYTES * task.own_rows() } else { 0 };

    let trainer = schedule.trainer(&config.params, plan, plan.valid_rows());
    limit.admit(&trainer, &task.dataset, schedule.rounds, beside)
}

/// The entries of the largest crosses that a search may try together.
fn largest_crosses(config: &Configuration, many: &[usize], rows: usize) -> Vec<usize> {
    let settings = &config.params.settings;
    let others = config.schema.fields().iter().enumerate();
    let others = others.filter(|(at, _)| config.many_valued.iter().all(|(many, _)| many != at));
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
    let mut left = MOST_COMBINATIONS;
    crosses.retain(|&combinations| {
        let fits = combinations <= left;
        left -= if fits { combinations } else { 0 };
        fits
    });
    crosses.into_iter().take(settings.max_crosses).map(|count| entries(count, rows)).collect()
}
