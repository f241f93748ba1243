//! An image with its mask, and what has been done to them.

use std::path::PathBuf;

use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use super::Image;
use super::files::SampleFiles;
use super::labels::DEFAULT_IGNORE_INDEX;
use super::planes::{Direction, Planes, Size};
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
    pub(super) files: Option<SampleFiles>,
    pub(super) image: Option<Image>,
    pub(super) mask: Option<Planes<u16>>,
    /// The greatest change that the steps so far may have made.
    pub(super) geometry: Geometry,
    /// Whether the mask was loaded after a resize and keeps its stored size, as in 1.x evaluation.
    pub(super) mask_is_stored: bool,
}

/// How an image's pixels relate to those of its file, which decides whether its mask can be loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Geometry {
    Original,
    /// Resized or padded, so a prediction can still be scaled back to the stored mask.
    Rescaled,
    /// Cropped, flipped, rotated, or replaced by a user's step.
    Moved,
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
        let geometry = Geometry::Original;
        Self { meta, files: None, image: None, mask: None, geometry, mask_is_stored: false }
    }

    pub(super) fn load_image(&mut self, files: &SampleFiles) -> Result<()> {
        let planes = files.image(&self.meta.path)?;
        (self.meta.original_size, self.meta.unpadded_size) = (planes.size, planes.size);
        self.image = Some(Image::from_planes(planes));
        self.compare_stored_sizes(files)
    }

    pub(super) fn load_mask(&mut self, files: &SampleFiles) -> Result<()> {
        self.mask = Some(files.mask()?);
        self.compare_stored_sizes(files)
    }

    fn compare_stored_sizes(&self, files: &SampleFiles) -> Result<()> {
        let Meta { path, original_size, .. } = &self.meta;
        match (&self.image, &self.mask, &files.mask_path) {
            (Some(_), Some(Planes { size, .. }), Some(mask_path)) if size != original_size => {
                let name = path.display();
                let problem =
                    format!("the mask is {size}, but its image {name} is {original_size}");
                Err(Error::content(mask_path, problem))
            }
            _ => Ok(()),
        }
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
        (self.image, self.mask, self.geometry) = (Some(image), mask, Geometry::Moved);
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

    /// [`size`](Self::size), for a step that is about to make this change to the image and the mask.
    pub(super) fn size_before(&mut self, change: Geometry) -> Result<Size> {
        if self.mask_is_stored {
            return Err(Error::other("the mask was loaded after a resize; load it before"));
        }
        self.geometry = self.geometry.max(change);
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
