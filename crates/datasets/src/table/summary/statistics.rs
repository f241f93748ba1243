//! A column's counts and range, taken as its values go by.

use std::cmp::Reverse;
use std::collections::HashSet;

use boskage_tensor_core::calendar::format_timestamp;
use boskage_tensor_core::cell::word_code;

use super::columns::{ColumnSummary, Contents};
use crate::table::columns::{ColumnPlan, Groups, Sink, Type, fingerprint};
use crate::table::hyperloglog::HyperLogLog;
use crate::table::texts::Texts;

const MIN_IDS: usize = 20;
const CHECKED_IDS: usize = 50_000;
/// Past this many categories their names are no longer kept, which bounds time and memory.
const COUNTED_LEVELS: usize = 100_000;
const COMMONEST: usize = 5;
/// Whole numbers are counted in a table of this many bits, at most.
const COUNTED_RANGE: u64 = 1 << 20;

pub struct Statistics {
    read_as: Type,
    cells: usize,
    words: Vec<(String, usize)>,
    range: Range,
    /// Of whole numbers, while there is no other sort.
    wholes: Option<Wholes>,
    /// Of categories, by code.
    counts: Vec<usize>,
    /// Of categories that are too many to count, with the number of cells that `counts` lacks.
    sketch: Option<(HyperLogLog, usize)>,
}

#[derive(Clone, Copy)]
struct Range {
    min: f64,
    max: f64,
    sum: f64,
    finite: usize,
    infinite: usize,
}

impl Range {
    fn add(&mut self, values: &[f64]) {
        // Separate lanes and no branches, so that this becomes vector code.
        const LANES: usize = 4;
        let (mut min, mut max, mut sum) = ([self.min; LANES], [self.max; LANES], [0.0; LANES]);
        let (whole, mut rest) = values.as_chunks::<LANES>();
        for chunk in whole {
            for (lane, &value) in chunk.iter().enumerate() {
                min[lane] = if value < min[lane] { value } else { min[lane] };
                max[lane] = if value > max[lane] { value } else { max[lane] };
                sum[lane] += value;
            }
        }
        let sum: f64 = sum.iter().sum();
        if sum.is_finite() {
            self.min = min.into_iter().fold(self.min, f64::min);
            self.max = max.into_iter().fold(self.max, f64::max);
            self.sum += sum;
            self.finite += values.len() - rest.len();
        } else {
            rest = values;
        }
        for &value in rest {
            if value.is_finite() {
                self.min = if value < self.min { value } else { self.min };
                self.max = if value > self.max { value } else { self.max };
                self.sum += value;
                self.finite += 1;
            } else {
                self.infinite += usize::from(!value.is_nan());
            }
        }
    }
}

struct Wholes {
    /// A bit for each of 0, -1, 1, -2 and so on, while all are small.
    seen: Option<Vec<u64>>,
    /// The first values, while none has come twice.
    unique: Option<HashSet<i64, foldhash::fast::RandomState>>,
}

impl Wholes {
    /// Returns whether the finite values are whole.
    fn add(&mut self, values: &[f64]) -> bool {
        let finite = || values.iter().filter(|value| value.is_finite());
        if let Some(unique) = &mut self.unique {
            let wanted = CHECKED_IDS - unique.len();
            if !finite().take(wanted).all(|&value| unique.insert(value as i64)) {
                self.unique = None;
            }
        }
        if self.seen.as_mut().is_some_and(|seen| mark_small_wholes(seen, values)) {
            return true;
        }
        self.seen = None;
        finite().all(|&value| value as i64 as f64 == value)
    }
}

