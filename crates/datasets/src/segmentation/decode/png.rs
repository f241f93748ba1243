//! PNG images, and PNG masks, whose stored numbers are the labels: palette, transparency and
//! gamma are left unread.

use std::collections::HashMap;
use std::io::Cursor;

use png::{BitDepth, ColorType, Decoder, Reader, Transformations};

use super::{Orientation, split_channels};
use crate::dataset::{Error, Result};
use crate::segmentation::planes::{Planes, Size};

/// The label of each RGB colour.
pub type ColourTable = HashMap<[u8; 3], u16>;

struct Frame<'a> {
    size: Size,
    reader: Reader<Cursor<&'a [u8]>>,
}

impl<'a> Frame<'a> {
    fn open(file: &'a [u8], transformations: Transformations) -> Result<Self> {
        let mut decoder = Decoder::new(Cursor::new(file));
        decoder.set_transformations(transformations);
        decoder.set_ignore_text_chunk(true);
        decoder.set_ignore_iccp_chunk(true);
        let (width, height) = decoder.read_header_info().map_err(damaged)?.size();
        let size = Size { height: height as usize, width: width as usize }.checked()?;
        let reader = decoder.read_info().map_err(damaged)?;
        if reader.info().frame_control.is_some_and(|f| (f.width, f.height) != (width, height)) {
            return Err(damaged("its first frame is smaller than the image"));
        }
        Ok(Self { size, reader })
    }

    /// Hands over each row while it is in the cache, and with no buffer for the whole picture
    /// unless it is interlaced.
    fn for_each_row(&mut self, mut visit: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        if self.reader.info().interlaced {
            let mut whole = vec![0; self.reader.output_buffer_size().unwrap_or(0)];
            let layout = self.reader.next_frame(&mut whole).map_err(damaged)?;
            let mut rows = whole.chunks_exact(layout.line_size).enumerate();
            return rows.try_for_each(|(number, row)| visit(number, row));
        }
        // Asking once past the last row checks the data's checksum.
        for number in 0.. {
            let Some(row) = self.reader.next_row().map_err(damaged)? else { break };
            visit(number, row.data())?;
        }
        Ok(())
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::other(format!("damaged PNG: {cause}"))
}

pub(super) fn image(file: &[u8]) -> Result<(Planes<u8>, Option<Orientation>)> {
    let mut frame = Frame::open(file, Transformations::normalize_to_color8())?;
    let split = match frame.reader.output_color_type().0.samples() {
        1 => split_channels::<1>,
        2 => split_channels::<2>,
        3 => split_channels::<3>,
        _ => split_channels::<4>,
    };
    let mut planes = Planes::filled(3, frame.size, 0);
    frame.for_each_row(|number, row| {
        split(row, &mut planes, number);
        Ok(())
    })?;
    Ok((planes, frame.reader.info().exif_metadata.as_deref().and_then(Orientation::from_exif)))
}

pub(super) fn mask(file: &[u8], colours: Option<&ColourTable>) -> Result<Planes<u16>> {
    let mut frame = Frame::open(file, Transformations::IDENTITY)?;
    let (size, (colour, depth)) = (frame.size, frame.reader.output_color_type());
    let mut labels = Vec::with_capacity(size.area());
    frame.for_each_row(|_, row| {
        match (colour, depth) {
            (ColorType::Rgb | ColorType::Rgba, BitDepth::Eight) if let Some(colours) = colours => {
                look_up(row.chunks_exact(colour.samples()), colours, size, &mut labels)?;
            }
            (ColorType::Rgb | ColorType::Rgba, _) => {
                return Err(Error::other(
                    "the mask holds colours, not labels; save it as a palette or grey PNG, or \
                     list each label's 8-bit colour in `mask_colors`",
                ));
            }
            (_, BitDepth::Sixteen) => {
                let pairs = row.as_chunks().0.iter().step_by(colour.samples());
                labels.extend(pairs.map(|&pair| u16::from_be_bytes(pair)));
            }
            (ColorType::GrayscaleAlpha, _) => {
                labels.extend(row.iter().step_by(2).map(|&byte| u16::from(byte)));
            }
            (_, BitDepth::Eight) => labels.extend(row.iter().map(|&byte| u16::from(byte))),
            _ => {
                // Pixels of 1, 2 or 4 bits fill a byte from its high end.
                let bits = depth as usize;
                let label = |bit: usize| u16::from((row[bit / 8] << (bit % 8)) >> (8 - bits));
                labels.extend((0..size.width).map(|column| label(column * bits)));
            }
        }
        Ok(())
    })?;
    Ok(Planes { size, values: labels })
}

fn look_up<'a>(
    pixels: impl Iterator<Item = &'a [u8]>,
    colours: &ColourTable,
    size: Size,
    labels: &mut Vec<u16>,
) -> Result<()> {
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
    Ok(())
}
