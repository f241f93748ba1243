//! Files to test with: those that `peer.py` wrote, and those built here byte by byte.

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use boskage_tensor_io::{Result, TensorFile};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn open(name: &str) -> TensorFile {
    TensorFile::open(fixture(name)).unwrap()
}

/// The names in a folder, sorted.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T>, words: &str) {
    let Err(error) = result else { panic!("expected an error with {words:?}") };
    assert!(error.to_string().contains(words), "no {words:?} in: {error}");
}

/// Opens the bytes and reads all that they hold.
pub fn read_everything(bytes: Vec<u8>) -> Result<()> {
    let file = TensorFile::from_bytes(bytes)?;
    if file.sparse_format().is_some() {
        file.read_sparse()?;
    }
    file.read_all().map(drop)
}

pub fn npy_file(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x02\0", &(header.len() as u32).to_le_bytes()[..], header.as_bytes(), data].concat()
}

pub fn zip_file(members: &[(&str, &[u8])], method: CompressionMethod) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(name, SimpleFileOptions::DEFAULT.compression_method(method)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A torch file whose pickle is `body`, and whose storage "0" holds the bytes 0 to 7.
pub fn torch_file(body: &[u8], byte_order: &str) -> Vec<u8> {
    let pickle = [b"\x80\x02", body, b"."].concat();
    let members = [
        ("a/data.pkl", &pickle[..]),
        ("a/byteorder", byte_order.as_bytes()),
        ("a/data/0", &[0, 1, 2, 3, 4, 5, 6, 7]),
    ];
    zip_file(&members, CompressionMethod::Stored)
}

/// The pickle of an `int16` view of storage "0".
pub fn tensor_pickle(offset: i64, shape: &[i64], strides: &[i64]) -> Vec<u8> {
    let long = |value: &i64| [&[0x8a, 8][..], &value.to_le_bytes()].concat();
    let tuple =
        |all: &[i64]| [b"(", &all.iter().flat_map(long).collect::<Vec<_>>()[..], b"t"].concat();
    let call = b"ctorch._utils\n_rebuild_tensor\n((U\x07storagectorch\nShortStorage\nU\x010U\x03cpuK\x04tQ";
    [&call[..], &long(&offset), &tuple(shape), &tuple(strides), b"tR"].concat()
}
