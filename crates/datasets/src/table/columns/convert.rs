//! Turns one block's cells into values, a column at a time, so that each loop sees one type.

use std::borrow::Cow;
use std::hash::BuildHasher;

use super::plan::Spelling;
use super::{Column, Dictionary, Job, Plan, Sink, Type};
use crate::table::cell::{self, DateOrder, Decimal, Markers, trim};
use crate::table::error::{Fault, excerpt};
use crate::table::part::{Block, Cells};
use crate::table::{ErrorKind, Texts};

/// The values of one block.
#[derive(Debug, Default)]
pub struct Piece {
    rows: usize,
    /// Column after column. They stay `f64` until a sink has seen them.
    values: Vec<f64>,
    /// The categories that the dictionaries lacked: their names, and their rows and hashes.
    new_names: Texts,
    new_cells: Vec<(u32, u32)>,
    /// Where each column's new categories start.
    new_starts: Vec<usize>,
    pub kept: Vec<Texts>,
}

impl Piece {
    pub fn values(&self, column: usize) -> &[f64] {
        &self.values[column * self.rows..][..self.rows]
    }

    /// The row, name and hash of each cell that still needs its code.
    pub fn new_names(&self, column: usize) -> impl ExactSizeIterator<Item = (usize, &str, u32)> {
        (self.new_starts[column]..self.new_starts[column + 1]).map(|at| {
            let (row, hash) = self.new_cells[at];
            (row as usize, self.new_names.get(at), hash)
        })
    }

    /// Overwrites the piece. The error is the block's first cell that does not fit.
    pub fn fill<S: Sink>(
        &mut self,
        block: &Block,
        job: Job<'_>,
        plan: &Plan,
        columns: &[Column<S>],
    ) -> Result<(), Fault> {
        let (rows, markers) = (block.rows(), &job.options.markers);
        let (positions, kept) = job.selection.positions[block.part()].split_at(columns.len());
        self.rows = rows;
        self.values.resize(rows * columns.len(), 0.0);
        self.new_names.clear();
        self.new_cells.clear();
        self.new_starts.clear();
        let mut misfits = Vec::new();
        for (at, found) in plan.types.iter().enumerate() {
            let (cells, spelling) = (block.cells(positions[at]), plan.spellings[block.part()][at]);
            let values = &mut self.values[at * rows..][..rows];
            self.new_starts.push(self.new_cells.len());
            let outcome = match found {
                Type::Number | Type::Code => numbers(cells, spelling, markers, values),
                &Type::Date { origin } => dates(cells, spelling, markers, values)
                    .map(|()| values.iter_mut().for_each(|days| *days -= f64::from(origin))),
                Type::Category if columns[at].sink.takes_fingerprints() => {
                    fingerprints(cells, spelling, markers, values);
                    Ok(())
                }
                Type::Category | Type::Known(_) => {
                    let dictionary = &columns[at].dictionary;
                    categories(cells, spelling, markers, dictionary, values, |row, name, hash| {
                        self.new_names.push(name);
                        self.new_cells.push((row as u32, hash));
                    });
                    Ok(())
                }
            };
            misfits.extend(outcome.err().map(|row| (row, at)));
        }
        self.new_starts.push(self.new_cells.len());

        let mut scratch = String::new();
        if let Some(&(row, at)) = misfits.iter().min() {
            let value = excerpt(block.cells(positions[at]).get(row, &mut scratch).trim());
            let expected =
                if matches!(plan.types[at], Type::Date { .. }) { "a date" } else { "a number" };
            let fault = Fault::new(block.mark(row), ErrorKind::Misfit { value, expected });
            return Err(fault.in_column(job.selection.name(at)));
        }
        self.kept.resize_with(kept.len(), Texts::default);
        for (texts, &position) in self.kept.iter_mut().zip(kept) {
            let cells = block.cells(position);
            texts.clear();
            (0..rows).for_each(|row| texts.push(cells.get(row, &mut scratch)));
        }
        Ok(())
    }
}

/// The cell's value under the given convention or, without one, the value that both agree on.
fn read<C: Copy>(given: Option<C>, both: [C; 2], parse: impl Fn(C) -> Option<f64>) -> Option<f64> {
    match given {
        Some(convention) => parse(convention),
        None => parse(both[0]).filter(|&value| parse(both[1]) == Some(value)),
    }
}

