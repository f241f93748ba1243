//! Many strings in one allocation.

use boskage_tensor_core::system::{prefault, prefer_huge_pages};

use super::budget::reserve;

/// A column as it was typed, less its quotes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Texts {
    name: String,
    text: String,
    ends: Vec<usize>,
}

impl Texts {
    pub(super) fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The text of one row.
    ///
    /// # Panics
    /// When there is no such row.
    #[inline]
    pub fn get(&self, row: usize) -> &str {
        &self.text[self.span(row)]
    }

    /// The text of each row.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len()).map(|row| self.get(row))
    }

    /// The bytes of all rows' text.
    pub(super) fn text_len(&self) -> usize {
        self.text.len()
    }

    /// As `get`, without the cost of checking character boundaries.
    #[inline]
    pub(super) fn bytes(&self, row: usize) -> &[u8] {
        &self.text.as_bytes()[self.span(row)]
    }

    /// Where a row stands in [`into_text`](Self::into_text).
    #[inline]
    pub(super) fn span(&self, row: usize) -> std::ops::Range<usize> {
        row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]
    }

    #[inline]
    pub(super) fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.ends.push(self.text.len());
    }

    /// Reserves memory for this many rows in all, of the mean length so far.
    pub(super) fn expect_rows(&mut self, rows: usize) {
        let mean_len = self.text.len().div_ceil(self.len().max(1));
        if self.text.try_reserve_exact(rows.saturating_sub(self.len()) * mean_len).is_ok() {
            prefer_huge_pages(self.text.as_ptr().addr(), self.text.capacity());
        }
        reserve(&mut self.ends, rows);
    }

    /// Faults in the reserved memory that the next rows will take.
    pub(super) fn prefault(&self) {
        const BYTES: usize = 3 << 20;
        let spare = self.text.capacity() - self.text.len();
        prefault(self.text.as_ptr().addr() + self.text.len(), spare.min(BYTES));
        let spare = size_of::<usize>() * (self.ends.capacity() - self.ends.len());
        prefault(self.ends.as_ptr_range().end.addr(), spare.min(BYTES / 4));
    }

    /// The bytes from the start of a row to the end of all rows.
    #[inline]
    pub(super) fn bytes_from(&self, row: usize) -> &[u8] {
        &self.text.as_bytes()[self.span(row).start..]
    }

    /// The text of all rows, end to end.
    pub(super) fn into_text(self) -> String {
        self.text
    }

    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }
}
