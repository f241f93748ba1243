//! Adds rows into one block's cells. Training spends most of its time here.

use super::active::{Active, BYTE_CELLS};
use super::blocks::BlockRows;
use super::cell::{Cell, NARROW_MASS, Narrow};
use super::gather::{Piece, Share};
use super::intrinsics::prefetch;
use super::layout::{Block, ROW_BYTES};
use super::page::PageRow;
use super::scattered::prefetch_start;
use crate::device::Sum;

/// Rows are fetched this many additions before their turn, which outlasts a trip to memory.
const AHEAD_CELLS: usize = 1280;

/// A thread's cells for the block at hand. Between tasks they are all zero.
#[derive(Default)]
pub(super) struct Scratch {
    narrow: Vec<Narrow>,
    /// The mass of what `narrow` holds.
    mass: u64,
    wide: Vec<Sum>,
    wide_in_use: bool,
    cells: usize,
}

impl Scratch {
    pub(super) fn prepare(&mut self, active: &Active) {
        self.narrow.resize(self.narrow.len().max(active.cells), Narrow::default());
        (self.cells, self.mass, self.wide_in_use) = (active.cells, 0, false);
    }

    /// The sums, for a node whose mass is below [`NARROW_MASS`]. The caller clears them.
    pub(super) fn narrow(&mut self) -> &mut [Narrow] {
        debug_assert!(!self.wide_in_use);
        &mut self.narrow[..self.cells]
    }

    /// The sums, for any node. The caller clears them.
    #[inline(always)]
    pub(super) fn wide(&mut self) -> &mut [Sum] {
        self.wide.resize(self.wide.len().max(self.cells), Sum::default());
        self.wide_in_use = true;
        if std::mem::take(&mut self.mass) > 0 {
            drain_into(&mut self.wide, &mut self.narrow[..self.cells]);
        }
        &mut self.wide[..self.cells]
    }

    /// The sums in either width, as the integers that ranks add.
    pub(super) fn words(&mut self, is_narrow: bool) -> &mut [i64] {
        use bytemuck::cast_slice_mut;
        if is_narrow { cast_slice_mut(self.narrow()) } else { cast_slice_mut(self.wide()) }
    }

    /// Moves another thread's part of the same histogram into this one.
    #[inline(always)]
    pub(super) fn absorb(&mut self, other: &mut Self) {
        if other.wide_in_use || self.mass + other.mass >= NARROW_MASS {
            drain_into(self.wide(), other.wide());
        } else {
            drain_into(&mut self.narrow, other.narrow());
            self.mass += other.mass;
        }
    }

    /// Adds a node's share of each page.
    pub(super) fn add<'a>(
        &mut self,
        shares: impl Iterator<Item = (Share<'a>, &'a BlockRows)> + Clone,
        block: &Block,
        active: &Active,
    ) {
        let pieces = shares.clone().flat_map(|(share, bins)| {
            let rows = move |piece: &Piece| Rows { rows: &share.order[piece.places.clone()], bins };
            share.pieces.iter().map(move |piece| (piece.mass, share.units(piece), rows(piece)))
        });
        let mut pieces = pieces.peekable();
        while let Some((mass, units, rows)) = pieces.next() {
            if self.mass + mass >= NARROW_MASS {
                self.wide();
            }
            self.mass += mass;
            let mut next = Rows { rows: &[], ..rows };
            if let Some(&(_, next_units, next_rows)) = pieces.peek() {
                // The pieces of a deep node are too short for the processor to see them coming.
                prefetch_start(next_rows.rows, 4);
                prefetch_start(next_units, 12);
                next = next_rows;
            }
            add_rows(&mut self.narrow, units, rows, next, block, active);
        }
        for (share, bins) in shares.filter(|(share, _)| !share.heavy.is_empty()) {
            self.wide.resize(self.wide.len().max(self.cells), Sum::default());
            self.wide_in_use = true;
            let (rows, units): (Vec<_>, Vec<_>) = share.heavy.iter().copied().unzip();
            let (rows, next) = (Rows { rows: &rows, bins }, Rows { rows: &[], bins });
            add_rows(&mut self.wide, &units, rows, next, block, active);
        }
    }
}

#[inline(always)]
fn drain_into<To: Cell, From: Cell>(to: &mut [To], from: &mut [From]) {
    for (to, from) in to.iter_mut().zip(from) {
        *to = *to + To::of(std::mem::take(from).sum());
    }
}

