//! Histogram building.
//!
//! A histogram is a 64-bit gradient and hessian for each bin. A cube gathers its rows in 32-bit
//! shared counters, the only kind that cards add to natively, and then drains them into it.
//!
//! Invariant: no counter overflows. Counters start at [`BIAS`], so the top bit is set once one has
//! moved by 2^30. A thread that sees this drains the counter before it adds again, so each thread
//! moves it at most once more, by less than [`small_units`]. Larger rows bypass the counters.

use cubecl::prelude::*;

use super::records::*;
use super::route::listed_row;
use super::sample::{Sampler, sampler, units};

const BIAS: u32 = 1 << 30;
const TOP_BIT: u32 = 1 << 31;

/// The rows whose loads a thread has in flight at once.
const DEPTH: usize = 4;

/// What draining the counters costs, in rows.
const DRAIN_COST: usize = 1024;

/// The threads that share a sparse row.
const SPARSE_TEAM: usize = 8;

/// The bound on a row's units that keeps the invariant when `threads` add to one counter.
const fn small_units(threads: usize) -> f32 {
    ((1 << 29) / threads) as f32
}

/// Readies `count` builds for one page: cube row `y` clears the histogram of build `y` if `clear`
/// is set, and the first plane settles which rows each build adds and what they cost.
#[cube]
pub fn prepare(
    table: &mut Array<usize>,
    sums: &mut Array<u64>,
    builds: usize,
    count: usize,
    divisions: usize,
    bins: usize,
    clear: usize,
) {
    if CUBE_POS_X + CUBE_POS_Y == 0 && UNIT_POS_X < PLANE_DIM {
        let mut cost = 0u32;
        for first in range_stepped(0usize, count, PLANE_DIM as usize) {
            let index = first + UNIT_POS_PLANE as usize;
            let build = builds + index * BuildRecord::WORDS;
            let mut own = 0u32;
            if index < count {
                let division = divisions + table[build + BuildRecord::DIVISION] * Division::WORDS;
                let lefts = table[division + Division::LEFTS];
                let rights = table[division + Division::RIGHTS];
                let side = table[build + BuildRecord::SIDE];
                let left = side == LEFT || (side == SMALLER && lefts <= rights);
                let rows = select(left, lefts, rights);
                table[build + BuildRecord::SIDE] = select(left, LEFT, RIGHT);
                table[build + BuildRecord::FROM] =
                    table[division + Division::TO] + select(left, 0usize, lefts);
                table[build + BuildRecord::ROWS] = rows;
                own = (rows + DRAIN_COST) as u32;
            }
            let end = cost + plane_inclusive_sum(own);
            if index < count {
                table[build + BuildRecord::END] = end as usize;
            }
            cost = plane_shuffle(end, PLANE_DIM - 1);
        }
    }
    if clear != 0 {
        let slot = table[builds + CUBE_POS_Y as usize * BuildRecord::WORDS + BuildRecord::SLOT];
        for at in range_stepped(first_item(), 2 * bins, item_stride()) {
            sums[2 * slot + at] = 0u64;
        }
    }
}

/// What one cube adds to one histogram.
#[derive(CubeType, Clone, Copy)]
struct CubeShare {
    /// The list of the build's rows, and our part of it.
    from: usize,
    start: usize,
    end: usize,
    slot: usize,
}

/// Adds one page's rows to the histograms of `count` builds. The cube rows take equal shares of
/// all the builds' cost. In a dense page, cube column `x` takes stripe `x`: `stripe_words` 64-bit
/// words of each row, with counters for `shared_bins` bins of each of their features.
///
/// `cells` and `page` are the same buffer. `bins` is the most that a dense feature has, or all of
/// a sparse page's.
#[cube]
pub fn histogram(
    cells: &Array<u64>,
    page: &Array<usize>,
    features: &Array<usize>,
    pairs: &Array<u64>,
    order: &Array<usize>,
    sampling: &Array<usize>,
    table: &Array<usize>,
    sums: &mut Array<Atomic<u64>>,
    builds: usize,
    count: usize,
    row_words: usize,
    columns: usize,
    bins: usize,
    #[comptime] format: usize,
    #[comptime] stripe_words: usize,
    #[comptime] shared_bins: usize,
    #[comptime] threads: usize,
) {
    let lanes = comptime!(if format == SPARSE { 1 } else { stripe_words * (8 >> format) });
    let mut counters = SharedMemory::<Atomic<u32>>::new(comptime!(2 * lanes * shared_bins));
    let used = 2 * lanes * min(bins, shared_bins);
    let total = table[builds + (count - 1) * BuildRecord::WORDS + BuildRecord::END];
    let share = max(total / CUBE_COUNT_Y as usize + 1, DRAIN_COST);
    let low = CUBE_POS_Y as usize * share;
    if low < total {
        let high = min(low + share, total);
        let ends = builds + BuildRecord::END;
        let first = count_at_most(table, ends, BuildRecord::WORDS, count, low);
        let last = count_at_most(table, ends, BuildRecord::WORDS, count, high - 1);
        let sampler = sampler(sampling);
        for at in range_stepped(UNIT_POS_X as usize, used, threads) {
            counters[at].store(BIAS);
        }
        for index in first..last + 1 {
            let build = builds + index * BuildRecord::WORDS;
            let end = table[build + BuildRecord::END];
            let origin = end - table[build + BuildRecord::ROWS];
            let task = CubeShare {
                from: table[build + BuildRecord::FROM],
                start: max(low, origin) - origin,
                end: max(min(high, end), origin) - origin,
                slot: table[build + BuildRecord::SLOT],
            };
            if task.start < task.end {
                sync_cube();
                if comptime!(format == SPARSE) {
                    add_sparse(
                        page,
                        pairs,
                        order,
                        &mut counters,
                        sums,
                        &task,
                        &sampler,
                        shared_bins,
                        threads,
                    );
                    sync_cube();
                    for at in range_stepped(UNIT_POS_X as usize, used, threads) {
                        add(sums, 2 * task.slot + at, drain(&mut counters, at));
                    }
                } else {
                    let stripe = Stripe { row_words: row_words / 2, columns };
                    add_dense(
                        cells,
                        features,
                        pairs,
                        order,
                        &mut counters,
                        sums,
                        &task,
                        &sampler,
                        &stripe,
                        format,
                        stripe_words,
                        shared_bins,
                        threads,
                    );
                    sync_cube();
                    drain_stripe(
                        features,
                        &mut counters,
                        sums,
                        task.slot,
                        columns,
                        used,
                        lanes,
                        threads,
                    );
                }
            }
        }
    }
}

