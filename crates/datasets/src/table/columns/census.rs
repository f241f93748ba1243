//! Counts what a column's cells could be, under each convention.

use std::ops::Range;

use rayon::prelude::*;

use super::{Job, Type};
use crate::table::cell::{DateOrder, Decimal, Markers, parse_date, parse_number, trim};
use crate::table::error::{Fault, excerpt};
use crate::table::origin::Mark;
use crate::table::part::{Block, Source};
use crate::table::waves::Waves;

/// The rows of each file that the first plan rests on.
const HEAD_ROWS: usize = 500;

/// From 1971 to 2099, in days since 1970.
const USUAL_DAYS: Range<f64> = 365.0..47_482.0;

/// Distinct values are counted no further than one past this.
pub const FEW: usize = 10;

#[derive(Clone, Copy)]
pub enum Extent {
    Head,
    Whole,
}

/// How many cells are of one sort, and the first of them.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub count: u64,
    pub first: Option<Box<(Mark, String)>>,
}

impl Tally {
    fn add(&mut self, cell: &str, mark: impl Fn() -> Mark) {
        self.count += 1;
        self.first.get_or_insert_with(|| Box::new((mark(), excerpt(cell))));
    }
}

/// The numbers, or the dates, of one column of one file. Each has two conventions.
#[derive(Clone, Debug, Default)]
pub struct Votes {
    pub all: Tally,
    /// The cells that only the first convention can read, and only the second.
    pub only: [Tally; 2],
    /// The cells that both can read, with different results.
    pub open: Tally,
}

impl Votes {
    /// Counts a cell, unless neither convention could read it.
    fn add(&mut self, read: [Option<f64>; 2], cell: &str, mark: impl Fn() -> Mark) -> Option<f64> {
        let value = read[0].or(read[1])?;
        self.all.add(cell, &mark);
        match read {
            [Some(a), Some(b)] if a == b => {}
            [Some(_), Some(_)] => self.open.add(cell, mark),
            [first, _] => self.only[usize::from(first.is_none())].add(cell, mark),
        }
        Some(value)
    }
}

/// What one column holds.
#[derive(Clone, Debug, Default)]
pub struct Census {
    /// One for each file.
    pub numbers: Vec<Votes>,
    pub dates: Vec<Votes>,
    /// The first date with a time of day that is no stand-in for "always" or "never".
    pub moments: Tally,
    pub words: Tally,
    pub distinct_values: Vec<f64>,
    pub distinct_words: Vec<String>,
}

impl Census {
    fn count(&mut self, block: &Block, column: usize, rows: usize, markers: &Markers) {
        let (cells, part, mut scratch) = (block.cells(column), block.part(), String::new());
        for row in 0..rows.min(block.rows()) {
            let (cell, mark) = (trim(cells.get(row, &mut scratch)), || block.mark(row));
            if markers.is_missing_value(cell) {
                continue;
            }
            let number = Decimal::BOTH.map(|decimal| parse_number(cell, decimal));
            let value = self.numbers[part].add(number, cell, mark).or_else(|| {
                let date = DateOrder::BOTH.map(|order| parse_date(cell, order));
                let days = self.dates[part].add(date, cell, mark)?;
                if days.fract() != 0.0 && USUAL_DAYS.contains(&days) {
                    self.moments.add(cell, mark);
                }
                Some(days)
            });
            let Self { distinct_values: values, distinct_words: words, .. } = self;
            match value {
                Some(value) if values.len() <= FEW && !values.contains(&value) => {
                    values.push(value)
                }
                Some(_) => {}
                None => {
                    self.words.add(cell, mark);
                    if words.len() <= FEW && !words.iter().any(|word| word == cell) {
                        words.push(cell.to_owned());
                    }
                }
            }
        }
    }
}

/// The census of each selected column. Those known to be categories are left empty.
pub fn take(job: Job<'_>, extent: Extent) -> Result<Vec<Census>, Fault> {
    let (parts, selection) = (&job.origin.parts, job.selection);
    let votes = vec![Votes::default(); parts.len()];
    let empty = Census { numbers: votes.clone(), dates: votes, ..Census::default() };
    let mut columns = vec![empty; selection.columns.len()];
    let mut count = |blocks: &[Block], rows: usize| {
        columns.par_iter_mut().enumerate().for_each(|(at, census)| {
            if !matches!(selection.columns[at].1, Some(Type::Category | Type::Known(_))) {
                for block in blocks {
                    let column = selection.positions[block.part()][at];
                    census.count(block, column, rows, &job.options.markers);
                }
            }
        });
    };
    let mut source = Source::of_columns(parts, selection.positions.clone(), job.options);
    if let Extent::Head = extent {
        let mut block = Block::default();
        while source.fill(&mut block)? {
            block.split(parts)?;
            count(std::slice::from_ref(&block), HEAD_ROWS);
            source.skip_part();
        }
    } else {
        let mut waves = Waves::new(source, job.options);
        while let (blocks @ [_, ..], _) = waves.next(|_, ()| Ok(()))? {
            count(blocks, usize::MAX);
        }
    }
    Ok(columns)
}
