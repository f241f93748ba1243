//! Histogram building: adds rows into one block's cells. Training spends most of its time here.

use std::sync::LazyLock;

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
use crate::simd::{Level, Simd};

/// The cells of this many inputs about fill a first-level cache of 32 KB. A wider row takes two passes.
const PASS_INPUTS: usize = 16;
/// Rows are fetched this many additions before their turn, to outlast a trip to memory. AVX-512
/// marks the newer cores, which add faster. On the older ones, more rows would push cells out of
/// the first-level cache. The figures are those that suit a Zen 5 and a Zen 3.
static AHEAD_CELLS: LazyLock<usize> = LazyLock::new(|| {
    if Simd::available().any(|simd| simd.level() == Level::Avx512) { 1280 } else { 512 }
});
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

#[inline(always)]
fn add<C: HistogramCell>(cell: &mut C, units: C) {
    *cell = *cell + units;
}

/// Some rows of one page.
#[derive(Clone, Copy)]
struct BinnedRows<'a> {
    rows: &'a [PageRow],
    bins: &'a BlockRows,
}

/// Calls a method with the number of places as its constant.
macro_rules! by_width {
    ($add_loop:ident.$method:ident($cells:ident, $places:ident)) => {
        by_width!($add_loop.$method($cells, $places), 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
    };
    ($add_loop:ident.$method:ident($cells:ident, $places:ident), $width:literal $($wider:literal)*) => {
        match <[u8; $width]>::try_from($places) {
            Ok(places) => $add_loop.$method($cells, places),
            Err(_) => by_width!($add_loop.$method($cells, $places), $($wider)*),
        }
    };
    ($call:expr,) => {
        unreachable!("a pass has from 1 to {PASS_INPUTS} inputs")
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
                return by_width!(add_loop.add_shorts(cells, places));
            }
            let early = if places.len() > PASS_INPUTS { places.len() / 2 } else { 0 };
            let (early_places, places) = places.split_at(early);
            let (early_cells, cells) = cells.split_at_mut(early * BYTE_CELLS);
            if early > 0 {
                let add_loop = AddLoop { next_rows: rows, next_bytes: bytes, ..add_loop };
                by_width!(add_loop.add_bytes(early_cells, early_places));
            }
            by_width!(add_loop.add_bytes(cells, places));
        }
        (BlockRows::List { starts, cells: listed }, _) => {
            for (at, (&row, &units)) in rows.iter().zip(units).enumerate() {
                prefetch(starts, ahead(at, AHEAD_LIST_STARTS));
                prefetch(listed, starts[ahead(at, AHEAD_LIST_ENTRIES)]);
                for &cell in &listed[starts[usize::from(row)]..starts[usize::from(row) + 1]] {
                    add(&mut cells[cell as usize], units);
                }
            }
        }
        _ => unreachable!("a block is of one kind in every page"),
    }
}

/// Adjacent inputs need no looking up, and one load brings several. The loop is bound by how many
/// loads and stores it makes.
fn are_adjacent<const WIDTH: usize>(places: [u8; WIDTH]) -> bool {
    usize::from(places[WIDTH - 1] - places[0]) + 1 == WIDTH
}

/// Calls `visit` with the position and the bits of each of a row's first `WIDTH` inputs.
#[inline(always)]
fn for_adjacent<const WIDTH: usize>(
    row: &[u8; ROW_BYTES],
    bits: usize,
    mut visit: impl FnMut(usize, usize),
) {
    let per_word = 32 / bits;
    for at in 0..WIDTH.div_ceil(per_word) {
        let word = u32::from_le_bytes(row.as_chunks().0[at]);
        for within in 0..per_word.min(WIDTH - at * per_word) {
            visit(at * per_word + within, (word >> (bits * within)) as usize % (1 << bits));
        }
    }
}

/// One pass over some rows of a block that is not a list.
struct AddLoop<'a, C> {
    units: &'a [C],
    rows: &'a [PageRow],
    bytes: &'a [u8],
    /// The rows of the next pass, whose first ones are fetched during this one's last.
    next_rows: &'a [PageRow],
    next_bytes: &'a [u8],
    stride: usize,
}

impl<C: HistogramCell> AddLoop<'_, C> {
    /// A fixed width unrolls the loop over the inputs and proves their indices in bounds.
    fn add_bytes<const WIDTH: usize>(self, cells: &mut [C], places: [u8; WIDTH]) {
        let cells: &mut [[C; BYTE_CELLS]; WIDTH] =
            cells.as_chunks_mut().0.first_chunk_mut().expect("each byte has its cells");
        if are_adjacent(places) {
            let bytes = &self.bytes[places[0].into()..];
            return Self { bytes, ..self }.run(cells, WIDTH, |cells, row, units| {
                for_adjacent::<WIDTH>(row, 8, |input, bin| add(&mut cells[input][bin], units));
            });
        }
        self.run(cells, WIDTH, move |cells, row, units| {
            for input in 0..WIDTH {
                let bin = row[usize::from(places[input]) % ROW_BYTES];
                add(&mut cells[input][usize::from(bin)], units);
            }
        });
    }

    fn add_shorts<const WIDTH: usize>(self, cells: &mut [C], places: [u8; WIDTH]) {
        if are_adjacent(places) && cfg!(target_endian = "little") {
            let bytes = &self.bytes[2 * usize::from(places[0])..];
            return Self { bytes, ..self }.run(cells, WIDTH, |cells, row, units| {
                for_adjacent::<WIDTH>(row, 16, |_, cell| add(&mut cells[cell], units));
            });
        }
        self.run(cells, WIDTH, move |cells, row, units| {
            for place in places {
                let cell = u16::from_ne_bytes(row.as_chunks().0[usize::from(place) % ROW_SHORTS]);
                add(&mut cells[usize::from(cell)], units);
            }
        });
    }

    /// Calls `add_row` for each row, which adds its units to `width` cells.
    #[inline(never)]
    fn run<Cells: ?Sized>(
        self,
        cells: &mut Cells,
        width: usize,
        add_row: impl Fn(&mut Cells, &[u8; ROW_BYTES], C),
    ) {
        let Self { units, rows, bytes, next_rows, next_bytes, stride } = self;
        let ahead = (*AHEAD_CELLS / width.max(8)).min(rows.len());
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
                add_row(cells, row, units);
            }
        }
    }
}
