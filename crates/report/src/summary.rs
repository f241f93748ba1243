//! What training found, as text or JSON. The page opens with the same lines.

use std::collections::BTreeMap;
use std::path::Path;

use boskage_gbdt_core::task::{
    Choices, Continued, Leak, Member, QuantileCoverage, Scheme, Scores, Warning,
};
use boskage_pipeline::{Overview, Training};
use serde::Serialize;

use crate::Report;
use crate::figures::{self, count, listed, percent};

/// How many features the text names, and how many the JSON does.
const TOP_IN_TEXT: usize = 5;
const TOP_IN_JSON: usize = 10;
/// The text leaves out a feature whose share of the gain would show as 0%.
const LEAST_SHARE: f64 = 0.005;
/// How many labels or classes are named.
const NAMES_SHOWN: usize = 12;

/// What was read, how it was trained on, and how the model scored.
#[derive(Serialize)]
pub struct Summary {
    #[serde(flatten)]
    overview: Overview,
    rounds: usize,
    trained_rows: usize,
    choices: Choices,
    validation: Option<Validation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    threshold: Option<f32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    coverage: Vec<QuantileCoverage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    continued: Option<Continued>,
    top_features: Vec<Feature>,
    leak: Option<Leak>,
    warnings: Vec<Warning>,
    model: Option<String>,
    report: Option<String>,
    seconds: f64,
}

#[derive(Serialize)]
struct Validation {
    rows: usize,
    folds: usize,
    split: Option<String>,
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
    /// The summary of a training.
    pub fn new(training: &Training) -> Self {
        let trained = &training.trained;
        let validation = trained.validation.as_ref().map(|held_out| Validation {
            rows: held_out.rows,
            folds: held_out.folds,
            split: held_out.scheme.map(|scheme| scheme.to_string()),
            scores: held_out.scores.clone(),
            baseline: held_out.baseline.clone(),
            retrained: held_out.retrained,
            history: (held_out.history.iter())
                .map(|curve| (curve.metric.clone(), curve.values.clone()))
                .collect(),
        });
        let top = trained.model.gain_shares().into_iter().take(TOP_IN_JSON);
        Self {
            overview: training.overview.clone(),
            rounds: trained.model.rounds(),
            trained_rows: trained.rows,
            choices: trained.choices.clone(),
            validation,
            threshold: trained.model.parts().threshold,
            coverage: trained.coverage.clone(),
            continued: trained.continued.clone(),
            top_features: top
                .map(|(feature, gain_share)| Feature { feature, gain_share })
                .collect(),
            leak: training.leak.clone(),
            warnings: trained.warnings.clone(),
            model: None,
            report: None,
            seconds: training.elapsed.as_secs_f64(),
        }
    }

    /// Names the files that were written.
    #[must_use]
    pub fn with_files(self, model: Option<&Path>, report: Option<&Path>) -> Self {
        let [model, report] = [model, report].map(|path| Some(path?.display().to_string()));
        Self { model, report, ..self }
    }

    /// What was read and how it was trained on, each line under its heading.
    pub(crate) fn facts(&self) -> Vec<(&'static str, String)> {
        let mut lines = overview_lines(&self.overview);
        let rounds = count(self.rounds, "round");
        let rows = count(self.trained_rows, "row");
        let Choices {
            ids, unhelpful, by_statistics, crosses, dates, texts, codes, members, ..
        } = &self.choices;
        let crosses = Vec::from_iter(crosses.iter().map(|pair| pair.join(" × ")));
        let is_unseen = |column: &&String| !dates.contains(column) && !texts.contains(column);
        let unhelpful = &Vec::from_iter(unhelpful.iter().filter(is_unseen).cloned());
        let treated = [
            ("Left out", ids, "their values rarely repeat, like ids, serial numbers or free text"),
            (
                "Unused",
                unhelpful,
                "held-out rows score better without them, but they remain inputs",
            ),
            ("Encoded", by_statistics, "many categories, so target and count encoding are used"),
            ("Crossed", &crosses, "held-out rows score better with these pairs"),
            ("Dates", dates, "their calendar parts or differences are used"),
            ("Text", texts, "a score of their words is used"),
            ("Codes", codes, "whole numbers that are also used as categories"),
        ];
        let treated = treated.into_iter().filter(|(_, columns, _)| !columns.is_empty());
        lines.extend(treated.map(|(heading, columns, why)| {
            (heading, format!("{} ({why})", listed(columns, TOP_IN_TEXT)))
        }));
        let how = match &members[..] {
            [only] => settings(only),
            _ => format!("an average of {} models", members.len()),
        };
        lines.push(("Trained", format!("{rounds} on {rows} in {:.2} s ({how})", self.seconds)));
        let has_kinds = members.iter().any(|member| member.kind != members[0].kind);
        lines.extend(has_kinds.then(|| ("Averaged", shares_by_kind(members))));
        lines
    }

