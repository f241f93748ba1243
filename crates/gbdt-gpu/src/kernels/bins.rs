//! Turning values into bins, and reading a bin back from a page.
//!
//! A dense page is row-major, with one byte a bin ([`NARROW`]) or two ([`WIDE`]). A [`SPARSE`] page
//! starts with each row's position in it; an entry is its feature's first bin plus its own.

use cubecl::prelude::*;

use super::records::*;

/// The [`order_key`] of infinity. Only NaN lies beyond it, on either side.
const INFINITY_KEY: usize = 0xff80_0000;

/// An integer that orders as the float with these bits does. Cards may flush tiny floats to zero
/// when they compare them.
#[cube]
pub fn order_key(bits: usize) -> usize {
    let magnitude = bits & 0x7fff_ffffusize;
    select(bits == magnitude, 0x8000_0000usize + magnitude, 0x8000_0000usize - magnitude)
}

/// [`order_key`] for the host.
pub fn key_of(value: f32) -> u32 {
    let magnitude = value.abs().to_bits();
    if value.is_sign_positive() { 0x8000_0000 + magnitude } else { 0x8000_0000 - magnitude }
}

#[cube]
fn bin_of(bits: usize, features: &Array<usize>, edges: &Array<usize>, feature: usize) -> usize {
    let record = feature * Feature::WORDS;
    let first = features[record + Feature::FIRST];
    let key = order_key(bits);
    let reached = count_at_most(edges, first, 1usize, features[record + Feature::BINS] - 1, key);
    let mut bin = select(key > INFINITY_KEY, 0usize, reached);
    if features[record + Feature::CATEGORICAL] != 0 && reached > 0 {
        bin = select(edges[first + reached - 1] == key, bin, 0usize);
    }
    bin
}

/// Bins `rows` rows of `values` into a dense page from its row `first_row` on.
#[cube]
pub fn bin_dense(
    values: &Array<usize>,
    features: &Array<usize>,
    edges: &Array<usize>,
    page: &mut Array<usize>,
    rows: usize,
    columns: usize,
    row_step: usize,
    column_step: usize,
    first_row: usize,
    row_words: usize,
    #[comptime] format: usize,
) {
    let bits = comptime!(8usize << format);
    let per_word = comptime!(32 / bits);
    // Neighbouring threads take the same features, and so search the same edges.
    for item in range_stepped(first_item(), rows * row_words, item_stride()) {
        let row = item % rows;
        let word = item / rows;
        let mut packed = 0usize;
        #[unroll]
        for part in 0..per_word {
            let feature = word * per_word + part;
            if feature < columns {
                let value = values[row * row_step + feature * column_step];
                packed |= bin_of(value, features, edges, feature) << (part * bits);
            }
        }
        page[(first_row + row) * row_words + word] = packed;
    }
}

/// Replaces the columns of `entries` entries of a sparse page, from `start` on, by their bins.
#[cube]
pub fn bin_sparse(
    values: &Array<usize>,
    features: &Array<usize>,
    edges: &Array<usize>,
    page: &mut Array<usize>,
    start: usize,
    entries: usize,
) {
    for entry in range_stepped(first_item(), entries, item_stride()) {
        let feature = page[start + entry];
        let first = features[feature * Feature::WORDS + Feature::FIRST];
        page[start + entry] = first + bin_of(values[entry], features, edges, feature);
    }
}

/// One row's bin of one feature. A dense row has `row_words` words.
#[cube]
pub fn stored_bin(
    page: &Array<usize>,
    features: &Array<usize>,
    row_words: usize,
    row: usize,
    feature: usize,
    #[comptime] format: usize,
) -> usize {
    if comptime!(format == SPARSE) {
        let record = feature * Feature::WORDS;
        let start = page[row];
        let first = features[record + Feature::FIRST];
        let last = first + features[record + Feature::BINS] - 1;
        let found = count_at_most(page, start, 1usize, page[row + 1] - start, last);
        // A row's entries come after the row positions, so there is a word before them.
        let entry = page[start + found - 1];
        select(found > 0 && entry >= first, entry - first, features[record + Feature::ABSENT])
    } else {
        let bits = comptime!(8usize << format);
        let per_word = comptime!(32 / bits);
        let word = page[row * row_words + feature / per_word];
        (word >> (feature % per_word * bits)) & comptime!((1usize << bits) - 1)
    }
}
