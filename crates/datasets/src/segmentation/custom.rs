//! A folder of images beside a folder of masks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::decode::ColourTable;
use super::files::{ReadRules, SampleFiles};
use super::labels::{DEFAULT_IGNORE_INDEX, LabelMap};
use super::transform::{Pipeline, Transform, Transforms};
use super::{Exif, Sample};
use crate::dataset::config::{class_positions, read_text};
use crate::dataset::listing::{files_below, has_suffix};
use crate::dataset::{Classes, Dataset, Error, Key, Result};

/// The keys of a `CustomDataset` config. Relative paths lie under `data_root`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct CustomDatasetConfig {
    /// Default: the working folder.
    pub data_root: Option<PathBuf>,
    /// The folder of images. Required.
    pub img_dir: Option<PathBuf>,
    /// How an image's name ends. Default `.jpg`.
    pub img_suffix: String,
    /// The folder of masks.
    pub ann_dir: Option<PathBuf>,
    /// What takes the place of `img_suffix` in a mask's name. Default `.png`.
    pub seg_map_suffix: String,
    /// A text file of names without their suffix, one a line. Default: all images in `img_dir`.
    pub split: Option<PathBuf>,
    /// The list of steps. Default: load the image and, if there is one, the mask.
    pub pipeline: Option<Value>,
    /// Whether samples come without their masks.
    pub test_mode: bool,
    /// The label of pixels that count for nothing. Default 255.
    pub ignore_index: u16,
    /// Whether label 0 is ignored and the others move down by one.
    pub reduce_zero_label: bool,
    /// The classes to learn. With `all_classes`, a choice from those, renumbered in this order.
    pub classes: Option<Names>,
    /// Every class in the masks, in label order, after `reduce_zero_label`.
    pub all_classes: Option<Names>,
    /// An RGB colour to draw each class in, for `classes` or for `all_classes`.
    pub palette: Option<Vec<[u8; 3]>>,
    /// For masks saved in colour: the RGB colour of stored label 0, 1, and so on.
    pub mask_colors: Option<Vec<[u8; 3]>>,
    /// For masks saved in colour: the colour of ignored pixels.
    pub ignore_color: Option<[u8; 3]>,
    /// The treatment of photographs that are stored rotated.
    pub exif_orientation: Exif,
}

impl Default for CustomDatasetConfig {
    fn default() -> Self {
        Self {
            data_root: None,
            img_dir: None,
            img_suffix: ".jpg".to_owned(),
            ann_dir: None,
            seg_map_suffix: ".png".to_owned(),
            split: None,
            pipeline: None,
            test_mode: false,
            ignore_index: DEFAULT_IGNORE_INDEX,
            reduce_zero_label: false,
            classes: None,
            all_classes: None,
            palette: None,
            mask_colors: None,
            ignore_color: None,
            exif_orientation: Exif::Auto,
        }
    }
}

/// Class names.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a list of names, or the path of a file of names")]
pub enum Names {
    /// The names themselves.
    List(Vec<String>),
    /// A text file with one on each line.
    File(PathBuf),
}

/// Images and their masks, paired by name and sorted unless a split file gives the order.
///
/// Building one lists the files and opens none of them; [`check`](super::check) does that.
#[derive(Debug)]
pub struct CustomDataset {
    images: Vec<PathBuf>,
    masks: Option<Vec<PathBuf>>,
    classes: Option<Classes>,
    rules: Arc<ReadRules>,
    pipeline: Pipeline,
}

impl CustomDataset {
    /// Lists the files and builds the pipeline from the steps that `transforms` knows.
    ///
    /// # Errors
    /// When a setting is wrong, a listing cannot be read, or there is no image.
    pub fn new(config: CustomDatasetConfig, transforms: &Transforms) -> Result<Self> {
        let loading = match config.ann_dir {
            Some(_) => json!([{"type": "LoadImageFromFile"}, {"type": "LoadAnnotations"}]),
            None => json!([{"type": "LoadImageFromFile"}]),
        };
        let steps = config.pipeline.as_ref().unwrap_or(&loading);
        let pipeline = transforms.build(steps).map_err(|error| error.within("pipeline"))?;
        // mmsegmentation's configs state it in both places; it happens once.
        let reduce_zero_label = config.reduce_zero_label || pipeline.reduces_zero_label();
        let (classes, labels) = config.classes(reduce_zero_label)?;
        let (exif, test_mode) = (config.exif_orientation, config.test_mode);
        let rules = Arc::new(ReadRules { labels, colours: config.colours()?, exif, test_mode });
        let (images, masks) = config.files()?;
        Ok(Self { images, masks, classes, rules, pipeline })
    }

    /// Keeps only the samples at these positions, in this order.
    pub(super) fn keep(&mut self, indices: &[usize]) {
        for paths in self.masks.iter_mut().chain([&mut self.images]) {
            *paths = indices.iter().map(|&index| paths[index].clone()).collect();
        }
    }

    fn unloaded(&self, index: usize) -> Result<(Sample, SampleFiles)> {
        let image = self.images.get(index).ok_or(Error::Index { index, len: self.len() })?;
        let mask_path = self.masks.as_ref().map(|masks| masks[index].clone());
        let sample = Sample::unloaded(image.clone(), self.rules.labels.ignore_index);
        Ok((sample, SampleFiles { mask_path, rules: Arc::clone(&self.rules) }))
    }
}

impl Dataset for CustomDataset {
    type Item = Sample;

    fn len(&self) -> usize {
        self.images.len()
    }

