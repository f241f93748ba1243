//! Whatever bytes a parser is given, it refuses them or gives something that works.
//!
//! `cargo test` holds each target to that on seeded mutations of its valid inputs, and
//! `cargo xtask fuzz` lets libFuzzer search from the same inputs.

#![cfg_attr(all(fuzzing, not(test)), no_main)]
#![cfg_attr(not(any(fuzzing, test)), allow(dead_code))]

mod configs;
#[cfg(fuzzing)]
mod guided;
mod images;
mod metrics;
mod models;
#[cfg(test)]
mod mutation;
mod rows;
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
    let trees = [models::TARGETS, rows::TARGETS, training::TARGETS, metrics::TARGETS];
    let data = [tensors::TARGETS, tables::TARGETS, images::TARGETS, configs::TARGETS];
    trees.into_iter().chain(data).flatten()
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The files of a folder of the repository whose names have this ending, in the order of their names.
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

/// Each line of such files, as an input of its own.
fn lines(ending: &str) -> Vec<Vec<u8>> {
    seeds(ending).concat().trim_ascii().split(|&byte| byte == b'\n').map(Vec::from).collect()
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
