//! Turns one block's cells into values, a column at a time, so that each loop sees one type.
//!
//! These are fast paths to what an `Encoder` gives for the same cell, and the tests compare them.

use std::hash::BuildHasher;

use boskage_tensor_core::cell::{self, Cell, Date, DateOrder, Decimal, Notation};
use boskage_tensor_core::cell::{ShortYears, level_name, trim, word_code};
use boskage_tensor_core::simd::Simd;

use super::column::{Column, KnownLevels, Parsed};
use super::dictionary::Dictionary;
use super::plan::{ColumnPlan, Plan};
use super::select::{Reading, Type};
use super::sink::Sink;
use crate::table::block::{Block, Cells};
use crate::table::error::{ErrorKind, Fault, excerpt};
use crate::table::fast_number::{parse_four, parse_plain, parse_plain_exactly};
use crate::table::text::TextCells;
use crate::table::texts::Texts;

/// The values of one block.
#[derive(Debug, Default)]
pub struct ParsedBlock {
    rows: usize,
    /// Column after column. They stay `f64` until a sink has seen them.
    values: Vec<f64>,
    short_years: Vec<ShortYears>,
    /// The categories that the dictionaries lacked: their names, and their rows and hashes.
    new_names: Texts,
    new_cells: Vec<(u32, u32)>,
    /// Where each column's new categories start.
    new_starts: Vec<usize>,
    pub kept: Vec<Texts>,
}

impl ParsedBlock {
    pub fn column(
        &self,
        column: usize,
    ) -> Parsed<'_, impl ExactSizeIterator<Item = (usize, &str, u32)>> {
        let new_names = (self.new_starts[column]..self.new_starts[column + 1]).map(|at| {
            let (row, hash) = self.new_cells[at];
            (row as usize, self.new_names.get(at), hash)
        });
        let values = &self.values[column * self.rows..][..self.rows];
        Parsed { values, new_names, short_years: self.short_years[column] }
    }

    /// Overwrites the values. The error is the block's first cell that does not fit.
    pub fn fill<S: Sink>(
        &mut self,
        block: &Block,
        reading: Reading<'_>,
        plan: &Plan,
        columns: &[Column<S>],
    ) -> Result<(), Fault> {
        let rows = block.rows();
        let (positions, kept) = reading.selection.positions[block.file()].split_at(columns.len());
        self.rows = rows;
        self.values.resize(rows * columns.len(), 0.0);
        self.short_years.resize(columns.len(), ShortYears::default());
        self.new_names.clear();
        self.new_cells.clear();
        self.new_starts.clear();
        let mut misfits = Vec::new();
        for (at, (column, column_plan)) in columns.iter().zip(&plan.columns).enumerate() {
            let (cells, conventions) =
                (block.cells(positions[at]), plan.conventions[block.file()][at]);
            let values = &mut self.values[at * rows..][..rows];
            let notation = &column_plan.notation;
            self.new_starts.push(self.new_cells.len());
            let misfit = match column_plan.read_as {
                Type::Number => {
                    let takes_truth = reading.selection.columns[at].given.is_some();
                    let parser =
                        Numbers { plan: column_plan, decimal: conventions.decimal, takes_truth };
                    parser.fill(cells, values).err()
                }
                Type::Date => {
                    let years = dates(cells, conventions.order, notation, values);
                    years.map(|years| self.short_years[at] = years).err()
                }
                Type::Category if column.sink.takes_fingerprints() => {
                    fingerprints(cells, notation, values);
                    None
                }
                Type::Category | Type::Known(_) => {
                    let (dictionary, known) = (&column.dictionary, column.known.as_ref());
                    let parser =
                        Categories { dictionary, known, notation, decimal: conventions.decimal };
                    parser.fill(cells, values, |row, name, hash| {
                        self.new_names.push(name);
                        self.new_cells.push((row as u32, hash));
                    });
                    None
                }
            };
            misfits.extend(misfit.map(|row| (row, at)));
        }
        self.new_starts.push(self.new_cells.len());

        let mut scratch = String::new();
        if let Some(&(row, at)) = misfits.iter().min() {
            let value = excerpt(block.cells(positions[at]).get(row, &mut scratch).trim());
            let problem =
                ErrorKind::Misfit { value, expected: plan.columns[at].read_as.expected() };
            return Err(
                Fault::new(block.offset(row), problem).in_column(reading.selection.name(at))
            );
        }
        self.kept.resize_with(kept.len(), Texts::default);
        for (texts, &position) in self.kept.iter_mut().zip(kept) {
            let cells = block.cells(position);
            texts.clear();
            (0..rows).for_each(|row| texts.push(cells.verbatim(row, &mut scratch).unwrap_or("")));
        }
        Ok(())
    }
}

/// The cell's value under the given convention or, without one, the value that both agree on.
fn read<C: Copy, T: PartialEq>(
    given: Option<C>,
    both: [C; 2],
    parse: impl Fn(C) -> Option<T>,
) -> Option<T> {
    match given {
        Some(convention) => parse(convention),
        None => parse(both[0]).filter(|value| parse(both[1]).as_ref() == Some(value)),
    }
}

