//! Every score, kept so that curves are exact.
//!
//! Records are sorted by all their words before any weight is added, so sums are taken in one
//! order whatever order the rows came in.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use super::is_positive;
use crate::Error;
use crate::input::{Block, Domain, Domains, Rows};
use crate::sort::{key_of, score_of, sorted};

/// The sides of a column are sorted on two threads from this many scores.
const PARALLEL: usize = 1 << 13;
/// The weight of a row that came without one.
const ONE: u64 = 1f64.to_bits();

/// The scores of one column: the negatives', then the positives'.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Column {
    /// Keys of rows that came without weights.
    plain: [Vec<[u64; 1]>; 2],
    /// Keys beside the bits of their weights.
    weighted: [Vec<[u64; 2]>; 2],
}

impl Column {
    fn add(&mut self, block: &Block<'_>, column: usize, scratch: &mut Vec<u64>) {
        let columns = block.width.predictions;
        let rows = 0..block.rows.len();
        let key = |row: usize| key_of(block.predictions[row * columns + column]);
        let side = |row| is_positive(block, row, column);
        match block.weights {
            None => partition(rows.map(|row| (side(row), [key(row)])), &mut self.plain, scratch),
            Some(weights) => {
                let rows = rows.filter(|&row| weights[row] > 0.0);
                let records = rows.map(|row| (side(row), [key(row), weights[row].to_bits()]));
                partition(records, &mut self.weighted, scratch);
            }
        }
    }
}

/// Appends each record to its side. To avoid a branch, each is written to both ends of the free
/// part of `scratch`, and only its own end moves on.
fn partition<const N: usize>(
    records: impl Iterator<Item = (bool, [u64; N])>,
    [negatives, positives]: &mut [Vec<[u64; N]>; 2],
    scratch: &mut Vec<u64>,
) {
    scratch.resize(N * records.size_hint().1.expect("a block has an end"), 0);
    let scratch = scratch.as_chunks_mut().0;
    let (mut low, mut high) = (0, scratch.len());
    for (is_positive, record) in records {
        (scratch[low], scratch[high - 1]) = (record, record);
        low += usize::from(!is_positive);
        high -= usize::from(is_positive);
    }
    negatives.extend_from_slice(&scratch[..low]);
    positives.extend_from_slice(&scratch[high..]);
}

pub(super) fn keep(
    columns: &mut Vec<Column>,
    rows: &Rows<'_>,
    labels: Domain,
) -> Result<(), Error> {
    let domains = Domains { predictions: Domain::ANY, labels };
    let start = || (vec![Column::default(); rows.width.predictions], Vec::new());
    let parts = rows.fold(domains, start, |(part, scratch), block| {
        part.iter_mut().enumerate().for_each(|(at, column)| column.add(block, at, scratch));
        Ok(())
    })?;
    parts.into_iter().for_each(|(part, _)| append(columns, part));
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
        return merge_sides([0, 1].map(|side| plain(side).collect()), |_| ONE, visit);
    }
    let ones: [Vec<[u64; 2]>; 2] =
        [0, 1].map(|side| plain(side).flatten().map(|&[key]| [key, ONE]).collect());
    let sides = [0, 1].map(|side| weighted(side).chain([&ones[side][..]]).collect());
    merge_sides(sides, |record| record[1], visit);
}

fn merge_sides<const N: usize>(
    sides: [Vec<&[[u64; N]]>; 2],
    weight_bits: impl Fn(&[u64; N]) -> u64,
    mut visit: impl FnMut(f64, f64, f64),
) {
    let (negatives, positives) =
        if sides.iter().flatten().map(|p| p.len()).sum::<usize>() < PARALLEL {
            (sorted(&sides[0]), sorted(&sides[1]))
        } else {
            rayon::join(|| sorted(&sides[0]), || sorted(&sides[1]))
        };
    let Some(mut tied) = negatives.iter().take(1).chain(positives.first()).map(|r| r[0]).min()
    else {
        return;
    };
    let mut true_positives = 0.0;
    let mut false_positives = 0.0;
    let mut next_positive = 0;
    let mut next_negative = 0;
    // The next side is unpredictable, so a conditional move is faster than a branch.
    for _ in 0..positives.len() + negatives.len() {
        let (is_positive, record) =
            match (positives.get(next_positive), negatives.get(next_negative)) {
                (Some(positive), Some(negative)) => {
                    let is_positive = positive[0] <= negative[0];
                    (is_positive, select_unpredictable(is_positive, *positive, *negative))
                }
                (Some(positive), None) => (true, *positive),
                (None, _) => (false, negatives[next_negative]),
            };
        if record[0] != tied {
            visit(score_of(tied), true_positives, false_positives);
            tied = record[0];
        }
        let weight = weight_bits(&record);
        let mask = u64::from(is_positive).wrapping_neg();
        true_positives += f64::from_bits(weight & mask);
        false_positives += f64::from_bits(weight & !mask);
        next_positive += usize::from(is_positive);
        next_negative += usize::from(!is_positive);
    }
    visit(score_of(tied), true_positives, false_positives);
}
