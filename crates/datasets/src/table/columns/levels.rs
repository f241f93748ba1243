//! A finished column's category names: their order, and what is odd about them.

use std::collections::HashMap;

use boskage_tensor_core::Levels;
use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

use crate::table::cell::is_value;
use crate::table::error::excerpt;
use crate::table::{Note, Texts};

/// How many names are looked at for a remark.
const EXAMINED: usize = 1000;

/// The names in order, by value if all are numbers, and each old code's new one.
pub fn sort(names: &Texts) -> (Levels, Vec<f32>) {
    // A key that settles most comparisons without a visit to the name.
    let by_value = |name: &str| {
        let bits = name.parse::<f64>().ok().filter(|value| value.is_finite())?.to_bits();
        Some(if bits >> 63 == 0 { bits | 1 << 63 } else { !bits })
    };
    let by_prefix = |name: &str| {
        let (mut prefix, len) = ([0; 8], name.len().min(8));
        prefix[..len].copy_from_slice(&name.as_bytes()[..len]);
        u64::from_be_bytes(prefix)
    };
    let keys: Option<Vec<u64>> = names.iter().map(by_value).collect();
    let keys = keys.unwrap_or_else(|| names.iter().map(by_prefix).collect());
    let mut order: Vec<(u64, usize)> = keys.into_iter().zip(0..).collect();
    order.par_sort_unstable_by(|a, b| {
        a.0.cmp(&b.0).then_with(|| names.bytes(a.1).cmp(names.bytes(b.1)))
    });
    let mut codes = vec![0.0; names.len()];
    for (new, &(_, old)) in order.iter().enumerate() {
        codes[old] = new as f32;
    }
    (order.par_iter().map(|&(_, old)| names.get(old).to_owned()).collect(), codes)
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
