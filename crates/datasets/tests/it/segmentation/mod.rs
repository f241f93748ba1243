//! Folders of images and masks.

mod config;
mod decode;
mod folder;
mod labels;
mod loading;
mod mmseg1;
mod peers;
mod transforms;
