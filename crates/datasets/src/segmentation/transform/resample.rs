//! Any window of a resized sample, computed without the rest: the image bilinearly with no
//! smoothing, as OpenCV does, and the mask by its nearest label.

use std::ops::Range;

use serde::Deserialize;

use crate::dataset::Result;
use crate::segmentation::Sample;
use crate::segmentation::image::Levels;
use crate::segmentation::labels::LabelCounts;
use crate::segmentation::planes::{Level, Planes, Size, Window};
use crate::segmentation::simd::{Blend, LANES, blend_neighbours, vectorised};

/// Which stored label a resized mask takes. From 5 pixels to 3, `Center` picks 0, 2, 4 and
/// `Floor` picks 0, 1, 3.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Nearest {
    /// The one under the pixel's centre, which lines up with the image.
    #[default]
    Center,
    /// The one under its top left corner: OpenCV's rule, and so mmsegmentation's.
    Floor,
}

impl Nearest {
    fn sources(self, from: usize, to: usize, wanted: Range<usize>) -> Vec<usize> {
        // OpenCV's own rounding, which decides the pixels that fall on an edge.
        let step = 1.0 / (to as f64 / from as f64);
        let source = |at: usize| match self {
            Self::Center => ((2 * at as u64 + 1) * from as u64 / (2 * to as u64)) as usize,
            Self::Floor => ((at as f64 * step) as usize).min(from - 1),
        };
        wanted.map(source).collect()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Resizing {
    pub from: Size,
    pub to: Size,
    pub nearest: Nearest,
}

impl Resizing {
    pub fn none(size: Size) -> Self {
        Self { from: size, to: size, nearest: Nearest::Center }
    }

    /// Replaces the sample by `window` of its resized self.
    pub fn keep(self, sample: &mut Sample, window: &Window) -> Result<()> {
        sample.meta.unpadded_size = window.size();
        if self.from == self.to && window.size() == self.to {
            return Ok(());
        }
        match sample.image_mut()?.levels() {
            Levels::Bytes(planes) => *planes = self.image(planes, window),
            Levels::Floats(planes) => *planes = self.image(planes, window),
        }
        if let Some(mask) = &mut sample.mask {
            *mask = self.mask(mask, window);
        }
        Ok(())
    }

    /// Counts the labels in `window` of the resized mask, from the stored pixels and the number
    /// of times that each is copied.
    pub fn count_labels(self, mask: &Planes<u16>, window: &Window) -> LabelCounts {
        let (rows, columns) = self.mask_sources(window);
        let span = columns[0]..columns[columns.len() - 1] + 1;
        let mut copies_before = vec![0u64; span.len() + 1];
        columns.iter().for_each(|column| copies_before[column - span.start + 1] += 1);
        (1..copies_before.len()).for_each(|at| copies_before[at] += copies_before[at - 1]);
        let mut tally = LabelCounts::default();
        for copies in rows.chunk_by(|a, b| a == b) {
            tally.add_runs(&mask.row(0, copies[0])[span.clone()], |run| {
                (copies_before[run.end] - copies_before[run.start]) * copies.len() as u64
            });
        }
        tally
    }

    fn mask_sources(self, window: &Window) -> (Vec<usize>, Vec<usize>) {
        let Self { from, to, nearest } = self;
        let rows = nearest.sources(from.height, to.height, window.rows.clone());
        (rows, nearest.sources(from.width, to.width, window.columns.clone()))
    }

    fn mask(self, mask: &Planes<u16>, window: &Window) -> Planes<u16> {
        if self.from == self.to {
            return mask.crop(window);
        }
        let (rows, columns) = self.mask_sources(window);
        let mut values = Vec::with_capacity(window.size().area());
        for copies in rows.chunk_by(|a, b| a == b) {
            let (row, start) = (mask.row(0, copies[0]), values.len());
            values.extend(columns.iter().map(|&column| row[column]));
            (1..copies.len()).for_each(|_| values.extend_from_within(start..start + columns.len()));
        }
        Planes { size: window.size(), values }
    }

    fn image<T: Level>(self, image: &Planes<T>, window: &Window) -> Planes<T> {
        if self.from == self.to {
            return image.crop(window);
        }
        let rows = taps(self.from.height, self.to.height, window.rows.clone());
        let mut row_resizer =
            RowResizer::new(self.from.width, self.to.width, window.columns.clone());
        let size = window.size();
        let mut resized = Planes::filled(3, size, T::default());
        // The two stored rows that an output row lies between, already at the new width.
        let mut upper = (usize::MAX, vec![[0.0; LANES]; size.width.div_ceil(LANES)]);
        let mut lower = upper.clone();
        vectorised(
            #[inline(always)]
            || {
                for (channel, plane) in resized.colours_mut().into_iter().enumerate() {
                    (upper.0, lower.0) = (usize::MAX, usize::MAX);
                    for (tap, out) in rows.iter().zip(plane.chunks_exact_mut(size.width)) {
                        if lower.0 == tap.first {
                            std::mem::swap(&mut upper, &mut lower);
                        }
                        let second = (tap.first + 1).min(self.from.height - 1);
                        for (held, row) in [(&mut upper, tap.first), (&mut lower, second)] {
                            if std::mem::replace(&mut held.0, row) != row {
                                row_resizer.resize(image.row(channel, row), &mut held.1);
                            }
                        }
                        let (above, below) = (upper.1.as_flattened(), lower.1.as_flattened());
                        let weight = tap.weight;
                        for ((out, &a), &b) in out.iter_mut().zip(above).zip(below) {
                            *out = T::nearest(a + (b - a) * weight);
                        }
                    }
                }
            },
        );
        resized
    }
}

/// A new pixel lies `weight` of the way from stored pixel `first` to the next.
struct Tap {
    first: usize,
    weight: f32,
}

fn taps(from: usize, to: usize, wanted: Range<usize>) -> Vec<Tap> {
    let step = from as f64 / to as f64;
    let tap = |at: usize| {
        let place = ((at as f64 + 0.5) * step - 0.5).clamp(0.0, (from - 1) as f64);
        Tap { first: place as usize, weight: place.fract() as f32 }
    };
    wanted.map(tap).collect()
}

/// Brings stored rows to the new width.
struct RowResizer {
    start: usize,
    blocks: Vec<Blend>,
    /// The stored pixels that the blocks read, from `start`, as floats. Any past the row's end
    /// stay 0 and have no weight.
    levels: Vec<f32>,
}

impl RowResizer {
    fn new(from: usize, to: usize, wanted: Range<usize>) -> Self {
        let taps = taps(from, to, wanted);
        let start = taps[0].first;
        let block = |taps: &[Tap]| {
            let tap = |lane: usize| &taps[lane.min(taps.len() - 1)];
            Blend {
                base: taps[0].first - start,
                offsets: std::array::from_fn(|lane| (tap(lane).first - taps[0].first) as u32),
                weights: std::array::from_fn(|lane| tap(lane).weight),
            }
        };
        let levels = vec![0.0; taps[taps.len() - 1].first - start + Blend::REACH];
        Self { start, blocks: taps.chunks(LANES).map(block).collect(), levels }
    }

    #[inline(always)]
    fn resize<T: Level>(&mut self, row: &[T], out: &mut [[f32; LANES]]) {
        for (level, &value) in self.levels.iter_mut().zip(&row[self.start..]) {
            *level = value.into();
        }
        blend_neighbours(&self.levels, &self.blocks, out);
    }
}
