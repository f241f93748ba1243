//! Scoring raw values with a finished model.

use cubecl::prelude::*;

use super::bins::order_key;
use super::records::{count_at_most, first_item, item_stride};

// What a split does beside comparing with a threshold.
pub const MISSING_GOES_RIGHT: u32 = 1;
pub const TESTS_A_SET: u32 = 2;
pub const TRUNCATES: u32 = 4;
pub const ZERO_IS_MISSING: u32 = 8;

const INFINITY_BITS: usize = 0x7f80_0000;
const ZERO_BITS: usize = boskage_gbdt_core::model::LIGHTGBM_ZERO.to_bits() as usize;

/// Adds leaves to the row-major `margins` of `rows` rows, from row `first_row` on.
///
/// A node is its feature, its threshold's order key or its set's position, its left child and its
/// flags; a leaf has no left child, and its value in place of flags or else its vector's position
/// in place of a threshold. `table` starts with where each output's roots are listed in it, and a
/// set is its length and then its ascending members.
///
/// Dense values are `row_step` and `column_step` apart. Sparse ones are in the order of the columns
/// in `structure`, which is laid out as a sparse page.
#[cube]
pub fn score(
    nodes: &Array<Vector<u32, Const<4>>>,
    table: &Array<usize>,
    structure: &Array<usize>,
    values: &Array<usize>,
    margins: &mut Array<f32>,
    rows: usize,
    outputs: usize,
    first_row: usize,
    row_step: usize,
    column_step: usize,
    absent: usize,
    #[comptime] sparse: usize,
) {
    for item in range_stepped(first_item(), rows * outputs, item_stride()) {
        let row = item % rows;
        let output = item / rows;
        let at = (first_row + row) * outputs + output;
        let mut margin = margins[at];
        for tree in table[output]..table[output + 1] {
            let mut node = nodes[table[tree]];
            while node[2] != 0 {
                let feature = node[0] as usize;
                let bits = if comptime!(sparse != 0) {
                    stored_value(structure, values, rows, row, feature, absent)
                } else {
                    values[row * row_step + feature * column_step]
                };
                let right = goes_right(table, node[1] as usize, node[3], bits);
                node = nodes[(node[2] + select(right, 1u32, 0u32)) as usize];
            }
            let mut value = node[3];
            if node[1] != 0 {
                value = table[node[1] as usize + output] as u32;
            }
            margin += f32::reinterpret(value);
        }
        margins[at] = margin;
    }
}

#[cube]
fn stored_value(
    structure: &Array<usize>,
    values: &Array<usize>,
    rows: usize,
    row: usize,
    feature: usize,
    absent: usize,
) -> usize {
    let start = structure[row];
    let found = count_at_most(structure, start, 1usize, structure[row + 1] - start, feature);
    let mut bits = absent;
    if found > 0 && structure[start + found - 1] == feature {
        bits = values[start + found - 1 - (rows + 1)];
    }
    bits
}

#[cube]
fn goes_right(table: &Array<usize>, test: usize, flags: u32, given: usize) -> bool {
    let magnitude = given & 0x7fff_ffffusize;
    let mut missing = magnitude > INFINITY_BITS;
    let mut right = order_key(given) >= test;
    if flags > MISSING_GOES_RIGHT {
        let whole = f32::trunc(f32::reinterpret(given as u32));
        let key =
            order_key(select(flags & TRUNCATES != 0, u32::reinterpret(whole) as usize, given));
        missing = missing || (flags & ZERO_IS_MISSING != 0 && magnitude <= ZERO_BITS);
        right = key >= test;
        if flags & TESTS_A_SET != 0 {
            let code = clamp(whole, 0.0f32, 1e9f32) as usize;
            let found = count_at_most(table, test + 1, 1usize, table[test], code);
            right = key >= 0x8000_0000usize && found > 0 && table[test + found] == code;
        }
    }
    select(missing, flags & MISSING_GOES_RIGHT != 0, right)
}
