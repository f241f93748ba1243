//! Histogram building: adds rows into one block's cells. Training spends most of its time here.

use super::active::{ActiveBlock, BYTE_CELLS, InputMask};
use super::aligned::AlignedBuffer;
use super::blocks::BlockRows;
use super::cell::{HistogramCell, NARROW_MASS, NarrowSum};
use super::column::PageRow;
use super::gather::{NodeRows, RowChunk};
use super::intrinsics::prefetch;
use super::layout::{Block, BlockKind, ROW_BYTES, ROW_SHORTS};
use super::scattered::prefetch_start;
use crate::device::Sum;

/// Rows are fetched this many additions before their turn, which outlasts a trip to memory.
const AHEAD_CELLS: usize = 1280;
/// How many rows ahead a list's start is fetched, and then its entries.
const AHEAD_LIST_STARTS: usize = 24;
const AHEAD_LIST_ENTRIES: usize = 8;
/// How many cache lines of the next chunk's row numbers and gradients are fetched.
const NEXT_ROW_LINES: usize = 4;
const NEXT_UNIT_LINES: usize = 12;

/// A thread's cells for the block at hand. Between tasks they are all zero.
#[derive(Default)]
pub(super) struct Accumulator {
    narrow: AlignedBuffer,
    /// The mass of what `narrow` holds.
    mass: u64,
    wide: AlignedBuffer,
    wide_in_use: bool,
    cells: usize,
}

impl Accumulator {
    pub(super) fn prepare(&mut self, active: &ActiveBlock) {
        self.cells = active.cells;
        self.mass = 0;
        self.wide_in_use = false;
    }

    /// The sums, for a node whose mass is below [`NARROW_MASS`]. The caller clears them.
    fn narrow(&mut self) -> &mut [NarrowSum] {
        debug_assert!(!self.wide_in_use);
        self.narrow.first(self.cells)
    }

    /// The sums, for any node. The caller clears them.
    #[inline(always)]
    pub(super) fn wide(&mut self) -> &mut [Sum] {
        self.wide_in_use = true;
        let wide = self.wide.first(self.cells);
        if std::mem::take(&mut self.mass) > 0 {
            drain_into::<Sum, NarrowSum>(wide, self.narrow.first(self.cells));
        }
        wide
    }

    /// The sums in either width, as the integers that ranks all-reduce.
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
            drain_into::<NarrowSum, NarrowSum>(self.narrow.first(self.cells), other.narrow());
            self.mass += other.mass;
        }
    }

    /// Adds these inputs of a node's rows in each page.
    pub(super) fn add<'a>(
        &mut self,
        pages: impl Iterator<Item = (NodeRows<'a>, &'a BlockRows)> + Clone,
        (block, active): &(&Block, ActiveBlock),
        inputs: InputMask,
    ) {
        if inputs == 0 {
            return;
        }
        let places = active.places(inputs);
        let chunks = pages.clone().flat_map(|(node_rows, bins)| {
            let rows = move |chunk: &RowChunk| BinnedRows {
                rows: &node_rows.order[chunk.places.clone()],
                bins,
            };
            node_rows
                .chunks
                .iter()
                .map(move |chunk| (chunk.mass, node_rows.units(chunk), rows(chunk)))
        });
        let mut chunks = chunks.peekable();
        while let Some((mass, units, rows)) = chunks.next() {
            if self.mass + mass >= NARROW_MASS {
                self.wide();
            }
            self.mass += mass;
            let mut next = BinnedRows { rows: &[], ..rows };
            if let Some(&(_, next_units, next_rows)) = chunks.peek() {
                // The chunks of a deep node are too short for the processor's own prefetcher.
                prefetch_start(next_rows.rows, NEXT_ROW_LINES);
                prefetch_start(next_units, NEXT_UNIT_LINES);
                next = next_rows;
            }
            add_rows(self.narrow.first(self.cells), units, rows, next, block, &places);
        }
        for (node_rows, bins) in pages.filter(|(node_rows, _)| !node_rows.heavy.is_empty()) {
            self.wide_in_use = true;
            let (rows, units): (Vec<_>, Vec<_>) = node_rows.heavy.iter().copied().unzip();
            let rows = BinnedRows { rows: &rows, bins };
            let next = BinnedRows { rows: &[], bins };
            add_rows(self.wide.first(self.cells), &units, rows, next, block, &places);
        }
    }
}

#[inline(always)]
fn drain_into<To: HistogramCell, From: HistogramCell>(to: &mut [To], from: &mut [From]) {
    for (to, from) in to.iter_mut().zip(from) {
        *to = *to + To::of(std::mem::take(from).sum());
    }
}

