//! JPEG and PNG files to pixels. The format is told by a file's first bytes, not by its name.

mod jpeg;
mod orientation;
mod png;

use std::path::Path;

use ndarray::{Array2, Axis};

pub(super) use self::orientation::Orientation;
pub(super) use self::png::ColourTable;
use super::Image;
use super::planes::Planes;
use super::simd::vectorised;
use crate::dataset::{Error, Result};

const JPEG_MAGIC: &[u8] = b"\xff\xd8\xff";
const PNG_MAGIC: &[u8] = b"\x89PNG";

/// Reads a JPEG or PNG as BGR bytes, rotated as its EXIF tag says. Grey is repeated in each
/// channel, transparency is dropped, and 16-bit channels keep their high byte.
///
/// # Errors
/// When the file is missing, damaged, of another format, or above [`MAX_PIXELS`](super::MAX_PIXELS).
pub fn read_image(path: impl AsRef<Path>) -> Result<Image> {
    Ok(Image::from_planes(match image(path.as_ref())? {
        (planes, Some(orientation)) => orientation.apply(planes),
        (planes, None) => planes,
    }))
}

/// Reads a PNG's palette indices or grey values as labels, unscaled, at any bit depth.
///
/// # Errors
/// As for [`read_image`], and when the file is a JPEG or holds colours.
pub fn read_mask(path: impl AsRef<Path>) -> Result<Array2<u16>> {
    Ok(mask(path.as_ref(), None)?.into_array().remove_axis(Axis(0)))
}

pub(super) fn image(path: &Path) -> Result<(Planes<u8>, Option<Orientation>)> {
    decode_file(path, |bytes| match bytes {
        _ if bytes.starts_with(JPEG_MAGIC) => jpeg::image(bytes),
        _ if bytes.starts_with(PNG_MAGIC) => png::image(bytes),
        _ => Err(Error::other("not a JPEG or PNG image; convert it to one")),
    })
}

pub(super) fn mask(path: &Path, colours: Option<&ColourTable>) -> Result<Planes<u16>> {
    decode_file(path, |bytes| match bytes {
        _ if bytes.starts_with(PNG_MAGIC) => png::mask(bytes, colours),
        _ if bytes.starts_with(JPEG_MAGIC) => {
            Err(Error::other("a JPEG's compression alters labels; export the masks as PNG"))
        }
        _ => Err(Error::other("not a PNG image; export the masks as PNG")),
    })
}

fn decode_file<T>(path: &Path, decode: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let bytes = std::fs::read(path).map_err(|cause| Error::io(path, cause))?;
    decode(&bytes).map_err(|problem| Error::content(path, problem))
}

/// Splits pixels of `N` bytes into the blue, green and red planes, from `first_row` on. With `N`
/// below 3 they are grey.
fn split_channels<const N: usize>(interleaved: &[u8], planes: &mut Planes<u8>, first_row: usize) {
    let start = first_row * planes.size.width;
    let [blue, green, red] = planes.colours_mut().map(|plane| &mut plane[start..]);
    vectorised(
        #[inline(always)]
        move || {
            let (pixels, _) = interleaved.as_chunks::<N>();
            let len = pixels.len().min(blue.len()).min(green.len()).min(red.len());
            for at in 0..len {
                let channel = |index: usize| pixels[at][if N < 3 { 0 } else { index }];
                (red[at], green[at], blue[at]) = (channel(0), channel(1), channel(2));
            }
        },
    );
}