#[derive(CubeType, Clone, Copy)]
struct Stripe {
    /// In 64-bit words.
    row_words: usize,
    columns: usize,
}

/// A thread takes one word of a row. A counter's bank is its feature's lane in the stripe, and
/// the threads that hold the same word of different rows go through its features in different
/// orders, so the adds of a plane never meet in a bank, whatever the bins are.
#[cube]
fn add_dense(
    cells: &Array<u64>,
    features: &Array<usize>,
    pairs: &Array<u64>,
    order: &Array<usize>,
    counters: &mut SharedMemory<Atomic<u32>>,
    sums: &mut Array<Atomic<u64>>,
    task: &CubeShare,
    sampler: &Sampler,
    stripe: &Stripe,
    #[comptime] format: usize,
    #[comptime] stripe_words: usize,
    #[comptime] shared_bins: usize,
    #[comptime] threads: usize,
) {
    let bits = comptime!(8usize << format);
    let per_word = comptime!(64 / bits);
    let lanes = comptime!(stripe_words * per_word);
    let teams = comptime!(threads / stripe_words);
    let small = comptime!(small_units(teams));
    let team = UNIT_POS_X as usize / stripe_words;
    let member = UNIT_POS_X as usize % stripe_words;
    let word = CUBE_POS_X as usize * stripe_words + member;
    let end = select(word < stripe.row_words, task.end, 0usize);

    let mut words = Array::<u64>::new(DEPTH);
    let mut loaded = Array::<u64>::new(DEPTH);
    let mut rows = Array::<usize>::new(DEPTH);
    for first in range_stepped(task.start + team, end, comptime!(DEPTH * teams)) {
        #[unroll]
        for turn in 0..DEPTH {
            rows[turn] = listed_row(order, task.from, min(first + turn * teams, end - 1));
        }
        #[unroll]
        for turn in 0..DEPTH {
            words[turn] = cells[rows[turn] * stripe.row_words + word];
            loaded[turn] = pairs[rows[turn]];
        }
        #[unroll]
        for turn in 0..DEPTH {
            if first + turn * teams < end {
                let (grad, hess) = units(sampler, loaded[turn]);
                let large = f32::abs(grad) >= small || hess >= small;
                let mut seen = TOP_BIT.runtime();
                if !large {
                    let (grad, hess) = (u32::reinterpret(grad as i32), hess as u32);
                    seen = 0u32;
                    #[unroll]
                    for step in 0..per_word {
                        let part = (team % per_word) ^ step;
                        let bin = bin_in(words[turn], part, bits);
                        let at = bin * comptime!(2 * lanes) + member * per_word + part;
                        if has_counters(bin, shared_bins, bits) {
                            seen |=
                                counters[at].fetch_add(grad) | counters[at + lanes].fetch_add(hess);
                        } else {
                            seen = TOP_BIT;
                        }
                    }
                }
                // Rare: drains this row's counters, and adds what they could not take.
                if seen >= TOP_BIT {
                    let mut part = 0usize;
                    while part < per_word {
                        let feature = word * per_word + part;
                        let bin = bin_in(words[turn], part, bits);
                        let at = bin * comptime!(2 * lanes) + member * per_word + part;
                        let mut grads = grad as i64;
                        let mut hessians = hess as i64;
                        if !large && bin < shared_bins {
                            grads = drain(counters, at);
                            hessians = drain(counters, at + lanes);
                        }
                        // The padding at a row's end has counters too, whose sums are dropped.
                        if feature < stripe.columns {
                            let to = task.slot
                                + features[feature * Feature::WORDS + Feature::FIRST]
                                + bin;
                            add(sums, 2 * to, grads);
                            add(sums, 2 * to + 1, hessians);
                        }
                        part += 1;
                    }
                }
            }
        }
    }
}

