//! Adds rows into one block's cells. Training spends most of its time here.

use super::blocks::BlockRows;
use super::cell::{Cell, NARROW_MASS, Narrow};
use super::gather::Share;
use super::intrinsics::prefetch;
use super::layout::{BYTE_LANES, Block, Kind};
use super::page::PageRow;
use crate::device::{FeatureSet, Sum};

/// The cells from one byte lane to the next. The extra line keeps the low bins of different lanes
/// out of the same cache sets.
const BYTE_CELLS: usize = 256 + 8;
/// The most byte lanes whose cells fit the first-level cache together.
const LANES_PER_PASS: usize = 16;
/// How many rows ahead their bins are asked for.
const AHEAD: usize = 24;

/// The lanes of a block that the present tree may use.
pub(super) struct Active {
    /// Each one's place in the block, and its first cell in a [`Scratch`].
    pub(super) lanes: Vec<(usize, usize)>,
    /// How many cells of a scratch they span.
    pub(super) cells: usize,
}

impl Active {
    pub(super) fn new(block: &Block, features: &FeatureSet) -> Self {
        // A list cannot skip a lane, so all of its cells must be visited and cleared.
        let used =
            |&at: &usize| block.kind == Kind::List || features.contains(block.lanes[at].feature);
        let used = (0..block.lanes.len()).filter(used);
        if block.kind == Kind::Bytes {
            let lanes: Vec<_> = used.zip((0..).step_by(BYTE_CELLS)).collect();
            return Self { cells: lanes.len() * BYTE_CELLS, lanes };
        }
        Self { lanes: used.map(|at| (at, block.lanes[at].offset)).collect(), cells: block.cells }
    }
}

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
    pub(super) fn absorb(&mut self, other: &mut Self) {
        if other.wide_in_use || self.mass + other.mass >= NARROW_MASS {
            drain_into(self.wide(), other.wide());
        } else {
            drain_into(&mut self.narrow, other.narrow());
            self.mass += other.mass;
        }
    }

    /// Adds one page's share of a node.
    pub(super) fn add(
        &mut self,
        share: Share<'_>,
        order: &[PageRow],
        bins: &BlockRows,
        block: &Block,
        active: &Active,
    ) {
        for piece in share.pieces {
            if self.mass + piece.mass >= NARROW_MASS {
                self.wide();
            }
            self.mass += piece.mass;
            let (rows, units) = (&order[piece.places.start..], &share.units[piece.places.clone()]);
            add_rows(&mut self.narrow, rows, units, bins, block, active);
        }
        if !share.heavy.is_empty() {
            self.wide.resize(self.wide.len().max(self.cells), Sum::default());
            self.wide_in_use = true;
            let (rows, units): (Vec<_>, Vec<_>) = share.heavy.iter().copied().unzip();
            add_rows(&mut self.wide, &rows, &units, bins, block, active);
        }
    }
}

fn drain_into<To: Cell, From: Cell>(to: &mut [To], from: &mut [From]) {
    for (to, from) in to.iter_mut().zip(from) {
        *to = *to + To::of(std::mem::take(from).sum());
    }
}

/// Adds each of `units` to the cells of its row. `rows` may go on, which tells what to prefetch.
fn add_rows<C: Cell>(
    cells: &mut [C],
    rows: &[PageRow],
    units: &[C],
    bins: &BlockRows,
    block: &Block,
    active: &Active,
) {
    let ahead =
        |at: usize, distance: usize| rows.get(at + distance).map_or(0, |&row| usize::from(row));
    match bins {
        BlockRows::Bytes { lines, stride } => {
            let bins = ByteRows { bytes: bytemuck::cast_slice(lines), stride: *stride };
            let passes = active.lanes.len().div_ceil(LANES_PER_PASS);
            for lanes in active.lanes.chunks(active.lanes.len().div_ceil(passes)) {
                let cells = cells[lanes[0].1..].as_chunks_mut().0;
                macro_rules! by_width {
                    ($($width:literal)*) => {
                        match lanes.len() {
                            $($width => add_bytes::<C, $width>(cells, lanes, bins, rows, units),)*
                            _ => unreachable!("a pass has 1 to LANES_PER_PASS lanes"),
                        }
                    };
                }
                by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
            }
        }
        BlockRows::Shorts(bins) => {
            let width = block.lanes.len();
            for (at, (&row, &units)) in rows.iter().zip(units).enumerate() {
                prefetch(bins, ahead(at, AHEAD) * width);
                let bins = &bins[usize::from(row) * width..][..width];
                for &(lane, first) in &active.lanes {
                    let cell = &mut cells[first + usize::from(bins[lane])];
                    *cell = *cell + units;
                }
            }
        }
        BlockRows::List { starts, cells: listed } => {
            for (at, (&row, &units)) in rows.iter().zip(units).enumerate() {
                prefetch(starts, ahead(at, AHEAD));
                prefetch(listed, starts[ahead(at, AHEAD / 3)]);
                for &cell in &listed[starts[usize::from(row)]..starts[usize::from(row) + 1]] {
                    cells[cell as usize] = cells[cell as usize] + units;
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
struct ByteRows<'a> {
    bytes: &'a [u8],
    stride: usize,
}

/// A fixed width unrolls the lanes and proves every index but the row's in bounds.
#[inline(never)]
fn add_bytes<C: Cell, const WIDTH: usize>(
    cells: &mut [[C; BYTE_CELLS]],
    lanes: &[(usize, usize)],
    ByteRows { bytes, stride }: ByteRows<'_>,
    rows: &[PageRow],
    units: &[C],
) {
    let cells = &mut cells[..WIDTH];
    let lanes: [usize; WIDTH] = std::array::from_fn(|at| lanes[at].0 % BYTE_LANES);
    for (at, (&row, &units)) in rows.iter().zip(units).enumerate() {
        if let Some(&later) = rows.get(at + AHEAD) {
            prefetch(bytes, usize::from(later) * stride);
        }
        let bins = &bytes[usize::from(row) * stride..][..BYTE_LANES];
        for (cells, lane) in cells.iter_mut().zip(lanes) {
            let cell = &mut cells[usize::from(bins[lane])];
            *cell = *cell + units;
        }
    }
}
