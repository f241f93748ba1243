//! One interface to every kind of data: table files, LIBSVM, arrays and tables in memory.
//!
//! [`Data`] names the rows, [`Opened`] knows their columns, and [`DataRows`] holds some or all of them.
//! [`Places`] turns a row's number back into a file and a line.

mod array;
mod by_value;
mod in_memory;
mod libsvm;
mod loading;
mod matching;
mod opened;
mod places;
mod reading;
mod roles;
mod rows;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use boskage_tensor_core::{Csr, Element, Table, Tensor};
use boskage_tensor_io::Format;
use ndarray::{Array1, Array2};

pub(crate) use loading::LoadedRows;
pub(crate) use matching::Unused;
pub(crate) use opened::Opened;
pub(crate) use places::Places;
pub use reading::ReadOptions;
pub use roles::{ColumnSource, RoleOptions};
pub(crate) use roles::{target_columns, time_column};
pub(crate) use rows::DataRows;

/// Rows to train on or to score. A path, a list of paths, a [`Table`], an array, a vector or a
/// sparse matrix converts into it. Clones share their values.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Data {
    /// Files or folders that hold one table between them, or one array file; `-` is standard input.
    Files(Vec<PathBuf>),
    /// Named columns.
    Table(Table),
    /// A vector or a matrix of any type of number, whose columns are named `0`, `1` and so on.
    Array(Tensor),
    /// A sparse matrix.
    Sparse(Arc<Csr>),
}

impl Data {
    /// The files, unless the rows are in memory.
    pub fn files(&self) -> &[PathBuf] {
        if let Self::Files(files) = self { files } else { &[] }
    }

    /// What a message calls these values: their file, or else their role.
    pub(crate) fn name_or(&self, role: &str) -> String {
        self.files()
            .first()
            .map_or_else(|| format!("the {role}"), |file| file.display().to_string())
    }
}

/// Whether a file's name is that of an array: npy, npz, torch or safetensors.
pub(crate) fn is_array(path: impl AsRef<Path>) -> bool {
    Format::from_path(path).is_some()
}

macro_rules! data_from {
    ($($source:ty => $convert:expr),* $(,)?) => {$(
        impl From<$source> for Data {
            fn from(source: $source) -> Self {
                $convert(source)
            }
        }
    )*};
}
data_from!(
    Vec<PathBuf> => Self::Files,
    PathBuf => |path| Self::Files(vec![path]),
    &PathBuf => |path| Self::from(PathBuf::from(path)),
    &Path => |path| Self::from(PathBuf::from(path)),
    &str => |path| Self::from(PathBuf::from(path)),
    Table => Self::Table,
    &Table => |table| Self::Table(Table::clone(table)),
    Tensor => Self::Array,
    Csr => |matrix| Self::Sparse(Arc::new(matrix)),
);

impl<T: Element> From<Array2<T>> for Data {
    fn from(array: Array2<T>) -> Self {
        let shape = [array.nrows(), array.ncols()];
        let values = array.iter().copied().collect();
        Self::Array(Tensor::from_vec(&shape, values).expect("the values fill their own shape"))
    }
}

impl<T: Element> From<Array1<T>> for Data {
    fn from(vector: Array1<T>) -> Self {
        vector.insert_axis(ndarray::Axis(1)).into()
    }
}
