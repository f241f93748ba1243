//! Split evaluation: each node's best split from prefix sums, in the order of `SplitRules`.
//!
//! Every cube here is one plane, and cube row `y` works on request `y`.

use cubecl::prelude::*;

use super::categories::*;
use super::formulas::*;
use super::records::*;

/// The histogram that a request is about.
#[derive(CubeType, Clone, Copy)]
struct Child {
    slot: usize,
    /// Whether `slot` still holds the parent's histogram, from which `sibling`'s must be taken.
    derived: bool,
    sibling: usize,
    keep: bool,
    grad: i64,
    hess: i64,
}

/// One feature of that histogram.
#[derive(CubeType, Clone, Copy)]
struct FeatureBins {
    place: usize,
    first: usize,
    bins: usize,
    direction: f64,
}

/// A thread's [`BestSplit`]. Among equal scores the lowest key wins: place, then rank.
#[derive(CubeType, CubeTypeMut)]
struct Best {
    score: f64,
    key: u64,
    grad: i64,
    hess: i64,
}

/// Cube column `x` scans every `CUBE_COUNT_X`th of `count` features, and leaves its [`BestSplit`] in
/// `bests`. A sibling's histogram is got by the subtraction trick on the way.
#[cube]
pub fn scan(
    splittables: &Array<usize>,
    table: &Array<usize>,
    sums: &mut Array<i64>,
    scratch: &mut Array<u64>,
    bests: &mut Array<u64>,
    requests: usize,
    count: usize,
    scratch_len: usize,
    max_set: usize,
    #[comptime] categories: usize,
) {
    let request = requests + CUBE_POS_Y as usize * SearchRecord::WORDS;
    let build = table[request + SearchRecord::BUILD];
    let side = table[request + SearchRecord::SIDE];
    let derived = side != table[build + BuildRecord::SIDE];
    let child = Child {
        slot: slot_of(table, request),
        derived,
        sibling: table[build + BuildRecord::SLOT],
        keep: table[request + SearchRecord::KEEP] != 0,
        grad: read_i64(table, build + BuildRecord::TOTALS + 4 * side),
        hess: read_i64(table, build + BuildRecord::TOTALS + 4 * side + 2),
    };
    let penalty = Penalty {
        lambda: read_f64(table, request + SearchRecord::PENALTY),
        alpha: read_f64(table, request + SearchRecord::PENALTY + 2),
        min_hess: read_f64(table, request + SearchRecord::PENALTY + 4),
        lower: read_f64(table, request + SearchRecord::PENALTY + 6),
        upper: read_f64(table, request + SearchRecord::PENALTY + 8),
    };
    let mut best = nothing(read_f64(table, request + SearchRecord::FLOOR));

    for index in range_stepped(CUBE_POS_X as usize, count, CUBE_COUNT_X as usize) {
        let record = index * Splittable::WORDS;
        let column = FeatureBins {
            place: index + 1,
            first: splittables[record + Splittable::FIRST],
            bins: splittables[record + Splittable::BINS],
            direction: read_f32(splittables, record + Splittable::DIRECTION) as f64,
        };
        let feature = splittables[record + Splittable::FEATURE];
        let word = table[table[request + SearchRecord::FEATURES] + feature / 32];
        let allowed = (word >> (feature % 32)) & 1usize == 1;
        let method = splittables[record + Splittable::METHOD];
        if allowed && method == ORDERED {
            scan_ordered(sums, &child, &column, &penalty, &mut best);
        } else {
            if derived {
                for bin in range_stepped(UNIT_POS_X as usize, column.bins, CUBE_DIM_X as usize) {
                    settle(sums, &child, column.first + bin, true);
                }
            }
            if comptime!(categories > 0) {
                sync_storage();
                if allowed && method == ONE_HOT {
                    scan_one_hot(sums, &child, &column, &penalty, &mut best);
                } else if allowed {
                    let list = category_list(splittables, record, scratch_len);
                    let smoothing = read_f64(table, request + SearchRecord::SMOOTHING);
                    let first = child.slot + column.first;
                    sort_categories(sums, scratch, &list, first, &penalty, smoothing, max_set);
                    scan_sorted(
                        sums, scratch, &child, &column, &penalty, &mut best, &list, max_set,
                    );
                }
            }
        }
    }

    if holds_best(&best) {
        let at = (CUBE_POS_Y * CUBE_COUNT_X + CUBE_POS_X) as usize * 4;
        bests[at] = u64::reinterpret(best.score);
        bests[at + 1] = best.key;
        bests[at + 2] = u64::reinterpret(best.grad);
        bests[at + 3] = u64::reinterpret(best.hess);
    }
}

/// Key 0 is no split, which an equal score does not displace.
#[cube]
fn nothing(floor: f64) -> Best {
    Best { score: floor, key: 0u64, grad: 0i64, hess: 0i64 }
}

