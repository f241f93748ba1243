//! Quantizes a node's gradients, in the order of its rows: LightGBM's ordered gradients.
//!
//! Every block of features then reads them in sequence, and knows beforehand when its narrow
//! cells would overflow.

use std::ops::Range;

use super::cell::{HistogramCell, NARROW_MASS, NarrowSum};
use super::column::PageRow;
use super::intrinsics::truncate;
use super::scattered::gather_rows;
use crate::device::{Pair, Sum};
use crate::formulas::{grad_units, hess_units};

/// Few enough that their bins stay in cache from one pass over a block to the next.
const CHUNK_ROWS: usize = 1024;

/// Consecutive places of a page's order, light enough for narrow cells.
pub(super) struct RowChunk {
    pub(super) places: Range<usize>,
    first_unit: usize,
    pub(super) mass: u64,
}

/// One node's rows in one page.
#[derive(Clone, Copy)]
pub(super) struct NodeRows<'a> {
    /// The page's rows, by place.
    pub(super) order: &'a [PageRow],
    units: &'a [NarrowSum],
    pub(super) chunks: &'a [RowChunk],
    /// Rows too large for a chunk, in which they count as zero.
    pub(super) heavy: &'a [(PageRow, Sum)],
}

impl<'a> NodeRows<'a> {
    pub(super) fn units(&self, chunk: &RowChunk) -> &'a [NarrowSum] {
        &self.units[chunk.first_unit..][..chunk.places.len()]
    }

    pub(super) fn rows(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.places.len()).sum()
    }

    /// Cannot overflow: each derivative sums to at most 2^62 over all rows.
    pub(super) fn mass(&self) -> u64 {
        let heavy = self.heavy.iter().map(|&(_, units)| mass_of(units));
        self.chunks.iter().map(|chunk| chunk.mass).chain(heavy).sum()
    }

    #[inline(always)]
    pub(super) fn total(&self) -> Sum {
        let mut total = self.heavy.iter().fold(Sum::default(), |sum, &(_, units)| sum + units);
        for chunk in self.chunks {
            let units = self.units(chunk).iter();
            total = total + units.fold(NarrowSum::default(), |sum, &units| sum + units).sum();
        }
        total
    }
}

fn mass_of(units: Sum) -> u64 {
    units.grad.abs().max(units.hess) as u64
}

/// One page's rows of the nodes that a step builds.
#[derive(Default)]
pub(super) struct GatheredGradients {
    units: Vec<NarrowSum>,
    picked: Vec<Pair>,
    chunks: Vec<RowChunk>,
    heavy: Vec<(PageRow, Sum)>,
    /// Each node's part of `chunks` and of `heavy`.
    nodes: Vec<[Range<usize>; 2]>,
}

impl GatheredGradients {
    pub(super) fn clear(&mut self) {
        self.chunks.clear();
        self.heavy.clear();
        self.nodes.clear();
    }

    /// Nodes are numbered in the order in which they were added.
    pub(super) fn node_rows<'a>(&'a self, index: usize, order: &'a [PageRow]) -> NodeRows<'a> {
        let [chunks, heavy] = self.nodes[index].clone();
        NodeRows {
            order,
            units: &self.units,
            chunks: &self.chunks[chunks],
            heavy: &self.heavy[heavy],
        }
    }

    /// Adds the node whose rows are `order[span]`.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        order: &[PageRow],
        span: Range<usize>,
        pairs: &[Pair],
        scale: Pair,
    ) {
        self.units.resize(order.len(), NarrowSum::default());
        self.picked.resize(CHUNK_ROWS, Pair::default());
        let first_chunk = self.chunks.len();
        let first_heavy = self.heavy.len();
        for start in span.clone().step_by(CHUNK_ROWS) {
            let places = start..span.end.min(start + CHUNK_ROWS);
            let first_unit =
                self.chunks.last().map_or(0, |last| last.first_unit + last.places.len());
            let rows = &order[places.clone()];
            let units = &mut self.units[first_unit..][..places.len()];
            // In two halves, since a loop that holds a `u64` gets vectors of half the length.
            let (mut low, mut high) = (0, 0);
            for (place, pair) in units.iter_mut().zip(gather_rows(pairs, rows, &mut self.picked)) {
                let grad = truncate(grad_units(pair.grad, scale.grad));
                let hess = truncate(hess_units(pair.hess, scale.hess));
                place.set(grad, hess);
                let mass = grad.unsigned_abs().max(hess as u32);
                (low, high) = (low + (mass & 0xffff), high + (mass >> 16));
            }
            let mut mass = (u64::from(high) << 16) + u64::from(low);
            if mass >= NARROW_MASS {
                mass = set_heavy_rows_aside(rows, units, pairs, scale, &mut self.heavy);
            }
            self.chunks.push(RowChunk { places, first_unit, mass });
        }
        self.nodes.push([first_chunk..self.chunks.len(), first_heavy..self.heavy.len()]);
    }
}

/// Returns the mass of the rows that stay.
#[cold]
fn set_heavy_rows_aside(
    rows: &[PageRow],
    units: &mut [NarrowSum],
    pairs: &[Pair],
    scale: Pair,
    heavy: &mut Vec<(PageRow, Sum)>,
) -> u64 {
    let mut mass = 0;
    for (place, &row) in units.iter_mut().zip(rows) {
        if mass_of(place.sum()) < NARROW_MASS / CHUNK_ROWS as u64 {
            mass += mass_of(place.sum());
        } else {
            let Pair { grad, hess } = pairs[usize::from(row)];
            let (grad, hess) = (grad_units(grad, scale.grad), hess_units(hess, scale.hess));
            heavy.push((row, Sum { grad: grad as i64, hess: hess as i64 }));
            *place = NarrowSum::default();
        }
    }
    mass
}
