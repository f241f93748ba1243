//! Named columns, and the tables that they make.

use std::sync::Arc;

use boskage_pipeline::Model;
use boskage_tensor_core::Table;
use boskage_tensor_core::table::Buffer;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::arrow::{self, Chunks};
use super::column::{Column, Usage};
use super::{borrowed, objects};
use crate::error::OrRaise;

/// The columns of a pandas, polars or Arrow frame, or of an array of objects. Clones share them.
#[derive(Clone)]
pub struct Frame {
    names: Arc<[String]>,
    sources: Arc<[Source]>,
    rows: usize,
}

/// A column as it came. What needs no Python is left for the threads to convert.
enum Source {
    Ready(Column),
    Integers(Buffer<i64>),
    Arrow(Chunks),
    /// The model has no use for it.
    Skipped,
}

impl Frame {
    pub(super) fn of_arrow(source: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (rows, mut columns) = arrow::read(source)?;
        // pandas stores an unnamed row index as a column, which the user's table does not have.
        columns.retain(|(name, _)| !name.starts_with("__index_level_"));
        let (names, chunks): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        Ok(Self {
            names: names.into(),
            sources: chunks.into_iter().map(Source::Arrow).collect(),
            rows,
        })
    }

    /// From the names, the number of rows, and a function that gives the column at a position.
    pub(super) fn of_columns(parts: &Bound<'_, PyAny>, model: Option<&Model>) -> PyResult<Self> {
        let (names, rows, column): (Vec<String>, usize, Bound<'_, PyAny>) = parts.extract()?;
        let mut is_wanted = vec![model.is_none(); names.len()];
        for (at, _) in model.map(|model| columns_for(model, &names)).unwrap_or_default() {
            is_wanted[at] = true;
        }
        let source = |(at, is_wanted)| match is_wanted {
            true => Source::new(&column.call1((at,))?),
            false => Ok(Source::Skipped),
        };
        let sources = is_wanted.into_iter().enumerate().map(source).collect::<PyResult<_>>()?;
        Ok(Self { names: names.into(), sources, rows })
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Every column, with no guesses. Declared categories keep the frame's order.
    pub(super) fn as_given(&self) -> PyResult<Table> {
        let usage = Usage { is_named: false, needs_coding: true };
        self.table((0..self.names.len()).map(|at| (at, usage)).collect())
    }

    /// The columns that a model needs, for it to read by its own rules.
    pub fn for_model(&self, model: &Model) -> PyResult<Table> {
        self.table(columns_for(model, &self.names))
    }

    fn table(&self, columns: Vec<(usize, Usage)>) -> PyResult<Table> {
        let mut table = Table::builder();
        for (at, usage) in columns {
            let name = &self.names[at];
            table = self.sources[at].to_column(name, self.rows)?.add_to(table, name, usage);
        }
        table.build().or_raise()
    }
}

/// The positions of a model's inputs and offset. If the model cannot pick them out by name, that is
/// all of them, which it then takes by position or lists in its error.
fn columns_for(model: &Model, names: &[String]) -> Vec<(usize, Usage)> {
    let found = model.match_header(names);
    let takes_all = found.by_position || found.columns.contains(&None);
    let numbers = Usage { is_named: false, needs_coding: false };
    let mut usages = vec![takes_all.then_some(numbers); names.len()];
    if let Some(at) =
        names.iter().position(|name| Some(name) == model.parts().columns.offset.as_ref())
    {
        usages[at] = Some(numbers);
    }
    for (field, at) in model.schema().fields().iter().zip(found.columns) {
        let is_named = matches!(field.kind, boskage_tensor_core::Kind::Category(_));
        at.into_iter().for_each(|at| usages[at] = Some(Usage { is_named, ..numbers }));
    }
    usages.into_iter().enumerate().filter_map(|(at, usage)| Some((at, usage?))).collect()
}

impl Source {
    /// From a list of objects, or a form and its values as `_data.py` describes them.
    fn new(description: &Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(objects) = description.cast::<PyList>() {
            return objects::column(objects).map(Self::Ready);
        }
        let (form, values): (String, Bound<'_, PyAny>) = description.extract()?;
        Ok(Self::Ready(match form.as_str() {
            "arrow" => match <[_; 1]>::try_from(arrow::read(&values)?.1) {
                Ok([(_, chunks)]) => return Ok(Self::Arrow(chunks)),
                Err(_) => {
                    return Err(PyTypeError::new_err("a column of structs must be flattened"));
                }
            },
            "integers" => return borrowed::vector(&values).map(Self::Integers),
            "floats" => Column::Floats(borrowed::vector(&values)?),
            "doubles" => Column::Doubles(borrowed::vector(&values)?),
            "bools" => Column::Bools(borrowed::vector(&values)?),
            "days" => Column::Days(borrowed::vector(&values)?),
            _ => {
                let levels = Self::new(&values.get_item(0)?)?.to_column("", 0)?;
                let codes = borrowed::vector::<i32>(&values.get_item(1)?)?;
                Column::of_categories([(levels, codes.iter().map(|&code| code.try_into().ok()))])
            }
        }))
    }

    fn to_column(&self, name: &str, rows: usize) -> PyResult<Column> {
        match self {
            Self::Ready(column) => Ok(column.clone()),
            Self::Integers(values) => Ok(Column::of_integers(values.iter().copied().map(Some))),
            Self::Arrow(chunks) => chunks.to_column(name),
            Self::Skipped => Ok(Column::Floats(vec![f32::NAN; rows].into())),
        }
    }
}
