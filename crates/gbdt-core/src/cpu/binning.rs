//! From feature values to pages of bins.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::page::{Column, Page, PageRow};
use crate::Features;
use crate::data::{Transposed, visit_columns};
use crate::device::{Bin, Cuts, FeatureCuts};
use crate::simd::Simd;

/// A sparse column stays sparse while it stores fewer than one row in this many.
const SPARSE_BELOW: usize = 32;

pub(super) struct Binner<'a> {
    cuts: &'a Cuts,
    simd: Simd,
}

impl<'a> Binner<'a> {
    pub(super) fn new(cuts: &'a Cuts, simd: Simd) -> Self {
        Self { cuts, simd }
    }

    pub(super) fn page(&self, features: Features<'_>, rows: Range<usize>) -> Page {
        let columns = match features {
            Features::Sparse(matrix) => {
                let transposed = Transposed::new(matrix.slice(rows.clone()));
                let column =
                    |(at, cuts)| self.sparse_column(cuts, transposed.column(at), rows.len());
                self.cuts.features.iter().enumerate().map(column).collect()
            }
            _ => self.dense_columns(features, rows.clone()),
        };
        Page::new(rows, columns)
    }

    fn dense_columns(&self, features: Features<'_>, rows: Range<usize>) -> Vec<Column> {
        let all = &self.cuts.features;
        let varying: Vec<usize> = (0..all.len()).filter(|&at| all[at].bins() > 1).collect();
        let mut columns: Vec<Column> =
            all.iter().map(|cuts| empty_column(cuts, rows.len())).collect();
        visit_columns(features, rows, &varying, |at, values| {
            let cuts = &all[varying[at]];
            match &mut columns[varying[at]] {
                Column::Bytes(bins) => self.append(cuts, values, bins, |bin| bin as u8),
                Column::Shorts(bins) => self.append(cuts, values, bins, |bin| bin),
                Column::Sparse { .. } => {}
            }
        });
        columns
    }

    fn sparse_column(&self, cuts: &FeatureCuts, stored: (&[u32], &[f32]), rows: usize) -> Column {
        let rest = cuts.bin(self.cuts.absent.value());
        let mut bins = Vec::with_capacity(stored.1.len());
        self.append(cuts, stored.1, &mut bins, |bin| bin);
        let entries = stored.0.iter().map(|&row| row as PageRow).zip(bins);
        let entries: Vec<_> = entries.filter(|&(_, bin)| bin != rest).collect();
        let is_sparse = entries.len() * SPARSE_BELOW < rows;
        let sparse = Column::Sparse { entries, rest };
        if is_sparse {
            return sparse;
        }
        let mut dense = empty_column(cuts, rows);
        match &mut dense {
            Column::Bytes(bins) => sparse.for_each(0..rows, |_, bin| bins.push(bin as u8)),
            Column::Shorts(bins) => sparse.for_each(0..rows, |_, bin| bins.push(bin)),
            Column::Sparse { .. } => {}
        }
        dense
    }

    /// [`FeatureCuts::bin`] without branches, several searches at a time to hide their latency.
    fn append<T>(
        &self,
        cuts: &FeatureCuts,
        values: &[f32],
        bins: &mut Vec<T>,
        narrow: fn(Bin) -> T,
    ) {
        const AT_ONCE: usize = 8;
        let (groups, rest) =
            if cuts.edges.is_empty() { (&[][..], values) } else { values.as_chunks::<AT_ONCE>() };
        self.simd.run(
            #[inline(always)]
            || {
                let edges = &cuts.edges[..];
                for group in groups {
                    let (mut first, mut size) = ([0; AT_ONCE], edges.len());
                    while size > 1 {
                        let half = size / 2;
                        for (first, value) in first.iter_mut().zip(group) {
                            let middle = *first + half;
                            *first = select_unpredictable(edges[middle] <= *value, middle, *first);
                        }
                        size -= half;
                    }
                    bins.extend(first.iter().zip(group).map(|(&first, &value)| {
                        narrow(cuts.settle(value, first + usize::from(edges[first] <= value)))
                    }));
                }
            },
        );
        bins.extend(rest.iter().map(|&value| narrow(cuts.bin(value))));
    }
}

fn empty_column(cuts: &FeatureCuts, rows: usize) -> Column {
    match cuts.bins() {
        1 => Column::Sparse { entries: Vec::new(), rest: 0 },
        2..=256 => Column::Bytes(Vec::with_capacity(rows)),
        _ => Column::Shorts(Vec::with_capacity(rows)),
    }
}