/// Like `dates`, this fails with the row of the first cell that does not fit.
fn numbers(
    cells: Cells<'_>,
    Spelling { decimal, .. }: Spelling,
    markers: &Markers,
    values: &mut [f64],
) -> Result<(), usize> {
    let mut scratch = String::new();
    let mut general =
        |row| any_number(trim(cells.get(row, &mut scratch)), decimal, markers).ok_or(row);
    match cells {
        Cells::Text(text) => {
            let ((bytes, spans), point) = (text.spans(), decimal.map(Decimal::mark));
            for (row, (value, span)) in values.iter_mut().zip(spans).enumerate() {
                *value = match cell::parse_plain(bytes, span, point) {
                    Some(value) => value,
                    None => general(row)?,
                };
            }
        }
        #[cfg(feature = "parquet")]
        Cells::Parquet(stored) => {
            if !stored.copy_numbers(values) {
                for (row, value) in values.iter_mut().enumerate() {
                    *value = general(row)?;
                }
            }
        }
    }
    if markers.has_numbers() {
        let marked = values.iter_mut().filter(|value| markers.is_missing_number(**value));
        marked.for_each(|value| *value = f64::NAN);
    }
    Ok(())
}

#[inline(never)]
fn any_number(cell: &str, decimal: Option<Decimal>, markers: &Markers) -> Option<f64> {
    if markers.is_missing(cell) {
        return Some(f64::NAN);
    }
    read(decimal, Decimal::BOTH, |decimal| cell::parse_number(cell, decimal))
        .or_else(|| markers.is_missing_value(cell).then_some(f64::NAN))
}

fn dates(
    cells: Cells<'_>,
    Spelling { order, .. }: Spelling,
    markers: &Markers,
    values: &mut [f64],
) -> Result<(), usize> {
    #[cfg(feature = "parquet")]
    if matches!(cells, Cells::Parquet(stored) if stored.copy_dates(values)) {
        return Ok(());
    }
    // Rows in order of time repeat their dates.
    let (mut scratch, mut last_cell, mut last_value) = (String::new(), String::new(), None);
    for (row, value) in values.iter_mut().enumerate() {
        let cell = trim(cells.get(row, &mut scratch));
        if last_value.is_none() || cell != last_cell {
            let year_first =
                cell.as_bytes().get(..4).is_some_and(|y| y.iter().all(u8::is_ascii_digit));
            let order = if year_first { Some(DateOrder::DayFirst) } else { order };
            last_value = (markers.is_missing_value(cell).then_some(f64::NAN))
                .or_else(|| read(order, DateOrder::BOTH, |order| cell::parse_date(cell, order)))
                .or_else(|| cell::compact_date(cell.parse().ok()?));
            cell.clone_into(&mut last_cell);
        }
        *value = last_value.ok_or(row)?;
    }
    Ok(())
}

/// The name of a cell's category, unless the cell is missing.
#[inline]
fn name_of<'a>(cell: &'a str, spelling: Spelling, markers: &Markers) -> Option<Cow<'a, str>> {
    let name = cell::level_name(cell, spelling.decimal.unwrap_or(Decimal::Point));
    let missing =
        markers.is_missing(cell) || (name.len() != cell.len() && markers.is_missing(&name));
    (!missing).then_some(name)
}

/// The dictionary is only read here, by all threads at once. It gains the `new` names afterwards.
fn categories(
    cells: Cells<'_>,
    spelling: Spelling,
    markers: &Markers,
    dictionary: &Dictionary,
    values: &mut [f64],
    mut new: impl FnMut(usize, &str, u32),
) {
    let mut scratch = String::new();
    let mut general = |row| {
        let cell = trim(cells.get(row, &mut scratch));
        let mut hash = dictionary.hash(cell.as_bytes());
        let code = dictionary.find(cell.as_bytes(), hash).or_else(|| {
            let (name, mut code) = (name_of(cell, spelling, markers)?, None);
            if !std::ptr::eq(&*name, cell) {
                hash = dictionary.hash(name.as_bytes());
                code = dictionary.find(name.as_bytes(), hash);
            }
            if code.is_none() {
                new(row, &name, hash);
            }
            code
        });
        code.map_or(f64::NAN, f64::from)
    };
    match cells {
        Cells::Text(text) if dictionary.has_short_names() => {
            let (bytes, spans) = text.spans();
            for (row, (value, span)) in values.iter_mut().zip(spans).enumerate() {
                let rest = bytes.get(span.start..).unwrap_or_default();
                let code = match rest.get(..span.len()) {
                    Some([b'"', name @ .., b'"'] | [b' ', name @ ..]) => {
                        dictionary.find_short(&rest[1..], name.len())
                    }
                    _ => dictionary.find_short(rest, span.len()),
                };
                *value = code.map_or_else(|| general(row), f64::from);
            }
        }
        _ => values.iter_mut().enumerate().for_each(|(row, value)| *value = general(row)),
    }
}

/// A number that stands for a category without a dictionary, and is the same on every run.
pub fn fingerprint(name: &str) -> f64 {
    (foldhash::quality::FixedState::default().hash_one(name) >> 11) as i64 as f64
}

fn fingerprints(cells: Cells<'_>, spelling: Spelling, markers: &Markers, values: &mut [f64]) {
    let mut scratch = String::new();
    for (row, value) in values.iter_mut().enumerate() {
        let name = name_of(trim(cells.get(row, &mut scratch)), spelling, markers);
        *value = name.map_or(f64::NAN, |name| fingerprint(&name));
    }
}
