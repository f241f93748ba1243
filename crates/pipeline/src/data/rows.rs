//! Consecutive rows of the data, wherever they came from.

use std::ops::Range;
use std::sync::Arc;

use boskage_datasets::table::Texts;
use boskage_gbdt_core::model::FeatureData;
use boskage_gbdt_core::task::Input;
use boskage_gbdt_core::{Features, Streamed};
use boskage_tensor_core::table::Aligner;
use boskage_tensor_core::{Csr, Schema, Table};
use boskage_tensor_io::DenseMatrix;
use ndarray::s;

use crate::Result;

/// Features, and the other columns of the same rows. Clones and windows share their values.
#[derive(Clone)]
pub struct DataRows {
    features: Storage,
    /// Our rows of a matrix and of `kept`. Tables are sliced instead.
    window: Range<usize>,
    /// Columns that are not among the features: attached ones, and LIBSVM's labels and queries.
    beside: Table,
    /// The columns whose raw text is copied into the results.
    kept: Arc<[Texts]>,
    /// The place of our first row in the whole of the data.
    pub first: usize,
}

#[derive(Clone)]
enum Storage {
    Features(FeatureData<'static>),
    /// A tensor's own memory, which may be another library's.
    Tensor(DenseMatrix),
    /// Only a task takes these.
    Streamed(Box<Streamed>),
}

impl DataRows {
    fn of(rows: usize, features: Storage) -> Self {
        Self { features, window: 0..rows, beside: Table::default(), kept: [].into(), first: 0 }
    }

    pub(super) fn of_table(table: Table) -> Self {
        Self::of(table.rows(), Storage::Features(FeatureData::Table(table)))
    }

    pub(super) fn of_array(matrix: DenseMatrix) -> Self {
        Self::of(matrix.view().nrows(), Storage::Tensor(matrix))
    }

    pub(super) fn of_sparse(matrix: Arc<Csr>) -> Self {
        Self::of(matrix.view().rows(), Storage::Features(FeatureData::Sparse(matrix)))
    }

    pub(super) fn of_stream(rows: Streamed) -> Self {
        Self::of(rows.rows(), Storage::Streamed(rows.into()))
    }

    /// What the table reader gives.
    pub(super) fn of_reader(table: Table, sparse: Option<Csr>, kept: Vec<Texts>) -> Self {
        let rows = match sparse {
            Some(sparse) => Self { beside: table, ..Self::of_sparse(sparse.into()) },
            None => Self::of_table(table),
        };
        Self { kept: kept.into(), ..rows }
    }

    /// The same rows, as a batch that starts at this row of the data.
    pub(super) fn at(self, first: usize) -> Self {
        Self { first, ..self }
    }

    /// Adds our share of columns that span the whole of the data. They replace any of their name.
    pub(super) fn with_columns(self, columns: &Table) -> Result<Self> {
        let is_taken = |name: &str| columns.schema().names().any(|taken| taken == name);
        let own = self.beside.schema().names().enumerate().filter(|(_, name)| !is_taken(name));
        let own = self.beside.select(own.map(|(at, _)| at));
        let beside = columns.slice(self.first..self.first + self.len()).beside(&own)?;
        Ok(Self { beside, ..self })
    }

    pub fn len(&self) -> usize {
        self.window.len()
    }

    pub fn features(&self) -> Features<'_> {
        let all = match &self.features {
            Storage::Features(features) => features.view(),
            Storage::Tensor(matrix) => matrix.view().into(),
            Storage::Streamed(rows) => return rows.header(),
        };
        match all {
            Features::Dense(array) => array.slice_move(s![self.window.clone(), ..]).into(),
            Features::Sparse(matrix) => matrix.slice(self.window.clone()).into(),
            Features::Table(_) => all,
        }
    }

    /// The features, if they are a table in memory.
    pub fn table(&self) -> Option<&Table> {
        let Storage::Features(FeatureData::Table(table)) = &self.features else { return None };
        Some(table)
    }

    /// The same rows with other features.
    pub fn with_table(&self, table: Table) -> Self {
        Self { features: Storage::Features(FeatureData::Table(table)), ..self.clone() }
    }

    /// The same rows with another matrix of them all.
    pub(super) fn with_sparse(&self, matrix: Csr) -> Self {
        Self { features: Storage::Features(FeatureData::Sparse(matrix.into())), ..self.clone() }
    }

    pub fn input(&self) -> Input<'_> {
        match &self.features {
            Storage::Streamed(rows) => Input::streamed(rows, Some(&self.beside)),
            _ => Input::new(self.features(), &self.beside),
        }
    }

    /// Whether a column of this name stands beside the features.
    pub fn has_beside(&self, name: &str) -> bool {
        let of_libsvm = match (&self.features, self.features()) {
            (Storage::Streamed(rows), Features::Sparse(_)) => rows.schema().position(name),
            _ => None,
        };
        of_libsvm.or(self.beside.schema().position(name)).is_some()
    }

    pub fn kept_names(&self) -> impl Iterator<Item = &str> {
        self.kept.iter().map(Texts::name)
    }

    pub fn kept(&self, row: usize) -> impl Iterator<Item = &str> {
        self.kept.iter().map(move |column| column.get(self.window.start + row))
    }

    /// Consecutive parts of at most `most` rows. Streamed rows have none.
    pub(super) fn windows(&self, most: usize) -> impl Iterator<Item = Self> {
        (0..self.len()).step_by(most).map(move |start| {
            let rows = start..self.len().min(start + most);
            let sliced = self.table().map(|table| self.with_table(table.slice(rows.clone())));
            Self {
                window: self.window.start + rows.start..self.window.start + rows.end,
                first: self.first + rows.start,
                beside: self.beside.slice(rows),
                ..sliced.unwrap_or_else(|| self.clone())
            }
        })
    }
}

/// The table with its first columns under other names. The values are shared.
pub(super) fn renamed(table: &Table, names: impl Iterator<Item = String>) -> Result<Table> {
    let mut fields = table.schema().fields().to_vec();
    fields.iter_mut().zip(names).for_each(|(field, name)| field.name = name);
    let columns = 0..fields.len();
    Ok(Aligner::new(Schema::new(fields)).align_columns(table, columns)?.table)
}
