//! Tables as people really save them: CSV and its dialects, gzip, Parquet and LIBSVM.
//!
//! [`TableReader`] is the way in. What a file leaves ambiguous is an error that names the line,
//! the column and the option that settles it.
//!
//! Inside, each file is a `part` that can be replayed as blocks of whole rows. `waves` hands the
//! blocks to the threads, `text` splits them into cells, `cell` reads one cell, and `columns`
//! decides what each column holds and fills it.

mod cell;
mod columns;
mod error;
mod files;
mod input;
mod libsvm;
mod memory;
mod note;
mod origin;
#[cfg(feature = "parquet")]
mod parquet;
mod part;
mod reader;
mod stream;
mod summary;
mod text;
mod texts;
mod waves;
mod write;

pub use boskage_tensor_core::{BatchSource, Csr, Field, Kind, Schema, Table};
pub use cell::{DateOrder, Decimal};
pub use error::{Error, ErrorKind};
pub use files::{Loaded, TableFiles};
pub use libsvm::{LABEL, QUERY};
pub use note::Note;
pub use origin::{Origin, Place};
#[cfg(feature = "parquet")]
pub use parquet::silence_parquet_panics;
pub use reader::TableReader;
pub use stream::{Chunk, Stream};
pub use summary::{ColumnSummary, Contents, FileSummary, SparseSummary, Summary};
pub use texts::Texts;
pub use write::CsvWriter;
