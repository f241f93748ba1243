//! Rows as users hold them: features, and columns that play other roles.

use boskage_tensor_core::cell::{Markers, Notation};
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{Collective, Field, Kind, Schema, Table, TableBuilder, TableError};

use super::TaskError;
use crate::train::ranks::agree;
use crate::{Error, FeatureData, Features, IntoFeatures, Streamed};

/// Features, and perhaps a table of further columns for the same rows.
///
/// A table or an array converts into it alone; an array's columns are named `0`, `1` and so on.
#[derive(Clone, Debug)]
pub struct Input<'a> {
    pub(super) data: FeatureData<'a>,
    /// The rows, where `data` only shows their columns.
    pub(super) streamed: Option<&'a Streamed>,
    beside: Option<&'a Table>,
    pub(super) ranks: Ranks<'a>,
}

/// What a task can be made of: an [`Input`], or features in [any form](IntoFeatures).
pub trait IntoInput<'a> {
    /// The input.
    ///
    /// # Errors
    /// When the rows differ in length.
    fn into_input(self) -> Result<Input<'a>, TaskError>;
}

impl<'a> IntoInput<'a> for Input<'a> {
    fn into_input(self) -> Result<Self, TaskError> {
        Ok(self)
    }
}

impl<'a, F: IntoFeatures<'a>> IntoInput<'a> for F {
    fn into_input(self) -> Result<Input<'a>, TaskError> {
        Ok(Input::of(self.into_features()?))
    }
}

impl<'a, F: Into<Features<'a>>> From<F> for Input<'a> {
    fn from(features: F) -> Self {
        Self::of(FeatureData::Borrowed(features.into()))
    }
}

/// One column that is not a feature.
pub(super) struct Column {
    pub name: String,
    pub kind: Kind,
    /// The one column's values.
    table: Table,
}

impl Column {
    fn new(table: &Table, at: usize) -> Self {
        let Field { name, kind, .. } = table.schema().fields()[at].clone();
        Self { name, kind, table: table.select([at]) }
    }

    /// The same column with NaN in place of the numbers among these markers.
    pub fn without_markers(self, markers: &Markers) -> Result<Self, TableError> {
        let mut field = self.table.schema().fields()[0].clone();
        // The column's own come last, as its reader may have been told to keep a marker.
        let own = std::mem::replace(&mut field.notation.markers, markers.clone());
        field.notation.markers.extend(&own);
        Ok(Self { table: self.table.align(&Schema::new(vec![field]))?.table, ..self })
    }

    pub fn notation(&self) -> &Notation {
        &self.table.schema().fields()[0].notation
    }

    pub fn rows(&self) -> usize {
        self.table.rows()
    }

    /// The first row with a word among its numbers or dates, and that word.
    pub fn first_word(&self) -> Option<(usize, String)> {
        let notation = self.notation();
        let word = |(row, &code): (usize, &f32)| Some((row, notation.word_of(code.into())?.into()));
        let mut cells = self.table.encoded(0).iter().enumerate();
        (!notation.words.is_empty()).then(|| cells.find_map(word))?
    }

    /// Whether its numbers are more precise than `f32`.
    pub fn is_exact(&self) -> bool {
        self.table.exact(0).is_some()
    }

    /// Each row's number, category code, or days since 1970. NaN is missing.
    pub fn values(&self) -> impl Iterator<Item = f64> + Clone {
        let origin = if let Kind::Timestamp { origin } = self.kind { origin.into() } else { 0.0 };
        let (rounded, exact) = (self.table.values(0), self.table.exact(0));
        (0..self.rows()).map(move |row| match exact {
            Some(exact) => exact[row],
            None => origin + f64::from(rounded[row]),
        })
    }

    /// A number with no more precision than the column's own, so that 0.1 equals its `0.1_f32`.
    pub fn rounded_alike(&self, number: f64) -> f64 {
        if self.is_exact() { number } else { (number as f32).into() }
    }

