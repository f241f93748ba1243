//! One sample's files, and the data set's rules for reading them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::decode::{self, ColourTable, Orientation};
use super::labels::LabelMap;
use super::planes::{Planes, Size};
use super::{Image, Sample};
use crate::dataset::{Error, Result};

/// What to do with a photograph whose EXIF tag says that it is stored turned or mirrored.
///
/// Some labelling tools draw masks on the turned picture and some on the stored one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exif {
    /// Follow the mask where its size tells which way it lies, and refuse where it cannot.
    /// An image without a mask is turned.
    #[default]
    Auto,
    /// Turn the image, as viewers and OpenCV do.
    Apply,
    /// Keep the image as it is stored, as Pillow does.
    Ignore,
}

#[derive(Debug)]
pub(super) struct Rules {
    pub labels: LabelMap,
    pub colours: Option<ColourTable>,
    pub exif: Exif,
    pub test_mode: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Source {
    pub mask_path: Option<PathBuf>,
    pub rules: Arc<Rules>,
}

impl Source {
    pub fn load_image(&self, sample: &mut Sample) -> Result<()> {
        let path = &sample.meta.path;
        let (mut planes, orientation) = decode::image(path)?;
        if let Some(orientation) = orientation
            && self.should_turn(path, planes.size, orientation)?
        {
            planes = orientation.apply(planes);
        }
        (sample.meta.original_size, sample.meta.unpadded_size) = (planes.size, planes.size);
        sample.image = Some(Image::from_planes(planes));
        self.compare_sizes(sample)
    }

    pub fn load_mask(&self, sample: &mut Sample) -> Result<()> {
        let no_folder = || Error::other("there is no mask to load; set `ann_dir` or `test_mode`");
        let path = self.mask_path.as_ref().ok_or_else(no_folder)?;
        let mut mask = self.stored_mask(path)?;
        self.rules.labels.apply(&mut mask.values).map_err(|error| Error::content(path, error))?;
        sample.mask = Some(mask);
        self.compare_sizes(sample)
    }

    fn stored_mask(&self, path: &Path) -> Result<Planes<u16>> {
        decode::mask(path, self.rules.colours.as_ref())
    }

    fn compare_sizes(&self, sample: &Sample) -> Result<()> {
        if let (Some(_), Some(mask), Some(path)) = (&sample.image, &sample.mask, &self.mask_path)
            && sample.meta.original_size != mask.size
        {
            let (mask, image, name) =
                (mask.size, sample.meta.original_size, sample.meta.path.display());
            let problem = format!("the mask is {mask}, but its image {name} is {image}");
            return Err(Error::content(path, problem));
        }
        Ok(())
    }

    fn should_turn(&self, path: &Path, stored: Size, orientation: Orientation) -> Result<bool> {
        match (self.rules.exif, &self.mask_path) {
            (Exif::Ignore, _) => Ok(false),
            (Exif::Apply, _) | (Exif::Auto, None) => Ok(true),
            (Exif::Auto, Some(mask))
                if orientation.transposes() && stored.height != stored.width =>
            {
                Ok(self.stored_mask(mask)?.size != stored)
            }
            (Exif::Auto, Some(_)) => Err(Error::content(
                path,
                "its EXIF tag turns or mirrors it, and its mask fits either way; set \
                 `exif_orientation` to \"apply\" if masks follow the picture as viewers show it, \
                 or else to \"ignore\"",
            )),
        }
    }
}
