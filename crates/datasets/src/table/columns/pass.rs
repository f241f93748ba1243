//! One pass over the files under a plan.

use rayon::prelude::*;

use super::column::Column;
use super::convert::ParsedBlock;
use super::plan::Plan;
use super::select::Reading;
use super::sink::Sink;
use super::totals::Totals;
use crate::table::block::Block;
use crate::table::budget::{ALWAYS_READ_BYTES, CATEGORY_BYTES};
use crate::table::error::{ErrorKind, Fault};
use crate::table::place::Offset;
use crate::table::texts::Texts;
use crate::table::waves::Waves;

/// What a pass has read so far.
pub struct Outcome<S> {
    pub columns: Vec<Column<S>>,
    pub kept: Vec<Texts>,
    /// The number of rows in each block.
    pub block_rows: Vec<usize>,
    pub totals: Totals,
    pub repeated_header: Option<Offset>,
}

pub struct Pass<'a, S> {
    reading: Reading<'a>,
    plan: &'a Plan,
    waves: Waves<'a, ParsedBlock>,
    pub outcome: Outcome<S>,
}

impl<'a, S: Sink> Pass<'a, S> {
    pub fn new(reading: Reading<'a>, plan: &'a Plan) -> Self {
        Self::starting_at(0, reading, plan)
    }

    /// A pass over a share whose first row has this number.
    pub fn starting_at(first_row: usize, reading: Reading<'a>, plan: &'a Plan) -> Self {
        let outcome = Outcome {
            columns: plan
                .columns
                .iter()
                .map(|column| Column::new(column, reading.options, first_row))
                .collect(),
            kept: reading.selection.kept.iter().map(|name| Texts::named(name)).collect(),
            block_rows: Vec::new(),
            totals: Totals::new(reading),
            repeated_header: None,
        };
        Self { reading, plan, waves: Waves::new(reading.blocks(), reading.options), outcome }
    }

    /// Passes over the first blocks without parsing them.
    pub fn skip_blocks(&mut self, count: usize) -> Result<(), Fault> {
        self.waves.skip_blocks(count)
    }

    /// Reads the next wave of blocks into the sinks, and returns its rows; `None` at the end.
    pub fn advance(&mut self) -> Result<Option<usize>, Fault> {
        let Self { reading, plan, waves, outcome } = self;
        let ((), wave) = rayon::join(
            || outcome.columns.iter().for_each(|column| column.dictionary.prefault()),
            || waves.next(|block, parsed| parsed.fill(block, *reading, plan, &outcome.columns)),
        );
        let (blocks, parsed) = wave?;
        outcome.columns.par_iter_mut().enumerate().for_each(|(at, column)| {
            parsed.iter().for_each(|parsed| column.append(&plan.columns[at], parsed.column(at)));
            column.sink.review(column.dictionary.names());
        });
        for (block, parsed) in blocks.iter().zip(parsed) {
            outcome.block_rows.push(block.rows());
            outcome.totals.watch(reading.files(), block);
            outcome.repeated_header = outcome.repeated_header.or(block.repeated_header());
            for (all, more) in outcome.kept.iter_mut().zip(&parsed.kept).filter(|_| S::KEEPS_ROWS) {
                more.iter().for_each(|text| all.push(text));
            }
        }
        Ok((!blocks.is_empty()).then(|| blocks.iter().map(Block::rows).sum()))
    }

    pub fn finish(mut self) -> Result<Outcome<S>, Fault> {
        let portions = self.reading.portions.iter().zip(self.reading.files());
        let estimate: usize = portions.map(|(portion, file)| portion.rows_hint(file)).sum();
        let rows = estimate + estimate / 4;
        for column in &mut self.outcome.columns {
            column.sink.expect_rows(rows);
            column.dictionary.expected_rows = rows;
        }
        while self.advance()?.is_some() {
            if S::KEEPS_NAMES {
                self.check_categories()?;
            }
        }
        Ok(self.outcome)
    }

    /// Refuses to go on once the categories found so far outgrow the memory limit.
    fn check_categories(&self) -> Result<(), Fault> {
        let Some(limit) = self.reading.options.memory_limit else { return Ok(()) };
        let names = self.outcome.columns.iter().map(|column| column.dictionary.names());
        let bytes = names.clone().map(|names| 2 * names.text_len() + CATEGORY_BYTES * names.len());
        let all: usize = bytes.clone().sum();
        let largest = bytes.zip(0..).max().filter(|_| all > limit.max(ALWAYS_READ_BYTES));
        let Some((_, at)) = largest else { return Ok(()) };
        let levels = names.map(Texts::len).sum();
        let problem = ErrorKind::CategoriesOverLimit { levels, needed: all.div_ceil(1_000_000) };
        Err(Fault::new(Offset::whole(0), problem).in_column(self.reading.selection.name(at)))
    }
}