#[cube]
fn offer(best: &mut Best, score: f64, key: u64, grad: i64, hess: i64) {
    if score > best.score || (score == best.score && key < best.key) {
        best.score = score;
        best.key = key;
        best.grad = grad;
        best.hess = hess;
    }
}

/// True in the one thread of the plane whose answer is best.
#[cube]
fn holds_best(best: &Best) -> bool {
    let top = best.score == plane_max(best.score);
    let key = plane_min(select(top, best.key, u64::MAX));
    top && best.key == key && (key != 0 || UNIT_POS_X == 0)
}

/// Scores the split that sends `grad` and `hess` left.
#[cube]
fn consider(
    child: &Child,
    column: &FeatureBins,
    penalty: &Penalty,
    best: &mut Best,
    rank: usize,
    grad: i64,
    hess: i64,
) {
    let (right_grad, right_hess) = ((child.grad - grad) as f64, (child.hess - hess) as f64);
    let score =
        split_score(grad as f64, hess as f64, right_grad, right_hess, column.direction, penalty);
    offer(best, score, (column.place as u64) << 32u64 | rank as u64, grad, hess);
}

/// The child's sums in one bin. A derived one must be settled just once.
#[cube]
fn settle(sums: &mut Array<i64>, child: &Child, bin: usize, store: bool) -> (i64, i64) {
    let at = 2 * (child.slot + bin);
    let sibling = 2 * (child.sibling + bin);
    let mut grad = sums[at];
    let mut hess = sums[at + 1];
    if child.derived {
        grad -= sums[sibling];
        hess -= sums[sibling + 1];
        if store {
            sums[at] = grad;
            sums[at + 1] = hess;
        }
    }
    (grad, hess)
}

/// Rank `bin` is `AtMost(bin)` with missing going right; rank `bins + bin` with it going left.
#[cube]
fn scan_ordered(
    sums: &mut Array<i64>,
    child: &Child,
    column: &FeatureBins,
    penalty: &Penalty,
    best: &mut Best,
) {
    let mut missing_grad = 0i64;
    let mut missing_hess = 0i64;
    let mut before_grad = 0i64;
    let mut before_hess = 0i64;
    for start in range_stepped(0usize, column.bins, CUBE_DIM_X as usize) {
        let bin = start + UNIT_POS_X as usize;
        let mut own_grad = 0i64;
        let mut own_hess = 0i64;
        if bin < column.bins {
            let (grad, hess) = settle(sums, child, column.first + bin, child.keep);
            own_grad = grad;
            own_hess = hess;
        }
        if start == 0 {
            missing_grad = plane_shuffle(own_grad, 0u32);
            missing_hess = plane_shuffle(own_hess, 0u32);
        }
        let grad = before_grad + plane_inclusive_sum(own_grad);
        let hess = before_hess + plane_inclusive_sum(own_hess);
        before_grad = plane_shuffle(grad, CUBE_DIM_X - 1);
        before_hess = plane_shuffle(hess, CUBE_DIM_X - 1);
        let has_missing = missing_grad != 0 || missing_hess != 0;
        let mut rank = bin;
        if has_missing {
            rank += HAS_MISSING;
        }
        if bin + 1 < column.bins {
            if bin > 0 {
                consider(
                    child,
                    column,
                    penalty,
                    best,
                    rank,
                    grad - missing_grad,
                    hess - missing_hess,
                );
            }
            if has_missing {
                consider(child, column, penalty, best, column.bins + rank, grad, hess);
            }
        }
    }
}

/// Rank `2 * bin` sends that category right, and the next rank all the others.
#[cube]
fn scan_one_hot(
    sums: &Array<i64>,
    child: &Child,
    column: &FeatureBins,
    penalty: &Penalty,
    best: &mut Best,
) {
    let first = 2 * (child.slot + column.first);
    let (missing_grad, missing_hess) = (sums[first], sums[first + 1]);
    for bin in range_stepped(1 + UNIT_POS_X as usize, column.bins, CUBE_DIM_X as usize) {
        let (grad, hess) = (sums[first + 2 * bin], sums[first + 2 * bin + 1]);
        consider(child, column, penalty, best, 2 * bin, child.grad - grad, child.hess - hess);
        if missing_grad != 0 || missing_hess != 0 {
            let rank = 2 * bin + 1;
            consider(child, column, penalty, best, rank, grad + missing_grad, hess + missing_hess);
        }
    }
}

