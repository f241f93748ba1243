//! Counts what a column's cells could be, under each convention.

use std::hash::BuildHasher;

use boskage_tensor_core::calendar::SECONDS_PER_DAY;
use boskage_tensor_core::cell::{Clock, Date, DateOrder, Decimal, Notation, ShortYears};
use boskage_tensor_core::cell::{compact_date, parse_bool, parse_clock, parse_number, trim};
use boskage_tensor_core::collective::Ranks;
use foldhash::HashMap;
use foldhash::fast::FixedState;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::precision::{Magnitudes, has_cluster};
use super::select::{Reading, Selection, Type, Wanted};
use super::totals::Totals;
use crate::table::block::Block;
use crate::table::error::{Fault, excerpt};
use crate::table::file::DataFile;
use crate::table::locator::RowLocator;
use crate::table::place::Offset;
use crate::table::reader::TableReader;
use crate::table::waves::Waves;

/// The first plan is made from this many rows of each file.
const HEAD_ROWS: usize = 500;

/// Distinct words are counted no further than one past this.
pub const FEW: usize = 10;

/// Spellings that are dates only where a whole column has one of them: alone, each could be a code.
pub const COLUMN_FORMATS: [&str; 9] =
    ["%d-%m-%y", "%m-%d-%y", "%y-%m-%d", "%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%b-%Y", "%b-%y"];

/// How many cells are of one sort, and the first of them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub count: u64,
    pub first: Option<Box<(Offset, String)>>,
}

impl Tally {
    fn add(&mut self, cell: Located<'_>) {
        self.count += 1;
        self.first
            .get_or_insert_with(|| Box::new((cell.block.offset(cell.row), excerpt(cell.text))));
    }

    fn merge(&mut self, later: &Self) {
        *self = Self::sum([self, later].into_iter());
    }

    pub fn sum<'a>(tallies: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let first = tallies.clone().filter_map(|tally| tally.first.as_ref()).min().cloned();
        Self { count: tallies.map(|tally| tally.count).sum(), first }
    }
}

#[derive(Clone, Copy)]
struct Located<'a> {
    text: &'a str,
    block: &'a Block,
    row: usize,
}

/// The numbers, the dates or the times of a column. Each has two conventions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Votes {
    pub all: Tally,
    /// The cells that only the first convention can read, and only the second.
    pub only: [Tally; 2],
    /// The cells that both can read, with different results.
    pub open: Tally,
}

impl Votes {
    /// Counts a cell, unless neither convention could read it.
    fn add(&mut self, read: [Option<f64>; 2], cell: Located<'_>) -> Option<f64> {
        let value = read[0].or(read[1])?;
        self.all.add(cell);
        match read {
            [Some(a), Some(b)] if a == b => {}
            [Some(_), Some(_)] => self.open.add(cell),
            [first, _] => self.only[usize::from(first.is_none())].add(cell),
        }
        Some(value)
    }

    fn merge(&mut self, later: &Self) {
        self.all.merge(&later.all);
        self.open.merge(&later.open);
        self.only.iter_mut().zip(&later.only).for_each(|(own, later)| own.merge(later));
    }

    fn merge_by_file(all: &mut [Self], later: &[Self]) {
        all.iter_mut().zip(later).for_each(|(own, later)| own.merge(later));
    }
}

/// How a column's numbers are spelt, which tells codes from measurements.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Digits {
    /// How many are nothing but digits.
    pub count: u64,
    /// A bit for each length that those have.
    lengths: u32,
    /// How many of them start with a needless zero, and how many end in neither 0 nor 5.
    pub padded: u64,
    pub unrounded: u64,
}

impl Digits {
    /// Whether they all have one length of four digits or more, or any is too long for `f64`.
    fn may_be_codes(&self) -> bool {
        self.common_length() >= Some(4) || self.lengths >> (f64::DIGITS + 1) != 0
    }

    pub fn common_length(&self) -> Option<u32> {
        self.lengths.is_power_of_two().then(|| self.lengths.ilog2())
    }

    fn merge(&mut self, later: &Self) {
        self.count += later.count;
        self.lengths |= later.lengths;
        self.padded += later.padded;
        self.unrounded += later.unrounded;
    }

    fn add(&mut self, cell: &str) {
        if cell.bytes().all(|byte| byte.is_ascii_digit()) {
            self.count += 1;
            self.lengths |= 1 << cell.len().min(31);
            self.padded += u64::from(cell.len() > 1 && cell.starts_with('0'));
            self.unrounded += u64::from(!cell.ends_with(['0', '5']));
        }
    }
}

