//! One pass over the files under a plan.

use boskage_tensor_core::{Kind, MAX_LEVELS};
use rayon::prelude::*;

use super::convert::Piece;
use super::large::LargeNumbers;
use super::{Dictionary, Job, Plan, Type, levels};
use crate::table::error::{Fault, excerpt};
use crate::table::origin::Mark;
use crate::table::part::{Block, Part, Source};
use crate::table::waves::Waves;
use crate::table::{ErrorKind, Note, Texts, memory};

/// Where a column's values go, in row order. Categories come as codes, and NaN is missing.
pub trait Sink: Send + Sync {
    /// Whether the kept columns are wanted too.
    const KEEPS_ROWS: bool = false;
    /// Whether it never turns to fingerprints.
    const KEEPS_NAMES: bool = true;

    fn new(found: &Type) -> Self;

    fn expect_rows(&mut self, _rows: usize) {}

    fn push(&mut self, values: &[f64]);

    /// Shows the sink the categories found so far, between waves.
    fn review(&mut self, _names: &Texts) {}

    /// Whether the sink has seen enough names, and takes each category's `fingerprint` from now on.
    fn takes_fingerprints(&self) -> bool {
        false
    }
}

impl Sink for () {
    fn new(_: &Type) {}

    fn push(&mut self, _: &[f64]) {}
}

impl Sink for Vec<f32> {
    const KEEPS_ROWS: bool = true;

    fn new(_: &Type) -> Self {
        Self::new()
    }

    fn expect_rows(&mut self, rows: usize) {
        // The count is a guess, and the pages of an overestimate are never touched.
        let _ = self.try_reserve_exact(rows + rows / 4);
    }

    fn push(&mut self, values: &[f64]) {
        self.extend(values.iter().map(|&value| value as f32));
    }
}

/// A column while it is being read.
pub struct Column<S> {
    pub sink: S,
    pub dictionary: Dictionary,
    pub large: LargeNumbers,
    /// How many cells a known set of levels lacked, and the first of them.
    pub unseen: Option<(usize, String)>,
}

impl<S: Sink> Column<S> {
    fn new(found: &Type) -> Self {
        let dictionary = Dictionary::of(if let Type::Known(levels) = found { levels } else { &[] });
        Self { sink: S::new(found), dictionary, large: LargeNumbers::default(), unseen: None }
    }

    fn append(&mut self, found: &Type, piece: &Piece, column: usize) {
        let (values, mut new_names) = (piece.values(column), piece.new_names(column));
        match found {
            Type::Category if new_names.len() > 0 => {
                let mut codes = values.to_vec();
                for (row, name, hash) in new_names {
                    codes[row] = self.dictionary.intern(name, hash).into();
                }
                return self.sink.push(&codes);
            }
            Type::Known(_) => {
                if let Some((_, name, _)) = new_names.next() {
                    self.unseen.get_or_insert_with(|| (0, excerpt(name))).0 += 1 + new_names.len();
                }
            }
            Type::Number => self.large.watch(values),
            _ => {}
        }
        self.sink.push(values);
    }
}

impl<S> Column<S> {
    /// The column's kind and its sink. Levels that were found are sorted, and `recode` is given
    /// each old code's new one.
    pub fn finish(
        self,
        found: &Type,
        recode: impl FnOnce(&mut S, &[f32]),
    ) -> Result<(Kind, S), ErrorKind> {
        let Self { mut sink, dictionary, .. } = self;
        let names = dictionary.into_names();
        let kind = match found {
            Type::Number => Kind::Number,
            Type::Code => Kind::Code,
            &Type::Date { origin } => Kind::Timestamp { origin },
            Type::Known(levels) => Kind::Category(levels.clone()),
            Type::Category if names.len() > MAX_LEVELS => {
                return Err(ErrorKind::TooManyLevels { found: names.len() });
            }
            Type::Category => {
                let (levels, codes) = levels::sort(&names);
                recode(&mut sink, &codes);
                Kind::Category(levels)
            }
        };
        Ok((kind, sink))
    }
}

/// What a pass has read so far.
pub struct Outcome<S> {
    pub columns: Vec<Column<S>>,
    pub kept: Vec<Texts>,
    /// The number of rows in each block.
    pub block_rows: Vec<usize>,
    /// For each file, its last row if that is headed "Total".
    pub totals: Vec<Option<Mark>>,
    pub notes: Vec<Note>,
}

pub struct Pass<'a, S> {
    job: Job<'a>,
    plan: &'a Plan,
    waves: Waves<'a, Piece>,
    pub outcome: Outcome<S>,
}

impl<'a, S: Sink> Pass<'a, S> {
    pub fn new(job: Job<'a>, plan: &'a Plan) -> Self {
        let parts = &job.origin.parts;
        let outcome = Outcome {
            columns: plan.types.iter().map(Column::new).collect(),
            kept: job.selection.kept.iter().map(|name| Texts::named(name)).collect(),
            block_rows: Vec::new(),
            totals: vec![None; parts.len()],
            notes: Vec::new(),
        };
        let waves = Waves::new(
            Source::of_columns(parts, job.selection.positions.clone(), job.options),
            job.options,
        );
        Self { job, plan, waves, outcome }
    }

    /// Passes over the first blocks without parsing them.
    pub fn skip_blocks(&mut self, count: usize) -> Result<(), Fault> {
        self.waves.skip_blocks(count)
    }

    /// Reads the next wave of blocks into the sinks, and returns its rows; `None` at the end.
    pub fn advance(&mut self) -> Result<Option<usize>, Fault> {
        let Self { job, plan, waves, outcome } = self;
        let (blocks, pieces) =
            waves.next(|block, piece| piece.fill(block, *job, plan, &outcome.columns))?;
        outcome.columns.par_iter_mut().enumerate().for_each(|(at, column)| {
            pieces.iter().for_each(|piece| column.append(&plan.types[at], piece, at));
            column.sink.review(column.dictionary.names());
        });
        for (block, piece) in blocks.iter().zip(pieces) {
            outcome.block_rows.push(block.rows());
            if job.origin.parts[block.part()].layout().is_some_and(|layout| layout.width > 1) {
                outcome.totals[block.part()] = totals_row(block);
            }
            for (all, more) in outcome.kept.iter_mut().zip(&piece.kept).filter(|_| S::KEEPS_ROWS) {
                more.iter().for_each(|text| all.push(text));
            }
        }
        Ok((!blocks.is_empty()).then(|| blocks.iter().map(Block::rows).sum()))
    }

    pub fn finish(mut self) -> Result<Outcome<S>, Fault> {
        let rows = self.job.origin.parts.iter().map(Part::rows_hint).sum();
        self.outcome.columns.iter_mut().for_each(|column| column.sink.expect_rows(rows));
        while self.advance()?.is_some() {
            if S::KEEPS_NAMES {
                memory::check_categories(
                    &self.outcome.columns,
                    self.job.selection,
                    self.job.options,
                )?;
            }
        }
        Ok(self.outcome)
    }
}

/// The last row, if it is headed "Total" and that is no category which other rows have too.
fn totals_row(block: &Block) -> Option<Mark> {
    let (last, headings) = (block.rows().checked_sub(1)?, block.cells(0));
    let is_total = |row| {
        let heading = headings.get(row, &mut String::new()).to_lowercase();
        matches!(heading.trim_end_matches(':'), "total" | "totals" | "grand total" | "sum")
    };
    (is_total(last) && !(0..last).any(is_total)).then(|| block.mark(last))
}
