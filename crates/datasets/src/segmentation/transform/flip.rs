//! Mirroring.

use serde::Deserialize;

use super::{Transform, require_probability};
use crate::dataset::{Key, Result};
use crate::segmentation::Sample;
use crate::segmentation::image::Levels;
use crate::segmentation::planes::Planes;
use crate::segmentation::simd::vectorised;

/// The way that a flip moves pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Left and right change places.
    #[default]
    Horizontal,
    /// Top and bottom change places.
    Vertical,
}

impl Direction {
    pub(in crate::segmentation) fn flip<T: Copy>(self, planes: &mut Planes<T>) {
        let Planes { size, values } = planes;
        match self {
            Self::Horizontal => vectorised(
                #[inline(always)]
                || {
                    for row in values.chunks_exact_mut(size.width) {
                        row.reverse();
                    }
                },
            ),
            Self::Vertical => {
                for plane in values.chunks_exact_mut(size.area()) {
                    let mut rows = plane.chunks_exact_mut(size.width);
                    while let (Some(top), Some(bottom)) = (rows.next(), rows.next_back()) {
                        top.swap_with_slice(bottom);
                    }
                }
            }
        }
    }
}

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
        sample.size_before_moving()?;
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
