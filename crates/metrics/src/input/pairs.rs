//! The fast way to count class numbers: one pass over the caller's own integers.
//!
//! On any other input it returns `None`, and the general path counts the rows or reports the error.

use std::ops::Range;

use super::Rows;
use super::values::Cells;

impl Rows<'_> {
    /// How often each pair occurs, as `(actual, predicted, count)`; `None` unless the rows are
    /// unweighted class numbers of one integer type, all in range and enough to pay for a table.
    pub(crate) fn count_pairs(
        &self,
        classes: usize,
        ignored: Option<i64>,
    ) -> Option<impl Iterator<Item = (u32, u32, u64)>> {
        let is_plain = self.weights.is_none() && self.ignored.is_none() && self.width.is_paired();
        if !is_plain || self.cells() / classes < classes {
            return None;
        }
        let tables = self.divide(self.cells(), |span| {
            let counter = Counter { span, classes, ignored };
            match (&self.predictions.cells, &self.labels.cells) {
                (Cells::U8(predicted), Cells::U8(actual)) => counter.count(predicted, actual),
                (Cells::U16(predicted), Cells::U16(actual)) => counter.count(predicted, actual),
                (Cells::U32(predicted), Cells::U32(actual)) => counter.count(predicted, actual),
                (Cells::Usize(predicted), Cells::Usize(actual)) => counter.count(predicted, actual),
                (Cells::I32(predicted), Cells::I32(actual)) => counter.count(predicted, actual),
                (Cells::I64(predicted), Cells::I64(actual)) => counter.count(predicted, actual),
                _ => None,
            }
        });
        let tables: Vec<Vec<u64>> = tables.into_iter().collect::<Option<_>>()?;
        Some((0..classes * classes).map(move |cell| {
            let count = tables.iter().map(|table| table[cell]).sum();
            ((cell / classes) as u32, (cell % classes) as u32, count)
        }))
    }
}

struct Counter {
    span: Range<usize>,
    classes: usize,
    ignored: Option<i64>,
}

impl Counter {
    fn count<T>(self, predicted: &[T], actual: &[T]) -> Option<Vec<u64>>
    where
        T: Copy + PartialEq + TryFrom<i64> + TryInto<usize>,
    {
        let Self { span, classes, ignored } = self;
        let ignored = ignored.and_then(|label| T::try_from(label).ok());
        let class = |number: T| number.try_into().ok().filter(|&class| class < classes);
        let mut table = vec![0u64; classes * classes];
        for (&predicted, &actual) in predicted[span.clone()].iter().zip(&actual[span]) {
            if Some(actual) != ignored {
                table[class(actual)? * classes + class(predicted)?] += 1;
            } else if predicted != actual {
                class(predicted)?;
            }
        }
        Some(table)
    }
}
