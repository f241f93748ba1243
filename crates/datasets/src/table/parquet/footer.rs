//! What a file says of its columns and row groups.

use std::sync::Arc;

use boskage_tensor_core::cell::tidy;
use parquet::basic::Type;
use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};
use parquet::schema::types::ColumnDescPtr;

use super::arrow_schema::{self, ArrowType};
use super::guard::guarded;
use super::shared_file::SharedFile;
use crate::table::error::ErrorKind;
use crate::table::input::Input;

/// A dictionary and a page, which writers keep near a megabyte each, and the page being unpacked.
pub const DECODER_BYTES: usize = 3 << 20;

/// What a column's decoder holds.
pub fn decoder_bytes(chunk: &ColumnChunkMetaData) -> usize {
    (stored_bytes(chunk) / 2 * 3).min(DECODER_BYTES)
}

pub fn stored_bytes(chunk: &ColumnChunkMetaData) -> usize {
    chunk.uncompressed_size().clamp(0, 1 << 40) as usize
}

/// One of the table's columns.
#[derive(Clone, Debug)]
pub struct StoredColumn {
    pub name: String,
    /// Its place among the file's columns.
    pub position: usize,
    pub arrow_type: ArrowType,
}

/// A file's columns and row groups.
#[derive(Clone, Debug)]
pub struct Footer {
    pub(super) metadata: Arc<ParquetMetaData>,
    pub(super) columns: Arc<[StoredColumn]>,
}

impl Footer {
    pub fn read(input: &Input) -> Result<Self, ErrorKind> {
        let file = SharedFile::open(input)?;
        let metadata = guarded(|| ParquetMetaDataReader::new().parse_and_finish(&file))?;
        let pairs = metadata.file_metadata().key_value_metadata().into_iter().flatten();
        let schemas = pairs.filter(|pair| pair.key == "ARROW:schema");
        let arrow_types =
            schemas.filter_map(|pair| arrow_schema::types(pair.value.as_ref()?)).next();
        let arrow_types = arrow_types.unwrap_or_default();
        let describe = |(position, column): (usize, &ColumnDescPtr)| {
            let path = column.path().string();
            let name = match column.max_rep_level() {
                0 => tidy(path.trim()).into_owned(),
                _ => column.path().parts()[0].clone(),
            };
            StoredColumn {
                name,
                position,
                arrow_type: arrow_types.get(&path).copied().unwrap_or_default(),
            }
        };
        let stored = metadata.file_metadata().schema_descr().columns().iter().enumerate();
        // pandas and Dask store an unnamed row index as a column, which the user's table does not have.
        let is_index =
            |name: &str| name.starts_with("__index_level_") || name == "__null_dask_index__";
        let columns = stored.map(describe).filter(|column| !is_index(&column.name)).collect();
        Ok(Self { columns, metadata: Arc::new(metadata) })
    }

    /// The most that the decoders of one row group hold.
    pub fn decoding_bytes(&self) -> usize {
        let group = |group: &RowGroupMetaData| group.columns().iter().map(decoder_bytes).sum();
        self.metadata.row_groups().iter().map(group).max().unwrap_or(0)
    }

    pub fn rows(&self) -> u64 {
        let groups = self.metadata.row_groups().iter();
        groups.map(|group| group.num_rows().max(0) as u64).fold(0, u64::saturating_add)
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    pub fn is_text(&self, column: usize) -> bool {
        self.columns.get(column).is_some_and(|column| {
            let stored = self.metadata.file_metadata().schema_descr().column(column.position);
            stored.physical_type() == Type::BYTE_ARRAY && stored.type_precision() <= 0
        })
    }

    pub fn is_categorical(&self, column: usize) -> bool {
        self.columns.get(column).is_some_and(|column| column.arrow_type == ArrowType::Categories)
    }
}
