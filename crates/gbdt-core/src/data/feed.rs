//! One pass over streamed rows, cut into the pages that a device asks for.

use boskage_tensor_core::{Batch, Csr, Table};

use super::concat::Concatenation;
use super::{Features, Streamed};
use crate::Result;

type Inspector<'a> = dyn FnMut(usize, Features<'_>) -> Result<()> + Send + 'a;

/// Streamed rows on their way to [`Device::bin_feed`](crate::device::Device::bin_feed). Their
/// values are checked, and their columns are in the order of the cuts.
pub struct Feed<'a> {
    streamed: &'a Streamed,
    batches: Box<dyn Iterator<Item = Result<Batch>> + Send + 'a>,
    /// Sees each batch first, with the number of its first row.
    inspect: &'a mut Inspector<'a>,
    /// The current batch, and its next row.
    current: Option<(Batch, usize)>,
    rows_read: usize,
    /// Whether pages keep whole the numbers and moments that trees see rounded.
    pub(super) keeps_exact: bool,
}

impl<'a> Feed<'a> {
    pub(crate) fn new(streamed: &'a Streamed, inspect: &'a mut Inspector<'a>) -> Self {
        let batches = Box::new(streamed.batches());
        Self { streamed, batches, inspect, current: None, rows_read: 0, keeps_exact: false }
    }

    /// The number of rows in all.
    pub fn rows(&self) -> usize {
        self.streamed.rows()
    }

    /// The columns, with no rows.
    pub fn header(&self) -> Features<'a> {
        self.streamed.header()
    }

    /// The next rows: at most `most_rows`, and no more once their values take `most_bytes`. Call
    /// it until there are none, because only then is the source known not to have changed.
    ///
    /// # Errors
    /// When the source fails or has changed, or a value cannot be binned.
    pub fn next_page(&mut self, most_rows: usize, most_bytes: usize) -> Result<Option<Batch>> {
        let most_rows = most_rows.min(self.rows()).max(1);
        match self.header() {
            Features::Sparse(header) => self.sparse_page(header.columns(), most_rows, most_bytes),
            header => {
                let fitting = most_bytes.div_ceil(size_of::<f32>() * header.columns().max(1));
                self.dense_page(fitting.clamp(1, most_rows))
            }
        }
    }

    /// The batch with the next row, and that row's place in it.
    fn current_batch(&mut self) -> Result<Option<&mut (Batch, usize)>> {
        while self.current.as_ref().is_none_or(|(batch, at)| *at == Features::from(batch).rows()) {
            self.current = None;
            let Some(batch) = self.batches.next().transpose()? else { break };
            (self.inspect)(self.rows_read, (&batch).into())?;
            self.rows_read += Features::from(&batch).rows();
            self.current = Some((batch, 0));
        }
        Ok(self.current.as_mut())
    }

    fn dense_page(&mut self, most_rows: usize) -> Result<Option<Batch>> {
        if self.current_batch()?.is_none() {
            return Ok(None);
        }
        let mut page = Concatenation::new(self.streamed.schema(), most_rows);
        page.keeps_exact = self.keeps_exact;
        let mut rows = 0;
        while rows < most_rows {
            let Some((Batch { table, .. }, next_row)) = self.current_batch()? else { break };
            let count = (most_rows - rows).min(table.rows() - *next_row);
            page.append(&table.slice(*next_row..*next_row + count));
            *next_row += count;
            rows += count;
        }
        Ok(Some(Batch { table: page.finish()?, sparse: None }))
    }

    fn sparse_page(
        &mut self,
        columns: usize,
        most_rows: usize,
        most_bytes: usize,
    ) -> Result<Option<Batch>> {
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        while offsets.len() <= most_rows && 8 * values.len() < most_bytes.max(1) {
            let Some((Batch { sparse: Some(matrix), .. }, at)) = self.current_batch()? else {
                break;
            };
            let (row_indices, row_values) = matrix.view().row(*at);
            indices.extend_from_slice(row_indices);
            values.extend_from_slice(row_values);
            offsets.push(values.len());
            *at += 1;
        }
        Ok((offsets.len() > 1).then(|| {
            let matrix = Csr::new(offsets, indices, values, columns);
            Batch { table: Table::default(), sparse: Some(matrix.expect("rows of a matrix")) }
        }))
    }
}
