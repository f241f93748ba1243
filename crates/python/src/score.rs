//! Scoring any input, in batches so that Ctrl-C can stop it between them.

use std::ops::Range;
use std::time::{Duration, Instant};

use boskage_pipeline::gbdt::model::{IntoFeatures, Link, Origin, Scorer};
use boskage_pipeline::gbdt::{Features, ModelError};
use boskage_pipeline::ndarray::{ArrayD, ArrayView2, Axis, Ix2, s};
use boskage_pipeline::{Model, Note};
use boskage_tensor_core::DType;
use numpy::{Element, IntoPyArray, ToPyArray};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

use crate::data::Input;
use crate::error::{OrRaise, worded};
use crate::job::Job;

/// What to compute for each row. The shapes are those of [`Scorer`]'s methods.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Predictions,
    PredictionsF64,
    Margins,
    MarginsF64,
    /// In `f64`, with a column for each class even if there are two.
    Probabilities,
    /// The number of the likeliest class, in one column.
    Classes,
    /// The bounds of a prediction interval at this level.
    Intervals(f64),
    Leaves,
    Shap,
    Interactions,
}

impl std::str::FromStr for Output {
    type Err = PyErr;

    fn from_str(name: &str) -> PyResult<Self> {
        Ok(match name {
            "predictions" => Self::Predictions,
            "predictions_f64" => Self::PredictionsF64,
            "margins" => Self::Margins,
            "margins_f64" => Self::MarginsF64,
            "probabilities" => Self::Probabilities,
            "classes" => Self::Classes,
            "leaves" => Self::Leaves,
            "shap" => Self::Shap,
            "interactions" => Self::Interactions,
            _ => return Err(PyValueError::new_err(format!("there is no output {name:?}"))),
        })
    }
}

/// The results, with a row for each row of the input.
pub enum Scores {
    F32(ArrayD<f32>),
    F64(ArrayD<f64>),
    U32(ArrayD<u32>),
}

impl Scores {
    /// The probabilities or the classes that whole rows of predictions give.
    pub fn of_predictions(model: &Model, output: Output, predictions: &[f32]) -> Self {
        let rows = predictions.chunks(model.outputs());
        let count = rows.len();
        if output == Output::Classes {
            let classes = rows.map(|row| model.class_of(row) as u32);
            return Self::U32(matrix(count, 1, classes.collect()));
        }
        let are_log_odds = model.parts().link == Link::Identity;
        let probabilities = predictions.iter().map(|&value| match are_log_odds {
            true => 1.0 / (1.0 + f64::from(-value).exp()),
            false => value.into(),
        });
        Self::F64(match model.outputs() {
            1 => matrix(count, 2, probabilities.flat_map(|own| [1.0 - own, own]).collect()),
            outputs => matrix(count, outputs, probabilities.collect()),
        })
    }

    /// The results as a NumPy array. If it `flattens`, a single column becomes a vector.
    pub fn into_numpy(self, py: Python<'_>, flattens: bool) -> Bound<'_, PyAny> {
        /// Copying so few values is quicker than making the Python object that would own them.
        const FEW_VALUES: usize = 64;
        fn array<T: Element>(
            py: Python<'_>,
            mut all: ArrayD<T>,
            flattens: bool,
        ) -> Bound<'_, PyAny> {
            if flattens && all.shape()[1..] == [1] {
                all.index_axis_inplace(Axis(1), 0);
            }
            if all.len() <= FEW_VALUES { all.to_pyarray(py) } else { all.into_pyarray(py) }
                .into_any()
        }
        match self {
            Self::F32(scores) => array(py, scores, flattens),
            Self::F64(scores) => array(py, scores, flattens),
            Self::U32(scores) => array(py, scores, flattens),
        }
    }
}

/// Row-major values as a matrix.
pub fn matrix<T>(rows: usize, columns: usize, values: Vec<T>) -> ArrayD<T> {
    ArrayD::from_shape_vec(&[rows, columns][..], values).expect("the values fill the rows")
}

/// A model and how to score with it.
pub struct Request<'a> {
    pub model: &'a Model,
    pub output: Output,
    /// Default: all.
    pub rounds: Option<Range<usize>>,
    /// Rows by outputs.
    pub base_margins: Option<ArrayView2<'a, f32>>,
}