/// Some rows of one page.
#[derive(Clone, Copy)]
struct BinnedRows<'a> {
    rows: &'a [PageRow],
    bins: &'a BlockRows,
}

/// Calls a method with the number of places as its constant.
macro_rules! by_width {
    ($add_loop:ident.$method:ident($cells:ident, $places:ident), $width:literal $($wider:literal)*) => {
        match <[u8; $width]>::try_from($places) {
            Ok(places) => $add_loop.$method($cells, places),
            Err(_) => by_width!($add_loop.$method($cells, $places), $($wider)*),
        }
    };
    ($call:expr,) => {
        unreachable!("a task has an input, and no more than fit a row")
    };
}

/// Adds each of `units` to the cells of its row, and meanwhile fetches the rows that come `next`.
fn add_rows<C: HistogramCell>(
    cells: &mut [C],
    units: &[C],
    BinnedRows { rows, bins }: BinnedRows<'_>,
    next: BinnedRows<'_>,
    block: &Block,
    places: &[u8],
) {
    let ahead =
        |at: usize, distance: usize| rows.get(at + distance).map_or(0, |&row| usize::from(row));
    match (bins, next.bins) {
        (BlockRows::Bytes { bytes, stride }, BlockRows::Bytes { bytes: next_bytes, .. }) => {
            let add_loop =
                AddLoop { units, rows, bytes, next_rows: next.rows, next_bytes, stride: *stride };
            if let BlockKind::Shorts = block.kind {
                by_width!(add_loop.add_shorts(cells, places), 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
            } else {
                by_width!(add_loop.add_bytes(cells, places), 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
            }
        }
        (BlockRows::List { starts, cells: listed }, _) => {
            for (at, (&row, &units)) in rows.iter().zip(units).enumerate() {
                prefetch(starts, ahead(at, AHEAD_LIST_STARTS));
                prefetch(listed, starts[ahead(at, AHEAD_LIST_ENTRIES)]);
                for &cell in &listed[starts[usize::from(row)]..starts[usize::from(row) + 1]] {
                    cells[cell as usize] = cells[cell as usize] + units;
                }
            }
        }
        _ => unreachable!("a block is of one kind in every page"),
    }
}

/// Inputs at the start of a row need no looking up, which saves a third of the loop's loads.
fn start_the_row<const WIDTH: usize>(places: [u8; WIDTH]) -> bool {
    usize::from(places[WIDTH - 1]) + 1 == WIDTH
}

/// One pass over some rows of a block that is not a list.
struct AddLoop<'a, C> {
    units: &'a [C],
    rows: &'a [PageRow],
    bytes: &'a [u8],
    /// Fetched meanwhile: the loop is bound by its stores, so the extra loads are free.
    next_rows: &'a [PageRow],
    next_bytes: &'a [u8],
    stride: usize,
}

impl<C: HistogramCell> AddLoop<'_, C> {
    /// A fixed width unrolls the loop over the inputs and proves their indices in bounds.
    fn add_bytes<const WIDTH: usize>(self, cells: &mut [C], places: [u8; WIDTH]) {
        let cells: &mut [[C; BYTE_CELLS]; WIDTH] =
            cells.as_chunks_mut().0.first_chunk_mut().expect("each byte has its cells");
        if start_the_row(places) {
            return self.run::<WIDTH, _>(cells, |cells, input, row| {
                &mut cells[input][usize::from(row[input])]
            });
        }
        self.run::<WIDTH, _>(cells, move |cells, input, row| {
            &mut cells[input][usize::from(row[usize::from(places[input]) % ROW_BYTES])]
        });
    }

    fn add_shorts<const WIDTH: usize>(self, cells: &mut [C], places: [u8; WIDTH]) {
        let cell_at = |row: &[u8; ROW_BYTES], place: usize| {
            usize::from(u16::from_ne_bytes(row.as_chunks().0[place % ROW_SHORTS]))
        };
        if start_the_row(places) {
            return self
                .run::<WIDTH, _>(cells, |cells, input, row| &mut cells[cell_at(row, input)]);
        }
        self.run::<WIDTH, _>(cells, move |cells, input, row| {
            &mut cells[cell_at(row, places[input].into())]
        });
    }

    /// Adds each row's units to its `cell` in each of `WIDTH` inputs.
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
                for input in 0..WIDTH {
                    let cell = cell(cells, input, row);
                    *cell = *cell + units;
                }
            }
        }
    }
}
