//! Parquet files, decoded a column at a time into blocks of rows.
//!
//! Text columns then go the way of a CSV file's cells, so dates and numbers stored as text read
//! as they do there.

mod arrow_schema;
mod decoder;
mod footer;
mod guard;
mod shared_file;
mod values;
mod writer;

pub use decoder::{Decoder, RowBatch};
pub use footer::Footer;
pub use guard::silence_parquet_panics;
pub use values::Values;
pub use writer::{ParquetType, ParquetWriter};
