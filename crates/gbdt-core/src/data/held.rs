//! A data set's features, in memory or streamed, behind one face.

use boskage_tensor_core::{Csr, Schema, Table};
use ndarray::{Array2, Axis};

use super::{Features, Feed, Streamed};
use crate::Result;

#[derive(Clone, Debug)]
pub(crate) enum Held<'a> {
    Borrowed(Features<'a>),
    Dense(Array2<f32>),
    Table(Table),
    Sparse(Csr),
    Streamed(Box<Streamed>),
}

impl Held<'_> {
    /// Streamed rows in memory, as one page. It takes a pass.
    pub(crate) fn gathered(streamed: &Streamed) -> Result<Held<'static>> {
        let mut as_they_are = |_, _: Features<'_>| Ok(());
        let mut feed = Feed::new(streamed, &mut as_they_are);
        let mut all = None;
        // Only the call that finds no more rows tells whether the source has changed.
        while let Some(page) = feed.next_page(usize::MAX, usize::MAX)? {
            all = Some(page.sparse.map_or(Held::Table(page.table), Held::Sparse));
        }
        all.map_or_else(|| Held::Borrowed(streamed.header()).take(&[]), Ok)
    }

    /// Streamed features show their columns, but no rows.
    pub(crate) fn features(&self) -> Features<'_> {
        match self {
            Self::Borrowed(features) => *features,
            Self::Dense(array) => array.into(),
            Self::Table(table) => table.into(),
            Self::Sparse(matrix) => matrix.into(),
            Self::Streamed(streamed) => streamed.header(),
        }
    }

    pub(crate) fn rows(&self) -> usize {
        if let Self::Streamed(streamed) = self { streamed.rows() } else { self.features().rows() }
    }

    /// Shows `visit` each batch with the number of its first row. Rows in memory are one batch.
    pub(crate) fn for_each_batch(
        &self,
        mut visit: impl FnMut(usize, Features<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self::Streamed(streamed) = self else { return visit(0, self.features()) };
        let mut first = 0;
        for batch in streamed.batches() {
            let batch = batch?;
            visit(first, (&batch).into())?;
            first += Features::from(&batch).rows();
        }
        Ok(())
    }

    /// Named columns in the order and codes of `schema`. Other features are matched by position.
    pub(crate) fn aligned(&self, schema: &Schema) -> Result<Held<'_>> {
        Ok(match (self, self.features()) {
            (Self::Streamed(streamed), _) => Held::Streamed(streamed.aligned(schema)?.into()),
            (_, Features::Table(table)) => Held::Table(table.align(schema)?.table),
            (_, features) => Held::Borrowed(features),
        })
    }

    pub(super) fn take(&self, rows: &[usize]) -> Result<Held<'static>> {
        Ok(match (self, self.features()) {
            (Self::Streamed(all), _) => Held::Streamed(all.take(rows.iter().copied())?.into()),
            (_, Features::Dense(array)) => Held::Dense(array.select(Axis(0), rows)),
            (_, Features::Table(table)) => Held::Table(table.take(rows)),
            (_, Features::Sparse(matrix)) => Held::Sparse(matrix.take(rows)),
        })
    }
}
