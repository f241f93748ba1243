//! A data set's features, in memory or streamed, behind one interface.

use boskage_tensor_core::cell::{Coding, Markers};
use boskage_tensor_core::{Csr, Field, Schema, Table};
use ndarray::{Array2, Axis};

use super::mapped::{map_entries, table_of_array, unless_missing};
use super::{Features, Feed, Streamed};
use crate::model::FeatureData;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) enum Storage<'a> {
    InMemory(FeatureData<'a>),
    Streamed(Box<Streamed>),
}

impl<'a> From<FeatureData<'a>> for Storage<'a> {
    fn from(data: FeatureData<'a>) -> Self {
        Self::InMemory(data)
    }
}

impl<'a> From<Features<'a>> for Storage<'a> {
    fn from(features: Features<'a>) -> Self {
        FeatureData::Borrowed(features).into()
    }
}

impl From<Table> for Storage<'_> {
    fn from(table: Table) -> Self {
        FeatureData::Table(table).into()
    }
}

impl From<Csr> for Storage<'_> {
    fn from(matrix: Csr) -> Self {
        FeatureData::Sparse(matrix.into()).into()
    }
}

impl From<Array2<f32>> for Storage<'_> {
    fn from(array: Array2<f32>) -> Self {
        FeatureData::Dense(array.into()).into()
    }
}

impl Storage<'_> {
    /// Streamed rows in memory, as one page. It takes a pass.
    pub(crate) fn gathered(streamed: &Streamed) -> Result<Storage<'static>> {
        let mut as_they_are = |_, _: Features<'_>| Ok(());
        let mut feed = Feed::new(streamed, &mut as_they_are);
        feed.keeps_exact = true;
        let mut all = None;
        // Only the call that finds no more rows tells whether the source has changed.
        while let Some(page) = feed.next_page(usize::MAX, usize::MAX)? {
            all = Some(page.sparse.map_or(Storage::from(page.table), Storage::from));
        }
        all.map_or_else(|| Storage::from(streamed.header()).take(&[]), Ok)
    }

    /// Streamed features show their columns, but no rows.
    pub(crate) fn features(&self) -> Features<'_> {
        match self {
            Self::InMemory(data) => data.view(),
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

    /// The features under the rules of `schema`. A table's columns are matched by name, and any
    /// others by position.
    pub(crate) fn aligned(&self, schema: &Schema) -> Result<Storage<'_>> {
        let has_markers = |field: &&Field| field.notation.markers.has_numbers();
        let marked = schema.fields().iter().find(has_markers);
        let coded = schema.fields().iter().find(|field| field.coding != Coding::Plain);
        Ok(match (self, self.features()) {
            (_, Features::Sparse(_)) => match (coded, marked) {
                (Some(Field { name, .. }), _) => {
                    let reason = format!("its feature {name:?} needs dense rows to stay exact");
                    return Err(Error::CannotContinue { reason });
                }
                // A matrix has one set of markers for all its columns.
                (None, Some(field)) => self.without_markers(field.notation.markers.clone())?,
                (None, None) => self.borrowed(),
            },
            (Self::Streamed(streamed), _) => Storage::Streamed(streamed.aligned(schema)?.into()),
            (_, Features::Table(table)) => Storage::from(table.align(schema)?.table),
            (_, Features::Dense(array)) if marked.or(coded).is_some() => {
                Storage::from(table_of_array(array, schema)?)
            }
            (_, Features::Dense(_)) => self.borrowed(),
        })
    }

    /// Sparse features with NaN in place of missing markers.
    pub(super) fn without_markers(&self, markers: Markers) -> Result<Storage<'static>> {
        let columns = self.features().columns();
        self.mapped_sparse(columns, move |matrix| {
            map_entries(matrix, columns, |at, value| Some((at, unless_missing(&markers, value))))
        })
    }

    pub(crate) fn borrowed(&self) -> Storage<'_> {
        match self {
            Self::Streamed(streamed) => Storage::Streamed(streamed.clone()),
            _ => Storage::from(self.features()),
        }
    }

    pub(crate) fn into_owned(self) -> Storage<'static> {
        match self {
            Self::InMemory(data) => data.into_owned().into(),
            Self::Streamed(streamed) => Storage::Streamed(streamed),
        }
    }

    pub(super) fn take(&self, rows: &[usize]) -> Result<Storage<'static>> {
        Ok(match (self, self.features()) {
            (Self::Streamed(all), _) => Storage::Streamed(all.take(rows.iter().copied())?.into()),
            (_, Features::Dense(array)) => Storage::from(array.select(Axis(0), rows)),
            (_, Features::Table(table)) => Storage::from(table.take(rows)),
            (_, Features::Sparse(matrix)) => Storage::from(matrix.take(rows)),
        })
    }
}