    /// The category's name, or the shortest spelling of the number.
    pub fn text_of(&self, value: f64) -> String {
        match &self.kind {
            Kind::Category(levels) => levels[value as usize].to_owned(),
            _ if self.is_exact() || value.fract() == 0.0 => value.to_string(),
            _ => (value as f32).to_string(),
        }
    }
}

impl<'a> Input<'a> {
    /// Features whose labels, weights and the like stand in a table beside them.
    pub fn new(features: impl Into<Features<'a>>, beside: &'a Table) -> Self {
        Self { beside: Some(beside), ..features.into().into() }
    }

    /// Rows that stay in their source, and any further columns. Each of the source's columns that
    /// has a role costs a pass, unless it is [held](Streamed::holding).
    pub fn streamed(rows: &'a Streamed, beside: Option<&'a Table>) -> Self {
        Self { streamed: Some(rows), beside, ..rows.header().into() }
    }

    /// These rows as one rank's share of a job's, which may be empty. The ranks' shares stand in
    /// rank order, and train the model that one process would make of them all.
    ///
    /// The shares must have one schema, dictionaries and codings included. A group's rows may lie
    /// on several ranks unless they are streamed. An error counts its row among those of all ranks.
    #[must_use]
    pub fn share_of(self, job: &'a dyn Collective) -> Self {
        Self { ranks: Ranks(job), ..self }
    }

    fn of(data: FeatureData<'a>) -> Self {
        Self { data, streamed: None, beside: None, ranks: Ranks::default() }
    }

    /// Refuses shares whose columns or `settings` differ.
    pub(super) fn agree(&self, settings: &dyn std::fmt::Debug) -> Result<(), Error> {
        let features = self.features();
        let table = if let Features::Table(table) = features { Some(table) } else { None };
        let form = (std::mem::discriminant(&features), features.columns(), self.streamed.is_some());
        let schemas = [table, self.beside].map(|own| own.map(Table::schema));
        agree(&(form, schemas, settings), self.ranks)
    }

    pub(super) fn features(&self) -> Features<'_> {
        self.data.view()
    }

    pub(super) fn rows(&self) -> usize {
        self.streamed.map_or(self.features().rows(), Streamed::rows)
    }

    /// The values of a numeric column, such as an offset to score with.
    ///
    /// # Errors
    /// When there is no such column, or it holds words.
    pub fn numbers(&self, name: &str) -> Result<Vec<f32>, TaskError> {
        Ok(super::labels::encode(&self.column(name)?, None)?.map(|value| value as f32).collect())
    }

    pub(super) fn is_beside(&self, name: &str) -> bool {
        self.beside.is_some_and(|table| table.schema().position(name).is_some())
    }

    pub(super) fn column(&self, name: &str) -> Result<Column, TaskError> {
        let table = match (self.beside, self.streamed, self.features()) {
            (Some(beside), ..) if self.is_beside(name) => beside,
            (_, Some(streamed), _) => return Ok(Column::new(&streamed.read(&[name])?, 0)),
            (.., Features::Table(table)) => table,
            (.., Features::Sparse(_)) => return Err(TaskError::Sparse { name: name.to_owned() }),
            (.., Features::Dense(array)) => {
                let values = array.column(position(self.features(), name)?);
                return Ok(Column::new(&Table::builder().numbers(name, values).build()?, 0));
            }
        };
        if table.rows() != self.rows() {
            let name = name.to_owned();
            let (expected, found) = (self.rows(), table.rows());
            return Err(TableError::Length { name, expected, found }.into());
        }
        Ok(Column::new(table, table.position(name)?))
    }

    /// The features less the named columns, unless none of these is among them. As a table, the
    /// columns of an array that stay keep their names.
    pub(super) fn without<'n>(
        &self,
        names: impl Iterator<Item = &'n String>,
    ) -> Result<Option<Table>, TaskError> {
        let names: Vec<_> = names.filter(|name| !self.is_beside(name)).collect();
        Ok(Some(match (self.features(), names.first()) {
            (_, None) => return Ok(None),
            (Features::Table(table), _) => table.without(&names)?,
            (Features::Dense(array), _) => {
                let gone = names.iter().map(|name| position(self.features(), name));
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
