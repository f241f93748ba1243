//! Folders of images and label masks, with mmsegmentation's config keys and pipeline steps.
//!
//! A [`CustomDataset`] lists the files, its [`transform::Pipeline`] turns each pair into a
//! [`Sample`], and a loader collates samples into a [`Batch`]. [`check`] opens them all.

mod batch;
mod check;
mod custom;
mod decode;
mod files;
mod image;
mod image_folder;
mod labels;
mod mmseg1;
mod planes;
mod presets;
mod sample;
mod simd;
pub mod transform;

pub use batch::{Batch, SpareBuffers};
pub use check::{Report, check};
pub use custom::{CustomDataset, CustomDatasetConfig, Names};
pub use decode::{read_image, read_mask};
pub use files::Exif;
pub use image::Image;
pub use image_folder::image_folder;
pub use planes::{MAX_PIXELS, Size};
pub use presets::{build_dataset, registry};
pub use sample::{Meta, Sample};
