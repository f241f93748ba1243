//! Turns the censuses into a plan for reading each column.

use std::cell::LazyCell;

use boskage_tensor_core::cell::{COMPACT_DATE, Clock, Coding, DateOrder, Decimal, Notation};

use super::census::{self, Census, Votes};
use super::conventions::{self, Evidence};
use super::precision::FEW_ROWS;
use super::select::{Reading, Type, Wanted};
use super::types::{self, Finding, Values};
use crate::table::error::{ErrorKind, Fault};
use crate::table::file::{DataFile, Declared};
use crate::table::note::Note;

/// Files this small cost nothing to hold as `f64`.
const SMALL_FILE_BYTES: u64 = 1 << 18;

const DECIMAL_MARK: &str = "the decimal mark";
const DATE_ORDER: &str = "the order of day and month";

/// How one file spells one column. Without a convention, only cells that need none fit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conventions {
    pub decimal: Option<Decimal>,
    pub order: Option<DateOrder>,
}

/// How one column is read.
#[derive(Clone, Debug)]
pub struct ColumnPlan {
    pub read_as: Type,
    pub notation: Notation,
    /// Its coding, unless the pass is to choose one.
    pub coding: Option<Coding>,
    /// Whether its values may need more than `f32`.
    pub is_wide: bool,
    /// Whether each spelling of a category is a level of its own.
    pub keeps_spellings: bool,
    pub declared: Declared,
}

