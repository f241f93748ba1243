//! A booster's trees: saving, slicing and scoring them.

use std::collections::BTreeMap;
use std::ops::Range;

use boskage_pipeline::gbdt::model::{Format, Importance, Number, Origin, XgboostHeader};
use boskage_pipeline::gbdt::{Kind, ModelError, Schema, Trainer};
use boskage_pipeline::ndarray::Array2;
use boskage_pipeline::{Model, Params};
use numpy::ToPyArray;
use pyo3::prelude::*;

use super::rows::{Floats, Matrix, Rows, check_categories};
use super::settings::Settings;
use super::{OrRefuse, XGBoostError, run};
use crate::data::{Input, single_row};
use crate::error::OrRaise;
use crate::score::{Output, Request};

/// Attributes, feature names, feature types, and whether the objective is `multi:softmax`.
type Header = (BTreeMap<String, String>, Vec<String>, Vec<String>, bool);

/// A model just as XGBoost's file holds it, so that saving and loading changes no prediction.
#[pyclass(frozen, module = "boskage._native.xgboost")]
pub struct Forest {
    pub model: Model,
    /// What the model's intercepts were computed from.
    #[pyo3(get)]
    base_score: Vec<f32>,
    /// The columns whose categories have names.
    #[pyo3(get)]
    named_columns: Vec<usize>,
}

impl Forest {
    fn of(model: Model, base_score: Vec<f32>) -> Self {
        let fields = model.schema().fields().iter().enumerate();
        let named = fields.filter(|(_, field)| matches!(field.kind, Kind::Category(_)));
        let named_columns = named.map(|(input, _)| column_of(&model, input)).collect();
        Self { model, base_score, named_columns }
    }

    pub fn of_training(model: Model) -> Result<Self, ModelError> {
        let base_score = model.xgboost_base_score();
        let mut parts = model.into_parts();
        parts.origin = Origin::Xgboost;
        Self::round_trip(&Model::new(parts)?, base_score)
    }

    /// Saving rounds the intercepts and renumbers the nodes. Doing so now keeps the predictions the
    /// same after a later save and load.
    fn round_trip(model: &Model, base_score: Vec<f32>) -> Result<Self, ModelError> {
        let header = XgboostHeader { base_score, ..XgboostHeader::default() };
        let (model, _) = Model::from_xgboost(&model.to_xgboost(&header, Format::XgboostUbjson)?)?;
        Ok(Self::of(model, header.base_score))
    }

    /// As in XGBoost, an end of 0 means all the remaining rounds.
    fn round_range(&self, start: usize, end: usize) -> Range<usize> {
        start..if end == 0 { self.model.rounds() } else { end }
    }

    fn request(&self, output: Output, rounds: Range<usize>) -> Request<'_> {
        Request { model: &self.model, output, rounds: Some(rounds), base_margins: None }
    }

    fn score_row<N: Number>(
        &self,
        row: &[N],
        as_margins: bool,
        rounds: Range<usize>,
    ) -> Result<Array2<f32>, ModelError> {
        let mut scores = Array2::zeros((1, self.model.outputs()));
        let out = scores.as_slice_mut().expect("a new array is row-major");
        let scorer = self.model.scorer().rounds(rounds);
        if as_margins { scorer.margins_row(row, out) } else { scorer.predict_row(row, out) }?;
        Ok(scores)
    }
}

#[pymethods]
impl Forest {
    /// From [`to_bytes`](Self::to_bytes).
    #[new]
    fn new(model: &[u8], base_score: Vec<f32>) -> PyResult<Self> {
        Ok(Self::of(Model::from_bytes(model).or_refuse()?, base_score))
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.model.to_bytes()
    }

    /// Also gives the file's header, and the parameters that a file records.
    #[staticmethod]
    #[allow(clippy::type_complexity)]
    fn load(py: Python<'_>, contents: &[u8]) -> PyResult<(Self, Header, Vec<(String, String)>)> {
        let (model, header) = py.detach(|| Model::from_xgboost(contents)).or_refuse()?;
        let model = numbered(model).or_refuse()?;
        let objective = model.objective();
        let mut params = match Params::xgboost().objective(objective.clone()).build() {
            Ok(params) => params.given(),
            // The engine scores some objectives that it would not train.
            Err(_) => vec![("objective", objective.name().to_owned())],
        };
        let first_round = model.parts().rounds.iter().take(1).flatten();
        let first_round: usize = first_round.map(|tree| tree.width()).sum();
        if first_round > model.outputs() {
            params.push(("num_parallel_tree", (first_round / model.outputs()).to_string()));
        }
        let params = params.into_iter().map(|(name, value)| (name.to_owned(), value));
        let params = params.chain(model.parts().settings.clone()).collect();
        let XgboostHeader { attributes, feature_names, feature_types, predicts_class, base_score } =
            header;
        let header = (attributes, feature_names, feature_types, predicts_class);
        Ok((Self::of(model, base_score), header, params))
    }

    fn save(&self, py: Python<'_>, header: Header, as_json: bool) -> PyResult<Vec<u8>> {
        let (attributes, feature_names, feature_types, predicts_class) = header;
        let base_score = self.base_score.clone();
        let header =
            XgboostHeader { attributes, feature_names, feature_types, predicts_class, base_score };
        let format = if as_json { Format::XgboostJson } else { Format::XgboostUbjson };
        py.detach(|| self.model.to_xgboost(&header, format)).or_refuse()
    }