    pub(crate) fn results(&self) -> Vec<(&'static str, String)> {
        let mut lines = Vec::new();
        if let Some(Validation { rows, folds, split, scores, baseline, retrained, .. }) =
            &self.validation
        {
            let scores = figures::scores(scores);
            let rows = count(*rows, "held-out row");
            let rows = if *folds > 1 { format!("{rows} in {folds} folds") } else { rows };
            // The other schemes follow from what the user asked for.
            let unasked =
                split.as_ref().filter(|&split| *split == Scheme::BySerialNumber.to_string());
            let rows = unasked.map_or(rows.clone(), |split| format!("{rows}, split {split}"));
            let when = if *retrained { ", before retraining on all" } else { "" };
            lines.push(("Validation", format!("{scores} ({rows}{when})")));
            let baseline = figures::scores(baseline);
            let of = self.overview.baseline;
            lines.push(("Baseline", format!("{baseline} ({of}, on the same rows)")));
        }
        lines.extend(self.calibration());
        let top =
            self.top_features.iter().take(TOP_IN_TEXT).filter(|top| top.gain_share >= LEAST_SHARE);
        let top = top.zip([" of the gain"].into_iter().chain(std::iter::repeat("")));
        let top =
            top.map(|(top, of)| format!("{} ({:.0}%{of})", top.feature, 100.0 * top.gain_share));
        let top = Vec::from_iter(top).join(", ");
        lines.extend((!top.is_empty()).then_some(("Features", top)));
        lines.extend(self.model.clone().map(|path| ("Model", path)));
        lines.extend(self.report.clone().map(|path| ("Report", path)));
        lines
    }

    /// The threshold, the coverage of quantiles, and the scores of a continued model.
    pub(crate) fn calibration(&self) -> Vec<(&'static str, String)> {
        let mut lines = Vec::new();
        match &self.continued {
            Some(Continued { before, held_out: true, .. }) => {
                let before = figures::scores(before);
                lines.push(("Before", format!("{before} (the earlier model, on the same rows)")));
            }
            Some(Continued { before, after, .. }) => {
                let [before, after] = [before, after].map(figures::scores);
                lines.push((
                    "Before",
                    format!("{before} (the earlier model, on the training rows)"),
                ));
                lines.push(("After", format!("{after} (on the same rows, so optimistic)")));
            }
            None => {}
        }
        let positive = self.overview.positive.as_deref().unwrap_or("positive");
        let rule = |threshold| {
            format!("{threshold} (rows at or above this probability are predicted as {positive})")
        };
        lines.extend(self.threshold.map(|threshold| ("Threshold", rule(threshold))));
        if let (Some(low), Some(high)) = (self.coverage.first(), self.coverage.last()) {
            let is_band = self.coverage.len() > 1;
            let covered = |low: f64, high: f64| percent(if is_band { high - low } else { high });
            let place = match is_band {
                true => format!("between the quantiles {} and {}", low.alpha, high.alpha),
                false => format!("at or below the quantile {}", high.alpha),
            };
            let fitted = covered(low.covered, high.covered);
            let line = match low.calibrated.zip(high.calibrated) {
                Some((low, high)) => format!(
                    "{} of held-out rows lie {place} ({fitted} before calibration)",
                    covered(low, high)
                ),
                None => format!("{fitted} of held-out rows lie {place}"),
            };
            lines.push(("Coverage", line));
        }
        lines
    }

    pub(crate) fn labels(&self) -> String {
        listed(&self.overview.labels, NAMES_SHOWN)
    }
}

impl Report for Summary {
    fn text(&self) -> String {
        figures::headed(&[self.facts(), self.results()].concat())
    }
}

fn settings(member: &Member) -> String {
    let mut text = format!("rate {}", member.learning_rate);
    if member.max_leaves > 0 {
        text += &format!(", up to {} leaves", member.max_leaves);
    }
    text + if member.vector_leaves { ", vector leaves" } else { "" }
}

/// Such as `by kind of model: plain (50%), pairs (33%), few features (17%)`.
fn shares_by_kind(members: &[Member]) -> String {
    let mut kinds = Vec::<(&str, f64)>::new();
    for member in members {
        match kinds.iter_mut().find(|(kind, _)| *kind == member.kind) {
            Some((_, share)) => *share += member.weight,
            None => kinds.push((member.kind, member.weight)),
        }
    }
    kinds.sort_by(|a, b| b.1.total_cmp(&a.1));
    let shares = kinds.iter().map(|(kind, share)| format!("{kind} ({:.0}%)", 100.0 * share));
    format!("by kind of model: {}", Vec::from_iter(shares).join(", "))
}

/// The opening of a summary, each line under its heading.
pub(crate) fn overview_lines(overview: &Overview) -> Vec<(&'static str, String)> {
    let Overview { task, objective, categorical, .. } = overview;
    let rows = count(overview.rows, "row");
    let features = count(overview.features, "feature");
    let labels = listed(&overview.labels, NAMES_SHOWN);
    let labels = match &overview.exposure {
        Some(exposure) => format!("{labels} for an exposure of {exposure}"),
        None if overview.log_label => format!("{labels}, fitted on the log scale"),
        None => labels,
    };
    let mut lines = vec![
        ("Data", format!("{rows}, {features} ({categorical} categorical)")),
        ("Task", format!("{task} of {labels} ({objective})")),
    ];
    if let Some(classes) = &overview.classes {
        let positive = overview.positive.as_ref().map(|name| format!("; positive class: {name}"));
        lines.push(("Classes", listed(classes, NAMES_SHOWN) + &positive.unwrap_or_default()));
    }
    lines
}
