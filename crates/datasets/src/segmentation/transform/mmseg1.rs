//! Recognising a pipeline of mmsegmentation 1.x, where some steps of 0.x have other meanings.

use serde_json::{Value, json};

use crate::dataset::config::Args;

/// Whether a step is one that only 1.x has, which marks its whole pipeline.
pub(super) fn is_marker(step: &Value) -> bool {
    match step["type"].as_str() {
        Some("PackSegInputs" | "RandomResize" | "RandomChoiceResize" | "ResizeShortestEdge") => {
            true
        }
        Some("Resize") => !step["scale"].is_null() || !step["scale_factor"].is_null(),
        _ => false,
    }
}

/// Rewrites the keys of a built-in step as those of 0.x.
pub(super) fn translate(name: &str, args: &mut Args) {
    // These keys are dropped if they have their default values. Any other value is then refused.
    let defaults = match name {
        "LoadImageFromFile" => json!({"backend_args": null, "ignore_empty": false}),
        "LoadAnnotations" => json!({"backend_args": null, "reduce_zero_label": null}),
        "Resize" | "RandomResize" | "RandomChoiceResize" => {
            json!({"backend": "cv2", "interpolation": "bilinear", "resize_type": "Resize"})
        }
        "Pad" => json!({"padding_mode": "constant", "pad_to_square": false}),
        _ => return,
    };
    args.retain(|key, value| defaults.get(key) != Some(value));
    if name == "Pad" {
        // mmcv's `Pad` takes the width first.
        if let Some(Value::Array(size)) = args.get_mut("size") {
            size.reverse();
        }
        if let Some(fills) = args.get("pad_val").and_then(Value::as_object).cloned() {
            args.remove("pad_val");
            args.extend(fills.into_iter().map(|(key, fill)| match key.as_str() {
                "img" => ("pad_val".to_owned(), fill),
                "seg" => ("seg_pad_val".to_owned(), fill),
                _ => (key, fill),
            }));
        }
    }
}
