//! What follows the magic number of a legacy torch file.
#![no_main]

const MAGIC: &[u8] = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let rest = bytes.strip_prefix(MAGIC).unwrap_or(bytes);
    boskage_tensor_io_fuzz::exercise([MAGIC, rest].concat());
});
