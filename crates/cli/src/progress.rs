//! The progress bar of training, drawn on standard error when that is a terminal.

use boskage_pipeline::gbdt::task::{Progress, Stage};
use boskage_report::figures;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output;

/// It clears itself when dropped.
pub struct Bar {
    bar: ProgressBar,
    verbosity: u8,
}

impl Bar {
    /// At verbosity 0 nothing shows, and from 2 each round gets a line of its own.
    pub fn new(verbosity: u8) -> Self {
        let verbosity = if crate::ranks::is_first() { verbosity } else { 0 };
        let bar = if verbosity == 1 { ProgressBar::no_length() } else { ProgressBar::hidden() };
        Self { bar: bar.with_finish(ProgressFinish::AndClear), verbosity }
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
            return output::say(format_args!("{}, round {round}{latest}", title(progress)));
        }
        if round == 1 {
            let template = match progress.rounds {
                Some(_) => "{prefix} [{bar:30}] {pos}/{len}, {eta} left{wide_msg}",
                None => "{prefix}: round {pos}, {elapsed}{wide_msg}",
            };
            let style = ProgressStyle::with_template(template).expect("the templates are valid");
            self.bar.set_style(style.progress_chars("=> "));
            self.bar.set_prefix(title(progress));
            self.bar.set_length(progress.rounds.unwrap_or(0) as u64);
            self.bar.reset();
        }
        self.bar.set_position(round as u64);
        self.bar.set_message(latest);
    }
}

fn title(progress: Progress<'_>) -> String {
    let doing = if progress.stage == Stage::Choosing { "choosing the rounds" } else { "training" };
    progress.fold.map_or(doing.to_owned(), |fold| format!("fold {}, {doing}", fold + 1))
}
