//! Rotating by a random angle: the image bilinearly, the mask by its nearest label.

use serde::Deserialize;

use super::{OneOrMany, Transform, between, require, require_probability};
use crate::dataset::{Key, Result};
use crate::segmentation::image::Levels;
use crate::segmentation::planes::{Level, Planes, Size};
use crate::segmentation::sample::{Geometry, Sample};

#[derive(Deserialize)]
pub(super) struct RandomRotate {
    prob: f64,
    /// Clockwise; one number `d` stands for `[-d, d]`.
    degree: OneOrMany<f64>,
    #[serde(default)]
    pad_val: f32,
    seg_pad_val: Option<u16>,
    /// x and y.
    center: Option<[f64; 2]>,
    /// Whether the result grows to hold the corners.
    #[serde(default)]
    auto_bound: bool,
}

impl RandomRotate {
    pub fn checked(self) -> Result<Self> {
        require_probability(self.prob)?;
        require(self.degrees().is_some(), "degree", "give a positive number, or [low, high]")?;
        require(
            !self.auto_bound || self.center.is_none(),
            "center",
            "conflicts with `auto_bound`",
        )?;
        Ok(self)
    }

    fn degrees(&self) -> Option<[f64; 2]> {
        match *self.degree.as_slice() {
            [most] if most > 0.0 => Some([-most, most]),
            [one, other] => Some([one, other]),
            _ => None,
        }
    }

    fn rotation(&self, from: Size, degrees: f64) -> Result<Rotation> {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let (width, height) = (from.width as f64, from.height as f64);
        let centre = self.center.unwrap_or([(width - 1.0) / 2.0, (height - 1.0) / 2.0]);
        let (mut to, mut new_centre) = (from, centre);
        if self.auto_bound {
            let bound = |along: f64, across: f64| along * cos.abs() + across * sin.abs();
            let sides = [bound(width, height), bound(height, width)];
            new_centre = sides.map(|side| (side - 1.0) / 2.0);
            to = Size { width: sides[0].round() as usize, height: sides[1].round() as usize };
        }
        let origin = [
            centre[0] - cos * new_centre[0] - sin * new_centre[1],
            centre[1] + sin * new_centre[0] - cos * new_centre[1],
        ];
        Ok(Rotation { to: to.checked()?, origin, sin, cos })
    }
}

impl Transform for RandomRotate {
    fn apply(&self, sample: &mut Sample, key: Key) -> Result<()> {
        let size = sample.size_before(Geometry::Moved)?;
        let Some(degrees) = self.degrees().filter(|_| key.unit(0) < self.prob) else {
            return Ok(());
        };
        let rotation = self.rotation(size, between(key, 1, degrees))?;
        match sample.image_mut()?.levels() {
            Levels::Bytes(planes) => *planes = rotation.image(planes, self.pad_val.round() as u8),
            Levels::Floats(planes) => *planes = rotation.image(planes, self.pad_val),
        }
        if let Some(mask) = &mut sample.mask {
            *mask = rotation.mask(mask, self.seg_pad_val.unwrap_or(sample.meta.ignore_index));
        }
        sample.meta.unpadded_size = rotation.to;
        Ok(())
    }
}

/// Where each new pixel comes from.
struct Rotation {
    to: Size,
    /// The source of the top left pixel.
    origin: [f64; 2],
    sin: f64,
    cos: f64,
}

/// Places are fixed-point numbers, so that a shift gives the pixel and the low bits the weight.
const FRACTION_BITS: u32 = 32;

impl Rotation {
    /// Calls `visit` with each new pixel's number and the x and y that it comes from.
    #[inline(always)]
    fn for_each(&self, offset: f64, mut visit: impl FnMut(usize, i64, i64)) {
        let fixed = |value: f64| (value * (1u64 << FRACTION_BITS) as f64).round() as i64;
        let (step_x, step_y) = (fixed(self.cos), fixed(-self.sin));
        for row in 0..self.to.height {
            let mut x = fixed(self.origin[0] + self.sin * row as f64 + offset);
            let mut y = fixed(self.origin[1] + self.cos * row as f64 + offset);
            for at in row * self.to.width..(row + 1) * self.to.width {
                visit(at, x, y);
                (x, y) = (x.wrapping_add(step_x), y.wrapping_add(step_y));
            }
        }
    }

    fn mask(&self, mask: &Planes<u16>, fill: u16) -> Planes<u16> {
        let mut rotated = Planes::filled(1, self.to, fill);
        self.for_each(0.5, |at, x, y| {
            let (x, y) = ((x >> FRACTION_BITS) as usize, (y >> FRACTION_BITS) as usize);
            if x < mask.size.width && y < mask.size.height {
                rotated.values[at] = mask.values[y * mask.size.width + x];
            }
        });
        rotated
    }

    fn image<T: Level>(&self, image: &Planes<T>, fill: T) -> Planes<T> {
        // With a border of one pixel, edges blend into the fill by the same arithmetic as the
        // rest; with the channels side by side, one vector operation serves all three.
        let Size { height, width } = image.size;
        let stride = width + 2;
        let mut framed = vec![[fill.into(); 4]; stride * (height + 2)];
        for (row, out) in (0..height).zip(framed[stride + 1..].chunks_mut(stride)) {
            let [blue, green, red] = [0, 1, 2].map(|channel| image.row(channel, row));
            for (((out, &b), &g), &r) in out.iter_mut().zip(blue).zip(green).zip(red) {
                *out = [b.into(), g.into(), r.into(), 0.0];
            }
        }
        let mut rotated = Planes::filled(3, self.to, fill);
        let [blue, green, red] = rotated.colours_mut();
        self.for_each(1.0, |at, x, y| {
            let (column, row) = ((x >> FRACTION_BITS) as usize, (y >> FRACTION_BITS) as usize);
            if column <= width && row <= height {
                let weight = |place: i64| place as u32 as f32 / (1u64 << FRACTION_BITS) as f32;
                let near = &framed[row * stride + column..][..stride + 2];
                let upper = blend(near[0], near[1], weight(x));
                let lower = blend(near[stride], near[stride + 1], weight(x));
                [blue[at], green[at], red[at], _] = blend(upper, lower, weight(y)).map(T::nearest);
            }
        });
        rotated
    }
}

#[inline(always)]
fn blend(a: [f32; 4], b: [f32; 4], weight: f32) -> [f32; 4] {
    std::array::from_fn(|lane| a[lane] + (b[lane] - a[lane]) * weight)
}
