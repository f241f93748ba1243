//! The data set types that configs can name from the start.

use serde_json::{Value, json};

use super::transform::Transforms;
use super::{Sample, mmseg1};
use crate::dataset::{Registry, Result, SharedDataset};

/// Builds a data set from a config that uses only built-in types and steps.
///
/// # Errors
/// As for [`Registry::build`].
pub fn build_dataset(config: &Value) -> Result<SharedDataset<Sample>> {
    registry(Transforms::default()).build(config)
}

/// A registry of `CustomDataset` (`BaseSegDataset` in 1.x), `PascalVOCDataset` and
/// `CityscapesDataset`, whose pipelines take their steps from `transforms`.
pub fn registry(transforms: Transforms) -> Registry<Sample> {
    let voc = json!({
        "type": "CustomDataset",
        "all_classes": [
            "background", "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat",
            "chair", "cow", "diningtable", "dog", "horse", "motorbike", "person", "pottedplant",
            "sheep", "sofa", "train", "tvmonitor",
        ],
    });
    let cityscapes = json!({
        "type": "CustomDataset",
        "img_suffix": "_leftImg8bit.png",
        "seg_map_suffix": "_gtFine_labelTrainIds.png",
        "all_classes": [
            "road", "sidewalk", "building", "wall", "fence", "pole", "traffic light",
            "traffic sign", "vegetation", "terrain", "sky", "person", "rider", "car", "truck",
            "bus", "train", "motorcycle", "bicycle",
        ],
    });
    let mut registry = Registry::default();
    let added = [
        registry.register("CustomDataset", move |args| mmseg1::build(args, &transforms)),
        registry.register_preset("BaseSegDataset", &json!({"type": "CustomDataset"})),
        registry.register_preset("PascalVOCDataset", &voc),
        registry.register_preset("CityscapesDataset", &cityscapes),
    ];
    added.into_iter().collect::<Result<()>>().expect("the built-in names differ");
    registry
}
