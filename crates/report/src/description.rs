//! A description of a saved model, as text or JSON.

use boskage_pipeline::{InputInfo, ModelInfo};
use serde::Serialize;

use crate::Report;
use crate::figures::{self, count, listed, percent};

/// The text lists this many inputs, those with the most gain.
const INPUTS_SHOWN: usize = 100;
const NAMES_SHOWN: usize = 12;

/// A model's facts, with a front end's way to train it again.
#[derive(Serialize)]
pub struct Description {
    /// The facts.
    #[serde(flatten)]
    pub info: ModelInfo,
    /// Its [recipe](ModelInfo::recipe), as the user would type it.
    pub command: Option<String>,
}

impl Description {
    fn facts(&self) -> Vec<(&'static str, String)> {
        let info = &self.info;
        let (rounds, trees) = (count(info.rounds, "round"), count(info.trees, "tree"));
        let label = match (listed(&info.labels, NAMES_SHOWN), info.log_label) {
            (labels, _) if labels.is_empty() => None,
            (label, true) => Some(format!("{label}, fitted on the log scale")),
            (labels, false) => Some(labels),
        };
        let role = |name: &str| info.roles.get(name).cloned();
        let held_out = info.held_out.as_ref().map(|own| {
            let rows = count(own.rows as usize, "row");
            format!("{} ({rows}, {})", figures::scores(&own.scores), own.method)
        });
        let settings =
            Vec::from_iter(info.settings.iter().map(|(n, value)| format!("{n}={value}")));
        let highest =
            |level: f64| format!("up to the level {}", (level * 1e3 + 1e-6).floor() / 1e3);
        let facts = [
            ("Model", Some(format!("{}, {rounds}, {trees}, by {}", info.objective, info.origin))),
            ("Label", label),
            ("Classes", info.classes.as_ref().map(|classes| listed(classes, NAMES_SHOWN))),
            ("Threshold", info.threshold.map(|threshold| threshold.to_string())),
            ("Weight", role("weight")),
            ("Offset", role("offset")),
            ("Exposure", role("exposure")),
            ("Group", role("group")),
            ("Validation", Some(held_out.unwrap_or_else(|| "none is recorded".to_owned()))),
            ("Intervals", info.intervals.map(highest)),
            ("Settings", (!settings.is_empty()).then(|| settings.join(" "))),
            ("Formats", Some(info.formats.join(", "))),
        ];
        let mut facts = Vec::from_iter(facts.into_iter().filter_map(|(n, text)| Some((n, text?))));
        facts.extend(
            info.refused_formats.iter().map(|(name, why)| ("", format!("not {name}: {why}"))),
        );
        if let Some(command) = &self.command {
            let rest = "(also drop any other column that is not among the inputs below)";
            facts.extend([("Retrain", command.clone()), ("", rest.to_owned())]);
        }
        facts
    }
}

impl Report for Description {
    fn text(&self) -> String {
        let mut inputs = Vec::from_iter(&self.info.inputs);
        let hidden = inputs.len().saturating_sub(INPUTS_SHOWN);
        if hidden > 0 {
            inputs.sort_by(|a, b| b.gain_share.total_cmp(&a.gain_share));
            inputs.truncate(INPUTS_SHOWN);
        }
        let line = |InputInfo { name, kind, categories, gain_share, .. }: &InputInfo| {
            let kind = categories.map_or((*kind).to_owned(), |count| format!("{kind} ({count})"));
            [name.clone(), kind, percent(*gain_share)]
        };
        let heads = ["input", "kind", "gain"].map(String::from);
        let lines = Vec::from_iter([heads].into_iter().chain(inputs.into_iter().map(line)));
        let more = if hidden > 0 { format!("and {hidden} more\n") } else { String::new() };
        format!(
            "{}\n{}{more}",
            figures::headed(&self.facts()),
            figures::table(&lines, |at| at == 2)
        )
    }
}