fn word(cell: &str, notation: &Notation) -> Option<f64> {
    notation.find_word(cell).map(|at| word_code(at).into())
}

struct Numbers<'a> {
    plan: &'a ColumnPlan,
    decimal: Option<Decimal>,
    /// Whether true and false are 1 and 0. In a column whose type is guessed, they are words.
    takes_truth: bool,
}

impl Numbers<'_> {
    /// Like `dates`, this fails with the row of the first cell that does not fit.
    fn fill(&self, cells: Cells<'_>, values: &mut [f64]) -> Result<(), usize> {
        let markers = &self.plan.notation.markers;
        match cells {
            Cells::Text(text) if self.plan.is_wide || markers.has_numbers() => {
                self.fill_from_text::<true>(text, values)?;
            }
            Cells::Text(text) => self.fill_from_text::<false>(text, values)?,
            #[cfg(feature = "parquet")]
            Cells::Parquet(stored)
                if stored.copy_numbers(self.plan.notation.clock.is_some(), values) => {}
            _ => {
                let mut scratch = String::new();
                for (row, value) in values.iter_mut().enumerate() {
                    *value = self.parse(cells.get(row, &mut scratch)).ok_or(row)?;
                }
            }
        }
        if markers.has_numbers() {
            let marked = values.iter_mut().filter(|value| markers.is_missing_number(**value));
            marked.for_each(|value| *value = f64::NAN);
        }
        Ok(())
    }

    fn fill_from_text<const EXACTLY: bool>(
        &self,
        text: TextCells<'_>,
        values: &mut [f64],
    ) -> Result<(), usize> {
        /// A column with one cell too long for `parse_four` likely has more.
        const ROWS_AFTER_A_LONG_CELL: usize = 32;
        let (bytes, point) = (text.spans().0, self.decimal.map(Decimal::mark));
        let mut scratch = String::new();
        Simd::detect().run_with(
            #[inline(always)]
            move |simd| {
                let mut next = 0;
                while next < values.len() {
                    // Four short cells are read at once, and any others one by one.
                    let mut others = next..values.len().min(next + ROWS_AFTER_A_LONG_CELL);
                    if let Some(spans) = text.four_spans(next)
                        && let Some((four, read)) = parse_four(simd, bytes, &spans, point)
                    {
                        values[next..next + 4].copy_from_slice(&four);
                        next += 4;
                        if read == 0b1111 {
                            continue;
                        }
                        let (first, last) = (read.trailing_ones(), (read ^ 0b1111).ilog2());
                        others = next - 4 + first as usize..next - 3 + last as usize;
                    }
                    next = next.max(others.end);
                    for (row, value) in others.clone().zip(&mut values[others]) {
                        let plain = match EXACTLY {
                            true => parse_plain_exactly(bytes, text.span_of_row(row), point),
                            false => parse_plain(bytes, text.span_of_row(row), point),
                        };
                        *value = match plain {
                            Some(value) => value,
                            None => self.parse(text.get(row, &mut scratch)).ok_or(row)?,
                        };
                    }
                }
                Ok(())
            },
        )
    }

    #[inline(never)]
    fn parse(&self, cell: &str) -> Option<f64> {
        let (cell, notation) = (trim(cell), &self.plan.notation);
        if notation.markers.is_missing(cell) {
            return Some(f64::NAN);
        }
        let truth = || cell::parse_bool(cell).filter(|_| self.takes_truth);
        read(self.decimal, Decimal::BOTH, |mark| notation.number(cell, mark))
            .or_else(|| notation.markers.is_missing_value(cell).then_some(f64::NAN))
            .or_else(|| notation.seconds(cell))
            .or_else(|| word(cell, notation))
            .or_else(|| truth().map(|truth| u8::from(truth).into()))
    }
}

/// Returns the two-digit years among the dates.
fn dates(
    cells: Cells<'_>,
    order: Option<DateOrder>,
    notation: &Notation,
    values: &mut [f64],
) -> Result<ShortYears, usize> {
    let mut years = ShortYears::default();
    #[cfg(feature = "parquet")]
    if matches!(cells, Cells::Parquet(stored) if !has_marked_dates(notation) && stored.copy_dates(values))
    {
        return Ok(years);
    }
    // Rows in order of time repeat their dates.
    let (mut scratch, mut last_cell, mut last_value) = (String::new(), String::new(), None);
    for (row, value) in values.iter_mut().enumerate() {
        let cell = trim(cells.get(row, &mut scratch));
        if last_value.is_none() || cell != last_cell {
            last_value = date(cell, order, notation, &mut years);
            cell.clone_into(&mut last_cell);
        }
        *value = last_value.ok_or(row)?;
    }
    Ok(years)
}

/// Whether a date such as 9999-12-31 is a missing marker, which only a cell's text can match.
#[cfg(feature = "parquet")]
fn has_marked_dates(notation: &Notation) -> bool {
    notation
        .markers
        .added()
        .iter()
        .any(|marker| cell::parse_date(marker, DateOrder::DayFirst).is_some())
}

