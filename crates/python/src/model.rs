//! A trained model.

use std::collections::BTreeMap;
use std::path::PathBuf;

use boskage_pipeline::gbdt::model::{Columns, Format, Number};
use boskage_pipeline::ndarray::Ix2;
use boskage_pipeline::{Model, ModelInfo, Note, Recipe, RoleOptions, outputs};
use boskage_tensor_core::cell::{Decimal, level_name, trim};
use boskage_tensor_core::{DType, Kind, Tensor};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::data::{Input, single_row};
use crate::error::{OrRaise, warn, worded};
use crate::job::{self, Job};
use crate::rows::PyRows;
use crate::score::{Output, Request, Scores, matrix};

/// A trained ensemble of trees. It never changes.
#[pyclass(name = "Model", module = "boskage._native", frozen)]
pub struct PyModel(pub Model);

#[pymethods]
impl PyModel {
    /// From the bytes of a Boskage, XGBoost or LightGBM model.
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        job::run(py, None, |_| Model::from_bytes(bytes).or_raise()).map(Self)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        job::run(py, None, |_| Model::load(path).or_raise()).map(Self)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.to_bytes())
    }

    /// The model in XGBoost's UBJSON format.
    fn to_xgboost<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let format = Format::XgboostUbjson;
        let bytes = job::run(py, None, |_| self.0.export(format).or_raise())?;
        format.notes(&self.0).iter().try_for_each(|note| warn(py, note))?;
        Ok(PyBytes::new(py, &bytes))
    }

    /// Writes the format that the extension selects, and replaces any file atomically.
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        let format = outputs::model_format(&path).or_raise()?;
        job::run(py, None, |job| {
            outputs::check(&path, []).or_raise()?;
            let notes = outputs::save_model(&self.0, &path, format).or_raise()?;
            notes.iter().for_each(|note| job.warn(worded(note)));
            Ok(())
        })
    }

    /// Rows by outputs, and then by features for SHAP values. As in scikit-learn, classes and the
    /// predictions of one output are a vector. A `level` asks for intervals.
    #[pyo3(signature = (data, output, threads, offset, exposure = None, level = None))]
    fn score<'py>(
        &self,
        data: &Bound<'py, PyAny>,
        output: &str,
        #[pyo3(from_py_with = job::thread_count)] threads: Option<usize>,
        offset: Option<&Bound<'py, PyAny>>,
        exposure: Option<&Bound<'py, PyAny>>,
        level: Option<f64>,
    ) -> PyResult<Bound<'py, PyAny>> {
        /// So few rows take less time than waking a thread does.
        const FEW_ROWS: usize = 16;
        let py = data.py();
        let output = level.map_or_else(|| output.parse(), |level| Ok(Output::Intervals(level)))?;
        let flattens = matches!(output, Output::PredictionsF64 | Output::Classes);
        let has_offset = offset.or(exposure).is_some();
        if !has_offset
            && let Some(Some(scores)) =
                single_row::<f32, _>(data, |row| self.score_row(row, output))
                    .or_else(|| single_row::<f64, _>(data, |row| self.score_row(row, output)))
        {
            return Ok(scores?.into_numpy(py, flattens));
        }

        let input = self.input(data)?;
        let base_margins = self.base_margins(offset, exposure)?;
        let work = |job: &Job| {
            let base_margins = base_margins.as_ref().map(|base| base.view::<f32, Ix2>());
            let base_margins = base_margins.transpose().or_raise()?;
            Request { model: &self.0, output, rounds: None, base_margins }.score(&input, job)
        };
        let is_brief = !has_offset
            && input.rows() <= FEW_ROWS
            && !matches!(output, Output::Shap | Output::Interactions);
        let scores = if is_brief { job::run_here(py, work) } else { job::run(py, threads, work) };
        Ok(scores?.into_numpy(py, flattens))
    }

    /// A frame's inputs as the model reads them, a row for each input: numbers, days since 1970 or
    /// the codes of categories. It is `None` for a matrix, which holds its own.
    fn read<'py>(&self, data: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Input::Frame(frame) = self.input(data)? else { return Ok(None) };
        let columns = job::run(data.py(), None, |_| {
            let table = frame.for_model(&self.0)?;
            let schema = self.0.schema_for(&Vec::from_iter(table.schema().names()));
            let table = table.align(&schema).or_raise()?.table;
            let mut values = Vec::with_capacity(schema.len() * table.rows());
            for at in 0..schema.len() {
                match table.exact(at) {
                    Some(exact) => values.extend(exact),
                    None => values.extend(table.values(at).iter().copied().map(f64::from)),
                }
            }
            Ok(matrix(schema.len(), table.rows(), values))
        })?;
        Ok(Some(Scores::F64(columns).into_numpy(data.py(), false)))
    }

    /// The number of the class that a label of this spelling was given, if there is one.
    fn find_class(&self, spelling: &str) -> Option<usize> {
        let classes = self.0.classes()?;
        let find = |name: &str| classes.iter().position(|class| class == name);
        find(spelling).or_else(|| find(&level_name(trim(spelling), Decimal::Point)))
    }

    fn with_threshold(&self, py: Python<'_>, threshold: f32) -> PyResult<Self> {
        let model = self.0.with_threshold(threshold).or_raise()?;
        Note::on_threshold(&model).iter().try_for_each(|note| warn(py, worded(note)))?;
        Ok(Self(model))
    }

    #[getter]
    fn threshold(&self) -> Option<f64> {
        self.0.parts().threshold.and_then(|narrow| narrow.to_string().parse().ok())
    }

    /// What `boskage info` shows, as JSON.
    fn info(&self, py: Python<'_>) -> PyResult<String> {
        let info = job::run(py, None, |_| Ok(ModelInfo::new(&self.0)))?;
        Ok(serde_json::to_string(&info).expect("every key is text"))
    }

    /// The options and the parameters that trained it, if they are known.
    fn recipe(&self) -> Vec<(String, Option<String>)> {
        let Some(recipe) = Recipe::of(&self.0) else { return Vec::new() };
        let parameters = recipe.parameters.into_iter().map(|(name, value)| (name, Some(value)));
        recipe.options.into_iter().chain(parameters).collect()
    }

    /// The same model with an attribute, which only Boskage's format stores.
    fn with_attribute(&self, name: String, value: String) -> PyResult<Self> {
        let mut parts = self.0.parts().clone();
        parts.attributes.insert(name, value);
        Model::new(parts).map(Self).or_raise()
    }

    fn with_classes_in_order(&self, order: Vec<usize>) -> PyResult<Self> {
        self.0.with_classes_in_order(&order).map(Self).or_raise()
    }

    #[getter]
    fn attributes(&self) -> BTreeMap<String, String> {
        self.0.parts().attributes.clone()
    }

    /// The parameters that trained it, as text.
    #[getter]
    fn settings(&self) -> BTreeMap<String, String> {
        self.0.parts().settings.iter().cloned().collect()
    }

    /// Whether its labels were proportions, although its objective is one for two classes.
    #[getter]
    fn predicts_shares(&self) -> bool {
        let Columns { labels, classes, .. } = &self.0.parts().columns;
        self.0.objective().has_two_classes() && labels.len() == 1 && classes.is_none()
    }

    /// For each input, whether it holds dates.
    #[getter]
    fn dates(&self) -> Vec<bool> {
        let fields = self.0.schema().fields().iter();
        fields.map(|field| matches!(field.kind, Kind::Timestamp { .. })).collect()
    }

    /// The names of the inputs, which for an array are its columns' numbers.
    #[getter]
    fn features(&self) -> Vec<&str> {
        self.0.schema().names().collect()
    }

    #[getter]
    fn has_feature_names(&self) -> bool {
        self.0.has_feature_names()
    }

    /// For each input, the names of its categories if it has any.
    #[getter]
    fn categories(&self) -> Vec<Option<Vec<String>>> {
        let levels =
            |kind: &Kind| if let Kind::Category(all) = kind { Some(all.to_vec()) } else { None };
        self.0.schema().fields().iter().map(|field| levels(&field.kind)).collect()
    }

    /// How many columns an array must have.
    #[getter]
    fn width(&self) -> usize {
        self.0.width()
    }

    #[getter]
    fn outputs(&self) -> usize {
        self.0.outputs()
    }

    #[getter]
    fn output_names(&self) -> Vec<String> {
        self.0.output_names()
    }

    #[getter]
    fn rounds(&self) -> usize {
        self.0.rounds()
    }

    #[getter]
    fn objective(&self) -> &'static str {
        self.0.objective().name()
    }

    #[getter]
    fn classes(&self) -> Option<Vec<String>> {
        self.0.classes().map(|classes| classes.to_vec())
    }

    /// The rounds that early stopping found best, if an imported model has later ones too.
    #[getter]
    fn best_rounds(&self) -> Option<usize> {
        self.0.parts().best_rounds.filter(|&best| best < self.0.rounds())
    }

    /// Each input's share of the trees' gain.
    fn gain_shares(&self) -> Vec<f64> {
        boskage_pipeline::importance(&self.0).iter().map(|input| input.gain_share).collect()
    }
}

