//! Decides what each column holds, and fills it.
//!
//! The first rows give a plan, which most files then bear out in a single pass. When a cell or a
//! finished column contradicts it, a census of every row gives the final plan or the error.

mod census;
mod convert;
mod dictionary;
mod large;
mod levels;
mod pass;
mod plan;
mod select;

use boskage_tensor_core::Levels;
pub use convert::fingerprint;
pub use dictionary::Dictionary;
pub use pass::{Column, Outcome, Pass, Sink};
pub use plan::Plan;
pub use select::Selection;

use self::census::Extent;
use super::error::Fault;
use super::origin::Mark;
use super::{Error, ErrorKind, Note, Origin, TableReader};

/// How a column's cells are read.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Number,
    /// Numbers that a schema calls categories.
    Code,
    Date {
        origin: i32,
    },
    /// Categories, with the levels that turn up.
    Category,
    /// Categories, with these levels only.
    Known(Levels),
}

/// What a reading is of.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub origin: &'a Origin,
    pub options: &'a TableReader,
    pub selection: &'a Selection,
}

impl Job<'_> {
    /// Settles the plan, and reads every row into one sink a column.
    pub fn run<S: Sink>(self) -> Result<(Plan, Outcome<S>), Error> {
        let (mut plan, mut outcome) = match self.guess() {
            Ok(Some(done)) => Ok(done),
            Ok(None) => self.plan(Extent::Whole).and_then(|plan| self.follow(plan)),
            Err(fault) => Err(fault),
        }
        .map_err(|fault| self.origin.error(fault))?;

        let revised = |at: usize| {
            let found = outcome.columns[at].large.truer_type().filter(|_| self.is_guessed(at));
            Some((at, found?))
        };
        let revised: Vec<_> = (0..plan.types.len()).filter_map(revised).collect();
        if !revised.is_empty() {
            drop(outcome);
            for (at, found) in revised {
                let column = self.selection.name(at).to_owned();
                plan.notes.push(match found {
                    Type::Category => Note::Identifiers { column },
                    _ => Note::CompactDates { column },
                });
                plan.types[at] = found;
            }
            (plan, outcome) = self.follow(plan).map_err(|fault| self.origin.error(fault))?;
        }
        self.check_totals(&outcome.totals).map_err(|fault| self.origin.error(fault))?;
        outcome.notes = self.notes(&plan, &outcome);
        Ok((plan, outcome))
    }

    /// A row of totals would outweigh all the others in training. Under a schema it does no harm,
    /// and a first column that is named as categories may well have one called "Total".
    fn check_totals(self, totals: &[Option<Mark>]) -> Result<(), Fault> {
        for &mark in totals.iter().flatten().filter(|_| self.options.schema.is_none()) {
            let mut columns =
                self.selection.columns.iter().zip(&self.selection.positions[mark.part]);
            if !columns.any(|((_, given), &at)| at == 0 && *given == Some(Type::Category)) {
                let column = self.origin.parts[mark.part].names[0].clone();
                return Err(Fault::new(mark, ErrorKind::Totals { column }));
            }
        }
        Ok(())
    }

    fn is_guessed(self, column: usize) -> bool {
        self.selection.columns[column].1.is_none()
    }

    fn plan(self, extent: Extent) -> Result<Plan, Fault> {
        Plan::decide(self, &census::take(self, extent)?)
    }

    fn follow<S: Sink>(self, plan: Plan) -> Result<(Plan, Outcome<S>), Fault> {
        let outcome = Pass::new(self, &plan).finish()?;
        Ok((plan, outcome))
    }

    /// The reading under the first rows' plan, if the rest bear it out.
    fn guess<S: Sink>(self) -> Result<Option<(Plan, Outcome<S>)>, Fault> {
        let census = census::take(self, Extent::Head)?;
        let Some(plan) = Plan::decide(self, &census).ok().filter(|plan| plan.notes.is_empty())
        else {
            return Ok(None);
        };
        match self.follow::<S>(plan) {
            Ok((plan, outcome)) => {
                let doubtful = |(at, column): (usize, &Column<S>)| {
                    self.is_guessed(at) && levels::are_mostly_values(column.dictionary.names())
                };
                let holds = !outcome.columns.iter().enumerate().any(doubtful);
                Ok(holds.then_some((plan, outcome)))
            }
            Err(fault) if matches!(*fault.problem, ErrorKind::Misfit { .. }) => Ok(None),
            Err(fault) => Err(fault),
        }
    }

    fn notes<S>(self, plan: &Plan, outcome: &Outcome<S>) -> Vec<Note> {
        let mut notes = [&self.selection.notes[..], &plan.notes].concat();
        let totals = outcome.totals.iter().flatten();
        notes.extend(totals.map(|&mark| Note::Totals { place: self.origin.place(mark) }));
        for (at, state) in outcome.columns.iter().enumerate() {
            let column = self.selection.name(at).to_owned();
            if let Some((cells, example)) = state.unseen.clone() {
                notes.push(Note::Unseen { column, cells, example });
            } else if self.is_guessed(at) && state.large.were_rounded() {
                notes.push(Note::Rounded { column });
            } else if self.is_guessed(at) {
                notes.extend(levels::remark(column, state.dictionary.names()));
            }
        }
        notes
    }
}
