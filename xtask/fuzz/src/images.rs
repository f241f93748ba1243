//! JPEG and PNG files, as images and as masks.

use boskage_datasets::segmentation::{read_image, read_mask};

use crate::{Target, files, scratch_file};

pub const TARGETS: &[Target] = &[
    Target { name: "jpeg", seeds: || files("xtask/fuzz/seeds/images/img", ".jpg"), run: decode },
    Target { name: "png", seeds: || files("xtask/fuzz/seeds/images/ann", ".png"), run: png },
];

const PNG_SIGNATURE_BYTES: usize = 8;

/// Repairs each chunk's checksum first, so that the damage reaches its contents.
fn png(bytes: &[u8]) -> Option<()> {
    let mut bytes = bytes.to_vec();
    let mut rest = bytes.get_mut(PNG_SIGNATURE_BYTES..)?;
    while let Some((len, later)) = rest.split_first_chunk_mut() {
        let kind_and_data = 4 + u32::from_be_bytes(*len) as usize;
        let Some((chunk, later)) = later.split_at_mut_checked(kind_and_data) else { break };
        let Some((checksum, later)) = later.split_first_chunk_mut() else { break };
        *checksum = crc32fast::hash(chunk).to_be_bytes();
        rest = later;
    }
    decode(&bytes)
}

fn decode(bytes: &[u8]) -> Option<()> {
    let file = scratch_file(bytes);
    drop(read_mask(&file));
    read_image(&file).map(drop).ok()
}