#[cube]
fn bin_in(word: u64, part: usize, #[comptime] bits: usize) -> usize {
    (word >> (part * bits) as u64) as usize & comptime!((1usize << bits) - 1)
}

#[cube]
fn has_counters(bin: usize, #[comptime] shared_bins: usize, #[comptime] bits: usize) -> bool {
    if comptime!(shared_bins >> bits > 0) { true.runtime() } else { bin < shared_bins }
}

/// Four neighbouring threads drain two bins of one feature, which fill one sector of memory.
#[cube]
fn drain_stripe(
    features: &Array<usize>,
    counters: &mut SharedMemory<Atomic<u32>>,
    sums: &mut Array<Atomic<u64>>,
    slot: usize,
    columns: usize,
    used: usize,
    #[comptime] lanes: usize,
    #[comptime] threads: usize,
) {
    for item in range_stepped(UNIT_POS_X as usize, used, threads) {
        let lane = item / 4 % lanes;
        let half = item / comptime!(4 * lanes) * 4 + item % 4;
        let feature = CUBE_POS_X as usize * lanes + lane;
        let value = drain(counters, half * lanes + lane);
        if feature < columns {
            let first = features[feature * Feature::WORDS + Feature::FIRST];
            add(sums, 2 * (slot + first) + half, value);
        }
    }
}

/// A team of threads takes the entries of a row. The first `shared_bins` bins have counters.
#[cube]
fn add_sparse(
    page: &Array<usize>,
    pairs: &Array<u64>,
    order: &Array<usize>,
    counters: &mut SharedMemory<Atomic<u32>>,
    sums: &mut Array<Atomic<u64>>,
    task: &CubeShare,
    sampler: &Sampler,
    #[comptime] shared_bins: usize,
    #[comptime] threads: usize,
) {
    let small = comptime!(small_units(threads));
    let team = UNIT_POS_X as usize / SPARSE_TEAM;
    let member = UNIT_POS_X as usize % SPARSE_TEAM;
    for index in range_stepped(task.start + team, task.end, comptime!(threads / SPARSE_TEAM)) {
        let row = listed_row(order, task.from, index);
        let (grad, hess) = units(sampler, pairs[row]);
        let large = f32::abs(grad) >= small || hess >= small;
        for entry in range_stepped(page[row] + member, page[row + 1], SPARSE_TEAM) {
            let at = 2 * page[entry];
            let to = 2 * task.slot + at;
            if large || at >= 2 * shared_bins {
                add(sums, to, grad as i64);
                add(sums, to + 1, hess as i64);
            } else {
                let seen = counters[at].fetch_add(u32::reinterpret(grad as i32))
                    | counters[at + 1].fetch_add(hess as u32);
                if seen >= TOP_BIT {
                    add(sums, to, drain(counters, at));
                    add(sums, to + 1, drain(counters, at + 1));
                }
            }
        }
    }
}

#[cube]
fn drain(counters: &mut SharedMemory<Atomic<u32>>, at: usize) -> i64 {
    i32::reinterpret(counters[at].swap(BIAS) - BIAS) as i64
}

#[cube]
fn add(sums: &mut Array<Atomic<u64>>, at: usize, value: i64) {
    if value != 0 {
        sums[at].fetch_add(u64::reinterpret(value));
    }
}

/// Gives the rows that a sparse feature does not store to its absent bin. Cube row `y` takes
/// build `y`, and a cube is one plane.
#[cube]
pub fn add_absent(
    features: &Array<usize>,
    splittables: &Array<usize>,
    table: &Array<usize>,
    sums: &mut Array<i64>,
    builds: usize,
    count: usize,
) {
    let build = builds + CUBE_POS_Y as usize * BuildRecord::WORDS;
    let total = build + BuildRecord::TOTALS + 4 * table[build + BuildRecord::SIDE];
    for index in range_stepped(CUBE_POS_X as usize, count, CUBE_COUNT_X as usize) {
        let record = splittables[index * Splittable::WORDS + Splittable::FEATURE] * Feature::WORDS;
        let first = 2 * (table[build + BuildRecord::SLOT] + features[record + Feature::FIRST]);
        let lane = UNIT_POS_X as usize;
        // Even threads add gradients, and odd ones hessians.
        let mut stored = 0i64;
        for at in range_stepped(lane, 2 * features[record + Feature::BINS], CUBE_DIM_X as usize) {
            stored += sums[first + at];
        }
        let grad = plane_sum(select(lane % 2 == 0, stored, 0i64));
        let hess = plane_sum(select(lane % 2 == 1, stored, 0i64));
        if lane < 2 {
            let rest = read_i64(table, total + 2 * lane) - select(lane == 0, grad, hess);
            let absent = first + 2 * features[record + Feature::ABSENT];
            sums[absent + lane] += rest;
        }
    }
}
