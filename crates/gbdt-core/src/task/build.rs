//! Gives each column its role, and makes the learner's data set of them.

use std::collections::HashMap;

use boskage_tensor_core::Kind;
use ndarray::{Array2, ShapeBuilder};

use super::input::{Column, position};
use super::{CellFault, Input, Roles, Task, TaskError, labels};
use crate::model::Columns;
use crate::{Dataset, Error, Model, Objective};

impl<'a> Task<'a> {
    /// A task to learn afresh.
    ///
    /// With no `objective`, a label that is text or has two values means classification, and any
    /// other means regression. Classes are in sorted order, numbers by value.
    ///
    /// # Errors
    /// When a column does not exist, or the labels are missing or do not suit the objective.
    pub fn new(
        input: impl Into<Input<'a>>,
        roles: &Roles,
        objective: Option<&Objective>,
    ) -> Result<Self, TaskError> {
        let input = input.into();
        let mut labels = label_columns(&input, roles)?;
        for label in labels.iter_mut().filter(|label| *label.kind == Kind::Number) {
            if roles.categorical.contains(&label.name) {
                label.kind = &Kind::Code;
            }
        }
        let (objective, classes) = labels::choose(&labels, objective, roles.positive.as_deref())?;
        let label_kind = Some(labels[0].kind.clone());
        Self::build(input, roles, objective, Columns { label_kind, classes, ..Columns::default() })
    }

    /// Other rows under this task's objective and classes, to validate on.
    ///
    /// # Errors
    /// As [`Task::new`]; a label that is none of the classes is an error too.
    pub fn sibling<'b>(
        &self,
        input: impl Into<Input<'b>>,
        roles: &Roles,
    ) -> Result<Task<'b>, TaskError> {
        Task::build(input.into(), roles, self.objective.clone(), self.dataset.columns.clone())
    }

    /// Rows under a model's objective and classes, to evaluate it on or to continue it with.
    ///
    /// # Errors
    /// As [`Task::sibling`].
    pub fn for_model(
        model: &Model,
        input: impl Into<Input<'a>>,
        roles: &Roles,
    ) -> Result<Self, TaskError> {
        let roles = Roles { absent: model.parts().absent, ..roles.clone() };
        let (objective, columns) = (model.objective().clone(), model.parts().columns.clone());
        Self::build(input.into(), &roles, objective, columns).map_err(|error| match error {
            TaskError::Cell { row, column, fault: CellFault::NotANumber { value } }
                if model.classes().is_some() && roles.labels.contains(&column) =>
            {
                TaskError::Cell { row, column, fault: CellFault::UnnamedClasses { value } }
            }
            other => other,
        })
    }

    fn build(
        input: Input<'a>,
        roles: &Roles,
        objective: Objective,
        mut columns: Columns,
    ) -> Result<Self, TaskError> {
        let labels = label_columns(&input, roles)?;
        let find = |role: &Option<String>| role.as_deref().map(|n| input.column(n)).transpose();
        let [weight, offset, group] =
            [find(&roles.weight)?, find(&roles.offset)?, find(&roles.group)?];
        let name = |role: &Option<Column>| role.as_ref().map(|column| column.name.clone());
        columns.labels = labels.iter().map(|label| label.name.clone()).collect();
        (columns.weight, columns.offset, columns.group) =
            (name(&weight), name(&offset), name(&group));

        let (labels, unlabelled) = label_array(&labels, &columns)?;
        if let (Some(&row), false) = (unlabelled.first(), roles.drop_missing_labels) {
            return Err(Error::MissingLabels { count: unlabelled.len(), row }.into());
        } else if unlabelled.len() == labels.nrows() {
            return Err(TaskError::NoRows);
        }
        let amounts = |column: &Column| filled(column, labels::encode(column, None)?, &unlabelled);
        let mut dataset = features(&input, roles, &columns, labels)?.absent(roles.absent);
        if let Some(weight) = &weight {
            dataset = dataset.weights(amounts(weight)?);
        }
        if let Some(offset) = &offset {
            dataset = dataset.base_margins(amounts(offset)?);
        }
        let times = find(&roles.time)?.as_ref().map(amounts).transpose()?.map(Into::into);
        let task = Self { dataset: dataset.columns(columns), objective, times, input_rows: None };
        let ids = group.map(|group| filled(&group, group.values.to_vec(), &unlabelled));
        task.arranged(&unlabelled, ids.transpose()?)
    }

    /// The task without the unlabelled rows, and with the rows of each group together.
    fn arranged(mut self, unlabelled: &[usize], ids: Option<Vec<f32>>) -> Result<Self, TaskError> {
        if unlabelled.is_empty() && ids.is_none() {
            return Ok(self);
        }
        let labelled = (0..self.rows()).filter(|row| unlabelled.binary_search(row).is_err());
        let mut rows: Vec<usize> = labelled.collect();
        let sizes = ids.map(|ids| {
            let mut first_row = HashMap::new();
            rows.sort_by_cached_key(|&row| *first_row.entry(ids[row].to_bits()).or_insert(row));
            rows.chunk_by(|&a, &b| ids[a] == ids[b]).map(<[usize]>::len).collect::<Vec<_>>()
        });
        if !(unlabelled.is_empty() && rows.is_sorted()) {
            self = self.take(&rows)?;
        }
        if let Some(sizes) = sizes {
            self.dataset = self.dataset.groups(sizes);
        }
        Ok(self)
    }
}

