//! Whatever bytes a parser is given, it refuses them or gives something that works.
//!
//! `cargo test` holds each target to that on seeded mutations of its valid inputs, and
//! `cargo xtask fuzz` lets libFuzzer search from the same inputs.

#![cfg_attr(all(fuzzing, not(test)), no_main)]
#![cfg_attr(not(any(fuzzing, test)), allow(dead_code))]

mod configs;
#[cfg(fuzzing)]
mod guided;
mod metrics;
mod models;
#[cfg(test)]
mod mutation;
mod tables;
mod tensors;
mod training;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

struct Target {
    name: &'static str,
    /// Valid inputs.
    seeds: fn() -> Vec<Vec<u8>>,
    /// Parses the bytes and uses the result. `None` is a refusal, and a panic is a finding.
    run: fn(&[u8]) -> Option<()>,
}

fn targets() -> impl Iterator<Item = &'static Target> {
    let trees = [models::TARGETS, training::TARGETS, metrics::TARGETS];
    trees.into_iter().chain([tensors::TARGETS, tables::TARGETS, configs::TARGETS]).flatten()
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The files of a folder of the repository whose names end so, in the order of their names.
fn files(folder: &str, ending: &str) -> Vec<Vec<u8>> {
    let entries = fs::read_dir(in_repository(folder)).unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.to_string_lossy().ends_with(ending));
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

/// Inputs that no crate's tests have as files.
fn seeds(ending: &str) -> Vec<Vec<u8>> {
    files("xtask/fuzz/seeds", ending)
}

fn scratch_file(bytes: &[u8]) -> tempfile::NamedTempFile {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

#[cfg(not(fuzzing))]
fn main() {
    eprintln!("run `cargo xtask fuzz`, which builds this for libFuzzer");
}
