//! Adds rows into one block's cells. Training spends most of its time here.

use super::active::{Active, BYTE_CELLS, Inputs};
use super::blocks::BlockRows;
use super::cell::{Cell, NARROW_MASS, Narrow};
use super::gather::{Piece, Share};
use super::intrinsics::prefetch;
use super::layout::{Block, Kind, ROW_BYTES, ROW_SHORTS};
use super::memory::Lines;
use super::page::PageRow;
use super::scattered::prefetch_start;
use crate::device::Sum;

/// Rows are fetched this many additions before their turn, which outlasts a trip to memory.
const AHEAD_CELLS: usize = 1280;

/// A thread's cells for the block at hand. Between tasks they are all zero.
#[derive(Default)]
pub(super) struct Scratch {
    narrow: Lines,
    /// The mass of what `narrow` holds.
    mass: u64,
    wide: Lines,
    wide_in_use: bool,
    cells: usize,
}

impl Scratch {
    pub(super) fn prepare(&mut self, active: &Active) {
        (self.cells, self.mass, self.wide_in_use) = (active.cells, 0, false);
    }

    /// The sums, for a node whose mass is below [`NARROW_MASS`]. The caller clears them.
    fn narrow(&mut self) -> &mut [Narrow] {
        debug_assert!(!self.wide_in_use);
        self.narrow.first(self.cells)
    }

    /// The sums, for any node. The caller clears them.
    #[inline(always)]
    pub(super) fn wide(&mut self) -> &mut [Sum] {
        self.wide_in_use = true;
        let wide = self.wide.first(self.cells);
        if std::mem::take(&mut self.mass) > 0 {
            drain_into::<Sum, Narrow>(wide, self.narrow.first(self.cells));
        }
        wide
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
            drain_into::<Narrow, Narrow>(self.narrow.first(self.cells), other.narrow());
            self.mass += other.mass;
        }
    }

    /// Adds these inputs of a node's share of each page.
    pub(super) fn add<'a>(
        &mut self,
        shares: impl Iterator<Item = (Share<'a>, &'a BlockRows)> + Clone,
        (block, active): &(&Block, Active),
        inputs: Inputs,
    ) {
        if inputs == 0 {
            return;
        }
        let places = active.places(inputs);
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
            add_rows(self.narrow.first(self.cells), units, rows, next, block, &places);
        }
        for (share, bins) in shares.filter(|(share, _)| !share.heavy.is_empty()) {
            self.wide_in_use = true;
            let (rows, units): (Vec<_>, Vec<_>) = share.heavy.iter().copied().unzip();
            let (rows, next) = (Rows { rows: &rows, bins }, Rows { rows: &[], bins });
            add_rows(self.wide.first(self.cells), &units, rows, next, block, &places);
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

/// Calls a method with the number of places as its constant.
macro_rules! by_width {
    ($pass:ident.$method:ident($cells:ident, $places:ident), $width:literal $($wider:literal)*) => {
        match <[u8; $width]>::try_from($places) {
            Ok(places) => $pass.$method($cells, places),
            Err(_) => by_width!($pass.$method($cells, $places), $($wider)*),
        }
    };
    ($call:expr,) => {
        unreachable!("a task has an input, and no more than fit a row")
    };
}

/// Adds each of `units` to the cells of its row, and meanwhile fetches the rows that come `next`.
fn add_rows<C: Cell>(
    cells: &mut [C],
    units: &[C],
    Rows { rows, bins }: Rows<'_>,
    next: Rows<'_>,
    block: &Block,
    places: &[u8],
) {
    let ahead =
        |at: usize, distance: usize| rows.get(at + distance).map_or(0, |&row| usize::from(row));
    match (bins, next.bins) {
        (BlockRows::Bytes { bytes, stride }, BlockRows::Bytes { bytes: next_bytes, .. }) => {
            let pass =
                Pass { units, rows, bytes, next_rows: next.rows, next_bytes, stride: *stride };
            if let Kind::Shorts = block.kind {
                by_width!(pass.add_shorts(cells, places), 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
            } else {
                by_width!(pass.add_bytes(cells, places), 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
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

/// Such places need no looking up, which saves a third of the loop's loads.
fn are_the_first<const WIDTH: usize>(places: [u8; WIDTH]) -> bool {
    usize::from(places[WIDTH - 1]) + 1 == WIDTH
}

/// One pass over some rows of a block that is not a list.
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
    /// A fixed width unrolls the lanes and proves their indices in bounds.
    fn add_bytes<const WIDTH: usize>(self, cells: &mut [C], places: [u8; WIDTH]) {
        let cells: &mut [[C; BYTE_CELLS]; WIDTH] =
            cells.as_chunks_mut().0.first_chunk_mut().expect("each byte has its cells");
        if are_the_first(places) {
            return self.run::<WIDTH, _>(cells, |cells, lane, row| {
                &mut cells[lane][usize::from(row[lane])]
            });
        }
        self.run::<WIDTH, _>(cells, move |cells, lane, row| {
            &mut cells[lane][usize::from(row[usize::from(places[lane]) % ROW_BYTES])]
        });
    }

    fn add_shorts<const WIDTH: usize>(self, cells: &mut [C], places: [u8; WIDTH]) {
        let cell_at = |row: &[u8; ROW_BYTES], place: usize| {
            usize::from(u16::from_ne_bytes(row.as_chunks().0[place % ROW_SHORTS]))
        };
        if are_the_first(places) {
            return self.run::<WIDTH, _>(cells, |cells, lane, row| &mut cells[cell_at(row, lane)]);
        }
        self.run::<WIDTH, _>(cells, move |cells, lane, row| {
            &mut cells[cell_at(row, places[lane].into())]
        });
    }

    /// Adds each row's units to its `cell` in each of `WIDTH` lanes.
    #[inline(never)]
    fn run<const WIDTH: usize, Cells: ?Sized>(
        self,
        cells: &mut Cells,
        cell: impl for<'c> Fn(&'c mut Cells, usize, &[u8; ROW_BYTES]) -> &'c mut C,
    ) {
        let Self { units, rows, bytes, next_rows, next_bytes, stride } = self;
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
                let row =
                    bytes[usize::from(row) * stride..].first_chunk().expect("rows are padded");
                for lane in 0..WIDTH {
                    let cell = cell(cells, lane, row);
                    *cell = *cell + units;
                }
            }
        }
    }
}
