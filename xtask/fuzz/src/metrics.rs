//! Saved metric states, and the rules that choose a threshold.

use std::collections::BTreeMap;

use boskage_metrics::{Batch, Collection, Curves, Metric, Threshold};
use serde_json::{Value, json};

use crate::{Target, files};

pub const TARGETS: &[Target] = &[
    Target { name: "metric-state", seeds: states, run: carry_on },
    Target { name: "threshold", seeds: || THRESHOLDS.map(Vec::from).into(), run: threshold },
];

const THRESHOLDS: [&str; 5] = ["0.25", "f0.5", "recall@0.8", "precision@0.75", "mcc"];

fn threshold(bytes: &[u8]) -> Option<()> {
    let rule: Threshold = str::from_utf8(bytes).ok()?.parse().ok()?;
    assert_eq!(rule.to_string().parse::<Threshold>().unwrap(), rule);
    let curves = Curves::exact().of(&Batch::new(&[0.9, 0.7, 0.5, 0.1], &[1, 0, 1, 0])).unwrap();
    assert!(rule.choose(&curves[0]).is_none_or(|chosen| (0.0..=1.0).contains(&chosen)));
    Some(())
}

/// Each member of each stored collection, in a collection of its own, and then the later states whole.
fn states() -> Vec<Vec<u8>> {
    let mut states = Vec::new();
    for stored in files("crates/metrics/tests/fixtures", "_v1.json") {
        let mut stored: Value = serde_json::from_slice(&stored).unwrap();
        let members = stored["metric"]["members"].take();
        for member in serde_json::from_value::<BTreeMap<String, Value>>(members).unwrap().values() {
            stored["metric"]["members"] = json!({"m": member});
            states.push(stored.to_string().into_bytes());
        }
    }
    states.extend(files("crates/metrics/tests/fixtures", "_v2.json"));
    states
}

fn carry_on(bytes: &[u8]) -> Option<()> {
    let mut metrics = Collection::from_json(str::from_utf8(bytes).ok()?).ok()?;
    metrics.merge(&metrics.clone()).unwrap();
    // Damage may have changed the columns that a member expects.
    let _ = metrics.update(&Batch::new(&[0.125, 0.625], &[0, 1]).groups(&[2]));
    metrics.summary().to_string();
    metrics.to_json().map(drop).ok()
}
