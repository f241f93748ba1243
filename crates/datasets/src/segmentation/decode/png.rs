//! PNG images, and PNG masks, whose stored numbers are the labels: palette, transparency and
//! gamma are left unread.

use std::collections::HashMap;
use std::io::Cursor;

use png::{BitDepth, ColorType, Decoder, DecodingError, OutputInfo, Transformations};

use super::{Orientation, to_planes};
use crate::dataset::{Error, Result};
use crate::segmentation::planes::{Planes, Size};

/// The label of each RGB colour.
pub type ColourTable = HashMap<[u8; 3], u16>;

struct Frame {
    size: Size,
    layout: OutputInfo,
    bytes: Vec<u8>,
    orientation: Option<Orientation>,
}

fn read(file: &[u8], transformations: Transformations) -> Result<Frame> {
    let damaged = |error: DecodingError| Error::other(format!("damaged PNG: {error}"));
    let mut decoder = Decoder::new(Cursor::new(file));
    decoder.set_transformations(transformations);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let (width, height) = decoder.read_header_info().map_err(damaged)?.size();
    let size = Size { height: height as usize, width: width as usize }.checked()?;
    let mut reader = decoder.read_info().map_err(damaged)?;
    let mut bytes = vec![0; reader.output_buffer_size().unwrap_or(0)];
    let layout = reader.next_frame(&mut bytes).map_err(damaged)?;
    if (layout.width, layout.height) != (width, height) {
        return Err(Error::other("damaged PNG: its first frame is smaller than the image"));
    }
    let orientation = reader.info().exif_metadata.as_deref().and_then(Orientation::from_exif);
    Ok(Frame { size, layout, bytes, orientation })
}

pub(super) fn image(file: &[u8]) -> Result<(Planes<u8>, Option<Orientation>)> {
    let frame = read(file, Transformations::normalize_to_color8())?;
    let split = match frame.layout.color_type.samples() {
        1 => to_planes::<1>,
        2 => to_planes::<2>,
        3 => to_planes::<3>,
        _ => to_planes::<4>,
    };
    Ok((split(frame.size, &frame.bytes), frame.orientation))
}

pub(super) fn mask(file: &[u8], colours: Option<&ColourTable>) -> Result<Planes<u16>> {
    let Frame { size, layout, bytes, .. } = read(file, Transformations::IDENTITY)?;
    let samples = layout.color_type.samples();
    let values = match (layout.color_type, layout.bit_depth) {
        (ColorType::Rgb | ColorType::Rgba, BitDepth::Eight) if let Some(colours) = colours => {
            look_up(bytes.chunks_exact(samples), colours, size)?
        }
        (ColorType::Rgb | ColorType::Rgba, _) => {
            return Err(Error::other(
                "the mask holds colours, not labels; save it as a palette or grey PNG, or list \
                 each label's 8-bit colour in `mask_colors`",
            ));
        }
        (_, BitDepth::Sixteen) => {
            bytes.as_chunks().0.iter().step_by(samples).map(|&b| u16::from_be_bytes(b)).collect()
        }
        (ColorType::GrayscaleAlpha, _) => bytes.iter().step_by(2).map(|&b| b.into()).collect(),
        (_, BitDepth::Eight) => bytes.iter().map(|&byte| byte.into()).collect(),
        (_, depth) => unpack(&bytes, layout.line_size, depth as usize, size),
    };
    Ok(Planes { size, values })
}

/// Pixels of 1, 2 or 4 bits fill a byte from its high end, and each row starts on a new byte.
fn unpack(bytes: &[u8], row_bytes: usize, bits: usize, size: Size) -> Vec<u16> {
    let mut labels = Vec::with_capacity(size.area());
    for row in bytes.chunks_exact(row_bytes) {
        let label = |bit: usize| u16::from((row[bit / 8] << (bit % 8)) >> (8 - bits));
        labels.extend((0..size.width).map(|column| label(column * bits)));
    }
    labels
}

fn look_up<'a>(
    pixels: impl Iterator<Item = &'a [u8]>,
    colours: &ColourTable,
    size: Size,
) -> Result<Vec<u16>> {
    let mut labels = Vec::with_capacity(size.area());
    let mut previous = None;
    for pixel in pixels {
        let colour = [pixel[0], pixel[1], pixel[2]];
        let repeated = labels.last().filter(|_| previous == Some(colour));
        let Some(&label) = repeated.or_else(|| colours.get(&colour)) else {
            let (row, column) = (labels.len() / size.width, labels.len() % size.width);
            return Err(Error::other(format!(
                "the colour {colour:?} at row {row}, column {column} is neither in `mask_colors` \
                 nor the `ignore_color`"
            )));
        };
        labels.push(label);
        previous = Some(colour);
    }
    Ok(labels)
}
