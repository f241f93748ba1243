//! The committed header is the one that the source gives.

use std::{env, fs};

#[test]
fn the_header_is_up_to_date() {
    let folder = env!("CARGO_MANIFEST_DIR");
    let config = cbindgen::Config::from_file(format!("{folder}/cbindgen.toml")).unwrap();
    let source =
        cbindgen::Builder::new().with_config(config).with_src(format!("{folder}/src/lib.rs"));
    let (header, path) = (source.generate().unwrap(), format!("{folder}/include/boskage.h"));
    if env::var_os("BOSKAGE_BLESS").is_some() {
        header.write_to_file(&path);
    }
    let mut generated = Vec::new();
    header.write(&mut generated);
    let committed = fs::read_to_string(path).unwrap();
    let is_current = committed.lines().eq(str::from_utf8(&generated).unwrap().lines());
    assert!(is_current, "run this test with BOSKAGE_BLESS=1, and commit include/boskage.h");
}