/// What one column holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Census {
    pub rows: u64,
    /// One for each file.
    pub numbers: Vec<Votes>,
    pub dates: Vec<Votes>,
    pub times: Votes,
    /// Whether a time of two numbers, such as `59:30`, is too late to be a time of day.
    pub passes_midnight: bool,
    /// How many of the numbers can be read as dates too, as 20240131 does.
    pub numeric_dates: u64,
    /// Whether any cell has the date format that was given.
    pub has_format: bool,
    pub short_years: ShortYears,
    pub digits: Digits,
    pub magnitudes: Magnitudes,
    /// Whether `f32` may merge many values, to judge by the first.
    pub has_cluster: bool,
    /// The bits of the first few distinct values, and a hash of each one's first spelling.
    spellings: HashMap<u64, u64>,
    /// Whether one of those has two spellings, as in `1.1` and `1.10`.
    pub has_synonyms: bool,
    /// The cells that are none of the above.
    pub words: Tally,
    pub distinct_words: Vec<(String, Tally)>,
    /// A bit for each of the `COLUMN_FORMATS` that some word does not have.
    unmet_formats: u16,
    /// How many words are a letter or two and then digits, as in `V57` or `C536379`.
    pub lettered_codes: u64,
    /// The unit of the first word that is a number with one, and for each file all such words.
    pub unit: Option<(String, Vec<Votes>)>,
}

impl Census {
    /// The most distinct values that are counted, of numbers that may be codes.
    pub const MAX_DISTINCT: usize = 4096;