/// Rows in any form that a model takes, of which a range can be borrowed.
#[derive(Clone, Copy)]
enum Rows<'a> {
    F32(Features<'a>),
    F64(ArrayView2<'a, f64>),
}

impl Request<'_> {
    /// Scores the input. Call it inside a [job](crate::job::run).
    pub fn score(&self, input: &Input, job: &Job) -> PyResult<Scores> {
        match input {
            Input::Array(array) if array.dtype() == DType::F32 => {
                self.score_features(array.view::<f32, Ix2>().or_raise()?.into(), job)
            }
            Input::Array(array) => self.score_rows(Rows::F64(array.view().or_raise()?), job),
            Input::Sparse(matrix) => self.score_features(matrix.view()?.into(), job),
            Input::Frame(frame) => {
                let table = frame.for_model(self.model)?;
                if self.model.parts().origin == Origin::Xgboost {
                    for (column, cells) in self.model.unseen_categories(&table).or_raise()? {
                        job.warn(worded(&Note::Unseen { column, cells }));
                    }
                }
                self.score_features((&table).into(), job)
            }
        }
    }

    /// As [`score`](Self::score), for rows that have been converted already.
    pub fn score_features(&self, features: Features<'_>, job: &Job) -> PyResult<Scores> {
        self.score_rows(Rows::F32(features), job)
    }

    fn score_rows(&self, rows: Rows<'_>, job: &Job) -> PyResult<Scores> {
        /// Batches grow until they take this long.
        const LONG_ENOUGH: Duration = Duration::from_millis(100);
        let count = match rows {
            Rows::F32(features) => features.rows(),
            Rows::F64(array) => array.nrows(),
        };
        if let Some(found) = self.base_margins.map(|base| base.nrows()).filter(|&own| own != count)
        {
            let message = format!("there are {count} rows, but {found} base margins");
            return Err(PyValueError::new_err(message));
        }
        let drifted = match rows {
            Rows::F32(features) => self.model.gross_drift(features),
            Rows::F64(array) => self.model.gross_drift(array),
        };
        drifted.into_iter().for_each(|column| job.warn(worded(&Note::Drifted(column))));
        let mut batch_rows = match self.output {
            Output::Shap | Output::Interactions => 64 * rayon::current_num_threads(),
            _ => 1 << 17,
        };
        let mut all: Option<Scores> = None;
        let mut done = 0;
        loop {
            let (started, end) = (Instant::now(), count.min(done + batch_rows));
            let batch = self.score_range(rows, done..end).or_raise()?;
            let joined = match all {
                None => batch.with_capacity_for(count)?,
                Some(earlier) => earlier.followed_by(batch),
            };
            if end == count || job.is_cancelled() {
                return Ok(joined);
            } else if started.elapsed() < LONG_ENOUGH {
                batch_rows *= 2;
            }
            (all, done) = (Some(joined), end);
        }
    }

    fn score_range(&self, rows: Rows<'_>, range: Range<usize>) -> Result<Scores, ModelError> {
        let mut scorer = self.model.scorer().first_row(range.start);
        if let Some(rounds) = self.rounds.clone() {
            scorer = scorer.rounds(rounds);
        }
        if let Some(base) = &self.base_margins {
            scorer = scorer.base_margins(base.slice(s![range.clone(), ..]));
        }
        match rows {
            Rows::F64(array) => self.compute(scorer, array.slice(s![range, ..])),
            Rows::F32(Features::Dense(array)) => {
                self.compute(scorer, Features::Dense(array.slice(s![range, ..])))
            }
            Rows::F32(Features::Sparse(matrix)) => {
                self.compute(scorer, Features::Sparse(matrix.slice(range)))
            }
            Rows::F32(Features::Table(table)) => {
                self.compute(scorer, Features::Table(&table.slice(range)))
            }
        }
    }

    fn compute<'r>(
        &self,
        scorer: Scorer<'_>,
        rows: impl IntoFeatures<'r>,
    ) -> Result<Scores, ModelError> {
        Ok(match self.output {
            Output::Predictions => Scores::F32(scorer.predict(rows)?.into_dyn()),
            Output::PredictionsF64 => Scores::F64(scorer.predict_f64(rows)?.into_dyn()),
            Output::Margins => Scores::F32(scorer.margins(rows)?.into_dyn()),
            Output::MarginsF64 => Scores::F64(scorer.margins_f64(rows)?.into_dyn()),
            Output::Probabilities | Output::Classes => {
                let predictions = scorer.predict(rows)?;
                let values = predictions.as_slice().expect("a model's results are row-major");
                Scores::of_predictions(self.model, self.output, values)
            }
            Output::Intervals(level) => {
                Scores::F64(scorer.predict_with_intervals(rows, level)?.1.into_dyn())
            }
            Output::Leaves => Scores::U32(scorer.leaves(rows)?.into_dyn()),
            Output::Shap => Scores::F32(scorer.shap(rows)?.into_dyn()),
            Output::Interactions => Scores::F32(scorer.interactions(rows)?.into_dyn()),
        })
    }
}

impl Scores {
    fn with_capacity_for(self, rows: usize) -> PyResult<Self> {
        fn reserve<T>(first: ArrayD<T>, rows: usize) -> PyResult<ArrayD<T>> {
            let shape = first.raw_dim();
            let width: usize = first.shape()[1..].iter().product();
            let mut values = first.into_raw_vec_and_offset().0;
            values.try_reserve_exact(width.saturating_mul(rows - shape[0])).map_err(|_| {
                PyMemoryError::new_err(
                    "the result does not fit in memory; give fewer rows at a time",
                )
            })?;
            Ok(ArrayD::from_shape_vec(shape, values).expect("a model's results are row-major"))
        }
        match self {
            Self::F32(first) => reserve(first, rows).map(Self::F32),
            Self::F64(first) => reserve(first, rows).map(Self::F64),
            Self::U32(first) => reserve(first, rows).map(Self::U32),
        }
    }

    fn followed_by(mut self, batch: Self) -> Self {
        let appended = match (&mut self, batch) {
            (Self::F32(all), Self::F32(batch)) => all.append(Axis(0), batch.view()),
            (Self::F64(all), Self::F64(batch)) => all.append(Axis(0), batch.view()),
            (Self::U32(all), Self::U32(batch)) => all.append(Axis(0), batch.view()),
            _ => unreachable!("a request has one type of result"),
        };
        appended.expect("every row has the model's shape");
        self
    }
}
