//! Whole files of any format: the zip container and safetensors above all.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| boskage_tensor_io_fuzz::exercise(bytes.to_vec()));
