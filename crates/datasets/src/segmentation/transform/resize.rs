//! Choosing a new size. The arithmetic on pixels is in [`super::resample`].

use serde::Deserialize;

use super::resample::{Nearest, Resizing};
use super::{OneOrMany, Pair, Transform, between, require, require_range};
use crate::dataset::{Error, Key, Result};
use crate::segmentation::planes::{Size, Window};
use crate::segmentation::sample::{Geometry, Sample};

/// A width and a height.
type Scale = [f64; 2];

/// The step behind every kind of resize.
pub(super) struct Resize {
    rule: ScaleRule,
    keep_ratio: bool,
    nearest: Nearest,
}

/// How the scale is chosen.
enum ScaleRule {
    OneOf(Vec<Scale>),
    /// A scale, or else the image's own, times a ratio from a range.
    Ratio(Option<Scale>, [f64; 2]),
    /// Each side from between those of two scales.
    Between(Scale, Scale),
    /// The image's own sides, each times a factor.
    Factors([f64; 2]),
    /// One of some lengths for the short side, unless the long one would then pass a limit.
    ShortSide(Vec<f64>, f64),
}

/// `Resize`, with the keys of 0.x or of 1.x.
#[derive(Deserialize)]
pub(super) struct ResizeKeys {
    img_scale: Option<OneOrMany<[u32; 2]>>,
    #[serde(default)]
    multiscale_mode: Mode,
    ratio_range: Option<[f64; 2]>,
    scale: Option<Pair<u32>>,
    scale_factor: Option<Pair<f64>>,
    keep_ratio: Option<bool>,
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

impl ResizeKeys {
    pub fn build(self) -> Result<Resize> {
        let mmseg1_rule = match (&self.scale, &self.scale_factor) {
            (Some(scale), _) => Some(ScaleRule::OneOf(scales("scale", &[scale.both()])?)),
            (None, Some(factors)) => {
                let positive = factors.both().iter().all(|&factor| factor > 0.0);
                require(positive, "scale_factor", "must be above 0")?;
                Some(ScaleRule::Factors(factors.both()))
            }
            (None, None) => None,
        };
        let is_mixed =
            mmseg1_rule.is_some() && (self.img_scale.is_some() || self.ratio_range.is_some());
        let problem = "mixes the keys of 0.x and 1.x; for a ratio in 1.x, use RandomResize";
        require(!is_mixed, "", problem)?;
        // 0.x keeps the ratio unless told otherwise, and 1.x does not.
        let keep_ratio = self.keep_ratio.unwrap_or(mmseg1_rule.is_none());
        let rule = mmseg1_rule.map_or_else(|| self.mmseg0_rule(), Ok)?;
        Ok(Resize { rule, keep_ratio, nearest: self.nearest })
    }

