//! Folders of Parquet files, and the partition columns in paths such as `sales/region=north/0.parquet`.

use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::error::ErrorKind;
use super::input::Input;

/// How Hive, Spark and Arrow name the partition of missing values.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// The Parquet files below a folder, in the order of their paths.
pub fn parquet_files(folder: &Path) -> Result<Vec<Input>, ErrorKind> {
    if folder.join("_delta_log").is_dir() {
        // Its files include rows that were since changed or deleted.
        let fix = "save its current rows as Parquet";
        return Err(ErrorKind::Unsupported { format: "a Delta Lake table", fix });
    }
    // Writers keep checksums, summaries and unfinished work under such names.
    let is_data = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with(['.', '_']) || name.contains('=')
    };
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let mut inputs = Vec::new();
    for entry in entries.filter_entry(is_data) {
        let entry = entry.map_err(|error| ErrorKind::Io(error.into()))?;
        if entry.file_type().is_file() {
            let mut input = Input::open(entry.path()).map_err(ErrorKind::Io)?;
            input.folder_depth = entry.depth() - 1;
            // A file that is damaged must be an error, and not be passed over.
            if input.is_parquet() || entry.path().extension().is_some_and(|end| end == "parquet") {
                inputs.push(input);
            }
        }
    }
    if inputs.is_empty() { Err(ErrorKind::NoParquetFiles) } else { Ok(inputs) }
}

/// A column whose value is the same throughout a file, and stands in its path.
#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    pub name: String,
    /// Empty if it is missing.
    pub value: String,
    /// Whether it lies below a folder that was given as a table.
    pub is_below_table: bool,
}

/// The `name=value` folders right above a file, the outermost first.
pub fn partitions(input: &Input) -> Vec<Partition> {
    let partition = |(height, folder): (usize, &Path)| {
        let (name, value) = folder.file_name()?.to_str()?.split_once('=')?;
        let value = if value == NULL_PARTITION { String::new() } else { unescape(value) };
        Some(Partition { name: unescape(name), value, is_below_table: height < input.folder_depth })
    };
    let folders = input.path.ancestors().skip(1).enumerate();
    let mut partitions = Vec::from_iter(folders.map_while(partition));
    partitions.reverse();
    partitions
}

fn unescape(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}
