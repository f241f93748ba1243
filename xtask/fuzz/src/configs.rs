//! The JSON configs of image data sets.

use boskage_datasets::dataset::Key;
use boskage_datasets::segmentation::registry;
use serde_json::{Value, json};

use crate::{Target, in_repository, seeds};

pub const TARGETS: &[Target] = &[Target { name: "config", seeds: || seeds(".json"), run: load }];

fn load(bytes: &[u8]) -> Option<()> {
    // A config names files, and must stay among the seeds' own.
    let text = str::from_utf8(bytes).ok()?;
    if ["/", "\\", "..", "data_root"].iter().any(|escape| text.contains(escape)) {
        return None;
    }
    let config: Value = serde_json::from_str(text).ok()?;
    let defaults = json!({"data_root": in_repository("xtask/fuzz/seeds/images")});
    let dataset = registry(Default::default()).build_with(&config, &defaults).ok()?;
    if makes_small_images(&config, f64::INFINITY) {
        for draw in 0..3 {
            dataset.get(dataset.len() - 1, Key::new(draw)).ok()?.size().ok()?;
        }
    }
    Some(())
}

/// Huge images would be slow, which is no finding. No number in `value` may pass `most`.
fn makes_small_images(value: &Value, most: f64) -> bool {
    let most_for = |key: &str| match key {
        "ratio_range" | "img_ratios" | "scale_factor" => 3.0,
        "img_scale" | "scale" | "scales" | "size" | "size_divisor" => 300.0,
        _ => f64::INFINITY,
    };
    match value {
        Value::Array(values) => values.iter().all(|value| makes_small_images(value, most)),
        Value::Object(keys) => keys.iter().all(|(key, v)| makes_small_images(v, most_for(key))),
        _ => value.as_f64().is_none_or(|number| number <= most),
    }
}
