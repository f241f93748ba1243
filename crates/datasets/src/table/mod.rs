//! Reads tables: CSV and its dialects, gzip, Parquet and LIBSVM.
//!
//! [`TableReader`] is the way in. What a file leaves ambiguous is an error that names the line,
//! the column and the option that settles it. What one cell means is decided in
//! [`boskage_tensor_core::cell`]; the reader finds each column's rule and records it in its [`Field`].

// Each group of modules uses only the groups above it. First, options and messages.
mod budget;
mod error;
mod hyperloglog;
mod note;
mod place;
mod reader;
mod setting;
mod texts;
mod write;

// Bytes and formats.
mod fast_number;
mod folder;
mod input;
#[cfg(feature = "parquet")]
mod parquet;
mod sidecar;
mod text;

// Files as blocks of whole rows, which are handed to the threads.
mod block;
mod file;
mod locator;
mod portions;
mod waves;

// Blocks as columns.
mod columns;
mod libsvm;

// The ways to read: whole or a rank's share, at once or in batches, or for a summary.
mod files;
mod memory;
mod share;
mod stream;
mod summary;

pub use boskage_tensor_core::cell::{Coding, DateOrder, Decimal, Notation};
pub use boskage_tensor_core::{Batch, BatchSource, Csr, Field, Kind, Schema, Table};
pub use error::{Error, ErrorKind};
pub use files::{Loaded, TableFiles};
pub use libsvm::{LABEL, QUERY};
pub use locator::RowLocator;
pub use note::Note;
#[cfg(feature = "parquet")]
pub use parquet::{ParquetType, ParquetWriter, silence_parquet_panics};
pub use place::Place;
pub use reader::TableReader;
pub use setting::Setting;
pub use sidecar::sidecar_files;
pub use stream::{KeptBatch, Stream};
pub use summary::{ColumnSummary, Contents, FileSummary, SparseSummary, Summary};
pub use texts::Texts;
pub use write::CsvWriter;
