//! A finished column's category names: which are one level, their order, and what is odd about them.

use std::collections::HashMap;

use boskage_tensor_core::Levels;
use boskage_tensor_core::cell::{Date, Decimal, is_value, level_name, trim};
use unicode_normalization::UnicodeNormalization;

use super::census::{COLUMN_FORMATS, FEW, split_unit};
use super::sort::{self, SortKey};
use crate::table::budget::reserve;
use crate::table::error::excerpt;
use crate::table::note::Note;
use crate::table::texts::Texts;

/// How many names are looked at for a remark.
const EXAMINED: usize = 1000;

/// The spellings of a column, grouped into levels in the order of their canonical forms.
pub struct Groups {
    /// In order of arrival.
    pub spellings: Texts,
    /// The level of each spelling.
    pub codes: Vec<f32>,
    /// The first spelling of each level.
    firsts: Vec<SortKey>,
    decimal: Decimal,
}

impl Groups {
    /// Spellings with one canonical form are one level, unless they `stay_apart`, as those do that
    /// a file stores as text. There must be no more than `MAX_LEVELS`.
    pub fn new(spellings: Texts, decimal: Decimal, stay_apart: bool) -> Self {
        let mut firsts = sort::sorted(&spellings, decimal, stay_apart);
        let (mut codes, mut levels) = (Vec::new(), 0_u32);
        reserve(&mut codes, spellings.len());
        codes.resize(spellings.len(), 0.0);
        firsts.retain(|key| {
            levels += u32::from(!key.is_repeat());
            codes[key.spelling()] = (levels - 1) as f32;
            !key.is_repeat()
        });
        Self { spellings, codes, firsts, decimal }
    }

    /// The number of levels.
    pub fn len(&self) -> usize {
        self.firsts.len()
    }

    /// For each level, the position of the spelling that names it.
    pub fn first_spellings(&self) -> impl Iterator<Item = usize> {
        self.firsts.iter().map(|key| key.spelling())
    }

    pub fn into_levels(self) -> Levels {
        // A span is as large as a key, so this reuses their memory.
        let spans =
            self.firsts.into_iter().map(|key| self.spellings.span(key.spelling())).collect();
        Levels::from_spans(self.spellings.into_text(), spans)
    }

    /// Two levels that may have been meant as one.
    pub fn lookalikes(&self, column: &str) -> Option<Note> {
        if self.len() > EXAMINED {
            return None;
        }
        let fold = |spelling| {
            let name = level_name(spelling, self.decimal);
            String::from_iter(name.trim_end_matches('.').nfkc()).to_lowercase()
        };
        let mut by_arrival = Vec::from_iter(self.first_spellings());
        by_arrival.sort_unstable();
        let mut seen = HashMap::new();
        by_arrival.into_iter().map(|at| self.spellings.get(at)).find_map(|second| {
            let first = seen.insert(fold(second), second)?;
            let (first, second) = (excerpt(first), excerpt(second));
            Some(Note::Lookalikes { column: column.to_owned(), first, second })
        })
    }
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