    fn get(&self, index: usize, key: Key) -> Result<Sample> {
        let (mut sample, files) = self.unloaded(index)?;
        sample.files = Some(files);
        self.pipeline.apply(&mut sample, key)?;
        Ok(sample)
    }

    /// The image and its relabelled mask at their stored size, even in test mode.
    fn original(&self, index: usize) -> Result<Sample> {
        let (mut sample, files) = self.unloaded(index)?;
        sample.load_image(&files)?;
        if files.mask_path.is_some() {
            sample.load_mask(&files)?;
        }
        Ok(sample)
    }

    fn name(&self, index: usize) -> String {
        let path = self.images.get(index);
        path.map_or_else(|| format!("sample {index}"), |path| path.display().to_string())
    }

    fn classes(&self) -> Option<&Classes> {
        self.classes.as_ref()
    }
}

impl CustomDatasetConfig {
    fn under_root(&self, path: &Path) -> PathBuf {
        self.data_root.as_deref().unwrap_or(Path::new("")).join(path)
    }

    /// The paths of the images and, if there is a folder of them, the masks.
    fn files(&self) -> Result<(Vec<PathBuf>, Option<Vec<PathBuf>>)> {
        let missing = || Error::config("", "the key `img_dir` is missing");
        let folder = self.under_root(self.img_dir.as_ref().ok_or_else(missing)?);
        let names = match &self.split {
            Some(split) => {
                let stems = read_lines(&self.under_root(split))?;
                stems.into_iter().map(|stem| stem + &self.img_suffix).collect()
            }
            None => find_images(&folder, &self.img_suffix)?,
        };
        let masks = self.ann_dir.as_ref().map(|masks| {
            let masks = self.under_root(masks);
            let stems = names.iter().map(|name| &name[..name.len() - self.img_suffix.len()]);
            stems.map(|stem| masks.join(format!("{stem}{}", self.seg_map_suffix))).collect()
        });
        Ok((names.iter().map(|name| folder.join(name)).collect(), masks))
    }

    fn names(&self, key: &str, names: Option<&Names>) -> Result<Option<Vec<String>>> {
        Ok(match names {
            None => None,
            Some(Names::List(names)) if names.is_empty() => {
                return Err(Error::config(key, "the list is empty"));
            }
            Some(Names::List(names)) => Some(names.clone()),
            // mmsegmentation looks for this one file in the working folder.
            Some(Names::File(path)) if !self.under_root(path).exists() && path.exists() => {
                Some(read_lines(path)?)
            }
            Some(Names::File(path)) => Some(read_lines(&self.under_root(path))?),
        })
    }

    fn classes(&self, reduce_zero_label: bool) -> Result<(Option<Classes>, LabelMap)> {
        let all = self.names("all_classes", self.all_classes.as_ref())?;
        let wanted = self.names("classes", self.classes.as_ref())?;
        let chosen =
            all.as_ref().zip(wanted.as_ref()).map(|(all, wanted)| class_positions(all, wanted));
        let chosen = chosen.transpose()?;
        let stored = all.as_ref().or(wanted.as_ref()).map(Vec::len);
        let labels =
            LabelMap::new(self.ignore_index, reduce_zero_label, stored, chosen.as_deref())?;
        let Some(names) = wanted.or(all) else {
            return match self.palette {
                Some(_) => Err(Error::config("palette", "needs `classes` to name its colours")),
                None => Ok((None, labels)),
            };
        };
        let palette = match (&self.palette, chosen) {
            (Some(palette), Some(chosen)) if Some(palette.len()) == stored => {
                Some(chosen.iter().map(|&class| palette[class]).collect())
            }
            (Some(palette), _) if palette.len() != names.len() => {
                let problem = format!("{} colours for {} classes", palette.len(), names.len());
                return Err(Error::config("palette", problem));
            }
            (palette, _) => palette.clone(),
        };
        Ok((Some(Classes { names, palette }), labels))
    }

    fn colours(&self) -> Result<Option<ColourTable>> {
        let Some(colours) = &self.mask_colors else { return Ok(None) };
        let ignored = self.ignore_color.map(|colour| (colour, self.ignore_index));
        let mut table = ColourTable::new();
        for (colour, label) in colours.iter().copied().zip(0..=u16::MAX).chain(ignored) {
            if table.insert(colour, label).is_some() {
                return Err(Error::config("mask_colors", format!("{colour:?} has two labels")));
            }
        }
        Ok(Some(table))
    }
}

fn read_lines(path: &Path) -> Result<Vec<String>> {
    let text = read_text(path)?;
    let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let lines: Vec<String> = lines.map(str::to_owned).collect();
    if lines.is_empty() { Err(Error::content(path, "the file lists no names")) } else { Ok(lines) }
}

/// The sorted names, relative to `folder`, that end in `suffix` in any letter case.
fn find_images(folder: &Path, suffix: &str) -> Result<Vec<String>> {
    let (names, others): (Vec<_>, Vec<_>) =
        files_below(folder)?.into_iter().partition(|name| has_suffix(name, suffix));
    if names.is_empty() {
        let hint =
            others.first().map(|name| format!("; to use {}, set `img_suffix`", name.display()));
        let problem = format!("no file's name ends in `{suffix}`{}", hint.unwrap_or_default());
        return Err(Error::content(folder, problem));
    }
    let not_text = |name| Error::content(&folder.join(name), "the name is not UTF-8; rename it");
    names.into_iter().map(|name| name.into_os_string().into_string().map_err(not_text)).collect()
}
