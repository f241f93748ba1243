//! What `train` says when it has finished, as text or JSON. The report opens with the same lines.

mod about;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use boskage_gbdt_core::task::{Choices, Leak, Scores, Trained};
use serde::Serialize;

use crate::figures::{self, count};
pub use about::About;
use about::listed;

/// How many features the text names, and how many the JSON does.
const TOP_IN_TEXT: usize = 5;
const TOP_IN_JSON: usize = 10;

#[derive(Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub about: About,
    rounds: usize,
    trained_rows: usize,
    choices: Choices,
    validation: Option<Validation>,
    top_features: Vec<Feature>,
    leak: Option<Leak>,
    model: Option<String>,
    report: Option<String>,
    seconds: f64,
}

#[derive(Serialize)]
struct Validation {
    rows: usize,
    folds: usize,
    scores: Scores,
    baseline: Scores,
    retrained: bool,
    history: BTreeMap<String, Vec<f64>>,
}

#[derive(Serialize)]
struct Feature {
    feature: String,
    gain_share: f64,
}

impl Summary {
    pub fn new(about: About, trained: &Trained, leak: Option<Leak>, seconds: f64) -> Self {
        let validation = trained.validation.as_ref().map(|held_out| Validation {
            rows: held_out.rows,
            folds: held_out.folds,
            scores: held_out.scores.clone(),
            baseline: held_out.baseline.clone(),
            retrained: held_out.retrained,
            history: (held_out.history.iter())
                .map(|curve| (curve.metric.clone(), curve.values.clone()))
                .collect(),
        });
        let top = trained.model.gain_shares().into_iter().take(TOP_IN_JSON);
        Self {
            about,
            rounds: trained.model.rounds(),
            trained_rows: trained.rows,
            choices: trained.choices.clone(),
            validation,
            top_features: top
                .map(|(feature, gain_share)| Feature { feature, gain_share })
                .collect(),
            leak,
            model: None,
            report: None,
            seconds,
        }
    }

    /// Names the files that were written.
    pub fn with_files(self, model: Option<&Path>, report: Option<&Path>) -> Self {
        let [model, report] = [model, report].map(|path| Some(path?.display().to_string()));
        Self { model, report, ..self }
    }

    /// What was read and how it was trained on, each line under its heading.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let mut lines = self.about.lines();
        let (rounds, rows) = (count(self.rounds, "round"), count(self.trained_rows, "row"));
        let Choices { learning_rate, max_leaves, ids, unhelpful, by_statistics, crosses, .. } =
            &self.choices;
        let crosses = Vec::from_iter(crosses.iter().map(|pair| pair.join(" × ")));
        let treated = [
            ("Left out", ids, "ids or free text, whose values do not recur"),
            ("Left out", unhelpful, "held-out rows score better without"),
            ("Encoded", by_statistics, "many categories, each seen as its mean label and count"),
            ("Crossed", &crosses, "held-out rows score better with these pairs"),
        ];
        let treated = treated.into_iter().filter(|(_, columns, _)| !columns.is_empty());
        lines.extend(treated.map(|(heading, columns, why)| {
            (heading, format!("{} ({why})", listed(columns, TOP_IN_TEXT)))
        }));
        let size =
            if *max_leaves > 0 { format!(", up to {max_leaves} leaves") } else { String::new() };
        let how = format!("rate {learning_rate}{size}");
        lines.push(("Trained", format!("{rounds} on {rows} in {:.2} s ({how})", self.seconds)));
        lines
    }

    fn results(&self) -> Vec<(&'static str, String)> {
        let mut lines = Vec::new();
        if let Some(Validation { rows, folds, scores, baseline, retrained, .. }) = &self.validation
        {
            let (scores, rows) = (figures::scores(scores), count(*rows, "held-out row"));
            let rows = if *folds > 1 { format!("{rows} in {folds} folds") } else { rows };
            let when = if *retrained { ", before retraining on all" } else { "" };
            lines.push(("Validation", format!("{scores} ({rows}{when})")));
            let (baseline, of) = (figures::scores(baseline), self.about.baseline());
            lines.push(("Baseline", format!("{baseline} ({of}, on the same rows)")));
        }
        let top = self.top_features.iter().take(TOP_IN_TEXT).filter(|top| top.gain_share >= 0.005);
        let top = top.zip([" of the gain"].into_iter().chain(std::iter::repeat("")));
        let top =
            top.map(|(top, of)| format!("{} ({:.0}%{of})", top.feature, 100.0 * top.gain_share));
        let top = Vec::from_iter(top).join(", ");
        lines.extend((!top.is_empty()).then_some(("Features", top)));
        lines.extend(self.model.clone().map(|path| ("Model", path)));
        lines.extend(self.report.clone().map(|path| ("Report", path)));
        lines
    }

    pub fn warning(&self) -> Option<String> {
        let Leak { feature, explained, .. } = self.leak.as_ref()?;
        Some(format!(
            "{feature:?} all but gives the label away: alone it explains {:.0}% of it. If that is a \
             leak, and the column will not be known when you predict, leave it out with --drop",
            (100.0 * explained).floor()
        ))
    }

    pub fn print(&self, out: &mut dyn Write, as_json: bool) -> anyhow::Result<()> {
        match as_json {
            true => crate::output::json(out, self)?,
            false => write!(out, "{}", figures::headed(&[self.facts(), self.results()].concat()))?,
        }
        if let Some(warning) = self.warning() {
            out.flush()?;
            crate::output::say(format_args!("warning: {warning}"));
        }
        Ok(())
    }
}
