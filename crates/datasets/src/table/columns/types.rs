//! The rules that turn a column's census into its type.

use boskage_tensor_core::cell::MAX_WORDS;

use super::census::{Census, FEW, Tally, Votes};
use super::select::Type;
use crate::table::error::{ErrorKind, Fault};
use crate::table::file::Declared;

/// What a column turns out to hold.
pub enum Finding {
    /// Numbers or dates, and the words that recur among them.
    Values(Values, Vec<String>),
    Categories,
    /// Categories of which half or more are values: how many, and the other cells.
    Mixture(u64, Tally),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    Numbers,
    NumbersWithUnit,
    Dates,
    FormattedDates(&'static str),
    Times,
}

impl Values {
    pub fn read_as(self) -> Type {
        if matches!(self, Self::Dates | Self::FormattedDates(_)) {
            Type::Date
        } else {
            Type::Number
        }
    }

    fn expected(self) -> &'static str {
        if self == Self::Times { "a time" } else { self.read_as().expected() }
    }
}

fn total(votes: &[Votes]) -> Tally {
    Tally::sum(votes.iter().map(|votes| &votes.all))
}

/// The column's type, or an error for each cell that contradicts it.
pub fn find(name: &str, census: &Census, declared: Declared) -> Result<Finding, Vec<Fault>> {
    let (mut numbers, mut dates) = (total(&census.numbers), total(&census.dates));
    // Versions such as 1.1 and 1.10 are few. Among many values, two spellings of one
    // number are more likely careless formatting.
    let has_few_values = census.distinct_values() <= FEW * FEW;
    let spelling_counts = census.digits.padded > 0 || (census.has_synonyms && has_few_values);
    let are_labels = declared.categories || (declared.text && spelling_counts);
    if numbers.count > 0 && (are_labels || are_long_ids(census, numbers.count)) {
        return Ok(Finding::Categories);
    }
    if census.numeric_dates == numbers.count {
        dates = Tally::sum([&std::mem::take(&mut numbers), &dates].into_iter());
    }
    let has_only_words = numbers.count + dates.count + census.times.all.count == 0;
    if let Some(first) =
        census.words.first.as_ref().filter(|_| has_only_words && census.distinct_words.len() > FEW)
    {
        match Vec::from_iter(census.date_formats())[..] {
            [] => {}
            [format] => return Ok(Finding::Values(Values::FormattedDates(format), Vec::new())),
            ref formats => {
                let problem = ErrorKind::AmbiguousDateFormat {
                    value: first.1.clone(),
                    formats: formats.to_vec(),
                };
                return Err(vec![Fault::new(first.0, problem).in_column(name)]);
            }
        }
    }
    let with_unit = census.unit.as_ref().map_or(0, |(_, votes)| total(votes).count);
    if with_unit == census.words.count
        && census.distinct_words.len() > FEW
        && with_unit > numbers.count
        && dates.count + census.times.all.count == 0
    {
        return Ok(Finding::Values(Values::NumbersWithUnit, Vec::new()));
    }
    let mut sorts = [
        (Values::Numbers, numbers),
        (Values::Dates, dates),
        (Values::Times, census.times.all.clone()),
    ];
    sorts.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.count));
    let [(sort, values), (_, second), (_, third)] = sorts;
    let rivals = Tally::sum([&second, &third].into_iter());
    Mixed { name, census, sort, values: values.count, rivals }.judge()
}

/// Whether the numbers recur, and some differ only in digits that not even `f64` holds.
fn are_long_ids(census: &Census, numbers: u64) -> bool {
    const MAX_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    census.digits.count == numbers
        && census.magnitudes.max >= MAX_EXACT
        && census.has_synonyms
        && recur(census, numbers)
}

fn recur(census: &Census, values: u64) -> bool {
    const LEAST_REPEATS: u64 = 5;
    let distinct = census.distinct_values();
    distinct < Census::MAX_DISTINCT && LEAST_REPEATS * distinct as u64 <= values
}

/// The commonest sort of value in a column, and what else is there.
struct Mixed<'a> {
    name: &'a str,
    census: &'a Census,
    sort: Values,
    values: u64,
    /// The values of other sorts, such as dates among numbers.
    rivals: Tally,
}

