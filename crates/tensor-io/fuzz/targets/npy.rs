//! The text of an npy header.
#![no_main]

use boskage_tensor_io_fuzz::{exercise, npy_file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The header of a whole file, so that npy files serve as seeds.
    let text = bytes.get(10..).and_then(|rest| rest.split(|&byte| byte == b'\n').next());
    exercise(npy_file(text.unwrap_or(bytes), &[7; 256]));
});
