//! A finished column's category names: their order, and what is odd about them.

use std::collections::HashMap;
use std::hint::black_box;
use std::sync::Arc;

use boskage_tensor_core::Levels;
use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

use crate::table::cell::is_value;
use crate::table::error::excerpt;
use crate::table::{Note, Texts};

/// How many names are looked at for a remark.
const EXAMINED: usize = 1000;

/// How many names are fetched from memory together.
const FETCHED: usize = 32;

/// The names in order, by value if all are numbers, and each old code's new one.
pub fn sort(names: &Texts) -> (Levels, Vec<f32>) {
    // A key that settles most comparisons without a visit to the name, which misses the cache.
    let by_value = |name: &str| {
        let bits = name.parse::<f64>().ok().filter(|value| value.is_finite())?.to_bits();
        Some((if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }, 0))
    };
    let by_prefix = |name: &str| {
        let (mut prefix, len) = ([0; 16], name.len().min(16));
        prefix[..len].copy_from_slice(&name.as_bytes()[..len]);
        let prefix = u128::from_be_bytes(prefix);
        ((prefix >> 64) as u64, prefix as u64)
    };
    let numbers = names.iter().zip(0_u32..).map(|(name, old)| Some((by_value(name)?, old)));
    let mut order: Vec<((u64, u64), u32)> = (numbers.collect::<Option<_>>())
        .unwrap_or_else(|| names.iter().map(by_prefix).zip(0..).collect());
    let bytes = |old: u32| names.bytes(old as usize);
    order.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| bytes(a.1).cmp(bytes(b.1))));
    let order: Vec<u32> = order.into_iter().map(|(_, old)| old).collect();

    let mut codes = vec![0.0; names.len()];
    order.iter().zip(0_u32..).for_each(|(&old, new)| codes[old as usize] = new as f32);
    let mut levels: Levels = std::iter::repeat_n(String::new(), names.len()).collect();
    let places = Arc::get_mut(&mut levels).expect("the levels are not shared yet");
    places.par_chunks_mut(FETCHED).zip(order.par_chunks(FETCHED)).for_each(|(places, olds)| {
        // Touching them all first lets their cache misses overlap.
        let ends = |&old: &u32| bytes(old).first().copied().max(bytes(old).last().copied());
        black_box(olds.iter().map(ends).max());
        places
            .iter_mut()
            .zip(olds)
            .for_each(|(place, &old)| *place = names.get(old as usize).into());
    });
    (levels, codes)
}

fn sample(names: &Texts) -> impl Iterator<Item = &str> {
    (0..names.len()).step_by(1 + names.len() / EXAMINED).map(|at| names.get(at))
}

/// Whether a column that began as text has turned out to be largely numbers or dates.
pub fn are_mostly_values(names: &Texts) -> bool {
    !names.is_empty() && sample(names).map(|n| if is_value(n) { 1 } else { -1 }).sum::<i32>() >= 0
}

pub fn remark(column: String, names: &Texts) -> Option<Note> {
    if have_one_unit(names) {
        return Some(Note::Units { column, example: excerpt(names.get(0)) });
    }
    let fold = |name: &str| String::from_iter(name.trim_end_matches('.').nfkc()).to_lowercase();
    let mut seen = HashMap::new();
    names.iter().take(if names.len() <= EXAMINED { EXAMINED } else { 0 }).find_map(|second| {
        let first = seen.insert(fold(second), second)?;
        let (first, second) = (excerpt(first), excerpt(second));
        Some(Note::Lookalikes { column: column.clone(), first, second })
    })
}

/// As in `181 mm`, `186 mm` and so on.
fn have_one_unit(names: &Texts) -> bool {
    fn unit(name: &str) -> Option<&str> {
        let end = name.find(char::is_alphabetic)?;
        is_value(name[..end].trim()).then(|| &name[end..])
    }
    let first = names.iter().next().and_then(unit);
    names.len() > super::census::FEW && first.is_some() && sample(names).all(|n| unit(n) == first)
}
