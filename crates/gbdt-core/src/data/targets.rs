//! What is known about each row beside its features.

use std::borrow::Cow;

use ndarray::{Array1, Array2, ArrayBase, ArrayView1, ArrayView2, Axis, CowRepr, Ix2};

use crate::{Error, Result};

/// One or several numbers for each row, borrowed or owned: a slice, a vector or an array.
#[derive(Clone, Debug)]
pub struct PerRow<'a>(ArrayBase<CowRepr<'a, f32>, Ix2, f32>);

macro_rules! per_row_from {
    ($($from:ty => |$values:ident| $array:expr;)*) => {$(
        impl<'a> From<$from> for PerRow<'a> {
            fn from($values: $from) -> Self {
                Self($array.into())
            }
        }
    )*};
}

per_row_from! {
    ArrayView2<'a, f32> => |values| values;
    Array2<f32> => |values| values;
    &'a Array2<f32> => |values| values.view();
    ArrayView1<'a, f32> => |values| values.insert_axis(Axis(1));
    Array1<f32> => |values| values.insert_axis(Axis(1));
    &'a Array1<f32> => |values| values.view().insert_axis(Axis(1));
    &'a [f32] => |values| ArrayView1::from(values).insert_axis(Axis(1));
    &'a Vec<f32> => |values| ArrayView1::from(values).insert_axis(Axis(1));
    Vec<f32> => |values| Array1::from(values).insert_axis(Axis(1));
}

impl<'a, const ROWS: usize> From<&'a [f32; ROWS]> for PerRow<'a> {
    fn from(values: &'a [f32; ROWS]) -> Self {
        values.as_slice().into()
    }
}

impl PerRow<'_> {
    fn take(&self, rows: &[usize]) -> PerRow<'static> {
        // `select` would first make a view of every row, ten times the size of a label.
        let shape = (rows.len(), self.0.ncols());
        Array2::from_shape_fn(shape, |(at, column)| self.0[[rows[at], column]]).into()
    }
}

/// The labels of some rows, with their weights, base margins and query groups.
#[derive(Clone, Debug)]
pub struct Targets<'a> {
    pub(super) labels: PerRow<'a>,
    pub(super) weights: Option<Cow<'a, [f32]>>,
    pub(super) base_margins: Option<PerRow<'a>>,
    pub(super) groups: Option<Cow<'a, [usize]>>,
}

impl Targets<'_> {
    /// Rows by label columns.
    pub fn labels(&self) -> ArrayView2<'_, f32> {
        self.labels.0.view()
    }

    /// One for each row.
    pub fn weights(&self) -> Option<&[f32]> {
        self.weights.as_deref()
    }

    /// Rows by outputs.
    pub fn base_margins(&self) -> Option<ArrayView2<'_, f32>> {
        self.base_margins.as_ref().map(|margins| margins.0.view())
    }

    /// The sizes of the query groups, whose rows are consecutive.
    pub fn groups(&self) -> Option<&[usize]> {
        self.groups.as_deref()
    }

    /// The row after the last of each group.
    pub(crate) fn group_ends(&self) -> Option<Vec<usize>> {
        let add = |end: &mut usize, size: &usize| {
            *end += size;
            Some(*end)
        };
        self.groups().map(|sizes| sizes.iter().scan(0, add).collect())
    }

    pub(super) fn take(&self, rows: &[usize]) -> Targets<'static> {
        let regroup = |ends: Vec<usize>| {
            let group = |row: usize| ends.partition_point(|&end| end <= row);
            rows.chunk_by(|&a, &b| group(a) == group(b)).map(<[usize]>::len).collect()
        };
        Targets {
            labels: self.labels.take(rows),
            weights: self.weights().map(|weights| rows.iter().map(|&row| weights[row]).collect()),
            base_margins: self.base_margins.as_ref().map(|margins| margins.take(rows)),
            groups: self.group_ends().map(regroup),
        }
    }

    /// Checks all that does not depend on the objective.
    pub(crate) fn check(&self, rows: usize) -> Result<()> {
        let lengths = [
            ("labels", Some(self.labels().nrows())),
            ("weights", self.weights().map(<[f32]>::len)),
            ("base margins", self.base_margins().map(|margins| margins.nrows())),
            ("query groups", self.groups().map(|sizes| sizes.iter().sum())),
        ];
        for (what, found) in lengths {
            if let Some(found) = found.filter(|&found| found != rows) {
                return Err(Error::Length { what, rows, found });
            }
        }
        if let Some((row, _)) = first_cell(self.labels(), f32::is_nan) {
            let count = self.labels().iter().filter(|label| label.is_nan()).count();
            return Err(Error::MissingLabels { count, row });
        }
        if let Some(weights) = self.weights() {
            let weights = ArrayView1::from(weights).insert_axis(Axis(1));
            let is_weight = |weight| (0.0..f32::INFINITY).contains(&weight);
            require("weight", weights, "a finite number from 0", is_weight)?;
        }
        let Some(margins) = self.base_margins() else { return Ok(()) };
        require("base margin", margins, "a finite number", f32::is_finite)
    }
}

/// Refuses the first row with a value that is not `allowed`.
pub(crate) fn require(
    what: &'static str,
    values: ArrayView2<'_, f32>,
    expected: impl Into<String>,
    allowed: impl Fn(f32) -> bool,
) -> Result<()> {
    match first_cell(values, |value| !allowed(value)) {
        Some((row, value)) => Err(Error::BadTarget { what, row, value, expected: expected.into() }),
        None => Ok(()),
    }
}

fn first_cell(values: ArrayView2<'_, f32>, wanted: impl Fn(f32) -> bool) -> Option<(usize, f32)> {
    // Folding runs in memory order and vectorises; finding the place is rarely needed.
    values.fold(false, |found, &value| found | wanted(value)).then_some(())?;
    values.indexed_iter().find(|(_, value)| wanted(**value)).map(|((row, _), &value)| (row, value))
}