impl Mixed<'_> {
    fn judge(&self) -> Result<Finding, Vec<Fault>> {
        let (census, values) = (self.census, self.values);
        let others = Tally::sum([&census.words, &self.rivals].into_iter());
        if others.count == 0 {
            return Ok(Finding::Values(self.sort, Vec::new()));
        }
        let is_measure = census.distinct_values() > FEW;
        // As in 0, 1, 2, 3+: a few numbers, and a word too common to be a typo.
        let is_scale = !is_measure && others.count >= 5 && 50 * others.count >= values;
        let are_rare = 9 * others.count <= values || (others.count == 1 && values > 1);
        let words = &census.distinct_words;
        let lone =
            Vec::from_iter(words.iter().map(|(_, tally)| tally).filter(|tally| tally.count == 1));
        let are_few = is_measure && words.len() <= MAX_WORDS && self.rivals.count == 0;
        let is_ordered = (are_rare && !is_scale) || (are_few && lone.len() <= 2);
        let all_recur = lone.is_empty() && words.len() <= MAX_WORDS && self.rivals.count == 0;

        if is_ordered && !self.are_codes() {
            if all_recur {
                let words = words.iter().map(|(word, _)| word.clone()).collect();
                return Ok(Finding::Values(self.sort, words));
            } else if !self.may_be_codes(others.count) {
                return Err(self.strays(&lone, &others));
            }
        }
        Ok(if values >= others.count {
            Finding::Mixture(values, others)
        } else {
            Finding::Categories
        })
    }

    /// Whether the numbers are plainly labels, which have no order to keep.
    fn are_codes(&self) -> bool {
        const HINTS: [&str; 7] = ["id", "code", "zip", "zipcode", "postcode", "postal", "sku"];
        let Census { digits, words, distinct_words, lettered_codes, .. } = self.census;
        let mut parts = self.name.split(|c: char| !c.is_alphabetic());
        let is_named = parts.any(|part| HINTS.iter().any(|hint| part.eq_ignore_ascii_case(hint)));
        let are_whole = digits.count == self.values;
        let are_lettered = distinct_words.len() > FEW && 2 * lettered_codes > words.count;
        self.sort == Values::Numbers
            && (are_lettered || (are_whole && (is_named || digits.padded > 0)))
    }

    /// Whether they look like labels: a few recurring numbers of one length, unlike years or
    /// rounded amounts. Four digits are too often a measurement for one typo to make them labels.
    fn may_be_codes(&self, others: u64) -> bool {
        const YEARS: std::ops::Range<f64> = 1800.0..2200.0;
        let Census { digits, magnitudes, .. } = self.census;
        self.sort == Values::Numbers
            && digits.count == self.values
            && digits.common_length() >= Some(if others > 1 { 4 } else { 5 })
            && 2 * digits.unrounded > digits.count
            && !(YEARS.contains(&magnitudes.min) && YEARS.contains(&magnitudes.max))
            && recur(self.census, self.values)
    }

    /// A word that recurs is not at fault, unless there are too many of them.
    fn strays(&self, lone: &[&Tally], others: &Tally) -> Vec<Fault> {
        let all_words = self.census.distinct_words.iter().map(|(_, tally)| tally);
        let are_counted = self.census.distinct_words.len() <= MAX_WORDS;
        let mut blamed = if are_counted { lone.to_vec() } else { all_words.collect() };
        blamed.push(&self.rivals);
        let strays = if are_counted { lone.len() as u64 + self.rivals.count } else { others.count };
        let mut firsts = Vec::from_iter(blamed.iter().filter_map(|tally| tally.first.clone()));
        firsts.sort();
        let faults = firsts.into_iter().map(|first| {
            let (offset, value) = *first;
            let (expected, column) = (self.sort.expected(), self.name.to_owned());
            let problem =
                ErrorKind::Stray { value, expected, fitting: self.values, strays, column };
            Fault::new(offset, problem).in_column(self.name)
        });
        faults.collect()
    }
}
