//! JPEG images.

use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Orientation, split_channels};
use crate::dataset::{Error, Result};
use crate::segmentation::planes::{Planes, Size};

const END_MARKER: &[u8] = b"\xff\xd9";

pub(super) fn image(bytes: &[u8]) -> Result<(Planes<u8>, Option<Orientation>)> {
    let options = DecoderOptions::default()
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into())
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    // Stray bytes between headers are common and harmless, but outside strict mode a cut-off
    // file decodes to a half-grey picture with no error.
    let lenient = options.set_strict_mode(false);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), lenient);
    decoder.decode_headers().map_err(damaged)?;
    // Some writers leave the end marker off a whole picture. Only in a progressive file does
    // nothing else show whether it was cut off.
    if !bytes.ends_with(END_MARKER) && decoder.buffers_all_coefficients() == Some(false) {
        return image(&[bytes, END_MARKER].concat());
    }
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let size = Size { height, width }.checked()?;
    decoder.set_options(options.set_strict_mode(true));
    let mut planes = Planes::filled(3, size, 0);
    split_channels::<3>(&decoder.decode().map_err(damaged)?, &mut planes, 0);
    Ok((planes, decoder.exif().and_then(|exif| Orientation::from_exif(exif))))
}

fn damaged(error: DecodeErrors) -> Error {
    Error::other(format!("damaged or unsupported JPEG: {}", error.to_string().trim()))
}