fn label_columns<'a>(input: &Input<'a>, roles: &Roles) -> Result<Vec<Column<'a>>, TaskError> {
    if roles.labels.is_empty() {
        return Err(TaskError::NoLabel);
    }
    // A predicted date is read by people, so it counts from 1970 whatever its column's origin.
    let from_1970 = |mut label: Column<'a>| {
        if let Kind::Timestamp { origin } = *label.kind {
            label.values.to_mut().iter_mut().for_each(|days| *days += origin as f32);
            label.kind = &Kind::Timestamp { origin: 0 };
        }
        label
    };
    roles.labels.iter().map(|name| input.column(name).map(from_1970)).collect()
}

/// The labels, with 0 in place of a missing one, and the rows that lack any.
fn label_array(
    labels: &[Column],
    columns: &Columns,
) -> Result<(Array2<f32>, Vec<usize>), TaskError> {
    let (rows, mut values) = (labels[0].values.len(), Vec::new());
    for label in labels {
        values.append(&mut labels::encode(label, columns.classes.as_ref())?);
    }
    let mut unlabelled = Vec::new();
    for (at, value) in values.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
        *value = 0.0;
        unlabelled.push(at % rows);
    }
    unlabelled.sort_unstable();
    unlabelled.dedup();
    let array = Array2::from_shape_vec((rows, labels.len()).f(), values);
    Ok((array.expect("every column has a value for each row"), unlabelled))
}

/// Refuses a missing value, except in rows that are about to be dropped.
fn filled(column: &Column, mut values: Vec<f32>, dropped: &[usize]) -> Result<Vec<f32>, TaskError> {
    dropped.iter().for_each(|&row| values[row] = 0.0);
    match values.iter().position(|value| value.is_nan()) {
        Some(row) => {
            Err(TaskError::Cell { row, column: column.name.clone(), fault: CellFault::Missing })
        }
        None => Ok(values),
    }
}

/// The columns that have no other role.
fn features<'a>(
    input: &Input<'a>,
    roles: &Roles,
    columns: &Columns,
    labels: Array2<f32>,
) -> Result<Dataset<'a>, TaskError> {
    let others = [&columns.weight, &columns.offset, &columns.group].into_iter().flatten();
    let taken: Vec<&String> = columns.labels.iter().chain(others).collect();
    if let Some(twice) = (1..taken.len()).find(|&at| taken[..at].contains(&taken[at])) {
        return Err(TaskError::TwoRoles { name: taken[twice].clone() });
    }
    let gone = taken.iter().copied().chain(&roles.drop);
    let dataset = if let Some(streamed) = input.streamed {
        let gone: Vec<&String> = gone.filter(|name| !input.is_beside(name)).collect();
        Dataset::streamed(streamed.without(&gone)?, labels)
    } else {
        match input.without(gone)? {
            Some(table) => Dataset::from_table(table, labels),
            None => Dataset::new(input.features, labels),
        }
    };
    let mut categorical = Vec::new();
    for name in roles.categorical.iter().filter(|name| !taken.contains(name)) {
        // The name must exist, but its column may have been dropped.
        position(input.features, name)?;
        categorical.extend(position(dataset.features(), name));
    }
    Ok(dataset.categorical(&categorical))
}
