//! Random changes of brightness, contrast, saturation and hue.
//!
//! Saturation and hue follow the HSV model, but work on the colours directly: a round trip
//! through 8-bit HSV would cost time and shift colours that were meant to stay.

use serde::Deserialize;

use super::{Transform, between, require, require_range};
use crate::dataset::{Key, Result};
use crate::segmentation::Sample;
use crate::segmentation::planes::{Level, Planes};
use crate::segmentation::simd::vectorised;

#[derive(Deserialize)]
#[serde(default)]
pub(super) struct PhotoMetricDistortion {
    brightness_delta: f64,
    contrast_range: [f64; 2],
    saturation_range: [f64; 2],
    /// In steps of 2 degrees, 180 to the circle.
    hue_delta: u8,
}

impl Default for PhotoMetricDistortion {
    fn default() -> Self {
        let range = [0.5, 1.5];
        Self {
            brightness_delta: 32.0,
            contrast_range: range,
            saturation_range: range,
            hue_delta: 18,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Brightness(f32),
    Contrast(f32),
    Saturation(f32),
    Hue(i32),
}

impl PhotoMetricDistortion {
    pub fn checked(self) -> Result<Self> {
        require(self.brightness_delta >= 0.0, "brightness_delta", "must not be negative")?;
        require_range("contrast_range", self.contrast_range)?;
        require_range("saturation_range", self.saturation_range)?;
        Ok(self)
    }

    /// Each change with probability 1/2, and contrast before or after the two of colour.
    fn draw(&self, key: Key) -> impl Iterator<Item = Change> {
        let (coins, amounts) = (key.child(0), key.child(1));
        let (light, hue) = (self.brightness_delta, self.hue_delta);
        let mut changes = [
            Change::Brightness(between(amounts, 0, [-light, light]) as f32),
            Change::Contrast(between(amounts, 1, self.contrast_range) as f32),
            Change::Saturation(between(amounts, 2, self.saturation_range) as f32),
            Change::Hue(amounts.below(3, 2 * u64::from(hue) + 1) as i32 - i32::from(hue)),
        ];
        let heads = move |coin| coins.below(coin, 2) == 1;
        if heads(4) {
            changes[1..].rotate_left(1);
        }
        changes.into_iter().zip(0..).filter(move |&(_, coin)| heads(coin)).map(|(change, _)| change)
    }
}

impl Transform for PhotoMetricDistortion {
    fn apply(&self, sample: &mut Sample, key: Key) -> Result<()> {
        let planes = sample.image_mut()?.byte_planes()?;
        self.draw(key).for_each(|change| change.apply(planes));
        Ok(())
    }
}

impl Change {
    fn apply(self, planes: &mut Planes<u8>) {
        match self {
            Self::Brightness(shift) => stretch(&mut planes.values, 1.0, shift),
            Self::Contrast(factor) => stretch(&mut planes.values, factor, 0.0),
            Self::Saturation(factor) => recolour(
                planes,
                #[inline(always)]
                move |colour| saturate(colour, factor),
            ),
            Self::Hue(steps) => {
                let sixths = steps.rem_euclid(180) as f32 / 30.0;
                recolour(
                    planes,
                    #[inline(always)]
                    move |colour| shift_hue(colour, sixths),
                );
            }
        }
    }
}

fn stretch(levels: &mut [u8], factor: f32, shift: f32) {
    vectorised(
        #[inline(always)]
        move || {
            for level in levels {
                let value = lesser(greater(f32::from(*level) * factor + shift, 0.0), 255.0);
                // mmsegmentation truncates here.
                *level = u8::nearest(value.floor());
            }
        },
    );
}

fn recolour(planes: &mut Planes<u8>, change: impl Fn([f32; 3]) -> [f32; 3]) {
    let [blue, green, red] = planes.colours_mut();
    vectorised(
        #[inline(always)]
        move || {
            for ((blue, green), red) in blue.iter_mut().zip(green).zip(red) {
                let [b, g, r] = change([f32::from(*blue), f32::from(*green), f32::from(*red)]);
                (*blue, *green, *red) = (u8::nearest(b), u8::nearest(g), u8::nearest(r));
            }
        },
    );
}

/// Moves each channel away from the brightest, at most until the darkest reaches 0.
#[inline(always)]
fn saturate([b, g, r]: [f32; 3], factor: f32) -> [f32; 3] {
    let (value, chroma) = value_and_chroma([b, g, r]);
    let factor = lesser(factor, value / greater(chroma, 1.0));
    [value - (value - b) * factor, value - (value - g) * factor, value - (value - r) * factor]
}

/// Turns the hue by `sixths` of the circle, from 0 to 6. Angles are kept multiplied by the
/// chroma, which spares a division.
#[inline(always)]
fn shift_hue([b, g, r]: [f32; 3], sixths: f32) -> [f32; 3] {
    let (value, chroma) = value_and_chroma([b, g, r]);
    let beyond_red = if value == g { b - r + 2.0 * chroma } else { r - g + 4.0 * chroma };
    let hue = if value == r { g - b } else { beyond_red } + sixths * chroma;
    let hue = if hue >= 6.0 * chroma { hue - 6.0 * chroma } else { hue };
    // A channel is full within one sixth of its own hue, and falls over the next.
    let channel = |own: f32| {
        let apart = (hue - own * chroma).abs();
        let apart = lesser(apart, 6.0 * chroma - apart);
        value - lesser(greater(apart - chroma, 0.0), chroma)
    };
    [channel(4.0), channel(2.0), channel(0.0)]
}

#[inline(always)]
fn value_and_chroma([b, g, r]: [f32; 3]) -> (f32, f32) {
    let value = greater(greater(b, g), r);
    (value, value - lesser(lesser(b, g), r))
}

// One instruction each; `f32::min` and `max` spend more on NaN, which cannot occur here.
#[inline(always)]
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::segmentation::Size;

    fn changed(colour: [u8; 3], change: Change) -> Vec<u8> {
        let mut planes = Planes { size: Size { height: 1, width: 1 }, values: colour.to_vec() };
        change.apply(&mut planes);
        planes.values
    }

    #[test]
    fn light_changes_clip_and_truncate() {
        assert_eq!(changed([0, 100, 250], Change::Brightness(10.9)), [10, 110, 255]);
        assert_eq!(changed([0, 100, 250], Change::Brightness(-10.1)), [0, 89, 239]);
        assert_eq!(changed([1, 101, 250], Change::Contrast(1.5)), [1, 151, 255]);
    }

    #[test]
    fn saturation_keeps_the_brightest_channel_and_stops_at_full() {
        assert_eq!(changed([100, 150, 200], Change::Saturation(0.5)), [150, 175, 200]);
        assert_eq!(changed([100, 150, 200], Change::Saturation(9.0)), [0, 100, 200]);
        assert_eq!(changed([7, 7, 7], Change::Saturation(1.5)), [7, 7, 7]);
    }

    #[test]
    fn a_third_of_the_hue_circle_passes_each_channel_to_the_next() {
        for draw in 0..500 {
            let [b, g, r, ..] = Key::new(1).bits(draw).to_le_bytes();
            assert_eq!(changed([b, g, r], Change::Hue(0)), [b, g, r]);
            assert_eq!(changed([b, g, r], Change::Hue(60)), [g, r, b]);
            assert_eq!(changed([b, g, r], Change::Hue(-60)), [r, b, g]);
        }
        assert_eq!(changed([0, 0, 240], Change::Hue(15)), [0, 120, 240]);
        assert_eq!(changed([0, 0, 240], Change::Hue(-1)), [8, 0, 240]);
    }

    #[test]
    fn each_change_comes_half_the_time_and_contrast_on_either_side() {
        let step = PhotoMetricDistortion::default();
        let (mut seen, mut contrast_last) = ([0u32; 4], [0u32; 2]);
        for seed in 0..4000 {
            let kinds: Vec<usize> = (step.draw(Key::new(seed)))
                .map(|change| match change {
                    Change::Brightness(-32.0..=32.0) => 0,
                    Change::Contrast(0.5..=1.5) => 1,
                    Change::Saturation(0.5..=1.5) => 2,
                    Change::Hue(-18..=18) => 3,
                    _ => panic!("{change:?} is out of range"),
                })
                .collect();
            kinds.iter().for_each(|&kind| seen[kind] += 1);
            if kinds.len() == 4 {
                assert!(kinds == [0, 1, 2, 3] || kinds == [0, 2, 3, 1], "{kinds:?}");
                contrast_last[usize::from(kinds[3] == 1)] += 1;
            }
        }
        assert!(seen.iter().all(|count| count.abs_diff(2000) < 130), "{seen:?}");
        assert!(contrast_last.iter().all(|count| count.abs_diff(125) < 45), "{contrast_last:?}");
    }
}
