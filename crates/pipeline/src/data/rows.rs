//! Consecutive rows of the data, wherever they came from.

use std::ops::Range;
use std::sync::Arc;

use boskage_datasets::table::Texts;
use boskage_gbdt_core::task::Input;
use boskage_gbdt_core::{Features, Streamed};
use boskage_tensor_core::{Csr, Table};
use boskage_tensor_io::Matrix;
use ndarray::s;

use crate::{Error, ErrorKind, Result};

/// Features, and the columns that stand beside them. Clones and windows share their values.
#[derive(Clone)]
pub struct Rows {
    features: Held,
    /// Columns that are not among the features: attached ones, and LIBSVM's labels and queries.
    beside: Table,
    /// The columns that are copied into the results as they were typed.
    kept: Arc<[Texts]>,
    /// The place of our first row in `kept`.
    first_kept: usize,
    /// The place of our first row in the whole of the data.
    pub first: usize,
}

#[derive(Clone)]
enum Held {
    Table(Table),
    Matrix(Arc<Matrix>, Range<usize>),
    /// Only a task takes these.
    Streamed(Box<Streamed>),
}

impl Rows {
    fn of(features: Held) -> Self {
        Self { features, beside: Table::default(), kept: [].into(), first_kept: 0, first: 0 }
    }

    pub(super) fn of_matrix(matrix: Matrix) -> Self {
        let rows = match &matrix {
            Matrix::Dense(dense) => dense.view().nrows(),
            Matrix::Sparse(sparse) => sparse.view().rows(),
        };
        Self::of(Held::Matrix(matrix.into(), 0..rows))
    }

    pub(super) fn of_stream(rows: Streamed) -> Self {
        Self::of(Held::Streamed(rows.into()))
    }

    pub(super) fn of_table(table: Table, sparse: Option<Csr>, kept: Vec<Texts>) -> Self {
        let rows = match sparse {
            Some(sparse) => Self { beside: table, ..Self::of_matrix(Matrix::Sparse(sparse)) },
            None => Self::of(Held::Table(table)),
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
        if let Held::Streamed(rows) = &self.features { rows.rows() } else { self.features().rows() }
    }

    pub fn features(&self) -> Features<'_> {
        match &self.features {
            Held::Table(table) => table.into(),
            Held::Streamed(rows) => rows.header(),
            Held::Matrix(matrix, rows) => match &**matrix {
                Matrix::Dense(dense) => dense.view().slice_move(s![rows.clone(), ..]).into(),
                Matrix::Sparse(sparse) => sparse.view().slice(rows.clone()).into(),
            },
        }
    }

    /// The features, if they are a table.
    pub(super) fn table(&self) -> Option<&Table> {
        if let Held::Table(table) = &self.features { Some(table) } else { None }
    }

    /// The same rows with other features.
    pub(super) fn with_table(&self, table: Table) -> Self {
        Self { features: Held::Table(table), ..self.clone() }
    }

    pub fn input(&self) -> Input<'_> {
        match &self.features {
            Held::Streamed(rows) => Input::streamed(rows, Some(&self.beside)),
            _ => Input::new(self.features(), &self.beside),
        }
    }

    /// Whether a column of this name stands beside the features.
    pub fn has_beside(&self, name: &str) -> bool {
        let of_libsvm = match (&self.features, self.features()) {
            (Held::Streamed(rows), Features::Sparse(_)) => rows.schema().position(name),
            _ => None,
        };
        of_libsvm.or(self.beside.schema().position(name)).is_some()
    }

    pub fn kept_names(&self) -> impl Iterator<Item = &str> {
        self.kept.iter().map(Texts::name)
    }

    pub fn kept(&self, row: usize) -> impl Iterator<Item = &str> {
        self.kept.iter().map(move |column| column.get(self.first_kept + row))
    }

    /// The features as named columns; an array's are `0`, `1` and so on.
    pub(super) fn to_table(&self) -> Result<Table> {
        match self.features() {
            Features::Table(table) => Ok(table.clone()),
            Features::Dense(array) => {
                let columns = array.columns().into_iter().zip(0usize..);
                let table = columns.fold(Table::builder(), |table, (values, number)| {
                    table.numbers(number.to_string(), values)
                });
                Ok(table.build()?)
            }
            _ => Err(Error::new(ErrorKind::Data, "a sparse matrix cannot serve as a column")),
        }
    }

    /// The same rows, with an array's columns matched by their numbers, not their positions.
    pub fn numbered(&self, drop: &[String]) -> Result<Self> {
        Ok(self.with_table(self.to_table()?.without(drop)?))
    }

    /// Consecutive parts of at most `most` rows.
    pub(super) fn windows(&self, most: usize) -> impl Iterator<Item = Self> {
        let rows = self.len();
        (0..rows).step_by(most).map(move |start| self.window(start..rows.min(start + most)))
    }

    fn window(&self, rows: Range<usize>) -> Self {
        let features = match &self.features {
            Held::Table(table) => Held::Table(table.slice(rows.clone())),
            Held::Streamed(..) => unreachable!("streamed rows are taken whole"),
            Held::Matrix(matrix, all) => {
                Held::Matrix(matrix.clone(), all.start + rows.start..all.start + rows.end)
            }
        };
        Self {
            features,
            beside: self.beside.slice(rows.clone()),
            kept: self.kept.clone(),
            first_kept: self.first_kept + rows.start,
            first: self.first + rows.start,
        }
    }
}

/// The same columns under other names.
pub(super) fn renamed(table: &Table, names: impl Iterator<Item = String>) -> Result<Table> {
    let mut renamed = Table::builder();
    for (at, name) in names.enumerate() {
        let mut field = table.schema().fields()[at].clone();
        field.name = name;
        renamed = match table.exact(at) {
            Some(exact) => renamed.exact(field, exact.to_vec()),
            None => renamed.field(field, table.values(at).to_vec()),
        };
    }
    Ok(renamed.build()?)
}
