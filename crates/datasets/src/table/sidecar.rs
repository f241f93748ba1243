//! The files that LightGBM and XGBoost keep beside a data file, under its name and one more extension.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::input::{GZIP_MAGIC, Input};

/// The extension of the rows' weights.
pub const WEIGHTS: &[&str] = &["weight"];
/// The extensions of the queries' sizes: LightGBM's, and XGBoost's.
pub const QUERY_SIZES: &[&str] = &["query", "group"];

/// The input's sidecar with the first of these extensions that it has.
pub fn file_beside(input: &Input, extensions: &[&str]) -> Option<PathBuf> {
    existing(&input.path, input.is_gzip(), extensions).next()
}

/// The files beside a data file that may be read with it, such as `FILE.weight` and `FILE.query`.
pub fn sidecar_files(data: &Path) -> Vec<PathBuf> {
    let mut magic = [0; GZIP_MAGIC.len()];
    // Reading from a pipe would take its rows.
    let is_gzip = data.is_file()
        && File::open(data).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == GZIP_MAGIC;
    existing(data, is_gzip, &[WEIGHTS, QUERY_SIZES].concat()).collect()
}

fn existing(data: &Path, is_gzip: bool, extensions: &[&str]) -> impl Iterator<Item = PathBuf> {
    let unpacked = is_gzip.then(|| data.with_extension(""));
    let names = [Some(data.to_owned()), unpacked].into_iter().flatten();
    let candidates =
        names.flat_map(|name| extensions.iter().map(move |end| name.with_added_extension(end)));
    candidates.filter(move |candidate| data != Path::new("-") && candidate.is_file())
}