    fn mmseg0_rule(&self) -> Result<ScaleRule> {
        let scales = scales("img_scale", self.img_scale.as_ref().map_or(&[], OneOrMany::as_slice))?;
        if let Some(range) = self.ratio_range {
            require_range("ratio_range", range)?;
            require(scales.len() <= 1, "img_scale", "give one scale with `ratio_range`")?;
            return Ok(ScaleRule::Ratio(scales.first().copied(), range));
        }
        let problem = "give `img_scale` or `scale` as [width, height], or `ratio_range`";
        require(!scales.is_empty(), "", problem)?;
        let is_range = self.multiscale_mode == Mode::Range;
        let problem = "a range has two ends; to pick one scale, set `multiscale_mode` to \"value\"";
        require(scales.len() <= 2 || !is_range, "img_scale", problem)?;
        Ok(match scales[..] {
            [one, other] if is_range => ScaleRule::Between(long_first(one), long_first(other)),
            _ => ScaleRule::OneOf(scales),
        })
    }
}

#[derive(Deserialize)]
pub(super) struct RandomResize {
    scale: OneOrMany<[u32; 2]>,
    ratio_range: Option<[f64; 2]>,
    #[serde(default)]
    keep_ratio: bool,
    #[serde(default)]
    nearest: Nearest,
}

impl RandomResize {
    pub fn build(self) -> Result<Resize> {
        let rule = match (&scales("scale", self.scale.as_slice())?[..], self.ratio_range) {
            (&[scale], Some(range)) => {
                require_range("ratio_range", range)?;
                ScaleRule::Ratio(Some(scale), range)
            }
            (&[one, other], _) => ScaleRule::Between(one, other),
            _ => return Err(Error::config("scale", "give one with `ratio_range`, or two")),
        };
        Ok(Resize { rule, keep_ratio: self.keep_ratio, nearest: self.nearest })
    }
}

#[derive(Deserialize)]
pub(super) struct RandomChoiceResize {
    scales: Vec<Pair<u32>>,
    #[serde(default)]
    resize_type: ResizeType,
    max_size: Option<u32>,
    #[serde(default)]
    keep_ratio: bool,
    #[serde(default)]
    nearest: Nearest,
}

#[derive(Default, Deserialize)]
enum ResizeType {
    #[default]
    Resize,
    ResizeShortestEdge,
}

impl RandomChoiceResize {
    pub fn build(self) -> Result<Resize> {
        let scales = scales("scales", &Vec::from_iter(self.scales.iter().map(Pair::both)))?;
        require(!scales.is_empty(), "scales", "the list is empty")?;
        let Self { keep_ratio, nearest, .. } = self;
        match (self.resize_type, self.max_size) {
            (ResizeType::Resize, None) => {
                Ok(Resize { rule: ScaleRule::OneOf(scales), keep_ratio, nearest })
            }
            (ResizeType::ResizeShortestEdge, Some(most)) => short_side(&scales, most, nearest),
            _ => Err(Error::config("max_size", "goes with the `resize_type` ResizeShortestEdge")),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct ResizeShortestEdge {
    scale: Pair<u32>,
    max_size: u32,
    #[serde(default)]
    nearest: Nearest,
}

impl ResizeShortestEdge {
    pub fn build(self) -> Result<Resize> {
        short_side(&scales("scale", &[self.scale.both()])?, self.max_size, self.nearest)
    }
}

fn short_side(scales: &[Scale], max_size: u32, nearest: Nearest) -> Result<Resize> {
    require(max_size > 0, "max_size", "must be at least 1")?;
    let lengths = scales.iter().map(|&scale| long_first(scale)[1]).collect();
    Ok(Resize { rule: ScaleRule::ShortSide(lengths, max_size.into()), keep_ratio: true, nearest })
}

fn scales(key: &str, scales: &[[u32; 2]]) -> Result<Vec<Scale>> {
    require(!scales.as_flattened().contains(&0), key, "a width and a height must be at least 1")?;
    Ok(scales.iter().map(|scale| scale.map(f64::from)).collect())
}

impl Resize {
    pub fn draw(&self, sample: &mut Sample, key: Key) -> Result<Resizing> {
        let from = sample.size_before(Geometry::Rescaled)?;
        let sides = [from.width as f64, from.height as f64];
        let mut target = self.rule.scale(sides, key);
        if self.keep_ratio {
            let ([long, short], [most_long, most_short]) = (long_first(sides), long_first(target));
            let factor = (most_long / long).min(most_short / short);
            target = sides.map(|side| side * factor + 0.5);
        }
        let [width, height] = target.map(|side| (side as usize).max(1));
        Ok(Resizing { from, to: Size { height, width }.checked()?, nearest: self.nearest })
    }
}

impl ScaleRule {
    fn scale(&self, own: Scale, key: Key) -> Scale {
        let pick = |count: usize| key.below(0, count as u64) as usize;
        match self {
            Self::OneOf(scales) => scales[pick(scales.len())],
            &Self::Ratio(scale, range) => {
                let ratio = between(key, 0, range);
                scale.unwrap_or(own).map(|side| (side * ratio).floor())
            }
            Self::Between(one, other) => [0, 1].map(|side| {
                let [high, low] = long_first([one[side], other[side]]);
                low + key.below(side as u64, (high - low) as u64 + 1) as f64
            }),
            Self::Factors(factors) => [0, 1].map(|side| (own[side] * factors[side]).round()),
            Self::ShortSide(lengths, most) => {
                let [long, short] = long_first(own);
                let factor = (lengths[pick(lengths.len())] / short).min(most / long);
                own.map(|side| (side * factor).round())
            }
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