impl ColumnPlan {
    pub fn new(read_as: Type, notation: Notation) -> Self {
        Self {
            read_as,
            notation,
            coding: None,
            is_wide: false,
            keeps_spellings: false,
            declared: Declared::default(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub columns: Vec<ColumnPlan>,
    /// For each file and column.
    pub conventions: Vec<Vec<Conventions>>,
    pub notes: Vec<Note>,
    /// Whether a type rests on counts, which the first rows alone cannot give.
    pub needs_all_rows: bool,
}

impl Plan {
    /// The plan, or every fault that prevents one.
    pub fn decide(reading: Reading<'_>, censuses: &[Census]) -> Result<Self, Vec<Fault>> {
        let (mut plan, mut faults) = (Self::default(), Vec::new());
        let is_small =
            reading.files().iter().map(|file| file.input.len).sum::<u64>() <= SMALL_FILE_BYTES;
        for (at, census) in censuses.iter().enumerate() {
            let wanted = &reading.selection.columns[at];
            let read_as = wanted.given.clone().unwrap_or(Type::Category);
            let mut column = ColumnPlan::new(read_as, wanted.notation.clone());
            column.declared = declared(reading, at);
            column.keeps_spellings = wanted.keeps_spellings || column.declared.text;
            column.coding = wanted.stored.as_ref().map(|field| field.coding.clone());
            if wanted.given.is_none() {
                match types::find(&wanted.name, census, column.declared) {
                    Ok(finding) => plan.adopt(reading, finding, &wanted.name, census, &mut column),
                    Err(strays) => faults.extend(strays),
                }
            }
            match wanted.stored.as_ref().map(|field| &field.notation.date_format) {
                None => find_time_notation(&mut column, census),
                // A format that is given at scoring may be meant for another column.
                Some(own @ Some(_)) if !census.has_format => {
                    column.notation.date_format.clone_from(own)
                }
                Some(_) => {}
            }
            let may_be_wide = || {
                column.coding.as_ref().is_some_and(|coding| *coding != Coding::Plain)
                    || (is_small && census.rows <= FEW_ROWS)
                    || census.magnitudes.may_be_wide()
                    || (column.coding.is_none() && census.has_cluster)
            };
            column.is_wide =
                column.read_as == Type::Date || (column.read_as == Type::Number && may_be_wide());
            plan.columns.push(column);
        }
        plan.find_conventions(reading, censuses, &mut faults);
        if faults.is_empty() { Ok(plan) } else { Err(faults) }
    }

    fn adopt(
        &mut self,
        reading: Reading<'_>,
        finding: Finding,
        name: &str,
        census: &Census,
        plan: &mut ColumnPlan,
    ) {
        let column = name.to_owned();
        match finding {
            Finding::Categories => {}
            Finding::Mixture(values, others) => {
                self.needs_all_rows = true;
                self.notes.extend(others.first.map(|first| {
                    let (place, word) = (reading.locator.place(first.0), first.1);
                    Note::Mixed { column, values, words: others.count, place, word }
                }));
            }
            Finding::Values(sort, words) => {
                let has_numbers = census.numbers.iter().any(|votes| votes.all.count > 0);
                // A later cell such as `007` makes typed text categories, and would not fail to fit.
                self.needs_all_rows |= !words.is_empty() || (plan.declared.text && has_numbers);
                if !words.is_empty() {
                    self.notes.push(Note::Words { column: column.clone(), words: words.clone() });
                }
                plan.read_as = sort.read_as();
                plan.notation.words = words;
                match (sort, &census.unit) {
                    (Values::NumbersWithUnit, Some((unit, _))) => {
                        plan.notation.unit = Some(unit.clone());
                        self.notes.push(Note::Unit { column, unit: unit.clone() });
                    }
                    (Values::Times, _) => {
                        // Whether `12:30` has hours or minutes can show in any row.
                        self.needs_all_rows |= census.times.open.count > 0;
                        self.notes.push(Note::Times { column });
                    }
                    (Values::Dates, _) if has_numbers && plan.notation.date_format.is_none() => {
                        self.adopt_format(column, COMPACT_DATE, plan);
                    }
                    (Values::FormattedDates(format), _) => self.adopt_format(column, format, plan),
                    _ => {}
                }
            }
        }
    }

    fn adopt_format(&mut self, column: String, format: &str, plan: &mut ColumnPlan) {
        plan.notation.date_format = Some(format.to_owned());
        self.notes.push(Note::DateFormat { column, format: format.to_owned() });
    }

    /// Notes each column with cells that training's convention would have read as other values.
    fn note_departures(
        &mut self,
        reading: Reading<'_>,
        columns: &[Evidence<'_>],
        shown: &[Vec<Option<usize>>],
        what: &'static str,
    ) {
        for (at, column) in columns.iter().enumerate() {
            let (Some(votes), Some(stored)) = (column.votes, column.stored) else { continue };
            let other = 1 - stored;
            let files = Vec::from_iter((0..shown.len()).filter(|&f| shown[f][at] == Some(other)));
            // Such cells may come after the first rows.
            self.needs_all_rows |= !files.is_empty();
            let Some(&file) = files.iter().find(|&&file| votes[file].open.count > 0) else {
                continue;
            };
            if let Some((offset, value)) = conventions::deciding_cell(columns, at, file, other) {
                self.notes.push(Note::OtherConvention {
                    column: reading.selection.name(at).to_owned(),
                    what,
                    cells: files.iter().map(|&file| votes[file].open.count).sum(),
                    place: reading.locator.place(*offset),
                    value: value.clone(),
                });
            }
        }
    }

    fn find_conventions(
        &mut self,
        reading: Reading<'_>,
        censuses: &[Census],
        faults: &mut Vec<Fault>,
    ) {
        let separator =
            |file: &DataFile| file.layout().map_or(b',', |layout| layout.dialect.separator);
        let separators = Vec::from_iter(reading.files().iter().map(separator));
        let columns = self.columns.iter().zip(censuses).zip(&reading.selection.columns);
        let (numbers, dates): (Vec<_>, Vec<_>) =
            columns.map(|((column, census), wanted)| evidence(column, census, wanted)).unzip();
        let marks = conventions::shown(&numbers, &separators);
        let orders = conventions::shown(&dates, &separators);
        if reading.options.decimal.is_none() {
            self.note_departures(reading, &numbers, &marks, DECIMAL_MARK);
        }
        if reading.options.date_order.is_none() {
            self.note_departures(reading, &dates, &orders, DATE_ORDER);
        }
        let shows_commas = LazyCell::new(|| {
            let mut files = reading.files().iter().filter(|file| file.is_comma_separated());
            files.any(census::shows_decimal_commas)
        });

        for (file, &separator) in separators.iter().enumerate() {
            let mut in_file = Vec::with_capacity(self.columns.len());
            for (at, (column, wanted)) in
                self.columns.iter_mut().zip(&reading.selection.columns).enumerate()
            {
                let mut decimal =
                    reading.options.decimal.or(marks[file][at].map(|at| Decimal::BOTH[at]));
                let order =
                    reading.options.date_order.or(orders[file][at].map(|at| DateOrder::BOTH[at]));
                // A mark that only the separator suggests is stored if some cell was read by it.
                let mut is_shown = decimal.is_some();
                let mut checked = Ok(());
                if let (Some(votes), None) = (numbers[at].votes, reading.options.decimal) {
                    is_shown |= votes[file].open.count > 0;
                    decimal = decimal.or(conventions::usual_decimal(&votes[file], separator));
                    let is_doubtful = reading.files()[file].is_comma_separated()
                        && decimal == Some(Decimal::Comma)
                        && conventions::doubts_stored_comma(&numbers, at, file);
                    if is_doubtful && (votes[file].open.count == 0 || !*shows_commas) {
                        decimal = None;
                    }
                    let ambiguous = |value| ErrorKind::AmbiguousNumber { value };
                    checked = conventions::check(
                        &votes[file],
                        decimal.is_some(),
                        DECIMAL_MARK,
                        ambiguous,
                    );
                } else if let (Some(votes), None) = (dates[at].votes, reading.options.date_order) {
                    let ambiguous = |value| ErrorKind::AmbiguousDate { value };
                    checked =
                        conventions::check(&votes[file], order.is_some(), DATE_ORDER, ambiguous);
                }
                faults.extend(checked.err().map(|fault| fault.in_column(&wanted.name)));
                if wanted.stored.is_none() {
                    record(column, Conventions { decimal: decimal.filter(|_| is_shown), order });
                }
                in_file.push(Conventions { decimal, order });
            }
            self.conventions.push(in_file);
        }
    }
}

/// What is known of a column's decimal mark, and of its order of day and month.
fn evidence<'a>(
    column: &ColumnPlan,
    census: &'a Census,
    wanted: &Wanted,
) -> (Evidence<'a>, Evidence<'a>) {
    let Notation { decimal, date_order, unit, .. } = &column.notation;
    // The census took off a unit that was known before it, and counted apart one that it found.
    let with_unit = census.unit.as_ref().filter(|_| *unit != wanted.notation.unit);
    let numbers: &[Votes] = with_unit.map_or(&census.numbers, |(_, votes)| votes);
    let numbers = Evidence {
        votes: (column.read_as == Type::Number).then_some(numbers),
        stored: Decimal::BOTH.iter().position(|&mark| Some(mark) == *decimal),
    };
    let dates = Evidence {
        votes: (column.read_as == Type::Date).then_some(&census.dates[..]),
        stored: DateOrder::BOTH.iter().position(|&order| Some(order) == *date_order),
    };
    (numbers, dates)
}

/// Stores those of a file's conventions that bear on the column, unless an earlier file gave some.
fn record(column: &mut ColumnPlan, Conventions { decimal, order }: Conventions) {
    let notation = &mut column.notation;
    match column.read_as {
        Type::Number => notation.decimal = notation.decimal.or(decimal),
        Type::Date => notation.date_order = notation.date_order.or(order),
        // Names such as `1.5` are canonical as they stand, so only commas need recording.
        _ => notation.decimal = notation.decimal.or(decimal.filter(|&mark| mark == Decimal::Comma)),
    }
}

fn find_time_notation(column: &mut ColumnPlan, census: &Census) {
    let notation = &mut column.notation;
    if column.read_as == Type::Date {
        notation.first_year = census.short_years.first_year();
    } else {
        notation.date_format = None;
    }
    if column.read_as == Type::Number && census.times.all.count > 0 {
        // Where `59:30` stands beside `1:02:03`, it is the shorter time.
        let Votes { all, only, open } = &census.times;
        let is_race = only[1].count > 0 || (census.passes_midnight && all.count > open.count);
        let shown = if is_race { Clock::MinutesSeconds } else { Clock::HoursMinutes };
        notation.clock.get_or_insert(shown);
    }
}

/// What all the files say of a column.
fn declared(reading: Reading<'_>, column: usize) -> Declared {
    let files = reading.files().iter().zip(&reading.selection.positions);
    let mut each = files.map(|(file, positions)| file.declared(positions[column]));
    Declared {
        text: each.clone().all(|file| file.text),
        categories: each.any(|file| file.categories),
    }
}
