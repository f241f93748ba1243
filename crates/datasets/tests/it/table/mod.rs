//! The table reader.

mod columns;
mod forms;
mod layout;
mod levels;
mod libsvm;
#[cfg(feature = "parquet")]
mod parquet;
mod precision;
mod readers;
mod real;
mod remembered;
mod scoring;
mod shares;
mod stream;
mod strings;
mod summary;
mod times;
mod words;

use std::io::Write;
use std::path::PathBuf;

use boskage_datasets::table::{Error, Loaded, TableFiles, TableReader};
use boskage_tensor_core::cell::{Decimal, level_name};
use boskage_tensor_core::{Kind, Table};

use crate::fixtures::*;

impl Folder {
    fn open(&self, contents: impl AsRef<[u8]>) -> TableFiles {
        TableReader::new().open([self.file("a.csv", contents)]).unwrap()
    }
}

fn try_read(reader: TableReader, contents: impl AsRef<[u8]>) -> Result<Loaded, Error> {
    reader.read(Folder::new().file("data.csv", contents))
}

#[track_caller]
fn read_with(reader: TableReader, contents: impl AsRef<[u8]>) -> Loaded {
    match try_read(reader, contents) {
        Ok(loaded) => loaded,
        Err(error) => panic!("{error}"),
    }
}

#[track_caller]
fn read(contents: impl AsRef<[u8]>) -> Loaded {
    read_with(TableReader::new(), contents)
}

#[track_caller]
fn refuses(reader: TableReader, contents: impl AsRef<[u8]>, words: &[&str]) {
    assert_refused(try_read(reader, contents), words);
}

fn notes(loaded: &Loaded) -> String {
    loaded.notes.iter().map(|note| format!("{note}\n")).collect()
}

fn names(table: &Table) -> Vec<&str> {
    table.schema().names().collect()
}

/// A column's cells with `|` between them: a category's name, a number, or `_` for missing.
fn cells(table: &Table, name: &str) -> String {
    let at = table.position(name).unwrap();
    let show = |&value: &f32| match &table.schema().fields()[at].kind {
        _ if value.is_nan() => "_".to_owned(),
        Kind::Category(levels) => format!("'{}'", &levels[value as usize]),
        _ => value.to_string(),
    };
    Vec::from_iter(table.values(at).iter().map(show)).join("|")
}

/// Each column's kind and the bits of its values.
fn contents(table: &Table) -> Vec<(Kind, Vec<u32>)> {
    let bits = |value: &f32| if value.is_nan() { u32::MAX } else { value.to_bits() };
    let fields = table.schema().fields().iter().enumerate();
    fields.map(|(at, f)| (f.kind.clone(), table.encoded(at).iter().map(bits).collect())).collect()
}

/// As `contents`, with each level in its canonical spelling.
fn meaning(table: &Table) -> Vec<(Kind, Vec<u32>)> {
    let canonical = |level: &str| level_name(level, Decimal::Point).into_owned();
    let tidy = |(kind, bits)| match kind {
        Kind::Category(levels) => (Kind::Category(levels.iter().map(canonical).collect()), bits),
        kind => (kind, bits),
    };
    contents(table).into_iter().map(tidy).collect()
}

/// A reader for scoring by a table's rules.
fn trained_like(table: &Table) -> TableReader {
    TableReader::new().schema(table.schema().clone())
}

/// A reader for scoring by what was learnt from a file.
#[track_caller]
fn trained_with(reader: TableReader, contents: impl AsRef<[u8]>) -> TableReader {
    trained_like(&read_with(reader, contents).table)
}

fn gzip(contents: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(contents.as_ref()).unwrap();
    packed.finish().unwrap()
}

fn lines(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    header.to_owned() + &String::from_iter((0..rows).map(|at| row(at) + "\n"))
}

fn on_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(job)
}
