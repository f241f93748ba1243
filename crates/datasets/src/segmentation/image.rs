//! A colour image on its way through a pipeline.

use ndarray::{Array3, ArrayView3, ArrayViewMut3};

use super::planes::{Planes, Size, fill_margin};
use super::simd::vectorised;
use crate::dataset::{Error, Result};

/// Three channels, BGR until `Normalize` reorders them; bytes until it makes them floats.
#[derive(Clone, Debug)]
pub struct Image(Pixels);

#[derive(Clone, Debug)]
enum Pixels {
    Bytes(Planes<u8>),
    Floats(Planes<f32>),
    /// Normalised and perhaps padded, but not yet computed. Floats are four times the size, so
    /// they are best written once, straight into the batch.
    Deferred {
        bytes: Planes<u8>,
        scaling: Scaling,
        size: Size,
        fill: f32,
    },
}

/// Output channel `c` is `(input[source[c]] - mean[c]) * factor[c]`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scaling {
    pub source: [usize; 3],
    pub mean: [f32; 3],
    pub factor: [f32; 3],
}

impl Scaling {
    const NONE: Self = Self { source: [0, 1, 2], mean: [0.0; 3], factor: [1.0; 3] };

    fn write<T: Copy + Into<f32>>(&self, planes: &Planes<T>, size: Size, out: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                for to in 0..3 {
                    let (mean, factor) = (self.mean[to], self.factor[to]);
                    let scale = |value: T| (value.into() - mean) * factor;
                    planes.write_channel(self.source[to], size, out, to, scale);
                }
            },
        );
    }
}

/// An image's values, for steps that work on either type.
pub(super) enum Levels<'a> {
    Bytes(&'a mut Planes<u8>),
    Floats(&'a mut Planes<f32>),
}

impl Image {
    /// Copies a height x width x 3 array of BGR bytes.
    ///
    /// # Errors
    /// When it has another number of channels, or no pixels.
    pub fn from_bytes(pixels: ArrayView3<'_, u8>) -> Result<Self> {
        planes_of(pixels).map(Self::from_planes)
    }

    /// Copies a height x width x 3 array of floats.
    ///
    /// # Errors
    /// When it has another number of channels, or no pixels.
    pub fn from_floats(pixels: ArrayView3<'_, f32>) -> Result<Self> {
        Ok(Self(Pixels::Floats(planes_of(pixels)?)))
    }

    pub(super) fn from_planes(planes: Planes<u8>) -> Self {
        Self(Pixels::Bytes(planes))
    }

    /// Height and width.
    pub fn size(&self) -> Size {
        match &self.0 {
            Pixels::Bytes(planes) => planes.size,
            Pixels::Floats(planes) => planes.size,
            Pixels::Deferred { size, .. } => *size,
        }
    }

    /// The bytes, indexed by row, column and channel.
    ///
    /// # Errors
    /// When the image has become floats.
    pub fn bytes_mut(&mut self) -> Result<ArrayViewMut3<'_, u8>> {
        self.byte_planes().map(channels_last)
    }

    /// The values as floats, indexed by row, column and channel. The image stays floats.
    pub fn floats_mut(&mut self) -> ArrayViewMut3<'_, f32> {
        channels_last(self.float_planes())
    }

    /// A copy as channel x height x width floats, the layout that it has in a batch.
    pub fn to_array(&self) -> Array3<f32> {
        self.to_floats().into_array()
    }

    pub(super) fn byte_planes(&mut self) -> Result<&mut Planes<u8>> {
        match &mut self.0 {
            Pixels::Bytes(planes) => Ok(planes),
            _ => Err(Error::other("the image is no longer bytes; put this step before Normalize")),
        }
    }

    fn float_planes(&mut self) -> &mut Planes<f32> {
        if !matches!(self.0, Pixels::Floats(_)) {
            self.0 = Pixels::Floats(self.to_floats());
        }
        let Pixels::Floats(planes) = &mut self.0 else { unreachable!("just converted") };
        planes
    }

    pub(super) fn levels(&mut self) -> Levels<'_> {
        match self.0 {
            Pixels::Bytes(ref mut planes) => Levels::Bytes(planes),
            _ => Levels::Floats(self.float_planes()),
        }
    }

    pub(super) fn normalise(&mut self, scaling: Scaling) {
        let size = self.size();
        self.0 = if let Pixels::Bytes(planes) = &mut self.0 {
            let bytes = Planes { size, values: std::mem::take(&mut planes.values) };
            Pixels::Deferred { bytes, scaling, size, fill: 0.0 }
        } else {
            let mut scaled = Planes::filled(3, size, 0.0);
            scaling.write(self.float_planes(), size, &mut scaled.values);
            Pixels::Floats(scaled)
        };
    }

    pub(super) fn pad(&mut self, padded: Size, value: f32) {
        match &mut self.0 {
            Pixels::Bytes(planes) => planes.pad(padded, value.round() as u8),
            Pixels::Deferred { bytes, size, fill, .. } if bytes.size == *size => {
                (*size, *fill) = (padded, value);
            }
            _ => self.float_planes().pad(padded, value),
        }
    }

    fn to_floats(&self) -> Planes<f32> {
        let mut floats = Planes::filled(3, self.size(), 0.0);
        self.write(self.size(), &mut floats.values);
        floats
    }

    /// Overwrites three planes of `outer` size: the image at the top left, and 0 elsewhere.
    pub(super) fn write(&self, outer: Size, out: &mut [f32]) {
        match &self.0 {
            Pixels::Bytes(planes) => Scaling::NONE.write(planes, outer, out),
            Pixels::Floats(planes) => Scaling::NONE.write(planes, outer, out),
            Pixels::Deferred { bytes, scaling, fill, .. } => {
                scaling.write(bytes, outer, out);
                fill_margin(out, outer, bytes.size, *fill);
            }
        }
        fill_margin(out, outer, self.size(), 0.0);
    }
}

fn planes_of<T: Copy>(pixels: ArrayView3<'_, T>) -> Result<Planes<T>> {
    let (height, width, 3) = pixels.dim() else {
        let shape = pixels.shape();
        return Err(Error::other(format!("an image is height x width x 3, not {shape:?}")));
    };
    let size = Size { height, width }.checked()?;
    Ok(Planes { size, values: pixels.permuted_axes([2, 0, 1]).iter().copied().collect() })
}

fn channels_last<T: Copy>(planes: &mut Planes<T>) -> ArrayViewMut3<'_, T> {
    let view = ArrayViewMut3::from_shape(planes.shape(), &mut planes.values);
    view.expect("the shape is the values' own").permuted_axes([1, 2, 0])
}
