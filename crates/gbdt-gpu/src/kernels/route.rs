//! The row partition, a level at a time while a tree grows; and walking rows from root to leaf.

use cubecl::prelude::*;

use super::bins::stored_bin;
use super::records::*;

/// The rows that one thread divides. A byte of a `u64` counts each turn's left rows in a plane.
pub const TURNS: usize = 8;

/// Marks a rule as the position of a set.
pub const SET: usize = 1 << 31;

/// A rule is the last bin that goes left, plus 2^16 if bin 0 goes right; or [`SET`] plus the
/// position in `table` of a length and that many words of bits, for the bins that go right.
#[cube]
pub fn goes_left(table: &Array<usize>, rule: usize, bin: usize) -> bool {
    let mut left = bin >= rule >> 16usize && bin <= rule & 0xffffusize;
    if rule >= SET {
        left = !in_set(table, rule - SET, bin);
    }
    left
}

#[cube]
pub fn in_set(table: &Array<usize>, set: usize, member: usize) -> bool {
    let mut word = 0usize;
    if member / 32 < table[set] {
        word = table[set + 1 + member / 32];
    }
    (word >> (member % 32)) & 1usize == 1
}

/// Where a thread's first turn lies among a division's rows. Its other turns are a plane apart.
#[cube]
pub fn first_turn(tile: usize) -> usize {
    let lane = UNIT_POS_PLANE as usize;
    (tile * CUBE_DIM_X as usize + UNIT_POS_X as usize - lane) * TURNS + lane
}

/// Lists a tile's rows in their children: left ones from the front, right ones from the back.
/// Tiles land in any order, which integer sums do not notice.
///
/// Byte `turn` of `lefts` is 1 if `rows[turn]` goes left, and 0 past the division's end.
#[cube]
pub fn list_tile(
    table: &Array<usize>,
    counts: &mut Array<Atomic<u32>>,
    order: &mut Array<usize>,
    division: usize,
    tile: usize,
    rows: &Array<usize>,
    lefts: u64,
) {
    let to = table[division + Division::TO];
    let len = table[division + Division::ROWS];
    let lane = UNIT_POS_PLANE as usize;
    let plane = PLANE_DIM as usize;
    let first = first_turn(tile);
    let through = plane_inclusive_sum(lefts);
    let before = through - lefts;
    let totals = plane_shuffle(through, PLANE_DIM - 1);
    let mut plane_lefts = 0u32;
    #[unroll]
    for turn in 0..TURNS {
        plane_lefts += byte(totals, turn) as u32;
    }
    let plane_rows = min(len - min(len, first - lane), plane * TURNS) as u32;

    // Planes claim places within the cube, and then the cube claims its own.
    let claims = SharedMemory::<Atomic<u32>>::new(2usize);
    let side = UNIT_POS_X as usize;
    if side < 2 {
        claims[side].store(0u32);
    }
    sync_cube();
    let mut place = 0u32;
    if lane < 2 {
        place = claims[lane].fetch_add(select(lane == 0, plane_lefts, plane_rows - plane_lefts));
    }
    sync_cube();
    if side < 2 {
        let start = counts[division + Division::LEFTS + side].fetch_add(claims[side].load());
        claims[side].store(start);
    }
    sync_cube();
    if lane < 2 {
        place += claims[lane].load();
    }
    let mut left = to + plane_shuffle(place, 0u32) as usize;
    let mut right = to + len - (plane_shuffle(place, 1u32) + plane_rows - plane_lefts) as usize;

    #[unroll]
    for turn in 0..TURNS {
        let ahead = byte(before, turn);
        let all = byte(totals, turn);
        if first + turn * plane < len {
            order[select(byte(lefts, turn) == 1, left + ahead, right + lane - ahead)] = rows[turn];
        }
        left += all;
        right += plane - all;
    }
}

#[cube]
fn byte(bytes: u64, #[comptime] at: usize) -> usize {
    (bytes >> comptime!(8 * at as u64)) as usize & 255usize
}

/// Divides the rows of `count` nodes, a tile of `TURNS` rows a thread in each cube.
#[cube]
pub fn partition(
    page: &Array<usize>,
    features: &Array<usize>,
    table: &Array<usize>,
    counts: &mut Array<Atomic<u32>>,
    order: &mut Array<usize>,
    divisions: usize,
    count: usize,
    row_words: usize,
    #[comptime] format: usize,
) {
    let cube = CUBE_POS_X as usize;
    let tiles = divisions + Division::FIRST_TILE;
    let index = count_at_most(table, tiles, Division::WORDS, count, cube) - 1;
    let division = divisions + index * Division::WORDS;
    let tile = cube - table[division + Division::FIRST_TILE];
    let from = table[division + Division::FROM];
    let len = table[division + Division::ROWS];
    let feature = table[division + Division::FEATURE];
    let rule = table[division + Division::RULE];
    let first = first_turn(tile);
    let plane = PLANE_DIM as usize;

    // Each stage's loads are issued together, so that their latencies overlap.
    let mut rows = Array::<usize>::new(TURNS);
    let mut bins = Array::<usize>::new(TURNS);
    #[unroll]
    for turn in 0..TURNS {
        rows[turn] = listed_row(order, from, min(first + turn * plane, len - 1));
    }
    #[unroll]
    for turn in 0..TURNS {
        bins[turn] = stored_bin(page, features, row_words, rows[turn], feature, format);
    }
    let mut lefts = 0u64;
    #[unroll]
    for turn in 0..TURNS {
        let left = goes_left(table, rule, bins[turn]) && first + turn * plane < len;
        lefts |= select(left, comptime!(1u64 << (8 * turn)), 0u64);
    }
    list_tile(table, counts, order, division, tile, &rows, lefts);
}

/// Row `index` of the list at `from`.
#[cube]
pub fn listed_row(order: &Array<usize>, from: usize, index: usize) -> usize {
    let mut row = index;
    if from != UNLISTED {
        row = order[from + index];
    }
    row
}

/// What [`walk`] does with each row's leaf.
pub const ADD_VALUE: usize = 0;
pub const NAME_LEAF: usize = 1;

/// Takes every row to its leaf. A node is its feature, rule, left child (0 in a leaf) and value;
/// `nodes` and `table` are the same buffer. Row 0's margin or leaf is `out[start]`.
#[cube]
pub fn walk(
    page: &Array<usize>,
    features: &Array<usize>,
    nodes: &Array<Vector<u32, Const<4>>>,
    table: &Array<usize>,
    out: &mut Array<u32>,
    start: usize,
    rows: usize,
    row_words: usize,
    #[comptime] format: usize,
    #[comptime] action: usize,
) {
    for row in range_stepped(first_item(), rows, item_stride()) {
        let mut at = 0u32;
        let mut node = nodes[0];
        while node[2] != 0 {
            let bin = stored_bin(page, features, row_words, row, node[0] as usize, format);
            at = node[2] + select(goes_left(table, node[1] as usize, bin), 0u32, 1u32);
            node = nodes[at as usize];
        }
        if comptime!(action == NAME_LEAF) {
            out[start + row] = at;
        } else {
            let margin = f32::reinterpret(out[start + row]) + f32::reinterpret(node[3]);
            out[start + row] = u32::reinterpret(margin);
        }
    }
}
