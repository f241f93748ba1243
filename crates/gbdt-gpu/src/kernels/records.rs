//! The plain records that the host writes into tables of words and the kernels read.

use boskage_gbdt_core::device::Sum;
use bytemuck::{Pod, Zeroable};
use cubecl::prelude::*;

/// Declares a record for the host, and each field's position in words for the kernels.
macro_rules! records {
    ($(
        $(#[$about:meta])*
        $record:ident { $($(#[$note:meta])* $at:ident $field:ident: $kind:ty,)* }
    )*) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
        #[repr(C)]
        pub(crate) struct $record {
            $($(#[$note])* pub $field: $kind,)*
        }

        #[allow(dead_code, reason = "kernels read some records as a whole")]
        impl $record {
            pub const WORDS: usize = size_of::<Self>() / 4;
            $(pub const $at: usize = std::mem::offset_of!(Self, $field) / 4;)*
        }
    )*};
}

records! {
    /// A column of a matrix.
    Feature {
        /// Where its bins start in a histogram, and its edges among all edges. Even.
        FIRST first: u32,
        BINS bins: u32,
        CATEGORICAL categorical: u32,
        /// The bin of an entry that a sparse row lacks.
        ABSENT absent: u32,
    }

    /// A feature that splits may use.
    Splittable {
        FEATURE feature: u32,
        FIRST first: u32,
        BINS bins: u32,
        /// [`ORDERED`], [`ONE_HOT`] or [`SORTED`].
        METHOD method: u32,
        DIRECTION direction: f32,
        /// Where its categories are sorted within a search's share of the scratch buffer.
        SCRATCH scratch: u32,
        /// How many are sorted: all, or just those at either end of the order.
        LISTED listed: u32,
        /// The next power of two.
        PADDED padded: u32,
    }

    /// How rows enter one tree.
    RowSampling {
        /// Starts at zero; the card adds the sampled rows.
        TOTAL total: [i64; 2],
        GRAD_SCALE grad_scale: f32,
        HESS_SCALE hess_scale: f32,
        /// [`EVERY_ROW`], [`UNIFORM`] or [`BY_GRADIENT`].
        SAMPLE sample: u32,
        KEY key: u32,
        /// The uniform chance, or the importance that makes a row certain.
        THRESHOLD threshold: f32,
        HESS_FACTOR hess_factor: f32,
    }

    /// One node's rows within one page, to be sent left and right.
    Division {
        /// The first of its tiles among those of the whole step.
        FIRST_TILE first_tile: u32,
        /// Where the rows are listed in the page's order buffer, or [`UNLISTED`].
        FROM from: u32,
        /// Where the children's lists go, the left one first.
        TO to: u32,
        ROWS rows: u32,
        FEATURE feature: u32,
        /// See [`goes_left`](super::route::goes_left).
        RULE rule: u32,
        /// Start at zero; the card counts.
        LEFTS lefts: u32,
        RIGHTS rights: u32,
    }

    /// One histogram to add up from the rows of one child of a division.
    BuildRecord {
        DIVISION division: u32,
        /// [`LEFT`] or [`RIGHT`]; the card replaces [`SMALLER`] by one of them.
        SIDE side: u32,
        /// Where the histogram goes, in bins.
        SLOT slot: u32,
        /// The parent's histogram, which becomes the other child's.
        PARENT parent: u32,
        /// The left and right child's sums.
        TOTALS totals: [Sum; 2],
        /// The card fills in the rest, for one page at a time.
        FROM from: u32,
        ROWS rows: u32,
        /// The cost of this build and those before it, in rows.
        END end: u64,
    }

    /// Asks for the best split of one child.
    SearchRecord {
        /// The position of its `BuildRecord`.
        BUILD build: u32,
        SIDE side: u32,
        /// The position of the bits of the features that it may use.
        FEATURES features: u32,
        /// Whether its histogram is needed later.
        KEEP keep: u32,
        FLOOR floor: f64,
        SMOOTHING smoothing: f64,
        /// The fields of a `Penalty`.
        PENALTY penalty: [f64; 5],
    }

    /// The best split so far. In a step's answers, the bins of a sorted split follow it, and then
    /// a bit for each bin of a categorical feature, set if its sum is not zero.
    BestSplit {
        SCORE score: f64,
        /// The candidate's place in its feature's order, plus [`HAS_MISSING`] if that applies.
        RANK rank: u32,
        /// One more than the index of its `Splittable`; 0 when there is no split.
        PLACE place: u32,
        LEFT left: Sum,
    }
}

/// Marks every rank of a numeric feature whose missing bin's sum is not zero.
pub(crate) const HAS_MISSING: usize = 1 << 30;

// Page formats.
pub(crate) const NARROW: usize = 0;
pub(crate) const WIDE: usize = 1;
pub(crate) const SPARSE: usize = 2;

// Ways to split a feature.
pub(crate) const ORDERED: usize = 0;
pub(crate) const ONE_HOT: usize = 1;
pub(crate) const SORTED: usize = 2;

// Row samples.
pub(crate) const EVERY_ROW: usize = 0;
pub(crate) const UNIFORM: usize = 1;
pub(crate) const BY_GRADIENT: usize = 2;

// Children.
pub(crate) const LEFT: usize = 0;
pub(crate) const RIGHT: usize = 1;
pub(crate) const SMALLER: usize = 2;

/// In place of a list's position: all of the page's rows, in order.
pub(crate) const UNLISTED: usize = u32::MAX as usize;

#[cube]
pub fn read_f32(table: &Array<usize>, at: usize) -> f32 {
    f32::reinterpret(table[at] as u32)
}

#[cube]
pub fn read_i64(table: &Array<usize>, at: usize) -> i64 {
    i64::reinterpret(table[at] as u64 | (table[at + 1] as u64) << 32u64)
}

#[cube]
pub fn read_f64(table: &Array<usize>, at: usize) -> f64 {
    f64::reinterpret(read_i64(table, at))
}

/// The thread's first item, in a kernel whose threads stride over items.
#[cube]
pub fn first_item() -> usize {
    ABSOLUTE_POS_X as usize
}

#[cube]
pub fn item_stride() -> usize {
    (CUBE_COUNT_X * CUBE_DIM_X) as usize
}

/// How many of `count` ascending words, `stride` apart from `start` on, are at most `value`.
#[cube]
pub fn count_at_most(
    table: &Array<usize>,
    start: usize,
    stride: usize,
    count: usize,
    value: usize,
) -> usize {
    let mut low = 0usize;
    let mut high = count;
    while low < high {
        let middle = (low + high) / 2;
        let reached = table[start + middle * stride] <= value;
        low = select(reached, middle + 1, low);
        high = select(reached, high, middle);
    }
    low
}