/// Some rows of one page.
#[derive(Clone, Copy)]
struct Rows<'a> {
    rows: &'a [PageRow],
    bins: &'a BlockRows,
}

/// Adds each of `units` to the cells of its row, and meanwhile fetches the rows that come `next`.
fn add_rows<C: Cell>(
    cells: &mut [C],
    units: &[C],
    Rows { rows, bins }: Rows<'_>,
    next: Rows<'_>,
    block: &Block,
    active: &Active,
) {
    let ahead =
        |at: usize, distance: usize| rows.get(at + distance).map_or(0, |&row| usize::from(row));
    match (bins, next.bins) {
        (BlockRows::Bytes { bytes, stride }, BlockRows::Bytes { bytes: next_bytes, .. }) => {
            let (lanes, cells) = (&active.bytes, cells.as_chunks_mut().0);
            let pass =
                Pass { units, rows, bytes, next_rows: next.rows, next_bytes, stride: *stride };
            macro_rules! by_width {
                ($($width:literal)*) => {
                    match lanes.len() {
                        $($width if $width == usize::from(lanes[$width - 1]) + 1 => pass.run::<$width>(cells, |lane| lane),)*
                        $($width => {
                            let places: [u8; $width] = std::array::from_fn(|lane| lanes[lane]);
                            pass.run::<$width>(cells, move |lane| usize::from(places[lane]) % ROW_BYTES)
                        })*
                        _ => unreachable!("a task has 1 to ROW_BYTES lanes"),
                    }
                };
            }
            by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
        }
        (BlockRows::Shorts(bins), _) => {
            let width = block.lanes.len();
            for (at, (&row, &units)) in rows.iter().zip(units).enumerate() {
                prefetch(bins, ahead(at, 48) * width);
                let bins = &bins[usize::from(row) * width..][..width];
                for &(lane, first) in &active.lanes {
                    let cell = &mut cells[first + usize::from(bins[lane])];
                    *cell = *cell + units;
                }
            }
        }
        (BlockRows::List { starts, cells: listed }, _) => {
            for (at, (&row, &units)) in rows.iter().zip(units).enumerate() {
                prefetch(starts, ahead(at, 24));
                prefetch(listed, starts[ahead(at, 8)]);
                for &cell in &listed[starts[usize::from(row)]..starts[usize::from(row) + 1]] {
                    cells[cell as usize] = cells[cell as usize] + units;
                }
            }
        }
        _ => unreachable!("a block is of one kind in every page"),
    }
}

/// One pass over some rows of a byte block.
struct Pass<'a, C> {
    units: &'a [C],
    rows: &'a [PageRow],
    bytes: &'a [u8],
    /// Fetched meanwhile: the loop is bound by its stores, which leaves room for that.
    next_rows: &'a [PageRow],
    next_bytes: &'a [u8],
    stride: usize,
}

impl<C: Cell> Pass<'_, C> {
    /// Adds `WIDTH` lanes, whose bins are at `place(lane)` in a row. A fixed width unrolls them and
    /// proves their indices in bounds.
    #[inline(never)]
    fn run<const WIDTH: usize>(
        self,
        cells: &mut [[C; BYTE_CELLS]],
        place: impl Fn(usize) -> usize,
    ) {
        let Self { units, rows, bytes, next_rows, next_bytes, stride } = self;
        let cells = &mut cells[..WIDTH];
        let ahead = (AHEAD_CELLS / WIDTH.max(8)).min(rows.len());
        let (early, late) = rows.split_at(rows.len() - ahead);
        let (early_units, late_units) = units.split_at(early.len());
        for (rows, units, upcoming, upcoming_bytes) in
            [(early, early_units, &rows[ahead..], bytes), (late, late_units, next_rows, next_bytes)]
        {
            for (at, (&row, &units)) in rows.iter().zip(units).enumerate() {
                if let Some(&later) = upcoming.get(at) {
                    prefetch(upcoming_bytes, usize::from(later) * stride);
                }
                let bins = &bytes[usize::from(row) * stride..][..ROW_BYTES];
                for (lane, cells) in cells.iter_mut().enumerate() {
                    let cell = &mut cells[usize::from(bins[place(lane)])];
                    *cell = *cell + units;
                }
            }
        }
    }
}