/// Rank `index` sends the first `index + 1` categories right; rank `bins + index` the last.
#[cube]
fn scan_sorted(
    sums: &Array<i64>,
    scratch: &Array<u64>,
    child: &Child,
    column: &FeatureBins,
    penalty: &Penalty,
    best: &mut Best,
    list: &CategoryList,
    max_set: usize,
) {
    let most = min(max_set, column.bins - 1);
    for end in 0..2usize {
        let mut before_grad = 0i64;
        let mut before_hess = 0i64;
        for start in range_stepped(0usize, most, CUBE_DIM_X as usize) {
            let index = start + UNIT_POS_X as usize;
            let mut own_grad = 0i64;
            let mut own_hess = 0i64;
            if index < most {
                let bin = sorted_bin(scratch, list, end == 1, index);
                own_grad = sums[2 * (child.slot + column.first + bin)];
                own_hess = sums[2 * (child.slot + column.first + bin) + 1];
            }
            let grad = before_grad + plane_inclusive_sum(own_grad);
            let hess = before_hess + plane_inclusive_sum(own_hess);
            before_grad = plane_shuffle(grad, CUBE_DIM_X - 1);
            before_hess = plane_shuffle(hess, CUBE_DIM_X - 1);
            if index < most {
                let rank = end * column.bins + index;
                consider(child, column, penalty, best, rank, child.grad - grad, child.hess - hess);
            }
        }
    }
}

/// Picks the best of a request's `count` answers in `bests`, and writes it to `table`. Answers
/// are `answer_words` apart from `answers` on, with `max_set` words for a sorted split's bins.
#[cube]
pub fn choose(
    splittables: &Array<usize>,
    scratch: &Array<u64>,
    bests: &Array<u64>,
    sums: &Array<i64>,
    table: &mut Array<usize>,
    requests: usize,
    answers: usize,
    answer_words: usize,
    count: usize,
    scratch_len: usize,
    max_set: usize,
) {
    let first = CUBE_POS_Y as usize * count * 4;
    let mut best = nothing(f64::reinterpret(bests[first]));
    best.key = u64::MAX;
    for index in range_stepped(UNIT_POS_X as usize, count, CUBE_DIM_X as usize) {
        let at = first + index * 4;
        let (grad, hess) = (i64::reinterpret(bests[at + 2]), i64::reinterpret(bests[at + 3]));
        offer(&mut best, f64::reinterpret(bests[at]), bests[at + 1], grad, hess);
    }
    let answer = answers + CUBE_POS_Y as usize * answer_words;
    let is_best = holds_best(&best);
    if is_best {
        write_u64(table, answer + BestSplit::SCORE, u64::reinterpret(best.score));
        write_u64(table, answer + BestSplit::RANK, best.key);
        write_u64(table, answer + BestSplit::LEFT, u64::reinterpret(best.grad));
        write_u64(table, answer + BestSplit::LEFT + 2, u64::reinterpret(best.hess));
        if best.key != 0 {
            let record = ((best.key >> 32u64) as usize - 1) * Splittable::WORDS;
            if splittables[record + Splittable::METHOD] == SORTED {
                let rank = best.key as usize;
                let bins = splittables[record + Splittable::BINS];
                let list = category_list(splittables, record, scratch_len);
                for index in 0..rank % bins + 1 {
                    let bin = sorted_bin(scratch, &list, rank >= bins, index);
                    table[answer + BestSplit::WORDS + index] = bin;
                }
            }
        }
    }

    let place = plane_max(select(is_best, (best.key >> 32u64) as u32, 0u32)) as usize;
    if place > 0 {
        let record = (place - 1) * Splittable::WORDS;
        if splittables[record + Splittable::METHOD] != ORDERED {
            let request = requests + CUBE_POS_Y as usize * SearchRecord::WORDS;
            let first = slot_of(table, request) + splittables[record + Splittable::FIRST];
            let bins = splittables[record + Splittable::BINS];
            mark_filled_bins(sums, table, first, bins, answer + BestSplit::WORDS + max_set);
        }
    }
}

/// Where the histogram of a request's child is, or will be once it is derived.
#[cube]
fn slot_of(table: &Array<usize>, request: usize) -> usize {
    let build = table[request + SearchRecord::BUILD];
    let derived = table[request + SearchRecord::SIDE] != table[build + BuildRecord::SIDE];
    table[build + select(derived, BuildRecord::PARENT, BuildRecord::SLOT)]
}

/// Writes a bit for each of `bins` bins from `first`, set if its sum is not zero, from word `to` on.
#[cube]
fn mark_filled_bins(
    sums: &Array<i64>,
    table: &mut Array<usize>,
    first: usize,
    bins: usize,
    to: usize,
) {
    for word in range_stepped(UNIT_POS_X as usize, (bins + 31) / 32, CUBE_DIM_X as usize) {
        let mut bits = 0usize;
        for bit in 0..min(bins - 32 * word, 32usize) {
            let at = 2 * (first + 32 * word + bit);
            if sums[at] != 0 || sums[at + 1] != 0 {
                bits |= 1usize << bit;
            }
        }
        table[to + word] = bits;
    }
}

#[cube]
fn write_u64(table: &mut Array<usize>, at: usize, value: u64) {
    table[at] = value as usize;
    table[at + 1] = (value >> 32u64) as usize;
}