fn date(
    cell: &str,
    order: Option<DateOrder>,
    notation: &Notation,
    years: &mut ShortYears,
) -> Option<f64> {
    let Notation { markers, first_year, .. } = notation;
    let is_marked = || cell.parse().is_ok_and(|number| markers.is_missing_number(number));
    if markers.is_missing_value(cell) || (markers.has_numbers() && is_marked()) {
        return Some(f64::NAN);
    }
    let year_first =
        cell.as_bytes().get(..4).is_some_and(|year| year.iter().all(u8::is_ascii_digit));
    let order = if year_first { Some(DateOrder::DayFirst) } else { order };
    let date = (notation.formatted_date(cell))
        .or_else(|| read(order, DateOrder::BOTH, |order| Date::parse(cell, order, *first_year)));
    date.and_then(|date| date.short_year).inspect(|&year| years.add(year));
    (date.map(|date| date.days))
        .or_else(|| cell::compact_date(cell.parse().ok()?))
        .or_else(|| word(cell, notation))
}

/// Whether a cell of a column of categories is missing, as it stands or in its canonical form.
#[inline(always)]
fn is_missing(cell: &str, notation: &Notation) -> bool {
    let (cell, markers) = (trim(cell), &notation.markers);
    let canonical = || notation.level_name(cell);
    markers.is_missing(cell) || (!markers.added().is_empty() && markers.is_missing(&canonical()))
}

struct Categories<'a> {
    /// It is only read here, by all threads at once, and gains the new names afterwards.
    dictionary: &'a Dictionary,
    known: Option<&'a KnownLevels>,
    notation: &'a Notation,
    /// The decimal mark of this file.
    decimal: Option<Decimal>,
}

impl Categories<'_> {
    fn fill(&self, cells: Cells<'_>, values: &mut [f64], mut new: impl FnMut(usize, &str, u32)) {
        let (dictionary, mut scratch) = (self.dictionary, String::new());
        let (mut misses, most_misses) = (0, dictionary.most_misses());
        let mut general = |row| {
            let Some(cell) = cells.verbatim(row, &mut scratch) else { return f64::NAN };
            let hash = dictionary.hash(cell.as_bytes());
            let code = (misses < most_misses).then(|| dictionary.find(cell.as_bytes(), hash));
            let code = code.flatten().map(f64::from);
            misses = if code.is_some() { 0 } else { misses + 1 };
            code.or_else(|| self.inexact(cells, cell)).unwrap_or_else(|| {
                new(row, cell, hash);
                f64::NAN
            })
        };
        match cells {
            Cells::Text(text) if dictionary.has_short_names() => {
                let ((bytes, spans), may_be_quoted) = (text.spans(), text.may_be_quoted());
                for (row, (value, span)) in values.iter_mut().zip(spans).enumerate() {
                    let rest = bytes.get(span.start..).unwrap_or_default();
                    let code = match rest.get(..span.len()) {
                        Some([b'"', name @ .., b'"']) if may_be_quoted => {
                            dictionary.find_short(&rest[1..], name.len())
                        }
                        _ => dictionary.find_short(rest, span.len()),
                    };
                    *value = code.map_or_else(|| general(row), f64::from);
                }
            }
            _ => values.iter_mut().enumerate().for_each(|(row, value)| *value = general(row)),
        }
        if let Some(KnownLevels { hidden, .. }) =
            self.known.filter(|known| !known.hidden.is_empty())
        {
            values
                .iter_mut()
                .filter(|code| hidden.contains(code))
                .for_each(|code| *code = f64::NAN);
        }
    }

    /// The value of a cell that is not exactly a level's name, unless it is a new category.
    #[inline(always)]
    fn inexact(&self, cells: Cells<'_>, cell: &str) -> Option<f64> {
        let is_missing = is_missing(cell, self.notation);
        let Some(known) = self.known.filter(|known| known.include_markers || !is_missing) else {
            return is_missing.then_some(f64::NAN);
        };
        let code = |cell| known.encoder.encode(cell).ok().flatten();
        let in_own_notation = || {
            let name = level_name(cell, self.decimal?);
            known.encoder.encode(Cell::Text(&name)).ok().flatten()
        };
        code(cells.typed(cell)).or_else(in_own_notation).map(f64::from)
    }
}

/// A number that stands for a category without a dictionary, and is the same on every run.
pub fn fingerprint(cell: &str) -> f64 {
    let name = level_name(cell, Decimal::Point);
    (foldhash::quality::FixedState::default().hash_one(name) >> 11) as i64 as f64
}

fn fingerprints(cells: Cells<'_>, notation: &Notation, values: &mut [f64]) {
    let mut scratch = String::new();
    for (row, value) in values.iter_mut().enumerate() {
        let cell = cells.get(row, &mut scratch);
        *value = if is_missing(cell, notation) { f64::NAN } else { fingerprint(cell) };
    }
}
