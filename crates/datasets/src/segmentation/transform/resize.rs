//! Choosing a new size. The arithmetic on pixels is in [`super::resample`].

use serde::Deserialize;

use super::resample::{Nearest, Resizing};
use super::{OneOrMany, Transform, between, on, require, require_range};
use crate::dataset::{Key, Result};
use crate::segmentation::Sample;
use crate::segmentation::planes::{Size, Window};

#[derive(Deserialize)]
pub(super) struct Resize {
    /// Each is a width and a height.
    img_scale: Option<OneOrMany<[u32; 2]>>,
    #[serde(default)]
    multiscale_mode: Mode,
    ratio_range: Option<[f64; 2]>,
    #[serde(default = "on")]
    keep_ratio: bool,
    #[serde(default)]
    nearest: Nearest,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Range,
    Value,
}

impl Resize {
    pub fn checked(self) -> Result<Self> {
        let count = self.scales().len();
        let positive = self.scales().as_flattened().iter().all(|&side| side > 0);
        require(positive, "img_scale", "a width and a height must be at least 1")?;
        if let Some(range) = self.ratio_range {
            require_range("ratio_range", range)?;
            require(count <= 1, "img_scale", "give one scale with `ratio_range`")?;
        } else {
            require(count > 0, "", "give `img_scale` as [width, height], or `ratio_range`")?;
            let problem =
                "a range has two ends; to pick one scale, set `multiscale_mode` to \"value\"";
            require(count <= 2 || self.multiscale_mode == Mode::Value, "img_scale", problem)?;
        }
        Ok(self)
    }

    fn scales(&self) -> &[[u32; 2]] {
        self.img_scale.as_ref().map_or(&[], OneOrMany::as_slice)
    }

    pub fn draw(&self, sample: &mut Sample, key: Key) -> Result<Resizing> {
        let from = sample.size_before_moving()?;
        let sides = [from.width as f64, from.height as f64];
        let mut target = self.draw_scale(sides, key);
        if self.keep_ratio {
            let ([long, short], [most_long, most_short]) = (long_first(sides), long_first(target));
            let factor = (most_long / long).min(most_short / short);
            target = sides.map(|side| side * factor + 0.5);
        }
        let [width, height] = target.map(|side| (side as usize).max(1));
        Ok(Resizing { from, to: Size { height, width }.checked()?, nearest: self.nearest })
    }

    fn draw_scale(&self, own: [f64; 2], key: Key) -> [f64; 2] {
        let scales = self.scales();
        let scale = |index: usize| scales.get(index).map_or(own, |scale| scale.map(f64::from));
        if let Some(range) = self.ratio_range {
            let ratio = between(key, 0, range);
            scale(0).map(|side| (side * ratio).floor())
        } else if scales.len() == 2 && self.multiscale_mode == Mode::Range {
            let (one, other) = (long_first(scale(0)), long_first(scale(1)));
            [0, 1].map(|side| {
                let [high, low] = long_first([one[side], other[side]]);
                low + key.below(side as u64, (high - low) as u64 + 1) as f64
            })
        } else {
            scale(key.below(0, scales.len() as u64) as usize)
        }
    }
}

impl Transform for Resize {
    fn apply(&self, sample: &mut Sample, key: Key) -> Result<()> {
        let resizing = self.draw(sample, key)?;
        resizing.keep(sample, &Window::whole(resizing.to))
    }
}

fn long_first([a, b]: [f64; 2]) -> [f64; 2] {
    [a.max(b), a.min(b)]
}
