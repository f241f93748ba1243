//! The progress bar of training, drawn on standard error when that is a terminal.

use std::sync::{Mutex, PoisonError};

use boskage_pipeline::gbdt::task::{Progress, Stage};
use boskage_report::figures;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output;

/// The steps of a search's bar.
const STEPS: u64 = 1000;

/// The progress bar, which clears itself when dropped.
pub struct Bar {
    bar: ProgressBar,
    verbosity: u8,
    /// `Some` while the bar shows a search for settings, with its fold in a cross-validation.
    shown: Mutex<Option<Option<usize>>>,
}

impl Bar {
    /// At verbosity 0 nothing shows, and from 2 each round gets a line of its own.
    pub fn new(verbosity: u8) -> Self {
        let verbosity = if crate::ranks::is_first() { verbosity } else { 0 };
        let bar = if verbosity == 1 { ProgressBar::no_length() } else { ProgressBar::hidden() };
        Self { bar: bar.with_finish(ProgressFinish::AndClear), verbosity, shown: Mutex::default() }
    }

    /// Takes the bar off the screen while something else is printed.
    pub fn suspend(&self, print: impl FnOnce()) {
        if self.bar.position() > 0 { self.bar.suspend(print) } else { print() }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    pub fn show(&self, progress: Progress<'_>) {
        if self.verbosity < 2 && self.bar.is_hidden() {
            return;
        }
        let round = progress.round.index + 1;
        let latest = progress.round.history.iter().filter_map(|curve| {
            Some(format!("  {} {}", curve.metric, figures::number(*curve.values.last()?)))
        });
        let latest: String = latest.collect();
        if self.verbosity >= 2 {
            return output::print_line(format_args!("{}, round {round}{latest}", title(progress)));
        }
        let total = progress.rounds.map(|rounds| rounds as u64);
        let steps = if progress.done.is_some() { Some(STEPS) } else { total };
        // A search has one bar for all its fits.
        let mut shown = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        let search = progress.done.map(|_| progress.fold);
        if round == 1 && (search.is_none() || search != *shown) {
            let template = match (search, steps) {
                (Some(_), _) => "{prefix} [{bar:30}] {wide_msg}",
                (None, Some(_)) => "{prefix} [{bar:30}] {pos}/{len}, {eta} left{wide_msg}",
                (None, None) => "{prefix}: round {pos}, {elapsed}{wide_msg}",
            };
            let style = ProgressStyle::with_template(template).expect("the templates are valid");
            self.bar.set_style(style.progress_chars("=> "));
            self.bar.set_length(steps.unwrap_or(0));
            self.bar.reset();
            *shown = search;
        }
        self.bar.set_prefix(title(progress));
        self.bar
            .set_position(progress.done.map_or(round as u64, |done| (done * STEPS as f64) as u64));
        let left = progress.time_left(self.bar.elapsed());
        let left = left.map(|left| format!("about {} s left", left.as_secs() + 1));
        self.bar.set_message(left.unwrap_or_default() + &latest);
    }
}

fn title(progress: Progress<'_>) -> String {
    let doing = match (progress.stage, progress.done) {
        (Stage::Choosing, Some(_)) => "choosing settings",
        (Stage::Choosing, None) => "choosing the rounds",
        _ => "training",
    };
    progress.fold.map_or(doing.to_owned(), |fold| format!("fold {}, {doing}", fold + 1))
}
