//! The arrays of a SciPy matrix.
#![no_main]

use boskage_tensor_io_fuzz::{exercise_members, npy_file};

fn array(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr':'{descr}','fortran_order':False,'shape':{shape}}}");
    npy_file(header.as_bytes(), data)
}

libfuzzer_sys::fuzz_target!(|input: (u8, [u8; 2], &[u8], &[u8], &[u8])| {
    let (kind, shape, first, second, data) = input;
    let (format, names) = match kind % 3 {
        0 => (b"csr", ["indptr.npy", "indices.npy"]),
        1 => (b"csc", ["indptr.npy", "indices.npy"]),
        _ => (b"coo", ["row.npy", "col.npy"]),
    };
    let [shape, first, second, data] = [&shape, first, second, data]
        .map(|bytes| array("|i1", &format!("({},)", bytes.len()), bytes));
    exercise_members([
        ("format.npy", &array("|S3", "()", format)[..]),
        ("shape.npy", &shape),
        (names[0], &first),
        (names[1], &second),
        ("data.npy", &data),
    ]);
});
