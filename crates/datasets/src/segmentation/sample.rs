//! An image with its mask, and what has been done to them.

use std::path::PathBuf;

use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use super::Image;
use super::labels::DEFAULT_IGNORE_INDEX;
use super::planes::{Planes, Size};
use super::source::Source;
use super::transform::Direction;
use crate::dataset::{Error, Result};

/// What is needed to carry a prediction back to the stored image.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Meta {
    /// The image's file.
    pub path: PathBuf,
    /// Its size when loaded.
    pub original_size: Size,
    /// Its size before padding, which lies below and to the right.
    pub unpadded_size: Size,
    /// The flips that were applied, in order.
    pub flips: Vec<Direction>,
    /// The label of pixels that count for nothing, padding among them.
    pub ignore_index: u16,
}

/// An image and, unless the data set has no labels or is in test mode, its mask.
#[derive(Clone, Debug)]
pub struct Sample {
    /// Where it came from and how it has changed.
    pub meta: Meta,
    pub(super) source: Option<Source>,
    pub(super) image: Option<Image>,
    pub(super) mask: Option<Planes<u16>>,
    /// Whether pixels have changed place, so that a mask loaded now would not line up.
    pub(super) moved: bool,
    /// Whether the mask keeps its stored size beside a resized image, as 1.x evaluates.
    pub(super) mask_is_stored: bool,
}

impl Sample {
    /// A sample from pixels that are already in memory. `path` names it in errors.
    ///
    /// # Errors
    /// When the mask has another size than the image.
    pub fn new(path: impl Into<PathBuf>, image: Image, mask: Option<Array2<u16>>) -> Result<Self> {
        let mut sample = Self::unloaded(path.into(), DEFAULT_IGNORE_INDEX);
        sample.meta.original_size = image.size();
        sample.replace(image, mask)?;
        Ok(sample)
    }

    pub(super) fn unloaded(path: PathBuf, ignore_index: u16) -> Self {
        let (original_size, unpadded_size) = Default::default();
        let meta = Meta { path, original_size, unpadded_size, flips: Vec::new(), ignore_index };
        Self { meta, source: None, image: None, mask: None, moved: false, mask_is_stored: false }
    }

    /// Puts in a new image and mask, as a step that changes their size must.
    ///
    /// # Errors
    /// When the mask has another size than the image.
    pub fn replace(&mut self, image: Image, mask: Option<Array2<u16>>) -> Result<()> {
        let mask = mask.map(|mask| Planes {
            size: Size { height: mask.nrows(), width: mask.ncols() },
            values: mask.iter().copied().collect(),
        });
        agreed_size(&image, mask.as_ref())?;
        self.meta.unpadded_size = image.size();
        self.mask_is_stored = false;
        (self.image, self.mask, self.moved) = (Some(image), mask, true);
        Ok(())
    }

    /// The image.
    ///
    /// # Errors
    /// When no step has loaded it.
    pub fn image(&self) -> Result<&Image> {
        self.image.as_ref().ok_or_else(not_loaded)
    }

    /// The image, to change its values.
    ///
    /// # Errors
    /// When no step has loaded it.
    pub fn image_mut(&mut self) -> Result<&mut Image> {
        self.image.as_mut().ok_or_else(not_loaded)
    }

    /// The labels, by row and column.
    pub fn mask(&self) -> Option<ArrayView2<'_, u16>> {
        let Planes { size, values } = self.mask.as_ref()?;
        ArrayView2::from_shape((size.height, size.width), values).ok()
    }

    /// The labels, to change them.
    pub fn mask_mut(&mut self) -> Option<ArrayViewMut2<'_, u16>> {
        let Planes { size, values } = self.mask.as_mut()?;
        ArrayViewMut2::from_shape((size.height, size.width), values).ok()
    }

    /// The size of the image, and of the mask unless that was loaded after a resize.
    ///
    /// # Errors
    /// When no step has loaded the image, or one has resized it without the mask.
    pub fn size(&self) -> Result<Size> {
        agreed_size(self.image()?, self.mask.as_ref().filter(|_| !self.mask_is_stored))
    }

    /// [`size`](Self::size), for a step that may move pixels.
    pub(super) fn size_before_moving(&mut self) -> Result<Size> {
        if self.mask_is_stored {
            return Err(Error::other(
                "the mask was loaded after a resize, and cannot move with the image",
            ));
        }
        self.moved = true;
        self.size()
    }
}

fn agreed_size(image: &Image, mask: Option<&Planes<u16>>) -> Result<Size> {
    match (image.size(), mask.map(|mask| mask.size)) {
        (image, Some(mask)) if mask != image => {
            Err(Error::other(format!("the image is {image}, but its mask is {mask}")))
        }
        (size, _) => Ok(size),
    }
}

fn not_loaded() -> Error {
    Error::other("no image has been loaded; start the pipeline with LoadImageFromFile")
}
