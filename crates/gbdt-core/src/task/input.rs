//! Rows as users hold them: features, and columns that play other roles.

use std::borrow::Cow;

use boskage_tensor_core::{Field, Kind, Table, TableBuilder, TableError};

use super::TaskError;
use crate::{Features, Streamed};

/// Features, and perhaps a table of further columns for the same rows.
///
/// A table or an array converts into it alone; an array's columns are named `0`, `1` and so on.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    pub(super) features: Features<'a>,
    /// The rows, where `features` only shows their columns.
    pub(super) streamed: Option<&'a Streamed>,
    beside: Option<&'a Table>,
}

impl<'a, F: Into<Features<'a>>> From<F> for Input<'a> {
    fn from(features: F) -> Self {
        Self { features: features.into(), streamed: None, beside: None }
    }
}

/// One column that is not a feature.
pub(super) struct Column<'a> {
    pub name: String,
    pub kind: &'a Kind,
    pub values: Cow<'a, [f32]>,
}

impl<'a> Input<'a> {
    /// Features whose labels, weights and the like stand in a table beside them.
    pub fn new(features: impl Into<Features<'a>>, beside: &'a Table) -> Self {
        Self { features: features.into(), streamed: None, beside: Some(beside) }
    }

    /// Rows that stay in their source, and any further columns. Each of the source's columns that
    /// has a role costs a pass, unless it is [held](Streamed::holding).
    pub fn streamed(rows: &'a Streamed, beside: Option<&'a Table>) -> Self {
        Self { features: rows.header(), streamed: Some(rows), beside }
    }

    fn rows(&self) -> usize {
        self.streamed.map_or(self.features.rows(), Streamed::rows)
    }

    /// The values of a numeric column, such as an offset to score with.
    ///
    /// # Errors
    /// When there is no such column, or it holds words.
    pub fn numbers(&self, name: &str) -> Result<Vec<f32>, TaskError> {
        super::labels::encode(&self.column(name)?, None)
    }

    pub(super) fn is_beside(&self, name: &str) -> bool {
        self.beside.is_some_and(|table| table.schema().position(name).is_some())
    }

    pub(super) fn column(&self, name: &str) -> Result<Column<'a>, TaskError> {
        if let Some(streamed) = self.streamed.filter(|_| !self.is_beside(name)) {
            let table = streamed.read(&[name])?;
            let at = streamed.schema().position(name).expect("it was read");
            let Field { name, kind, .. } = &streamed.schema().fields()[at];
            return Ok(Column {
                name: name.clone(),
                kind,
                values: table.values(0).to_vec().into(),
            });
        }
        let table = match self.features {
            _ if self.is_beside(name) => self.beside,
            Features::Table(table) => Some(table),
            Features::Sparse(_) => None,
            Features::Dense(array) => {
                let values = array.column(position(self.features, name)?).to_vec().into();
                return Ok(Column { name: name.to_owned(), kind: &Kind::Number, values });
            }
        };
        let table = table.ok_or_else(|| TaskError::Sparse { name: name.to_owned() })?;
        let at = table.position(name)?;
        let (field, values) = (&table.schema().fields()[at], table.values(at));
        if values.len() != self.rows() {
            let (name, expected) = (name.to_owned(), self.rows());
            return Err(TableError::Length { name, expected, found: values.len() }.into());
        }
        Ok(Column { name: field.name.clone(), kind: &field.kind, values: values.into() })
    }

    /// The features less the named columns, unless none of these is among them. As a table, the
    /// columns of an array that stay keep their names.
    pub(super) fn without<'n>(
        &self,
        names: impl Iterator<Item = &'n String>,
    ) -> Result<Option<Table>, TaskError> {
        let names: Vec<_> = names.filter(|name| !self.is_beside(name)).collect();
        Ok(Some(match (self.features, names.first()) {
            (_, None) => return Ok(None),
            (Features::Table(table), _) => table.without(&names)?,
            (Features::Dense(array), _) => {
                let gone = names.iter().map(|name| position(self.features, name));
                let gone: Vec<usize> = gone.collect::<Result<_, _>>()?;
                let kept = (0..array.ncols()).filter(|column| !gone.contains(column));
                let add = |table: TableBuilder, column: usize| {
                    table.numbers(column.to_string(), array.column(column).to_vec())
                };
                kept.fold(Table::builder(), add).build()?
            }
            (Features::Sparse(_), Some(&name)) => {
                return Err(TaskError::Sparse { name: name.clone() });
            }
        }))
    }
}

/// The place of a named column among the features.
pub(super) fn position(features: Features, name: &str) -> Result<usize, TableError> {
    if let Features::Table(table) = features {
        return table.position(name);
    }
    name.parse().ok().filter(|&column| column < features.columns()).ok_or_else(|| {
        let present = format!("0 to {}", features.columns().saturating_sub(1));
        TableError::NoSuchColumn { name: name.to_owned(), present }
    })
}
