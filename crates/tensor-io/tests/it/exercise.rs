//! Everything that a program can do with an untrusted file. The fuzz targets run this too.

use std::io::Cursor;

use boskage_tensor_io::{Conversion, Format, TensorFile};

/// Panics if the bytes make the crate panic, or convert to a file that reads differently.
pub fn exercise(bytes: Vec<u8>) {
    let Ok(file) = TensorFile::from_bytes(bytes) else { return };
    let file = file.with_expansion_limit(1 << 16);
    let _ = file.read_sparse();
    for entry in file.entries().iter().take(20) {
        let Ok(tensor) = file.read(entry.name()) else { continue };
        let mut written = Cursor::new(Vec::new());
        let picked = Conversion::new(&file).pick(entry.name());
        picked.write_to(&mut written, Format::Torch).expect("what can be read can be written");
        let copy = TensorFile::from_bytes(written.into_inner()).and_then(|file| file.read(""));
        let (copy, flat) = (copy.unwrap(), tensor.to_c_order().unwrap());
        assert_eq!((copy.shape(), copy.bytes()), (flat.shape(), flat.bytes()));
    }
}