    /// The formats in which every word is a date.
    pub fn date_formats(&self) -> impl Iterator<Item = &'static str> {
        let formats = COLUMN_FORMATS.into_iter().enumerate();
        formats.filter(|(at, _)| self.unmet_formats >> at & 1 == 0).map(|(_, format)| format)
    }

    pub fn distinct_values(&self) -> usize {
        self.spellings.len()
    }

    /// Adds the census of the rows that follow. Values and words stay exact within the limits up to
    /// which they are counted, and past those no rule asks for more.
    fn merge(&mut self, later: Self) {
        self.rows += later.rows;
        Votes::merge_by_file(&mut self.numbers, &later.numbers);
        Votes::merge_by_file(&mut self.dates, &later.dates);
        self.times.merge(&later.times);
        self.passes_midnight |= later.passes_midnight;
        self.numeric_dates += later.numeric_dates;
        self.has_format |= later.has_format;
        self.short_years.merge(later.short_years);
        self.digits.merge(&later.digits);
        self.magnitudes.merge(later.magnitudes);
        self.has_synonyms |= later.has_synonyms;
        for (value, spelling) in later.spellings {
            if self.spellings.len() <= Self::MAX_DISTINCT {
                self.has_synonyms |= *self.spellings.entry(value).or_insert(spelling) != spelling;
            }
        }
        self.words.merge(&later.words);
        for (word, tally) in later.distinct_words {
            let words = &mut self.distinct_words;
            match words.iter().position(|(known, _)| known.eq_ignore_ascii_case(&word)) {
                Some(at) => words[at].1.merge(&tally),
                None if words.len() <= FEW => words.push((word, tally)),
                None => {}
            }
        }
        self.unmet_formats |= later.unmet_formats;
        self.lettered_codes += later.lettered_codes;
        match (&mut self.unit, later.unit) {
            (Some((first, all)), Some((unit, votes))) if *first == unit => {
                Votes::merge_by_file(all, &votes);
            }
            (none @ None, unit) => *none = unit,
            _ => {}
        }
    }

    fn count(
        &mut self,
        block: &Block,
        column: usize,
        rows: usize,
        wanted: &Wanted,
        is_typed_text: bool,
    ) {
        let (cells, notation) = (block.cells(column), &wanted.notation);
        let (mut scratch, mut values) = (String::new(), Vec::new());
        let rows = rows.min(block.rows());
        for row in 0..rows {
            let text = trim(cells.get(row, &mut scratch));
            let is_settled = wanted.given.is_some()
                && (parse_bool(text).is_some() || notation.find_word(text).is_some());
            if is_settled || notation.markers.is_missing_value(text) {
                continue;
            }
            let cell = Located { text, block, row };
            let number = match cells.are_numbers() {
                true => [text.parse().ok(); 2],
                false => Decimal::BOTH.map(|mark| notation.number(text, mark)),
            };
            if number.iter().flatten().any(|&value| notation.markers.is_missing_number(value)) {
                continue;
            }
            let value = (self.add_number(number, cell, notation))
                .or_else(|| self.add_date(cell, notation))
                .or_else(|| self.add_time(cell));
            match value {
                Some(value) => self.add_distinct(value, text, is_typed_text),
                None => values.extend(self.add_word(cell)),
            }
            values.extend(value);
        }
        if self.rows == 0 {
            self.has_cluster = has_cluster(&values[..values.len().min(HEAD_ROWS)]);
        }
        self.rows += rows as u64;
        self.magnitudes.add(&values);
    }

    fn add_number(
        &mut self,
        read: [Option<f64>; 2],
        cell: Located<'_>,
        notation: &Notation,
    ) -> Option<f64> {
        let value = self.numbers[cell.block.file()].add(read, cell)?;
        self.digits.add(cell.text);
        let formatted = notation.formatted_date(cell.text);
        formatted.and_then(|date| date.short_year).inspect(|&year| self.short_years.add(year));
        self.has_format |= formatted.is_some();
        self.numeric_dates += u64::from(formatted.is_some() || compact_date(value).is_some());
        Some(value)
    }

    fn add_date(&mut self, cell: Located<'_>, notation: &Notation) -> Option<f64> {
        let formatted = notation.formatted_date(cell.text);
        self.has_format |= formatted.is_some();
        let read = match formatted {
            Some(date) => [Some(date); 2],
            None => DateOrder::BOTH.map(|order| Date::parse(cell.text, order, notation.first_year)),
        };
        read[0].or(read[1])?.short_year.inspect(|&year| self.short_years.add(year));
        self.dates[cell.block.file()].add(read.map(|date| Some(date?.days)), cell)
    }

    fn add_time(&mut self, cell: Located<'_>) -> Option<f64> {
        let read = Clock::BOTH.map(|clock| parse_clock(cell.text, clock));
        self.passes_midnight |= read[0] != read[1] && read[0] > Some(SECONDS_PER_DAY);
        self.times.add(read, cell)
    }

    fn add_distinct(&mut self, value: f64, text: &str, is_typed_text: bool) {
        let may_be_codes = is_typed_text || self.digits.may_be_codes();
        if self.spellings.len() <= if may_be_codes { Self::MAX_DISTINCT } else { FEW } {
            let spelling = FixedState::default().hash_one(text);
            self.has_synonyms |=
                *self.spellings.entry(value.to_bits()).or_insert(spelling) != spelling;
        }
    }

    /// Returns the word's number, if it is one with the column's unit.
    fn add_word(&mut self, cell: Located<'_>) -> Option<f64> {
        self.words.add(cell);
        let words = &mut self.distinct_words;
        let known = words.iter().position(|(word, _)| word.eq_ignore_ascii_case(cell.text));
        if known.is_none() && words.len() <= FEW {
            words.push((cell.text.to_owned(), Tally::default()));
            words.last_mut()?.1.add(cell);
        } else if let Some(at) = known {
            words[at].1.add(cell);
        }
        for (at, format) in COLUMN_FORMATS.into_iter().enumerate() {
            // Without its leading zeros, 1-2-10 is more likely a code.
            let is_date = || {
                cell.text.len() >= format.len()
                    && Date::with_format(cell.text, format, None).is_some()
            };
            if self.unmet_formats >> at & 1 == 0 && !is_date() {
                self.unmet_formats |= 1 << at;
            }
        }
        let first_digit = cell.text.bytes().take(3).position(|byte| byte.is_ascii_digit());
        let is_lettered = cell.text.starts_with(|first: char| first.is_ascii_alphabetic());
        self.lettered_codes += u64::from(is_lettered && first_digit.is_some());

        let (number, unit) = split_unit(cell.text)?;
        let files = self.numbers.len();
        let (first, votes) =
            self.unit.get_or_insert_with(|| (unit.to_owned(), vec![Votes::default(); files]));
        let read = Decimal::BOTH.map(|mark| parse_number(number, mark).filter(|_| first == unit));
        votes[cell.block.file()].add(read, cell)
    }
}

