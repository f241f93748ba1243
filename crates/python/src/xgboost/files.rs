//! Reading the text files that a `DMatrix` takes, and writing any file whole or not at all.

use std::collections::BTreeMap;
use std::path::PathBuf;

use boskage_pipeline::ndarray::Array2;
use boskage_pipeline::table::{LABEL, QUERY, TableReader};
use boskage_tensor_core::{Kind, atomic};
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;

use super::{XGBoostError, run};
use crate::error::OrRaise;

/// A CSV file of numbers that has no header.
#[pyfunction]
pub fn read_csv(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyArray2<f32>>> {
    let table = run(py, None, |_| TableReader::new().header(false).read(&path).or_raise())?.table;
    let fields = table.schema().fields();
    let is_text = |field: &&boskage_tensor_core::Field| {
        field.kind != Kind::Number || !field.notation.words.is_empty()
    };
    if let Some(field) = fields.iter().find(is_text) {
        return Err(XGBoostError::new_err(format!(
            "column {} of {} holds more than numbers; read the file with pandas",
            field.name,
            path.display()
        )));
    }
    let value = |(row, column): (usize, usize)| table.values(column)[row];
    Ok(Array2::from_shape_fn((table.rows(), fields.len()), value).into_pyarray(py))
}

/// The arrays and the shape of a SciPy CSR matrix, and the rows' `label` and `qid`.
#[pyfunction]
pub fn read_libsvm(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyAny>> {
    let loaded = run(py, None, |_| TableReader::new().read(&path).or_raise())?;
    let Some(matrix) = loaded.sparse.as_ref().map(|matrix| matrix.view()) else {
        return Err(XGBoostError::new_err(format!("{} is not a LIBSVM file", path.display())));
    };
    let (columns, values) = matrix.stored();
    let mut offsets = vec![0];
    for row in 0..matrix.rows() {
        offsets.push(offsets[row] + matrix.row(row).0.len());
    }
    let arrays = (
        PyArray1::from_slice(py, values),
        PyArray1::from_slice(py, columns),
        offsets.into_pyarray(py),
    );
    let field = |name| Some((name, PyArray1::from_slice(py, loaded.table.column(name).ok()?)));
    let fields = BTreeMap::from_iter([LABEL, QUERY].into_iter().filter_map(field));
    Ok((arrays, (matrix.rows(), matrix.columns()), fields).into_pyobject(py)?.into_any())
}

#[pyfunction]
pub fn write_file(py: Python<'_>, path: PathBuf, contents: &[u8]) -> PyResult<()> {
    py.detach(|| atomic::write(path, contents)).or_raise()
}
