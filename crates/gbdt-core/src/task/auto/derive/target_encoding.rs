//! Target encoding: statistics of the labels, to stand in the place of many-valued categories.

use boskage_tensor_core::{Kind, Schema};
use rayon::prelude::*;

use super::{Derivation, OutOfFold, TrainingRows};
use crate::data::column;
use crate::model::{Derived, Lookup, TargetEncoding, category_key};

use super::target_sums::{ENTRIES_TOGETHER, EncodedTargets, Grid, TargetSums, entries, in_fold};
use crate::{Features, Result};

/// One encoding for each list of sources.
pub(super) fn fit(
    rows: &TrainingRows<'_>,
    sources: &[Vec<u32>],
    with_bulk: bool,
) -> Result<Vec<Derivation>> {
    if sources.is_empty() {
        return Ok(Vec::new());
    }
    let targets = EncodedTargets::new(rows.task)?;
    tables(rows, sources, &targets, |sums| sums.finish(&targets, with_bulk))
}

/// Updates the target encodings among a continued model's `stored` features with these rows.
pub(super) fn continue_stored(rows: &TrainingRows<'_>, stored: &mut [Derivation]) -> Result<()> {
    let targets = EncodedTargets::new(rows.task)?;
    // Other rows may have other commonest classes.
    let mut own = Vec::from_iter(stored.iter_mut().filter(|own| {
        matches!(&*own.derived, Derived::TargetEncoding(encoding)
            if own.is_named(&names(rows, &encoding.sources, &targets)))
    }));
    let sources = Vec::from_iter(own.iter().map(|own| own.derived.sources()));
    let finish = |sums: TargetSums| {
        let known = own.iter().find_map(|own| match &*own.derived {
            Derived::TargetEncoding(known) if known.sources == sums.sources => Some(&known.table),
            _ => None,
        });
        sums.continuing(known.expect("the sources are the model's"), &targets)
    };
    let continued = tables(rows, &sources, &targets, finish)?;
    for (own, Derivation { derived, out_of_fold, .. }) in own.iter_mut().zip(continued) {
        (own.derived, own.out_of_fold) = (derived, out_of_fold);
    }
    Ok(())
}

/// Sums the labels for each list of sources, and calls `finish` on each. It takes one pass over the
/// rows, or several under a memory limit.
fn tables(
    rows: &TrainingRows<'_>,
    mut sources: &[Vec<u32>],
    targets: &EncodedTargets<'_>,
    finish: impl Fn(TargetSums) -> (TargetEncoding, Lookup) + Sync,
) -> Result<Vec<Derivation>> {
    let (mut tables, grids) = (Vec::new(), Grid::of_targets(targets, rows.task)?);
    while !sources.is_empty() {
        rows.plan.options().check_cancelled()?;
        let count = match rows.plan.memory {
            Some(_) => summed_together(sources, rows.inputs, rows.task.rows()),
            None => sources.len(),
        };
        let together = sources.split_off(..count).expect("they were counted");
        let mut sums = Vec::from_iter(together.iter().cloned().map(TargetSums::new));
        add_rows(&mut sums, rows, targets, &grids)?;
        sums.iter_mut().try_for_each(|own| own.join(targets.len(), rows.task.ranks))?;
        tables.par_extend(sums.into_par_iter().map(&finish));
    }
    let derivation = |(encoding, by_fold): (TargetEncoding, Lookup)| {
        let names = names(rows, &encoding.sources, targets);
        let out_of_fold = OutOfFold::Lookup(rows.folds.clone(), by_fold);
        Derivation::new(encoding.into(), names, Some(out_of_fold))
    };
    Ok(tables.into_iter().map(derivation).collect())
}

/// How many of the first encodings, by their sources, share a pass under a limit.
fn summed_together(encodings: &[Vec<u32>], inputs: &Schema, rows: usize) -> usize {
    let levels = |&source: &u32| match &inputs.fields()[source as usize].kind {
        Kind::Category(levels) => levels.len(),
        _ => rows,
    };
    let mut taken = 0;
    let fitting = encodings.iter().take_while(|sources| {
        taken += entries(sources.iter().map(levels).fold(1, usize::saturating_mul), rows);
        taken <= ENTRIES_TOGETHER
    });
    fitting.count().max(1)
}

fn add_rows(
    all_sums: &mut [TargetSums],
    rows: &TrainingRows<'_>,
    targets: &EncodedTargets<'_>,
    grids: &[Grid],
) -> Result<()> {
    rows.task.dataset.features.aligned(rows.inputs)?.for_each_batch(|first, batch| {
        if batch.columns() != rows.inputs.len() || matches!(batch, Features::Sparse(_)) {
            // Deriving the columns refuses these.
            return Ok(());
        }
        let folds = rows.folds.of_rows(first, batch.rows());
        all_sums.par_iter_mut().for_each(|sums| {
            let columns = Vec::from_iter(sums.sources.iter().map(|&at| column(batch, at as usize)));
            let places = &[0, 1][..columns.len()];
            for (row, &fold) in folds.iter().enumerate() {
                if let Some(key) = category_key(places, |at| columns[at][row]) {
                    sums.add(in_fold(key, fold), first + row, targets, grids);
                }
            }
        });
        Ok(())
    })
}

/// Such as `mean(shop)` and `count(shop × day)`.
fn names(rows: &TrainingRows<'_>, sources: &[u32], targets: &EncodedTargets<'_>) -> Vec<String> {
    let sources = Vec::from_iter(sources.iter().map(|&at| rows.name(at))).join(" × ");
    let has_classes = targets.classes.is_some() && rows.task.classes().is_some();
    let mut names = rows.score_names(targets, if has_classes { "share" } else { "mean" }, &sources);
    names.push(format!("count({sources})"));
    names
}
