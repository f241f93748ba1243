//! The EXIF tag by which cameras say which way up a picture is.

use exif::{In, Reader, Tag};

use crate::segmentation::planes::{Direction, Planes, Size};

/// One of the tag's values 2 to 8; 1 is upright.
#[derive(Clone, Copy, Debug)]
pub struct Orientation(u32);

impl Orientation {
    /// `None` for an upright picture, and for EXIF data that cannot be read, as in viewers.
    pub(super) fn from_exif(bytes: &[u8]) -> Option<Self> {
        let exif = Reader::new().continue_on_error(true).read_raw(bytes.to_vec());
        let exif = exif.or_else(|error| error.distill_partial_result(drop)).ok()?;
        let value = exif.get_field(Tag::Orientation, In::PRIMARY)?.value.get_uint(0)?;
        (2..=8).contains(&value).then_some(Self(value))
    }

    pub(in crate::segmentation) fn transposes(self) -> bool {
        self.0 >= 5
    }

    pub(in crate::segmentation) fn apply(self, mut planes: Planes<u8>) -> Planes<u8> {
        if self.transposes() {
            let size = Size { height: planes.size.width, width: planes.size.height };
            let turned = planes.into_array().permuted_axes([0, 2, 1]);
            planes = Planes { size, values: turned.iter().copied().collect() };
        }
        if matches!(self.0, 2 | 3 | 6 | 7) {
            Direction::Horizontal.flip(&mut planes);
        }
        if matches!(self.0, 3 | 4 | 7 | 8) {
            Direction::Vertical.flip(&mut planes);
        }
        planes
    }
}
