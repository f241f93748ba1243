//! Mirroring.

use serde::Deserialize;

use super::{Transform, require_probability};
use crate::dataset::{Key, Result};
use crate::segmentation::image::Levels;
use crate::segmentation::planes::Direction;
use crate::segmentation::sample::{Geometry, Sample};

#[derive(Deserialize)]
pub(super) struct RandomFlip {
    #[serde(alias = "flip_ratio")]
    prob: f64,
    #[serde(default)]
    direction: Direction,
}

impl RandomFlip {
    pub fn checked(self) -> Result<Self> {
        require_probability(self.prob).map(|()| self)
    }
}

impl Transform for RandomFlip {
    fn apply(&self, sample: &mut Sample, key: Key) -> Result<()> {
        sample.size_before(Geometry::Moved)?;
        if key.unit(0) >= self.prob {
            return Ok(());
        }
        match sample.image_mut()?.levels() {
            Levels::Bytes(planes) => self.direction.flip(planes),
            Levels::Floats(planes) => self.direction.flip(planes),
        }
        if let Some(mask) = &mut sample.mask {
            self.direction.flip(mask);
        }
        sample.meta.flips.push(self.direction);
        Ok(())
    }
}
