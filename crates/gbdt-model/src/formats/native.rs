//! Our own model file. Integers in its frame are little-endian.
//!
//! | Bytes | Content |
//! |---|---|
//! | 8 | `BOSKAGE` and a zero |
//! | 4 | the format version |
//! | 8 | the length of the body |
//! | 4 | the CRC-32 of the body |
//! | the rest | the body, in postcard: a JSON string with all the rest, the trees, then each statistic |

use crate::{ModelError, ModelParts, Tree};

pub(super) const MAGIC: &[u8] = b"BOSKAGE\0";
const VERSION: u32 = 1;

pub(super) fn write(parts: &ModelParts) -> Vec<u8> {
    let description = serde_json::to_string(parts).expect("the parts have no map or foreign type");
    let body = postcard::to_allocvec(&(description, &parts.rounds))
        .and_then(|body| {
            parts.statistics.iter().try_fold(body, |body, one| postcard::to_extend(one, body))
        })
        .expect("lengths are known");
    let (length, checksum) = (body.len() as u64, crc32fast::hash(&body));
    [MAGIC, &VERSION.to_le_bytes(), &length.to_le_bytes(), &checksum.to_le_bytes(), &body].concat()
}

/// Reads bytes that start with [`MAGIC`].
pub(super) fn read(bytes: &[u8]) -> Result<ModelParts, ModelError> {
    let mut rest = &bytes[MAGIC.len()..];
    let version = u32::from_le_bytes(take(&mut rest)?);
    if version != VERSION {
        return Err(ModelError::Version { found: version, supported: VERSION });
    }
    let length = u64::from_le_bytes(take(&mut rest)?);
    let checksum = u32::from_le_bytes(take(&mut rest)?);
    let found = rest.len() as u64;
    if found < length {
        return Err(damaged(format!("it is cut short, by {} bytes", length - found)));
    }
    if found > length || checksum != crc32fast::hash(rest) {
        return Err(damaged("its contents do not match their checksum"));
    }
    let ((description, rounds), mut rest): ((&str, Vec<Vec<Tree>>), _) =
        postcard::take_from_bytes(rest).map_err(damaged)?;
    let mut parts = ModelParts { rounds, ..serde_json::from_str(description).map_err(damaged)? };
    while !rest.is_empty() {
        let (statistic, later) = postcard::take_from_bytes(rest).map_err(damaged)?;
        parts.statistics.push(statistic);
        rest = later;
    }
    Ok(parts)
}

fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], ModelError> {
    let (field, after) = rest.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
    *rest = after;
    Ok(*field)
}

fn damaged(reason: impl ToString) -> ModelError {
    ModelError::Damaged { format: "Boskage", reason: reason.to_string() }
}