    fn with_base_score(&self, base_score: Vec<f32>) -> PyResult<Self> {
        Self::round_trip(&self.model, base_score).or_refuse()
    }

    fn of_rounds(&self, rounds: Vec<usize>) -> PyResult<Self> {
        let mut parts = self.model.parts().clone();
        parts.rounds = rounds.iter().filter_map(|&at| parts.rounds.get(at).cloned()).collect();
        Ok(Self::of(Model::new(parts).or_refuse()?, self.base_score.clone()))
    }

    #[getter]
    fn width(&self) -> usize {
        self.model.width()
    }

    #[getter]
    fn outputs(&self) -> usize {
        self.model.outputs()
    }

    #[getter]
    fn rounds(&self) -> usize {
        self.model.rounds()
    }

    #[getter]
    fn trees(&self) -> usize {
        self.model.trees().count()
    }

    #[getter]
    fn has_vector_leaves(&self) -> bool {
        self.model.trees().any(|tree| tree.width() > 1)
    }

    /// The columns that SHAP values are given for, unless those are all.
    #[getter]
    fn used_columns(&self) -> Option<Vec<u32>> {
        self.model.parts().positions.as_ref().map(|positions| positions.columns.clone())
    }

    /// Whether the settings' objective turns margins into predictions as the model's does.
    fn has_link_of(&self, settings: &Settings) -> bool {
        settings.objective().link() == self.model.objective().link()
    }

    /// Each column that has a split, with its score.
    fn importance(&self, kind: &str) -> PyResult<Vec<(usize, f64)>> {
        let score: fn(&Importance) -> f64 = match kind {
            "weight" => |feature| feature.splits as f64,
            "gain" => Importance::mean_gain,
            "cover" => Importance::mean_cover,
            "total_gain" => |feature| feature.total_gain,
            "total_cover" => |feature| feature.total_cover,
            _ => {
                return Err(XGBoostError::new_err(format!(
                    "importance_type cannot be {kind:?}: expected weight, gain, cover, total_gain \
                     or total_cover"
                )));
            }
        };
        let features = self.model.importance().into_iter().enumerate();
        let used = features.filter(|(_, feature)| feature.splits > 0);
        Ok(used.map(|(input, feature)| (column_of(&self.model, input), score(&feature))).collect())
    }

    /// Scores an array of `f32` or `f64` whose missing values are NaN. One row stays on this thread.
    fn score_array<'py>(
        &self,
        array: &Bound<'py, PyAny>,
        as_margins: bool,
        start: usize,
        end: usize,
        threads: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, rounds) = (array.py(), self.round_range(start, end));
        let narrow = |row: &[f32]| self.score_row(row, as_margins, rounds.clone());
        let wide = |row: &[f64]| self.score_row(row, as_margins, rounds.clone());
        if let Some(scores) = single_row(array, narrow).or_else(|| single_row(array, wide)) {
            return Ok(scores.or_refuse()?.to_pyarray(py).into_any());
        }
        let input = Input::new(array, None)?;
        let output = if as_margins { Output::Margins } else { Output::Predictions };
        let scores =
            run(py, thread_limit(threads), |job| self.request(output, rounds).score(&input, job));
        Ok(scores?.into_numpy(py, false))
    }

    /// `output` is a name that [`Output`] reads.
    #[allow(clippy::too_many_arguments)]
    fn score<'py>(
        &self,
        py: Python<'py>,
        output: &str,
        features: Matrix,
        base_margins: Option<Floats>,
        start: usize,
        end: usize,
        threads: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        let scores = run(py, thread_limit(threads), |job| {
            let base_margins = base_margins.as_ref().map(Floats::view).transpose()?;
            let request = self.request(output.parse()?, self.round_range(start, end));
            features.with_features(|features| {
                check_categories(&self.model, features)?;
                Request { base_margins, ..request }.score_features(features, job)
            })
        });
        Ok(scores?.into_numpy(py, false))
    }

    /// The value of each of the settings' metrics.
    fn evaluate(&self, py: Python<'_>, settings: &Settings, rows: Rows) -> PyResult<Vec<f64>> {
        run(py, settings.params.thread_limit(), |_| {
            rows.with_dataset(|rows| {
                check_categories(&self.model, rows.features())?;
                Trainer::new(&settings.params).evaluate(&self.model, rows).or_raise()
            })
        })
    }
}

fn thread_limit(threads: usize) -> Option<usize> {
    (threads > 0).then_some(threads)
}

fn column_of(model: &Model, input: usize) -> usize {
    model.parts().positions.as_ref().map_or(input, |positions| positions.columns[input] as usize)
}

/// The model without what the header holds too: its names and its best round.
fn numbered(model: Model) -> Result<Model, ModelError> {
    let has_names = model.has_feature_names();
    let mut parts = model.into_parts();
    parts.best_rounds = None;
    if has_names {
        let mut fields = parts.schema.fields().to_vec();
        fields.iter_mut().zip(0..).for_each(|(field, column)| field.name = format!("{column}"));
        parts.schema = Schema::new(fields);
    }
    Model::new(parts)
}
