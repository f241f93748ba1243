//! The last steps, which bring a sample into the form that a model takes.

use serde::Deserialize;

use super::{Transform, on, require};
use crate::dataset::config::unknown;
use crate::dataset::{Error, Key, Result};
use crate::segmentation::image::Scaling;
use crate::segmentation::sample::Geometry;
use crate::segmentation::{Sample, Size};

#[derive(Deserialize)]
pub(super) struct Normalize {
    /// In the order of the output's channels, on the scale of 0 to 255.
    mean: [f32; 3],
    std: [f32; 3],
    #[serde(default = "on")]
    to_rgb: bool,
}

impl Normalize {
    pub fn checked(self) -> Result<Self> {
        require(self.std.iter().all(|&std| std > 0.0), "std", "must be above 0").map(|()| self)
    }
}

impl Transform for Normalize {
    fn apply(&self, sample: &mut Sample, _key: Key) -> Result<()> {
        let source = if self.to_rgb { [2, 1, 0] } else { [0, 1, 2] };
        let factor = self.std.map(f32::recip);
        sample.image_mut()?.normalise(Scaling { source, mean: self.mean, factor });
        Ok(())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Pad {
    /// Height and width.
    size: Option<[usize; 2]>,
    size_divisor: Option<u32>,
    pad_val: f32,
    seg_pad_val: Option<u16>,
}

impl Pad {
    pub fn checked(self) -> Result<Self> {
        let one = self.size.is_some() != self.size_divisor.is_some();
        require(one, "", "give exactly one of `size` and `size_divisor`")?;
        require(self.size_divisor != Some(0), "size_divisor", "must be at least 1")?;
        Ok(self)
    }

    fn padded(&self, size: Size) -> Result<Size> {
        let divisor = self.size_divisor.unwrap_or(1) as usize;
        let rounded_up = [size.height, size.width].map(|side| side.next_multiple_of(divisor));
        let [height, width] = self.size.unwrap_or(rounded_up);
        size.covering(Size { height, width }).checked()
    }
}

impl Transform for Pad {
    fn apply(&self, sample: &mut Sample, _key: Key) -> Result<()> {
        let padded = self.padded(sample.size()?)?;
        sample.geometry = sample.geometry.max(Geometry::Rescaled);
        sample.image_mut()?.pad(padded, self.pad_val);
        if let Some(mask) = sample.mask.as_mut().filter(|_| !sample.mask_is_stored) {
            mask.pad(padded, self.seg_pad_val.unwrap_or(sample.meta.ignore_index));
        }
        Ok(())
    }
}

/// The keys of `SegDataPreProcessor`, which 1.x runs within the model. Here it is a last step.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PreprocessorKeys {
    mean: Option<[f32; 3]>,
    std: Option<[f32; 3]>,
    bgr_to_rgb: bool,
    rgb_to_bgr: bool,
    size: Option<[usize; 2]>,
    size_divisor: Option<u32>,
    pad_val: f32,
    seg_pad_val: Option<u16>,
    test_cfg: Option<TestPadding>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct TestPadding {
    size: Option<[usize; 2]>,
    size_divisor: Option<u32>,
}

pub(super) struct Preprocessor {
    normalize: Normalize,
    training: Option<Pad>,
    evaluation: Option<Pad>,
}

impl PreprocessorKeys {
    pub fn build(self) -> Result<Preprocessor> {
        let Self { mean, std, pad_val, seg_pad_val, .. } = self;
        require(mean.is_some() == std.is_some(), "", "give both `mean` and `std`, or neither")?;
        let to_rgb = self.bgr_to_rgb || self.rgb_to_bgr;
        let normalize =
            Normalize { mean: mean.unwrap_or([0.0; 3]), std: std.unwrap_or([1.0; 3]), to_rgb };
        let pad = |size: Option<_>, size_divisor: Option<_>| {
            let is_set = size.is_some() || size_divisor.is_some();
            is_set.then(|| Pad { size, size_divisor, pad_val, seg_pad_val }.checked()).transpose()
        };
        let test = self.test_cfg.unwrap_or_default();
        Ok(Preprocessor {
            normalize: normalize.checked()?,
            training: pad(self.size, self.size_divisor)?,
            evaluation: pad(test.size, test.size_divisor)
                .map_err(|error| error.within("test_cfg"))?,
        })
    }
}

impl Transform for Preprocessor {
    fn apply(&self, sample: &mut Sample, key: Key) -> Result<()> {
        self.normalize.apply(sample, key)?;
        let is_training = sample.mask.is_some() && !sample.mask_is_stored;
        let pad = if is_training { &self.training } else { &self.evaluation };
        pad.iter().try_for_each(|pad| pad.apply(sample, key))
    }
}

/// `DefaultFormatBundle`, `ImageToTensor` and `PackSegInputs`. Collation writes their layout whether
/// or not a config asks, so the step only confirms that there is something to write.
#[derive(Deserialize)]
pub(super) struct Format {
    #[serde(default, rename = "keys")]
    _keys: Vec<String>,
    #[serde(default, rename = "meta_keys")]
    _meta_keys: Vec<String>,
}

impl Transform for Format {
    fn apply(&self, sample: &mut Sample, _key: Key) -> Result<()> {
        sample.size().map(drop)
    }
}

/// Keeps the mask only if `keys` lists it.
#[derive(Deserialize)]
pub(super) struct Collect {
    keys: Vec<String>,
    /// A sample always has all of its `Meta`.
    #[serde(default, rename = "meta_keys")]
    _meta_keys: Vec<String>,
}

const MASK_KEY: &str = "gt_semantic_seg";

impl Collect {
    pub fn checked(self) -> Result<Self> {
        let known = ["img", MASK_KEY];
        match self.keys.iter().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(Error::config("keys", unknown("key", key, known.into_iter()))),
            None => Ok(self),
        }
    }
}

impl Transform for Collect {
    fn apply(&self, sample: &mut Sample, _key: Key) -> Result<()> {
        let test_mode = sample.files.as_ref().is_some_and(|files| files.rules.test_mode);
        if !self.keys.iter().any(|key| key == MASK_KEY) {
            sample.mask = None;
        } else if sample.mask.is_none() && !test_mode {
            return Err(Error::other("no mask has been loaded; add LoadAnnotations"));
        }
        Ok(())
    }
}
