//! What the targets share.

#[path = "../../tests/it/exercise.rs"]
mod exercise;

use std::io::{Cursor, Write};

pub use exercise::exercise;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// Exercises a sound archive, so that the fuzzer's effort goes into the members.
pub fn exercise_members<'a>(members: impl IntoIterator<Item = (&'a str, &'a [u8])>) {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
    for (name, bytes) in members {
        zip.start_file(name, options).unwrap();
        zip.write_all(bytes).unwrap();
    }
    exercise(zip.finish().unwrap().into_inner());
}

/// A version 2 npy file.
pub fn npy_file(header: &[u8], data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x02\0", &(header.len() as u32).to_le_bytes()[..], header, data].concat()
}