impl PyModel {
    /// Any data, or rows that have been taken from it already because it can be read only once.
    fn input(&self, data: &Bound<'_, PyAny>) -> PyResult<Input> {
        match data.cast::<PyRows>() {
            Ok(rows) => Ok(rows.get().features.clone()),
            Err(_) => Input::new(data, Some(&self.0)),
        }
    }

    /// Each row's base margins in `f32`, from offsets or from exposures.
    fn base_margins(
        &self,
        offset: Option<&Bound<'_, PyAny>>,
        exposure: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Option<Tensor>> {
        let Some(given) = exposure.or(offset) else { return Ok(None) };
        let name = if exposure.is_some() { "exposure" } else { "offset" };
        let [offset, exposure] = [offset, exposure].map(|own| own.map(|_| name.into()));
        let roles = RoleOptions { offset, exposure, ..RoleOptions::default() };
        roles.check_exposure(&self.0).or_raise()?;
        let Input::Array(cells) = Input::per_row(given, name)? else {
            return Err(PyValueError::new_err(format!("{name} must hold numbers")));
        };
        let cells = cells.cast_rounding(DType::F32).or_raise()?;
        if roles.exposure.is_none() {
            return Ok(Some(cells));
        }
        let columns = Columns { offset_is_exposure: true, ..Columns::default() };
        let view = cells.view::<f32, Ix2>().or_raise()?;
        let margins = view.iter().map(|&cell| columns.base_margin(cell)).collect();
        Tensor::from_vec(cells.shape(), margins).map(Some).or_raise()
    }

    /// Scores one row without the batch machinery, unless only that computes the output.
    fn score_row<N: Number>(&self, row: &[N], output: Output) -> Option<PyResult<Scores>> {
        let model = &self.0;
        let outputs = model.outputs();
        let scores = match output {
            Output::PredictionsF64 | Output::MarginsF64 => {
                let mut values = vec![0.0; outputs];
                let done = match output {
                    Output::MarginsF64 => model.margins_row_f64(row, &mut values),
                    _ => model.predict_row_f64(row, &mut values),
                };
                done.map(|()| Scores::F64(matrix(1, outputs, values)))
            }
            Output::Probabilities | Output::Classes => {
                let mut values = vec![0.0; outputs];
                let done = model.predict_row(row, &mut values);
                done.map(|()| Scores::of_predictions(model, output, &values))
            }
            _ => return None,
        };
        Some(scores.or_raise())
    }
}
