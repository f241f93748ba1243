//! Consecutive rows of the data, whatever file they came from.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};
use boskage_datasets::table::Texts;
use boskage_gbdt_core::task::Input;
use boskage_gbdt_core::{Features, Streamed};
use boskage_tensor_core::{Csr, Kind, Table};
use boskage_tensor_io::Matrix;
use ndarray::s;

#[derive(Clone)]
pub struct Rows {
    features: Held,
    /// Columns that are not among the features: attached files, and LIBSVM's labels and queries.
    beside: Table,
    /// The columns of `--keep`, and the place of our first row in them.
    kept: (Arc<[Texts]>, usize),
    /// The place of the first row in the whole of the data.
    pub first: usize,
}

#[derive(Clone)]
enum Held {
    Table(Table),
    Matrix(Arc<Matrix>, Range<usize>),
    /// Only a task takes these.
    Streamed(Box<Streamed>),
}

impl Held {
    fn whole(matrix: Arc<Matrix>) -> Self {
        let rows = match &*matrix {
            Matrix::Dense(dense) => dense.view().nrows(),
            Matrix::Sparse(sparse) => sparse.view().rows(),
        };
        Self::Matrix(matrix, 0..rows)
    }
}

impl Rows {
    pub(super) fn of_array(matrix: Arc<Matrix>) -> Self {
        Self::of(Held::whole(matrix))
    }

    pub(super) fn of_stream(rows: Streamed) -> Self {
        Self::of(Held::Streamed(rows.into()))
    }

    fn of(features: Held) -> Self {
        Self { features, beside: Table::default(), kept: ([].into(), 0), first: 0 }
    }

    pub(super) fn of_table(
        table: Table,
        sparse: Option<Csr>,
        kept: Vec<Texts>,
        first: usize,
    ) -> Self {
        let (features, beside) = match sparse {
            Some(sparse) => (Held::whole(Matrix::Sparse(sparse).into()), table),
            None => (Held::Table(table), Table::default()),
        };
        Self { features, beside, kept: (kept.into(), 0), first }
    }

    /// Adds our share of columns that span the whole of the data. They replace any of their name.
    pub(super) fn with_columns<'t>(self, tables: impl Iterator<Item = &'t Table>) -> Result<Self> {
        let ours = self.first..self.first + self.len();
        let mut all: Vec<_> = tables.flat_map(columns).collect();
        all.iter_mut().for_each(|(_, _, values)| *values = &values[ours.clone()]);
        let is_free = |(name, ..): &Column| all.iter().all(|(taken, ..)| taken != name);
        let own: Vec<_> = columns(&self.beside).filter(is_free).collect();
        Ok(Self { beside: joined(all.into_iter().chain(own))?, ..self })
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
        self.kept.0.iter().map(Texts::name)
    }

    pub fn kept(&self, row: usize) -> impl Iterator<Item = &str> {
        self.kept.0.iter().map(move |column| column.get(self.kept.1 + row))
    }

    /// The features as named columns; an array's are `0`, `1` and so on.
    pub(super) fn to_table(&self) -> Result<Table> {
        match self.features() {
            Features::Table(table) => Ok(table.clone()),
            Features::Dense(array) => {
                let columns = array.columns().into_iter().zip(0usize..);
                let table = columns.fold(Table::builder(), |table, (values, number)| {
                    table.numbers(number.to_string(), values.to_vec())
                });
                Ok(table.build()?)
            }
            Features::Sparse(_) => bail!("a sparse matrix cannot serve as a column"),
        }
    }

    /// The same rows, with an array's columns matched by their numbers, not their positions.
    pub fn numbered(&self, drop: &[String]) -> Result<Self> {
        Ok(Self { features: Held::Table(self.to_table()?.without(drop)?), ..self.clone() })
    }

    /// Consecutive parts of at most `most` rows.
    pub(super) fn windows(&self, most: usize) -> impl Iterator<Item = Self> {
        let rows = self.len();
        (0..rows).step_by(most).map(move |start| self.window(start..rows.min(start + most)))
    }

    fn window(&self, rows: Range<usize>) -> Self {
        if rows.len() == self.len() {
            return self.clone();
        }
        let take = |table: &Table| match table.schema().is_empty() {
            true => Table::default(),
            false => table.take(&Vec::from_iter(rows.clone())),
        };
        let features = match &self.features {
            Held::Table(table) => Held::Table(take(table)),
            Held::Streamed(..) => unreachable!("streamed rows are taken whole"),
            Held::Matrix(matrix, all) => {
                Held::Matrix(matrix.clone(), all.start + rows.start..all.start + rows.end)
            }
        };
        let kept = (self.kept.0.clone(), self.kept.1 + rows.start);
        Self { features, beside: take(&self.beside), kept, first: self.first + rows.start }
    }
}

pub(super) type Column<'t> = (&'t String, &'t Kind, &'t [f32]);

pub(super) fn columns(table: &Table) -> impl Iterator<Item = Column<'_>> {
    let fields = table.schema().fields().iter().enumerate();
    fields.map(|(at, field)| (&field.name, &field.kind, table.values(at)))
}

pub(super) fn joined<'t>(columns: impl Iterator<Item = Column<'t>>) -> Result<Table> {
    let table = columns.fold(Table::builder(), |table, (name, kind, values)| {
        table.column(name, kind.clone(), values.to_vec())
    });
    Ok(table.build()?)
}
