//! The pickle of a torch zip, with storages for it to refer to.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // From its first instruction on, so that torch files serve as seeds.
    let start = bytes.windows(2).position(|pair| matches!(pair, [0x80, 2..=5])).unwrap_or(0);
    let keys = ["a/data/0", "a/data/1", "a/data/2", "a/data/3", "a/data/4", "a/data/5", "a/data/6"];
    let storages = keys.map(|name| (name, &[7u8; 64][..]));
    let members = storages.into_iter().chain([("a/data.pkl", &bytes[start..])]);
    boskage_tensor_io_fuzz::exercise_members(members);
});
