//! Makes what each rank found in its share into what one reader would have found in the whole.
//!
//! Invariant: the shares are consecutive, so what comes first by rank came first in the files.

use boskage_tensor_core::MAX_LEVELS;
use boskage_tensor_core::cell::ShortYears;
use boskage_tensor_core::collective::Ranks;
use serde::{Deserialize, Serialize};

use super::column::Column;
use super::dictionary::Dictionary;
use super::pass::{Outcome, Pass};
use super::plan::Plan;
use super::precision::Magnitudes;
use super::select::{Reading, Type};
use super::sink::Sink;
use crate::table::error::{ErrorKind, Fault};

/// This rank's outcome if no rank had a fault. Otherwise the first fault in the files decides: if
/// it is a cell that does not fit and `may_misfit` is set, every rank gets `None`. Any other fault
/// is the error of its own rank, which stops the job with it.
pub fn unless_misfit<T>(
    outcome: Result<T, Fault>,
    may_misfit: bool,
    ranks: Ranks<'_>,
) -> Result<Option<T>, Fault> {
    let is_misfit =
        |fault: &Fault| may_misfit && matches!(*fault.problem, ErrorKind::Misfit { .. });
    let own = outcome.as_ref().err().map(|fault| [ranks.rank(), is_misfit(fault).into()]);
    match ranks.first(own)? {
        Some([_, 1]) => return Ok(None),
        // This call never completes: it ends with the other rank's error.
        Some([rank, _]) if rank != ranks.rank() => _ = ranks.count(0)?,
        _ => {}
    }
    outcome.map(Some)
}

/// What a pass learns of a column, apart from its dictionary and its sample.
#[derive(Serialize, Deserialize)]
struct Findings {
    magnitudes: Magnitudes,
    is_rounded: bool,
    short_years: ShortYears,
    origin: Option<i32>,
    unseen: Option<(usize, String)>,
}

impl Findings {
    fn merge(&mut self, later: Self) {
        self.magnitudes.merge(later.magnitudes);
        self.is_rounded |= later.is_rounded;
        self.short_years.merge(later.short_years);
        self.origin = self.origin.or(later.origin);
        if let Some((cells, first)) = later.unseen {
            self.unseen.get_or_insert((0, first)).0 += cells;
        }
    }
}

impl<S: Sink> Outcome<S> {
    /// Takes in what the other ranks found.
    pub fn join(&mut self, reading: Reading<'_>, plan: &Plan) -> Result<(), Fault> {
        let ranks = reading.ranks;
        let own = self.columns.iter_mut().map(|column| Findings {
            magnitudes: column.precision.magnitudes,
            is_rounded: column.precision.is_rounded,
            short_years: column.short_years,
            origin: column.origin,
            unseen: column.unseen.take(),
        });
        let own = (Vec::from_iter(own), self.repeated_header, self.totals.clone());
        let (findings, repeated, totals) =
            reading.fold(own, |all, (columns, repeated, totals)| {
                all.0.iter_mut().zip(columns).for_each(|(all, later)| all.merge(later));
                all.1 = all.1.or(repeated);
                all.2.merge(totals);
            })?;
        (self.repeated_header, self.totals) = (repeated, totals);
        for ((column, all), planned) in self.columns.iter_mut().zip(findings).zip(&plan.columns) {
            (column.precision.magnitudes, column.precision.is_rounded) =
                (all.magnitudes, all.is_rounded);
            (column.short_years, column.origin, column.unseen) =
                (all.short_years, all.origin, all.unseen);
            if planned.read_as == Type::Category {
                join_dictionary(column, ranks)?;
            }
        }
        self.join_samples(reading, plan)
    }

    /// A sample goes by row number, and a share's first is known only once all have been read.
    fn join_samples(&mut self, reading: Reading<'_>, plan: &Plan) -> Result<(), Fault> {
        if !self.columns.iter().any(|column| column.precision.needs_sample()) {
            return Ok(());
        }
        let first_row = reading.ranks.span(self.block_rows.iter().sum())?.first;
        if !S::KEEPS_ROWS {
            let again = Pass::<()>::starting_at(first_row, reading, plan).finish()?;
            for (column, again) in self.columns.iter_mut().zip(again.columns) {
                column.precision.sample = again.precision.sample;
            }
        }
        let columns = self.columns.iter_mut().zip(&plan.columns);
        for (column, planned) in columns.filter(|(column, _)| column.precision.needs_sample()) {
            if S::KEEPS_ROWS {
                column.resample(planned, first_row);
            }
            column.precision.sample.iter_mut().try_for_each(|sample| sample.join(reading.ranks))?;
        }
        Ok(())
    }
}

fn join_dictionary<S: Sink>(column: &mut Column<S>, ranks: Ranks<'_>) -> Result<(), Fault> {
    let (mut all, mut codes) = (Dictionary::default(), Vec::new());
    ranks.for_each_text(column.dictionary.names().iter(), |rank, name| {
        let code = all.intern(name, all.hash(name.as_bytes()));
        codes.extend((rank == ranks.rank()).then_some(code as f32));
    })?;
    // More than these are refused, and their codes are not exact.
    if all.names().len() <= MAX_LEVELS {
        column.sink.recode(&codes);
    }
    column.dictionary = all;
    Ok(())
}
