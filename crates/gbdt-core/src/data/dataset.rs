//! Features and targets together: what training and evaluation take.

use std::borrow::Cow;

use boskage_tensor_core::{Csr, Kind, Schema, Table};
use ndarray::{Array2, Axis};

use super::{Absent, Features, PerRow, Targets};
use crate::model::Columns;
use crate::{Error, Result};

/// Labelled rows. Nothing is copied, and nothing is checked until it is used.
///
/// ```
/// use boskage_gbdt_core::Dataset;
/// use ndarray::array;
///
/// let features = array![[1.5, 0.0], [f32::NAN, 2.0], [0.3, 1.0]];
/// let rows = Dataset::new(&features, &[1.0, 0.0, 1.0]).weights(&[1.0, 2.0, 1.0]).categorical(&[1]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Dataset<'a> {
    features: Held<'a>,
    targets: Targets<'a>,
    categorical: Vec<usize>,
    pub(crate) absent: Absent,
    pub(crate) columns: Columns,
}

#[derive(Clone, Debug)]
enum Held<'a> {
    Borrowed(Features<'a>),
    Dense(Array2<f32>),
    Table(Table),
    Sparse(Csr),
}

impl<'a> Dataset<'a> {
    /// Rows of `features`, each with one label or several.
    pub fn new(features: impl Into<Features<'a>>, labels: impl Into<PerRow<'a>>) -> Self {
        Self::holding(Held::Borrowed(features.into()), labels.into())
    }

    /// [`new`](Self::new) for a table that the data set keeps.
    pub fn from_table(features: Table, labels: impl Into<PerRow<'a>>) -> Self {
        Self::holding(Held::Table(features), labels.into())
    }

    fn holding(features: Held<'a>, labels: PerRow<'a>) -> Self {
        Self {
            features,
            targets: Targets { labels, weights: None, base_margins: None, groups: None },
            categorical: Vec::new(),
            absent: Absent::default(),
            columns: Columns::default(),
        }
    }

    /// How much each row counts.
    pub fn weights(mut self, weights: impl Into<Cow<'a, [f32]>>) -> Self {
        self.targets.weights = Some(weights.into());
        self
    }

    /// Each row's first margin for each output, in place of the intercept.
    pub fn base_margins(mut self, margins: impl Into<PerRow<'a>>) -> Self {
        self.targets.base_margins = Some(margins.into());
        self
    }

    /// The sizes of the query groups for ranking; a group's rows are consecutive.
    pub fn groups(mut self, sizes: impl Into<Cow<'a, [usize]>>) -> Self {
        self.targets.groups = Some(sizes.into());
        self
    }

    /// The numeric columns whose values are category codes: whole numbers from 0, below 2^24.
    pub fn categorical(mut self, columns: &[usize]) -> Self {
        self.categorical = columns.to_vec();
        self
    }

    /// What an entry that a sparse row lacks stands for. The default is zero.
    pub fn absent(mut self, absent: Absent) -> Self {
        self.absent = absent;
        self
    }

    /// Where the targets came from, for the model to remember.
    pub fn columns(mut self, columns: Columns) -> Self {
        self.columns = columns;
        self
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.features().rows()
    }

    /// The feature values.
    pub fn features(&self) -> Features<'_> {
        match &self.features {
            Held::Borrowed(features) => *features,
            Held::Dense(array) => array.into(),
            Held::Table(table) => table.into(),
            Held::Sparse(matrix) => matrix.into(),
        }
    }

    /// The labels, weights, base margins and groups.
    pub fn targets(&self) -> &Targets<'a> {
        &self.targets
    }

    /// The names and kinds of the features.
    ///
    /// # Errors
    /// When a column marked categorical does not exist.
    pub fn schema(&self) -> Result<Schema> {
        let mut fields = match self.features() {
            Features::Table(table) => table.schema().fields().to_vec(),
            other => Schema::numbered(other.columns()).fields().to_vec(),
        };
        for &column in &self.categorical {
            let absent = || Error::NoSuchFeature { name: column.to_string() };
            let field = fields.get_mut(column).ok_or_else(absent)?;
            if !field.kind.is_categorical() {
                field.kind = Kind::Code;
            }
        }
        Ok(Schema::new(fields))
    }

    /// A copy of the given rows, in the given order.
    ///
    /// # Errors
    /// When the targets do not match the features or hold a bad value.
    ///
    /// # Panics
    /// When a row does not exist.
    pub fn take(&self, rows: &[usize]) -> Result<Dataset<'static>> {
        self.targets.check(self.rows())?;
        Ok(Dataset {
            features: match self.features() {
                Features::Dense(array) => Held::Dense(array.select(Axis(0), rows)),
                Features::Table(table) => Held::Table(table.take(rows)),
                Features::Sparse(matrix) => Held::Sparse(matrix.take(rows)),
            },
            targets: self.targets.take(rows),
            categorical: self.categorical.clone(),
            absent: self.absent,
            columns: self.columns.clone(),
        })
    }
}
