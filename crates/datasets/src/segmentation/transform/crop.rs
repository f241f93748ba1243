//! A window at a random place, or in the middle.

use serde::Deserialize;

use super::resample::Resizing;
use super::{Pair, Transform, require};
use crate::dataset::{Key, Result};
use crate::segmentation::labels::LabelCounts;
use crate::segmentation::planes::{Size, Window};
use crate::segmentation::sample::{Geometry, Sample};

const REDRAWS: u64 = 10;

#[derive(Deserialize)]
pub(super) struct RandomCrop {
    /// Height and width.
    crop_size: Pair<usize>,
    cat_max_ratio: Option<f64>,
    ignore_index: Option<u16>,
}

impl RandomCrop {
    pub fn checked(self) -> Result<Self> {
        require_sides(&self.crop_size)?;
        let is_share = self.cat_max_ratio.is_none_or(|ratio| ratio > 0.0 && ratio <= 1.0);
        require(is_share, "cat_max_ratio", "must be above 0 and at most 1")?;
        Ok(self)
    }

    /// Crops the sample as if `resizing` had been applied to it first.
    pub fn apply_resized(&self, sample: &mut Sample, resizing: Resizing, key: Key) -> Result<()> {
        sample.geometry = Geometry::Moved;
        let window = |draw| self.window(resizing.to, key.child(draw));
        let draw = match (&sample.mask, self.cat_max_ratio) {
            (Some(mask), Some(most)) if most < 1.0 => {
                let ignored = self.ignore_index.unwrap_or(sample.meta.ignore_index);
                let suits = |&draw: &u64| {
                    is_varied(&resizing.count_labels(mask, &window(draw)), ignored, most)
                };
                (0..REDRAWS).find(suits).unwrap_or(REDRAWS)
            }
            _ => 0,
        };
        resizing.keep(sample, &window(draw))
    }

    fn window(&self, size: Size, key: Key) -> Window {
        let [rows, columns] = [(0, size.height), (1, size.width)].map(|(axis, extent)| {
            let len = self.crop_size.both()[axis].min(extent);
            let start = key.below(axis as u64, (extent - len) as u64 + 1) as usize;
            start..start + len
        });
        Window { rows, columns }
    }
}

impl Transform for RandomCrop {
    fn apply(&self, sample: &mut Sample, key: Key) -> Result<()> {
        let size = sample.size_before(Geometry::Moved)?;
        self.apply_resized(sample, Resizing::none(size), key)
    }
}

#[derive(Deserialize)]
pub(super) struct CenterCrop {
    /// Width and height, as in mmcv.
    crop_size: Pair<usize>,
}

impl CenterCrop {
    pub fn checked(self) -> Result<Self> {
        require_sides(&self.crop_size).map(|()| self)
    }
}

impl Transform for CenterCrop {
    fn apply(&self, sample: &mut Sample, _key: Key) -> Result<()> {
        let size = sample.size_before(Geometry::Moved)?;
        let middle = |extent: usize, wanted: usize| {
            // mmcv and torchvision both round as Python does.
            let start = (extent.saturating_sub(wanted) as f64 / 2.0).round_ties_even() as usize;
            start..start + wanted.min(extent)
        };
        let [width, height] = self.crop_size.both();
        let window =
            Window { rows: middle(size.height, height), columns: middle(size.width, width) };
        Resizing::none(size).keep(sample, &window)
    }
}

fn require_sides(crop_size: &Pair<usize>) -> Result<()> {
    require(!crop_size.both().contains(&0), "crop_size", "each side must be at least 1")
}

/// Whether the largest class holds less than `most` of the pixels that count. As `most` is below
/// 1, that takes at least two classes.
fn is_varied(tally: &LabelCounts, ignored: u16, most: f64) -> bool {
    let counts = tally.counts().filter(|&(label, _)| label != ignored).map(|(_, pixels)| pixels);
    let total: u64 = counts.clone().sum();
    counts.max().is_some_and(|largest| (largest as f64 / total as f64) < most)
}
