//! Lines up a node's gradients as integers, in the order of its rows.
//!
//! Every block of features then reads them in sequence, and knows beforehand when its narrow
//! cells would overflow.

use std::ops::Range;

use super::cell::{Cell, NARROW_MASS, Narrow};
use super::intrinsics::truncate;
use super::page::PageRow;
use super::scattered::pick;
use crate::device::{Pair, Sum};
use crate::formulas::{grad_units, hess_units};

/// Few enough that their bins stay in cache from one pass over a block to the next.
const PIECE_ROWS: usize = 1024;

/// Consecutive places of a page's order, light enough for narrow cells.
pub(super) struct Piece {
    pub(super) places: Range<usize>,
    first_unit: usize,
    pub(super) mass: u64,
}

/// One node's rows in one page.
#[derive(Clone, Copy)]
pub(super) struct Share<'a> {
    /// The page's rows, by place.
    pub(super) order: &'a [PageRow],
    units: &'a [Narrow],
    pub(super) pieces: &'a [Piece],
    /// Rows too large for a piece, in which they count as zero.
    pub(super) heavy: &'a [(PageRow, Sum)],
}

impl<'a> Share<'a> {
    pub(super) fn units(&self, piece: &Piece) -> &'a [Narrow] {
        &self.units[piece.first_unit..][..piece.places.len()]
    }

    pub(super) fn rows(&self) -> usize {
        self.pieces.iter().map(|piece| piece.places.len()).sum()
    }

    /// Cannot overflow: each lane sums to at most 2^62 over all rows.
    pub(super) fn mass(&self) -> u64 {
        let heavy = self.heavy.iter().map(|&(_, units)| mass_of(units));
        self.pieces.iter().map(|piece| piece.mass).chain(heavy).sum()
    }

    #[inline(always)]
    pub(super) fn total(&self) -> Sum {
        let mut total = self.heavy.iter().fold(Sum::default(), |sum, &(_, units)| sum + units);
        for piece in self.pieces {
            let units = self.units(piece).iter();
            total = total + units.fold(Narrow::default(), |sum, &units| sum + units).sum();
        }
        total
    }
}

fn mass_of(units: Sum) -> u64 {
    units.grad.abs().max(units.hess) as u64
}

/// One page's shares of the nodes that a step builds.
#[derive(Default)]
pub(super) struct Gathered {
    units: Vec<Narrow>,
    room: Vec<Pair>,
    pieces: Vec<Piece>,
    heavy: Vec<(PageRow, Sum)>,
    /// Each share's part of `pieces` and of `heavy`.
    shares: Vec<[Range<usize>; 2]>,
}

impl Gathered {
    pub(super) fn clear(&mut self) {
        self.pieces.clear();
        self.heavy.clear();
        self.shares.clear();
    }

    /// The shares in the order in which they were added.
    pub(super) fn share<'a>(&'a self, index: usize, order: &'a [PageRow]) -> Share<'a> {
        let [pieces, heavy] = self.shares[index].clone();
        Share { order, units: &self.units, pieces: &self.pieces[pieces], heavy: &self.heavy[heavy] }
    }

    /// Adds the share whose rows are `order[span]`.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        order: &[PageRow],
        span: Range<usize>,
        pairs: &[Pair],
        scale: Pair,
    ) {
        self.units.resize(order.len(), Narrow::default());
        self.room.resize(PIECE_ROWS, Pair::default());
        let (first_piece, first_heavy) = (self.pieces.len(), self.heavy.len());
        for start in span.clone().step_by(PIECE_ROWS) {
            let places = start..span.end.min(start + PIECE_ROWS);
            let first_unit =
                self.pieces.last().map_or(0, |last| last.first_unit + last.places.len());
            let (rows, units) =
                (&order[places.clone()], &mut self.units[first_unit..][..places.len()]);
            let mut mass = 0;
            for (place, pair) in units.iter_mut().zip(pick(pairs, rows, &mut self.room)) {
                let grad = truncate(grad_units(pair.grad, scale.grad));
                let hess = truncate(hess_units(pair.hess, scale.hess));
                *place = Narrow::new(grad, hess);
                mass += u64::from(grad.unsigned_abs().max(hess as u32));
            }
            if mass >= NARROW_MASS {
                mass = set_heavy_rows_aside(rows, units, pairs, scale, &mut self.heavy);
            }
            self.pieces.push(Piece { places, first_unit, mass });
        }
        self.shares.push([first_piece..self.pieces.len(), first_heavy..self.heavy.len()]);
    }
}

/// Returns the mass of the rows that stay.
#[cold]
fn set_heavy_rows_aside(
    rows: &[PageRow],
    units: &mut [Narrow],
    pairs: &[Pair],
    scale: Pair,
    heavy: &mut Vec<(PageRow, Sum)>,
) -> u64 {
    let mut mass = 0;
    for (place, &row) in units.iter_mut().zip(rows) {
        if mass_of(place.sum()) < NARROW_MASS / PIECE_ROWS as u64 {
            mass += mass_of(place.sum());
        } else {
            let Pair { grad, hess } = pairs[usize::from(row)];
            let (grad, hess) = (grad_units(grad, scale.grad), hess_units(hess, scale.hess));
            heavy.push((row, Sum { grad: grad as i64, hess: hess as i64 }));
            *place = Narrow::default();
        }
    }
    mass
}
