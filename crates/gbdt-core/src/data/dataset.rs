//! Features and targets together: what training and evaluation take.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use boskage_tensor_core::cell::Markers;
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{Kind, Schema, Table};
use ndarray::{Array2, s};

use super::mapped::unless_missing;
use super::{Absent, Features, IntoFeatures, PerRow, Storage, Streamed, Targets};
use crate::model::{Columns, Positions, Scorer};
use crate::{Error, Model, ModelError, Result};

/// Labelled rows. Nothing is checked until it is used.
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
    pub(crate) features: Storage<'a>,
    targets: Targets<'a>,
    categorical: Vec<usize>,
    /// The numbers that stood for missing values, which are NaN in `features` by now.
    markers: Markers,
    /// See [`Self::occupied`]. Clones share it.
    pub(super) occupied: Arc<OnceLock<Positions>>,
    /// The first row whose length is not the first one's, and those two lengths.
    ragged: Option<[usize; 3]>,
    pub(crate) absent: Absent,
    pub(crate) columns: Columns,
}

impl<'a> Dataset<'a> {
    /// Rows of `features`, each with one label or several. Only `f64` values and separate rows are
    /// copied.
    pub fn new(features: impl IntoFeatures<'a>, labels: impl Into<PerRow<'a>>) -> Self {
        let labels = labels.into();
        match features.into_features() {
            Ok(features) => Self::of(features.into(), Targets::of(labels)),
            Err(error) => {
                let no_columns = Array2::zeros((labels.rounded().nrows(), 0));
                let ragged = match error {
                    ModelError::RaggedRows { row, expected, found } => Some([row, expected, found]),
                    _ => None,
                };
                Self { ragged, ..Self::of(no_columns.into(), Targets::of(labels)) }
            }
        }
    }

    /// [`new`](Self::new) for a table that the data set keeps.
    pub fn from_table(features: Table, labels: impl Into<PerRow<'a>>) -> Self {
        Self::of(features.into(), Targets::of(labels.into()))
    }