/// Sets the bit of each finite value, and returns whether all are small whole numbers.
fn mark_small_wholes(seen: &mut Vec<u64>, values: &[f64]) -> bool {
    // Adding this rounds to a whole number and leaves it in the low bits, far faster than a cast.
    const SHIFT: f64 = (3_u64 << 51) as f64;
    for &value in values {
        let whole = (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i64;
        let bit = (whole << 1 ^ whole >> 63) as u64;
        let is_whole = value + SHIFT - SHIFT == value;
        let (word, mask) = ((bit / 64) as usize, 1 << (bit % 64));
        if is_whole && seen.get(word).is_some_and(|word| word & mask != 0) {
            continue;
        } else if is_whole && bit < COUNTED_RANGE {
            seen.resize(seen.len().max(word + 1), 0);
            seen[word] |= mask;
        } else if value.is_finite() {
            return false;
        }
    }
    true
}

impl Sink for Statistics {
    const KEEPS_NAMES: bool = false;

    fn new(plan: &ColumnPlan) -> Self {
        let (min, max) = (f64::INFINITY, f64::NEG_INFINITY);
        let wholes = Wholes { seen: Some(Vec::new()), unique: Some(HashSet::default()) };
        Self {
            read_as: plan.read_as.clone(),
            words: plan.notation.words.iter().map(|word| (word.clone(), 0)).collect(),
            cells: 0,
            range: Range { min, max, sum: 0.0, finite: 0, infinite: 0 },
            wholes: (plan.read_as == Type::Number).then_some(wholes),
            counts: Vec::new(),
            sketch: None,
        }
    }

    fn push(&mut self, values: &[f64]) {
        self.cells += values.len();
        if let Some((sketch, cells)) = &mut self.sketch {
            for &value in values.iter().filter(|value| !value.is_nan()) {
                sketch.add(value as i64 as u64);
                *cells += 1;
            }
        } else if let Type::Category | Type::Known(_) = self.read_as {
            for code in values.iter().filter(|code| !code.is_nan()).map(|&c| c as u32 as usize) {
                if code >= self.counts.len() {
                    self.counts.resize(code + 1, 0);
                }
                self.counts[code] += 1;
            }
        } else if self.words.is_empty() {
            self.add_numbers(values);
        } else {
            let mut numbers = values.to_vec();
            for (at, (_, count)) in self.words.iter_mut().enumerate() {
                let before = numbers.len();
                numbers.retain(|&value| value != f64::from(word_code(at)));
                *count += before - numbers.len();
            }
            self.add_numbers(&numbers);
        }
    }

    fn review(&mut self, names: &Texts) {
        if self.read_as == Type::Category && self.sketch.is_none() && names.len() > COUNTED_LEVELS {
            let mut sketch = HyperLogLog::new();
            names.iter().for_each(|name| sketch.add(fingerprint(name) as u64));
            self.sketch = Some((sketch, 0));
        }
    }

    fn takes_fingerprints(&self) -> bool {
        self.sketch.is_some()
    }
}

impl Statistics {
    fn add_numbers(&mut self, values: &[f64]) {
        self.range.add(values);
        self.wholes.take_if(|wholes| !wholes.add(values));
    }

    /// `groups` are the levels, if they were all counted.
    pub fn describe(&self, name: &str, groups: Option<&Groups>) -> ColumnSummary {
        let Range { min, max, sum, finite, infinite } = self.range;
        let sketched = self.sketch.as_ref().map_or(0, |&(_, cells)| cells);
        let present = finite + infinite + self.counts.iter().sum::<usize>() + sketched;
        let (min, max) = if finite == 0 { (f64::NAN, f64::NAN) } else { (min, max) };
        let (contents, constant, unique) = match self.read_as {
            _ if present == 0 => (Contents::Empty, false, false),
            Type::Category | Type::Known(_) => {
                let (levels, commonest) = match &self.sketch {
                    Some((sketch, _)) => (sketch.estimate().min(present), Vec::new()),
                    None => groups.map(|groups| self.levels(groups)).unwrap_or_default(),
                };
                let contents =
                    Contents::Category { levels, estimated: self.sketch.is_some(), commonest };
                (contents, levels == 1, 20 * levels >= 19 * present)
            }
            Type::Date => {
                let contents =
                    Contents::Date { min: format_timestamp(min), max: format_timestamp(max) };
                (contents, min == max, false)
            }
            Type::Number => {
                let wholes = self.wholes.as_ref();
                let seen = wholes.and_then(|wholes| wholes.seen.as_ref());
                let levels = seen.map(|seen| seen.iter().map(|w| w.count_ones() as usize).sum());
                let (mean, whole) = (sum / finite as f64, wholes.is_some());
                let unique = wholes.is_some_and(|wholes| wholes.unique.is_some());
                let contents = Contents::Number { min, max, mean, whole, levels, infinite };
                (contents, min == max && infinite == 0, unique && infinite == 0)
            }
        };
        let words: usize = self.words.iter().map(|(_, count)| count).sum();
        ColumnSummary {
            name: name.to_owned(),
            contents,
            words: self.words.clone(),
            missing: self.cells - present - words,
            constant: constant && words == 0,
            id_like: unique && present >= MIN_IDS,
        }
    }

    /// How many levels there are, and the commonest. Of equally common ones, the first to appear.
    fn levels(&self, groups: &Groups) -> (usize, Vec<(String, usize)>) {
        let mut counts = vec![0; groups.len()];
        for (&level, count) in groups.codes.iter().zip(&self.counts) {
            counts[level as usize] += count;
        }
        let present = counts.into_iter().zip(groups.first_spellings()).filter(|own| own.0 > 0);
        let mut present = Vec::from_iter(present.map(|(count, first)| (Reverse(count), first)));
        present.sort_unstable();
        let named = |&(Reverse(count), first)| (groups.spellings.get(first).to_owned(), count);
        (present.len(), present.iter().take(COMMONEST).map(named).collect())
    }
}
