//! Which index of a LIBSVM file is a model's first column.

use boskage_datasets::table::TableFiles;
use boskage_gbdt_core::Model;
use boskage_gbdt_core::model::Origin;
use boskage_tensor_core::{BatchSource, Csr, CsrView, MAX_LEVELS};

use super::Opened;
use super::opened::DataSource;
use crate::{Context, Note, Result};

impl Opened {
    /// Maps a LIBSVM file's indices to the columns of `model`, and returns the index of the first
    /// column. Unless that is `given`, it is inferred from the file and the model.
    pub fn expect_indices(
        &mut self,
        model: &Model,
        given: Option<u32>,
        context: &Context<'_>,
    ) -> Result<u32> {
        let DataSource::TableFiles(files) = &self.source else { return Ok(0) };
        let mut first = given.unwrap_or(0);
        let is_imported = model.parts().origin != Origin::Boskage;
        if given.is_none()
            && is_imported
            && files.is_sparse()
            && let Some((least, greatest)) = index_range(files)?
        {
            let base = model.index_base(least, greatest);
            base.assumption.into_iter().for_each(|assumed| context.note(Note::Assumed(assumed)));
            first = base.first;
        }
        self.expect_columns(model.width(), first)?;
        Ok(first)
    }

    /// Reads a LIBSVM file as this many columns, starting at the index `first`.
    pub fn expect_columns(&mut self, columns: usize, first: u32) -> Result<()> {
        if !self.is_libsvm() {
            return Ok(());
        }
        self.first_index = first;
        self.configure(|reader| reader.sparse_columns(columns + first as usize))
    }
}

/// The least and greatest index, unless the files have no entry. It ends early at an index 0,
/// which settles the question.
fn index_range(files: &TableFiles) -> Result<Option<(u32, u32)>> {
    let stream = files.with(|reader| reader.sparse_columns(MAX_LEVELS))?.stream()?;
    let mut range = None;
    for batch in stream.kept_batches(0..stream.rows()) {
        for &index in batch?.sparse.iter().flat_map(|matrix| matrix.view().stored().0) {
            let (least, greatest) = range.unwrap_or((index, index));
            range = Some((index.min(least), index.max(greatest)));
        }
        if matches!(range, Some((0, _))) {
            break;
        }
    }
    Ok(range)
}

/// The matrix without its columns before `first`.
pub(super) fn from_column(matrix: CsrView<'_>, first: u32) -> Csr {
    let mut offsets = vec![0];
    let mut entries = (Vec::new(), Vec::new());
    for row in 0..matrix.rows() {
        let (indices, values) = matrix.row(row);
        let stored = indices.iter().zip(values);
        entries
            .extend(stored.filter_map(|(index, &value)| Some((index.checked_sub(first)?, value))));
        offsets.push(entries.0.len());
    }
    let columns = matrix.columns() - first as usize;
    Csr::new(offsets, entries.0, entries.1, columns).expect("the columns keep their order")
}
