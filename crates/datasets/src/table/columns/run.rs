//! Reads files from the first guess at their columns to the last row.

use rayon::prelude::*;

use super::census::Censuses;
use super::column::{Column, Finished};
use super::pass::{Outcome, Pass};
use super::plan::Plan;
use super::select::{Reading, Type};
use super::sink::Sink;
use super::{levels, ranks, reordered_header};
use crate::table::error::{Error, ErrorKind, Fault};
use crate::table::note::Note;
use crate::table::place::Offset;
use crate::table::waves::Waves;

impl Reading<'_> {
    /// Settles the plan, and reads every row into one sink a column. The plan has the notes so far.
    pub fn run<S: Sink>(self) -> Result<(Plan, Outcome<S>), Error> {
        let (mut plan, outcome) = self.try_run().map_err(|fault| self.locator.error(fault))?;
        let repeated = outcome.repeated_header.map(|row| self.locator.place(row));
        plan.notes.splice(..0, self.selection.notes.iter().cloned());
        plan.notes.extend(repeated.map(|place| Note::RepeatedHeader { place }));
        plan.notes.extend(outcome.totals.notes(self));
        Ok((plan, outcome))
    }

    /// Gives each column its field, and adds the columns' notes to the plan's.
    pub fn finish<S: Sink>(
        self,
        plan: &mut Plan,
        columns: Vec<Column<S>>,
    ) -> Result<Vec<Finished<S>>, Error> {
        let finish = |(at, column): (usize, Column<S>)| {
            let wanted = &self.selection.columns[at];
            let error = |problem| Error::new(None, Some(wanted.name.clone()), problem);
            column.finish(&plan.columns[at], wanted).map_err(error)
        };
        let mut columns: Vec<_> =
            columns.into_par_iter().enumerate().map(finish).collect::<Result<_, _>>()?;
        plan.notes.extend(columns.iter_mut().filter_map(|column| column.note.take()));
        Ok(columns)
    }

    /// Every fault that one more pass can find, in the order of the files.
    pub fn all_faults(self) -> Vec<Error> {
        let mut waves = Waves::new(self.blocks(), self.options);
        waves.broken_rows = Some(Vec::new());
        let censuses = Censuses::of_all(self, &mut waves);
        let mut faults = waves.broken_rows.unwrap_or_default();
        match censuses {
            Err(fault) => faults.push(fault),
            Ok(Censuses { columns, totals, .. }) => {
                faults.extend(Plan::decide(self, &columns).err().into_iter().flatten());
                faults.extend(totals.faults(self));
                for (census, wanted) in columns.iter().zip(&self.selection.columns) {
                    let Some(given) = &wanted.given else { continue };
                    let words =
                        census.distinct_words.iter().filter_map(|word| word.1.first.clone());
                    faults.extend(words.map(|first| {
                        let problem =
                            ErrorKind::Misfit { value: first.1, expected: given.expected() };
                        Fault::new(first.0, problem).in_column(&wanted.name)
                    }));
                }
            }
        }
        faults.sort_by_key(|fault| fault.offset);
        faults.into_iter().map(|fault| self.locator.error(fault)).collect()
    }

    fn try_run<S: Sink>(self) -> Result<(Plan, Outcome<S>), Fault> {
        let (mut plan, mut outcome) = match self.guess()? {
            Some(done) => done,
            None => {
                let mut waves = Waves::new(self.blocks(), self.options);
                let censuses = self.on_all_ranks(Censuses::of_all(self, &mut waves))?.joined()?;
                drop(waves);
                let plan = Plan::decide(self, &censuses).map_err(|mut faults| faults.remove(0))?;
                let outcome = self.pass(&plan)?;
                (plan, outcome)
            }
        };
        if self.settle_centuries(&mut plan, &outcome.columns)? {
            drop(outcome);
            outcome = self.pass(&plan)?;
        }
        self.on_all_ranks(reordered_header::check(self, &plan, &outcome.columns))?;
        let totals = outcome.totals.faults(self).next();
        totals.map_or(Ok((plan, outcome)), Err)
    }

    fn pass<S: Sink>(self, plan: &Plan) -> Result<Outcome<S>, Fault> {
        self.joined(self.on_all_ranks(Pass::new(self, plan).finish())?, plan)
    }

    /// Fails unless every rank got through, and with the first fault in the files.
    fn on_all_ranks<T>(self, outcome: Result<T, Fault>) -> Result<T, Fault> {
        Ok(ranks::unless_misfit(outcome, false, self.ranks)?.expect("no misfit is allowed"))
    }

    fn joined<S: Sink>(self, mut outcome: Outcome<S>, plan: &Plan) -> Result<Outcome<S>, Fault> {
        if !self.ranks.is_alone() {
            outcome.join(self, plan)?;
        }
        Ok(outcome)
    }

    /// Reads every row by the plan that the first rows suggest, unless later rows contradict it.
    fn guess<S: Sink>(self) -> Result<Option<(Plan, Outcome<S>)>, Fault> {
        let plan = Plan::decide(self, &Censuses::of_heads(self)?.columns);
        let Some(plan) = plan.ok().filter(|plan| !plan.needs_all_rows) else { return Ok(None) };
        let outcome = Pass::<S>::new(self, &plan).finish();
        let Some(outcome) = ranks::unless_misfit(outcome, true, self.ranks)? else {
            return Ok(None);
        };
        let outcome = self.joined(outcome, &plan)?;
        let is_doubtful = |(at, column): (usize, &Column<S>)| {
            let (wanted, planned) = (&self.selection.columns[at], &plan.columns[at]);
            let is_guessed = wanted.given.is_none() && !planned.declared.categories;
            match planned.read_as {
                Type::Number if column.precision.was_misjudged() => true,
                Type::Number if planned.declared.categories => wanted.given.is_none(),
                Type::Number => is_guessed && column.precision.magnitudes.are_compact_dates(),
                Type::Category => {
                    is_guessed && levels::are_mostly_values(column.dictionary.names())
                }
                Type::Date | Type::Known(_) => false,
            }
        };
        let holds = !outcome.columns.iter().enumerate().any(is_doubtful);
        Ok(holds.then_some((plan, outcome)))
    }

    /// Gives each column the century that all its two-digit years show, and returns whether any
    /// year has moved.
    fn settle_centuries<S>(self, plan: &mut Plan, columns: &[Column<S>]) -> Result<bool, Fault> {
        let mut has_moved = false;
        for ((column, planned), wanted) in
            columns.iter().zip(&mut plan.columns).zip(&self.selection.columns)
        {
            let years = column.short_years;
            if years.is_empty() || wanted.stored.is_some() {
                continue;
            }
            let first_year = years.first_year();
            if first_year.is_none() && wanted.notation.date_format.is_none() {
                return Err(Fault::new(Offset::whole(0), ErrorKind::AmbiguousCentury)
                    .in_column(&wanted.name));
            }
            let full = |first_year: Option<i32>| {
                first_year.map(|first| Vec::from_iter(years.years_from(first)))
            };
            has_moved |= full(first_year) != full(planned.notation.first_year);
            planned.notation.first_year = first_year;
        }
        Ok(has_moved)
    }
}
