//! Every score, kept so that curves are exact.
//!
//! Records are sorted by all their words before any weight is added, so sums are taken in one
//! order whatever order the rows came in.

use serde::{Deserialize, Serialize};

use super::is_positive;
use crate::Error;
use crate::input::{Block, Domain, Domains, Rows};
use crate::sort::{key_of, score_of, sorted};

/// The sides of a column are sorted on two threads from this many scores.
const PARALLEL: usize = 1 << 13;

/// The scores of one column: the negatives', then the positives'.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Column {
    /// Keys of rows that came without weights.
    plain: [Vec<[u64; 1]>; 2],
    /// Keys beside the bits of their weights.
    weighted: [Vec<[u64; 2]>; 2],
}

impl Column {
    fn add(&mut self, block: &Block<'_>, column: usize) {
        let scores = block.predictions[column..].iter().step_by(block.width.predictions);
        let records = scores.enumerate().map(|(row, &score)| {
            (row, usize::from(is_positive(block, row, column)), key_of(score))
        });
        match block.weights {
            None => records.for_each(|(_, side, key)| self.plain[side].push([key])),
            Some(weights) => {
                records.filter(|&(row, ..)| weights[row] > 0.0).for_each(|(row, side, key)| {
                    self.weighted[side].push([key, weights[row].to_bits()])
                })
            }
        }
    }
}

pub(super) fn keep(
    columns: &mut Vec<Column>,
    rows: &Rows<'_>,
    labels: Domain,
) -> Result<(), Error> {
    let start = || vec![Column::default(); rows.width.predictions];
    let parts = rows.fold(Domains { predictions: Domain::ANY, labels }, start, |part, block| {
        part.iter_mut().enumerate().for_each(|(at, column)| column.add(block, at));
        Ok(())
    })?;
    parts.into_iter().for_each(|part| append(columns, part));
    Ok(())
}

pub(super) fn append(columns: &mut Vec<Column>, more: Vec<Column>) {
    if columns.is_empty() {
        *columns = more;
        return;
    }
    for (column, mut more) in columns.iter_mut().zip(more) {
        for side in [0, 1] {
            column.plain[side].append(&mut more.plain[side]);
            column.weighted[side].append(&mut more.weighted[side]);
        }
    }
}

pub(super) fn walk(columns: &[Column], visit: impl FnMut(f64, f64, f64)) {
    let plain = |side: usize| columns.iter().map(move |column| &column.plain[side][..]);
    let weighted = |side: usize| columns.iter().map(move |column| &column.weighted[side][..]);
    if weighted(0).chain(weighted(1)).all(<[_]>::is_empty) {
        return merge_sides([0, 1].map(|side| plain(side).collect()), |_| 1.0, visit);
    }
    let ones: [Vec<[u64; 2]>; 2] =
        [0, 1].map(|side| plain(side).flatten().map(|&[key]| [key, 1f64.to_bits()]).collect());
    let sides = [0, 1].map(|side| weighted(side).chain([&ones[side][..]]).collect());
    merge_sides(sides, |record| f64::from_bits(record[1]), visit);
}

fn merge_sides<const N: usize>(
    sides: [Vec<&[[u64; N]]>; 2],
    weight_of: impl Fn(&[u64; N]) -> f64,
    mut visit: impl FnMut(f64, f64, f64),
) {
    let (negatives, positives) =
        if sides.iter().flatten().map(|p| p.len()).sum::<usize>() < PARALLEL {
            (sorted(&sides[0]), sorted(&sides[1]))
        } else {
            rayon::join(|| sorted(&sides[0]), || sorted(&sides[1]))
        };
    let (mut negatives, mut positives) = (&negatives[..], &positives[..]);
    let (mut true_positives, mut false_positives) = (0.0, 0.0);
    while let Some(key) = negatives.first().into_iter().chain(positives.first()).map(|r| r[0]).min()
    {
        for (records, total) in
            [(&mut positives, &mut true_positives), (&mut negatives, &mut false_positives)]
        {
            while let Some((record, rest)) = records.split_first().filter(|(r, _)| r[0] == key) {
                *total += weight_of(record);
                *records = rest;
            }
        }
        visit(score_of(key), true_positives, false_positives);
    }
}
