//! One sample's files, and the data set's rules for reading them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::decode::{self, ColourTable, Orientation};
use super::labels::LabelMap;
use super::planes::{Planes, Size};
use crate::dataset::{Error, Result};

/// What to do with a photograph whose EXIF tag says that it is stored rotated or mirrored.
///
/// Some labelling tools draw masks on the rotated picture and some on the stored one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exif {
    /// Follow the mask where its size tells which way it lies, and refuse where it cannot.
    /// An image without a mask is rotated.
    #[default]
    Auto,
    /// Rotate the image, as viewers and OpenCV do.
    Apply,
    /// Keep the image as it is stored, as Pillow does.
    Ignore,
}

#[derive(Debug)]
pub(super) struct ReadRules {
    pub labels: LabelMap,
    pub colours: Option<ColourTable>,
    pub exif: Exif,
    pub test_mode: bool,
}

#[derive(Clone, Debug)]
pub(super) struct SampleFiles {
    pub mask_path: Option<PathBuf>,
    pub rules: Arc<ReadRules>,
}

impl SampleFiles {
    pub fn image(&self, path: &Path) -> Result<Planes<u8>> {
        Ok(match decode::image(path)? {
            (planes, Some(tag)) if self.should_rotate(path, planes.size, tag)? => tag.apply(planes),
            (planes, _) => planes,
        })
    }

    /// The mask, relabelled.
    pub fn mask(&self) -> Result<Planes<u16>> {
        let no_folder = || Error::other("there is no mask to load; set `ann_dir` or `test_mode`");
        let path = self.mask_path.as_ref().ok_or_else(no_folder)?;
        let mut mask = decode::mask(path, self.rules.colours.as_ref())?;
        self.rules.labels.apply(&mut mask.values).map_err(|error| Error::content(path, error))?;
        Ok(mask)
    }

    fn should_rotate(&self, path: &Path, stored: Size, orientation: Orientation) -> Result<bool> {
        match (self.rules.exif, &self.mask_path) {
            (Exif::Ignore, _) => Ok(false),
            (Exif::Apply, _) | (Exif::Auto, None) => Ok(true),
            (Exif::Auto, Some(mask))
                if orientation.transposes() && stored.height != stored.width =>
            {
                Ok(decode::mask(mask, self.rules.colours.as_ref())?.size != stored)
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
