//! Binning: from feature values to pages of bins.

use std::ops::Range;

use super::column::{Column, PageRow};
use super::page::Page;
use crate::Features;
use crate::data::{Transposed, visit_columns};
use crate::device::{Bin, Cuts, FeatureCuts};
use crate::model::search::{LANES, SearchTree, VECTORS};
use crate::simd::Simd;

/// A sparse column stays sparse while it stores fewer than one row in this many.
const SPARSE_BELOW: usize = 32;

pub(super) struct Binner<'a> {
    cuts: &'a Cuts,
    /// Each feature's edges but the first, so that 256 of them take eight levels and not nine.
    searches: Vec<SearchTree>,
    simd: Simd,
}

impl<'a> Binner<'a> {
    pub(super) fn new(cuts: &'a Cuts, simd: Simd) -> Self {
        let search = |cuts: &FeatureCuts| SearchTree::new(cuts.edges.get(1..).unwrap_or(&[]));
        Self { cuts, searches: cuts.features.iter().map(search).collect(), simd }
    }

    pub(super) fn page(&self, features: Features<'_>, rows: Range<usize>) -> Page {
        let columns = match features {
            Features::Sparse(matrix) => {
                let transposed = Transposed::new(matrix.slice(rows.clone()));
                let column = |at| self.sparse_column(at, transposed.column(at), rows.len());
                (0..self.cuts.features.len()).map(column).collect()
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
            let at = varying[at];
            match &mut columns[at] {
                Column::Bytes(bins) => self.append(at, values, bins, |bin| bin as u8),
                Column::Shorts(bins) => self.append(at, values, bins, |bin| bin),
                Column::Sparse { .. } => {}
            }
        });
        columns
    }

    fn sparse_column(&self, at: usize, stored: (&[u32], &[f32]), rows: usize) -> Column {
        let cuts = &self.cuts.features[at];
        let rest = cuts.bin(self.cuts.absent.value());
        let mut bins = Vec::with_capacity(stored.1.len());
        self.append(at, stored.1, &mut bins, |bin| bin);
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

    /// [`FeatureCuts::bin`] of one feature's values, vectorised.
    fn append<T>(
        &self,
        at: usize,
        values: &[f32],
        bins: &mut Vec<T>,
        narrow: impl Fn(Bin) -> T + Copy,
    ) {
        let cuts = &self.cuts.features[at];
        let search = &self.searches[at];
        let simd = self.simd;
        let (vectors, rest) =
            if cuts.edges.is_empty() { (&[][..], values) } else { values.as_chunks::<LANES>() };
        for vectors in vectors.chunks(VECTORS) {
            let counts = &mut [[0; LANES]; VECTORS][..vectors.len()];
            simd.run(
                #[inline(always)]
                || {
                    search.count_reached(simd, vectors, counts);
                    let counts = counts.as_flattened_mut();
                    let values = vectors.as_flattened();
                    let first = cuts.edges[0];
                    for (count, &value) in counts.iter_mut().zip(values) {
                        *count += u32::from(first <= value);
                    }
                    if cuts.categorical {
                        for (count, &value) in counts.iter_mut().zip(values) {
                            *count = cuts.settle(value, *count as usize).into();
                        }
                    }
                    bins.extend(counts.iter().map(|&count| narrow(count as Bin)));
                },
            );
        }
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
