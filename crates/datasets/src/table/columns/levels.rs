//! A finished column's category names: which are one level, their order, and what is odd about them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hint::black_box;
use std::sync::Arc;

use boskage_tensor_core::Levels;
use boskage_tensor_core::cell::{Date, Decimal, is_value, level_name, trim};
use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

use super::census::{COLUMN_FORMATS, FEW, split_unit};
use super::dictionary::Dictionary;
use crate::table::error::excerpt;
use crate::table::note::Note;
use crate::table::texts::Texts;

/// How many names are looked at for a remark.
const EXAMINED: usize = 1000;

/// How many names are fetched from memory together.
const FETCHED: usize = 32;

/// The spellings of a column, grouped into levels by their canonical form.
pub struct Groups {
    /// The first spelling of each level, in order of arrival.
    pub names: Texts,
    /// Each level's canonical form and each spelling's level, unless all spellings are canonical.
    merged: Option<(Texts, Vec<u32>)>,
}

impl Groups {
    /// Spellings that a file stores as text each stay a level of their own.
    pub fn new(spellings: Texts, decimal: Decimal, stay_apart: bool) -> Self {
        let canonical =
            |at: usize| -> Cow<'_, str> { level_name(trim(spellings.get(at)), decimal) };
        if (0..spellings.len()).into_par_iter().all(|at| canonical(at) == spellings.get(at)) {
            return Self { names: spellings, merged: None };
        }
        let (mut names, mut keys, mut seen) =
            (Texts::default(), Texts::default(), Dictionary::default());
        let level = |at: usize| {
            let key = canonical(at);
            let level =
                if stay_apart { at as u32 } else { seen.intern(&key, seen.hash(key.as_bytes())) };
            if level as usize == names.len() {
                names.push(spellings.get(at));
                keys.push(&key);
            }
            level
        };
        let levels = (0..spellings.len()).map(level).collect();
        Self { names, merged: Some((keys, levels)) }
    }

    /// The level of the spelling that came in this place.
    pub fn level_of(&self, spelling: usize) -> usize {
        self.merged.as_ref().map_or(spelling, |(_, levels)| levels[spelling] as usize)
    }

    fn canonical(&self) -> &Texts {
        self.merged.as_ref().map_or(&self.names, |(keys, _)| keys)
    }

    /// The levels in the order of their canonical forms, and each spelling's code.
    pub fn sorted(&self) -> (Levels, Vec<f32>) {
        let (levels, codes) = sort(self.canonical(), &self.names);
        match &self.merged {
            Some((_, merged)) => {
                (levels, merged.iter().map(|&level| codes[level as usize]).collect())
            }
            None => (levels, codes),
        }
    }

    /// Two levels that may have been meant as one.
    pub fn lookalikes(&self, column: &str) -> Option<Note> {
        let fold = |name: &str| String::from_iter(name.trim_end_matches('.').nfkc()).to_lowercase();
        let mut seen = HashMap::new();
        let examined = if self.names.len() <= EXAMINED { EXAMINED } else { 0 };
        self.canonical().iter().zip(self.names.iter()).take(examined).find_map(|(key, second)| {
            let first = seen.insert(fold(key), second)?;
            let (first, second) = (excerpt(first), excerpt(second));
            Some(Note::Lookalikes { column: column.to_owned(), first, second })
        })
    }
}

/// The `spellings` in the order of their `names`, by value if all are numbers, and each one's place.
fn sort(names: &Texts, spellings: &Texts) -> (Levels, Vec<f32>) {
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
    let text = |old: u32| (bytes(old), spellings.bytes(old as usize));
    order.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| text(a.1).cmp(&text(b.1))));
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
            .for_each(|(place, &old)| *place = spellings.get(old as usize).into());
    });
    (levels, codes)
}

/// Whether a column that began as text has turned out to be largely numbers or dates.
pub fn are_mostly_values(names: &Texts) -> bool {
    let sample = (0..names.len()).step_by(1 + names.len() / EXAMINED).map(|at| trim(names.get(at)));
    let unit = |name| split_unit(name).map(|(_, unit)| unit);
    let first_unit = sample.clone().next().and_then(unit).filter(|_| names.len() > FEW);
    let values = sample.clone().filter(|name| is_value(name)).count();
    let is_date =
        |format| sample.clone().all(|name| Date::with_format(name, format, None).is_some());
    (names.len() > FEW && COLUMN_FORMATS.into_iter().any(is_date))
        || (values > 0 && 2 * values >= sample.len())
        || (first_unit.is_some() && sample.clone().all(|name| unit(name) == first_unit))
}