    /// [`new`](Self::new) for features that stay in their source. The targets are in memory.
    ///
    /// ```
    /// use boskage_gbdt_core::{Dataset, MemoryLimit, Params, Streamed, Trainer};
    /// # let source = boskage_tensor_core::Table::builder()
    /// #     .numbers("area", [50.0, 80.0]).numbers("price", [1.0, 2.0]).build()?;
    ///
    /// let all = Streamed::new(source)?; // any `BatchSource`
    /// let labels = all.read(&["price"])?;
    /// let rows = Dataset::streamed(all.without(&["price"])?, labels.values(0));
    ///
    /// let (params, limit) = (Params::xgboost().build()?, MemoryLimit::new(2 << 30));
    /// let fit = Trainer::new(&params).memory_limit(limit).fit(&rows, 10)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn streamed(features: Streamed, labels: impl Into<PerRow<'a>>) -> Self {
        Self::of(Storage::Streamed(features.into()), Targets::of(labels.into()))
    }

    fn of(features: Storage<'a>, targets: Targets<'a>) -> Self {
        Self {
            features,
            targets,
            categorical: Vec::new(),
            markers: Markers::default(),
            occupied: Arc::default(),
            ragged: None,
            absent: Absent::default(),
            columns: Columns::default(),
        }
    }

    /// How much each row counts.
    pub fn weights(mut self, weights: impl Into<PerRow<'a>>) -> Self {
        self.targets.weights = Some(weights.into().into_flat());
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

    /// The numeric columns whose values are category codes: whole numbers from 0, below 2^24. In
    /// a table or an `f64` array they may be larger.
    pub fn categorical(self, columns: &[usize]) -> Self {
        self.categorical_among(columns, Ranks::default())
    }

    /// The same for one rank's share of the rows, so that an id has one code on all ranks.
    pub(crate) fn categorical_among(mut self, columns: &[usize], ranks: Ranks<'_>) -> Self {
        self.categorical = columns.to_vec();
        // A source that fails here fails again, and is reported, when it is trained on.
        if let Ok(Some(coded)) = self.features.with_coded_ids(columns, ranks) {
            self.features = coded;
        }
        self
    }

    /// Takes these numbers, such as -999, for missing values. The model remembers them.
    ///
    /// # Errors
    /// When a column marked categorical does not exist.
    pub fn missing(mut self, numbers: impl IntoIterator<Item = f64>) -> Result<Self> {
        numbers.into_iter().for_each(|number| self.markers.add(number.to_string()));
        if !self.markers.has_numbers() {
            return Ok(self);
        }
        self.features = match self.features() {
            Features::Sparse(_) => {
                if self.markers.is_missing_number(0.0) {
                    self.absent = Absent::Missing;
                }
                self.features.without_markers(self.markers.clone())?
            }
            Features::Dense(array) => {
                Storage::from(array.mapv(|value| unless_missing(&self.markers, value)))
            }
            Features::Table(_) => self.features.aligned(&self.schema()?)?.into_owned(),
        };
        Ok(self)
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
        self.features.rows()
    }

    /// The feature values. Streamed ones show their columns here, but no rows.
    pub fn features(&self) -> Features<'_> {
        self.features.features()
    }

    /// These targets, borrowed, beside other features.
    pub(crate) fn with_features<'t>(&'t self, features: Storage<'t>) -> Dataset<'t> {
        let (absent, columns) = (self.absent, self.columns.clone());
        Dataset { absent, columns, ..Dataset::of(features, self.targets.borrowed()) }
    }

    /// The same rows with other labels.
    pub(crate) fn relabelled(&self, labels: Vec<f64>) -> Dataset<'_> {
        let targets = Targets { labels: labels.into(), ..self.targets.borrowed() };
        self.with_contents(self.features.borrowed(), targets)
    }

    /// The same rows, with a copy of whatever was borrowed. Tables and streams are shared.
    pub fn into_owned(self) -> Dataset<'static> {
        let Self { features, targets, categorical, markers, occupied, ragged, absent, columns } =
            self;
        let (features, targets) = (features.into_owned(), targets.into_owned());
        Dataset { features, targets, categorical, markers, occupied, ragged, absent, columns }
    }

    /// Other rows of the same columns.
    pub(super) fn with_contents<'t>(
        &self,
        features: Storage<'t>,
        targets: Targets<'t>,
    ) -> Dataset<'t> {
        Dataset {
            features,
            targets,
            categorical: self.categorical.clone(),
            markers: self.markers.clone(),
            occupied: Arc::clone(&self.occupied),
            ragged: self.ragged,
            absent: self.absent,
            columns: self.columns.clone(),
        }
    }

    /// The margins that a model gives these rows, from their base margins if they have any.
    pub(crate) fn margins(&self, model: &Model) -> Result<Array2<f32>> {
        let mut all = Array2::zeros((self.rows(), model.outputs()));
        self.features.for_each_batch(|first, batch| {
            let rows = s![first..first + batch.rows(), ..];
            let base = self.targets.base_margins().map(|margins| margins.slice_move(rows));
            let scorer = base.into_iter().fold(model.scorer(), Scorer::base_margins);
            all.slice_mut(rows).assign(&scorer.first_row(first).margins(batch)?);
            Ok(())
        })?;
        Ok(all)
    }

    /// The labels, weights, base margins and groups.
    pub fn targets(&self) -> &Targets<'a> {
        &self.targets
    }

    /// The features' names and rules. Of a sparse matrix with more than 65,536 columns, only those
    /// that hold entries are features.
    ///
    /// # Errors
    /// When a column marked categorical does not exist, the rows differ in length, or a source fails.
    pub fn schema(&self) -> Result<Schema> {
        self.schema_at(self.occupied()?)
    }

    pub(super) fn schema_at(&self, positions: Option<&Positions>) -> Result<Schema> {
        if let Some([row, expected, found]) = self.ragged {
            return Err(ModelError::RaggedRows { row, expected, found }.into());
        }
        let features = self.features();
        let schema = match (positions, features) {
            (Some(positions), _) => positions.schema(),
            (None, Features::Table(table)) => table.schema().clone(),
            (None, _) => Schema::numbered(features.columns()),
        };
        if self.categorical.is_empty() && !self.markers.has_numbers() {
            return Ok(schema);
        }
        let mut fields = schema.fields().to_vec();
        for field in &mut fields {
            if matches!(field.kind, Kind::Number | Kind::Code) {
                let markers = &mut field.notation.markers;
                self.markers.added().iter().for_each(|marker| markers.add(marker.clone()));
            }
        }
        for &column in &self.categorical {
            if column >= features.columns() {
                return Err(Error::NoSuchFeature { name: column.to_string() });
            }
            let input = positions.map_or(Some(column), |at| Some(at.input_of(column as u32)? as _));
            let Some(field) = input.map(|input| &mut fields[input]) else { continue };
            if !field.kind.is_categorical() {
                field.kind = Kind::Code;
            }
        }
        Ok(Schema::new(fields))
    }

    /// A copy of the given rows, in the given order.
    ///
    /// # Errors
    /// When the targets do not match the features or hold a bad value, or streamed rows do not
    /// ascend.
    ///
    /// # Panics
    /// When a row does not exist.
    pub fn take(&self, rows: &[usize]) -> Result<Dataset<'static>> {
        self.targets.check(self.rows())?;
        self.occupied()?;
        Ok(self.with_contents(self.features.take(rows)?, self.targets.take(rows)))
    }
}
