//! A run of binned rows, held by column for partitioning and by row for histograms.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::blocks::BlockRows;
use super::column::Column;
use super::layout::Block;
use super::stored::StoredPage;
use crate::Result;
use crate::data::Cache;

pub(super) struct Page {
    /// Its place among the rank's rows.
    pub(super) rows: Range<usize>,
    pub(super) columns: Vec<Column>,
    /// The same bins by row, for histograms. Evaluation sets never need them.
    pub(super) blocks: OnceLock<Vec<BlockRows>>,
    /// Where the columns and blocks are instead, if they are not in memory.
    pub(super) stored: Option<StoredPage>,
}

impl Page {
    pub(super) fn new(rows: Range<usize>, columns: Vec<Column>) -> Self {
        Self { rows, columns, blocks: OnceLock::new(), stored: None }
    }

    pub(super) fn column(&self, feature: usize) -> Result<Cow<'_, Column>> {
        match &self.stored {
            Some(stored) => stored.column(feature).map(Cow::Owned),
            None => Ok(Cow::Borrowed(&self.columns[feature])),
        }
    }

    /// Its rows in each of `blocks`, which are made on first use. A stored page has none here.
    pub(super) fn blocks_for(&self, blocks: &[Block]) -> Result<&[BlockRows]> {
        let is_ready = self.stored.is_some() || self.blocks.get().is_some();
        let missing = if is_ready { &[] } else { blocks };
        let made = missing
            .iter()
            .map(|block| BlockRows::new(&self.columns, self.rows.len(), block))
            .collect::<Result<_>>()?;
        Ok(self.blocks.get_or_init(|| made))
    }

    /// Moves the bins to the cache file.
    pub(super) fn store(&mut self, blocks: &[Block], cache: &Arc<Cache>) -> Result<()> {
        let block_rows = self.blocks.take().unwrap_or_default();
        let columns = std::mem::take(&mut self.columns);
        self.stored = Some(StoredPage::write(&columns, block_rows, blocks, cache)?);
        Ok(())
    }

    /// The memory that the bins take.
    pub(super) fn bytes(&self) -> usize {
        let columns = self.columns.iter().map(Column::bytes);
        let blocks = self.blocks.get().into_iter().flatten().map(BlockRows::bytes);
        columns.chain(blocks).sum()
    }
}
