//! Our own model file. Integers in its frame are little-endian.
//!
//! | Bytes | Content |
//! |---|---|
//! | 8 | `BOSKAGE` and a zero |
//! | 4 | the format version |
//! | 8 | the length of the body |
//! | 4 | the CRC-32 of the body |
//! | the rest | the body: [sections](version2), or the one record of [`version1`] |

mod derived;
mod vectors;
mod version1;
mod version2;
mod wire;

use crate::{ModelError, ModelParts};

pub(super) const MAGIC: &[u8] = b"BOSKAGE\0";
const VERSION: u32 = 2;

pub(super) fn write(parts: &ModelParts) -> Vec<u8> {
    let body = version2::write(parts);
    let (length, checksum) = (body.len() as u64, crc32fast::hash(&body));
    [MAGIC, &VERSION.to_le_bytes(), &length.to_le_bytes(), &checksum.to_le_bytes(), &body].concat()
}

/// Reads bytes that start with [`MAGIC`].
pub(super) fn read(bytes: &[u8]) -> Result<ModelParts, ModelError> {
    let mut rest = &bytes[MAGIC.len()..];
    let read_body = match u32::from_le_bytes(take(&mut rest)?) {
        1 => version1::read,
        VERSION => version2::read,
        found => return Err(ModelError::Version { found, supported: VERSION }),
    };
    let length = u64::from_le_bytes(take(&mut rest)?);
    let checksum = u32::from_le_bytes(take(&mut rest)?);
    let found = rest.len() as u64;
    if found < length {
        return Err(damaged(format!("it is cut short, by {} bytes", length - found)));
    }
    if found > length || checksum != crc32fast::hash(rest) {
        return Err(damaged("its contents do not match their checksum"));
    }
    read_body(rest)
}

fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], ModelError> {
    let (field, after) = rest.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
    *rest = after;
    Ok(*field)
}

fn damaged(reason: impl ToString) -> ModelError {
    ModelError::Damaged { format: "Boskage", reason: reason.to_string() }
}