/// The two parts of a cell such as `181 mm` or `21°C`.
pub fn split_unit(cell: &str) -> Option<(&str, &str)> {
    const LONGEST: usize = 32;
    let may_be_measure = cell.len() <= LONGEST && !cell.starts_with(char::is_alphabetic);
    let end = may_be_measure.then(|| cell.find(|c: char| c.is_alphabetic() || c == '°'))??;
    let number = cell[..end].trim_end();
    Decimal::BOTH
        .iter()
        .any(|&mark| parse_number(number, mark).is_some())
        .then(|| (number, &cell[end..]))
}

/// Whether any column of a file, read or not, is of numbers that need a decimal comma. In a file
/// that a model was trained on, that may be just the label.
pub fn shows_decimal_commas(file: &DataFile) -> bool {
    let (locator, options) = (&RowLocator { files: [file.clone()].into() }, &TableReader::new());
    let Ok(selection) = &Selection::new(&locator.files, options) else { return false };
    let reading = Reading { locator, options, selection, portions: &[], ranks: Ranks::default() };
    let needs_comma = |census: &Census| {
        let Votes { all, only: [point, comma], .. } = &census.numbers[0];
        comma.count > 0 && point.count == 0 && all.count > census.words.count
    };
    let shows = |censuses: Result<Censuses<'_>, Fault>| {
        censuses.is_ok_and(|censuses| censuses.columns.iter().any(needs_comma))
    };
    shows(Censuses::of_heads(reading))
        || shows(Censuses::of_all(reading, &mut Waves::new(reading.blocks(), options)))
}

/// The census of each selected column. Those known to be categories are left empty.
pub struct Censuses<'a> {
    reading: Reading<'a>,
    pub columns: Vec<Census>,
    pub totals: Totals,
}

impl<'a> Censuses<'a> {
    fn new(reading: Reading<'a>) -> Self {
        let votes = vec![Votes::default(); reading.files().len()];
        let empty = Census { numbers: votes.clone(), dates: votes, ..Census::default() };
        let columns = vec![empty; reading.selection.columns.len()];
        Self { reading, columns, totals: Totals::new(reading) }
    }

    /// Counts the first rows of each file.
    pub fn of_heads(reading: Reading<'a>) -> Result<Self, Fault> {
        let mut censuses = Self::new(reading);
        let (mut reader, mut block) = (reading.whole().blocks(), Block::default());
        while reader.fill(&mut block)? {
            block.split(reading.files()).into_iter().next().map_or(Ok(()), Err)?;
            censuses.count(std::slice::from_ref(&block), HEAD_ROWS);
            reader.skip_file();
        }
        Ok(censuses)
    }

    /// Counts every row that the waves give.
    pub fn of_all(reading: Reading<'a>, waves: &mut Waves<'_, ()>) -> Result<Self, Fault> {
        let mut censuses = Self::new(reading);
        while let (blocks @ [_, ..], _) = waves.next(|_, ()| Ok(()))? {
            censuses.count(blocks, usize::MAX);
            blocks.iter().for_each(|block| censuses.totals.watch(reading.files(), block));
        }
        Ok(censuses)
    }

    /// Those of all ranks together.
    pub fn joined(self) -> Result<Vec<Census>, Fault> {
        let Self { reading, columns, .. } = self;
        let mut all = reading.fold(columns, |all, later| {
            all.iter_mut().zip(later).for_each(|(all, later)| all.merge(later));
        })?;
        // Clusters are looked for in the files' first block, of which rank 0 may have only a part.
        let (mut first, mut block) = (Self::new(reading), Block::default());
        if !reading.ranks.is_alone() && reading.whole().blocks().fill(&mut block)? {
            block.split(reading.files());
            first.count(&[block], usize::MAX);
            all.iter_mut()
                .zip(first.columns)
                .for_each(|(all, own)| all.has_cluster = own.has_cluster);
        }
        Ok(all)
    }

    fn count(&mut self, blocks: &[Block], rows: usize) {
        let (selection, files) = (self.reading.selection, self.reading.files());
        self.columns.par_iter_mut().enumerate().for_each(|(at, census)| {
            let wanted = &selection.columns[at];
            if !matches!(wanted.given, Some(Type::Category | Type::Known(_))) {
                for block in blocks {
                    let column = selection.positions[block.file()][at];
                    let is_typed_text = files[block.file()].declared(column).text;
                    census.count(block, column, rows, wanted, is_typed_text);
                }
            }
        });
    }
}
