//! Gives each column its role, and makes the learner's data set of them.

use std::sync::Arc;

use boskage_tensor_core::cell::{Notation, TextUse};
use boskage_tensor_core::collective::Span;
use boskage_tensor_core::{Kind, Schema};
use ndarray::{Array2, ShapeBuilder};

use super::input::{Column, IntoInput, position};
use super::{
    CellFault, Input, InputRows, Roles, Task, TaskError, Timeline, exposure, labels, offset,
};
use crate::data::{Label, PerRow};
use crate::model::{Columns, RoleNotations};
use crate::{Dataset, Error, Model, Objective};

impl<'a> Task<'a> {
    /// A task to learn afresh.
    ///
    /// With no `objective`, a label that is text or has two values means classification, and any
    /// other means regression. With an exposure, counts mean Poisson, amounts with zeros Tweedie, and
    /// other amounts gamma. Classes are in sorted order, numbers by value.
    ///
    /// # Errors
    /// When a column does not exist, or the labels are missing or do not suit the objective.
    pub fn new(
        input: impl IntoInput<'a>,
        roles: &Roles,
        objective: Option<&Objective>,
    ) -> Result<Self, TaskError> {
        Self::of_input(input, roles, |input, span| Self::afresh(input, span, roles, objective))
    }

    /// Calls `make` with the input and its place among all ranks' rows. A failure ends the job.
    fn of_input(
        input: impl IntoInput<'a>,
        roles: &Roles,
        make: impl FnOnce(Input<'a>, Span) -> Result<Unarranged<'a>, TaskError>,
    ) -> Result<Self, TaskError> {
        let input = input.into_input()?;
        let ranks = input.ranks;
        input.agree(roles)?;
        let span = ranks.span(input.rows())?;
        let made = make(input, span).map_err(|error| error.counted_from(span.first));
        made.and_then(Unarranged::arranged).inspect_err(|error| ranks.abort(&error.to_string()))
    }

    fn afresh(
        input: Input<'a>,
        span: Span,
        roles: &Roles,
        objective: Option<&Objective>,
    ) -> Result<Unarranged<'a>, TaskError> {
        let mut labels = label_columns(&input, roles, &[])?;
        for label in labels.iter_mut().filter(|label| label.kind == Kind::Number) {
            if roles.categorical.contains(&label.name) {
                label.kind = Kind::Code;
            }
        }
        let by_exposure = match (objective, &roles.exposure) {
            (None, Some(_)) => Some(exposure::objective(&labels[0], input.ranks)?),
            _ => None,
        };
        let objective = objective.or(by_exposure.as_ref());
        let positive = roles.positive.as_deref();
        let (objective, classes) = labels::choose(&labels, objective, positive, input.ranks)?;
        let label_kind = Some(match &labels[0].kind {
            // A predicted date is read by people, so it counts from 1970 whatever the column's origin.
            Kind::Timestamp { .. } => Kind::Timestamp { origin: 0 },
            other => other.clone(),
        });
        let columns = Columns { label_kind, classes, ..Columns::default() };
        Self::build(input, span, roles, objective, columns)
    }

    /// Other rows under this task's objective and classes, to validate on.
    ///
    /// # Errors
    /// As [`Task::new`]; a label that is none of the classes is an error too.
    pub fn sibling<'b>(
        &self,
        input: impl IntoInput<'b>,
        roles: &Roles,
    ) -> Result<Task<'b>, TaskError> {
        let (objective, columns) = (self.objective.clone(), self.dataset.columns.clone());
        Task::of_input(input, roles, |rows, span| {
            Task::build(rows, span, roles, objective, columns)
        })
    }

    /// Rows under a model's objective and classes, to evaluate it on or to continue it with.
    ///
    /// # Errors
    /// As [`Task::sibling`].
    pub fn for_model(
        model: &Model,
        input: impl IntoInput<'a>,
        roles: &Roles,
    ) -> Result<Self, TaskError> {
        let roles = Roles { absent: model.parts().absent, ..roles.clone() };
        let (objective, columns) = (model.objective().clone(), model.parts().columns.clone());
        let build = |input, span| Self::build(input, span, &roles, objective, columns);
        Self::of_input(input, &roles, build).map_err(|error| match error {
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
        span: Span,
        roles: &Roles,
        objective: Objective,
        mut columns: Columns,
    ) -> Result<Unarranged<'a>, TaskError> {
        let ranks = input.ranks;
        let labels = label_columns(&input, roles, &columns.notations.labels)?;
        let find = |role: &Option<String>| role.as_deref().map(|n| input.column(n)).transpose();
        let weight = find(&roles.weight)?;
        let offset = find(&roles.offset_column().cloned())?;
        columns.offset_is_exposure = roles.exposure.is_some();
        match (&roles.exposure, &roles.offset) {
            (Some(_), Some(_)) => return Err(TaskError::ExposureAndOffset),
            (Some(_), None) => exposure::check_objective(&objective)?,
            (None, _) => {}
        }
        let group = find(&roles.group)?;
        let unless_centred = match (&labels[..], &offset) {
            ([label], Some(offset)) => offset::check_precision(label, offset, &objective, ranks)?,
            _ => None,
        };
        record_notations(&mut columns, &labels, weight.as_ref(), offset.as_ref());
        let name = |role: &Option<Column>| role.as_ref().map(|column| column.name.clone());
        columns.labels = labels.iter().map(|label| label.name.clone()).collect();
        columns.weight = name(&weight);
        columns.offset = name(&offset);
        columns.group = name(&group);

        let (labels, unlabelled) = label_array(&labels, &columns)?;
        let Span { first: earlier, total: count, .. } = ranks.span(unlabelled.len())?;
        if let (Some(&row), 0, false) = (unlabelled.first(), earlier, roles.drop_missing_labels) {
            return Err(Error::MissingLabels { count, row }.into());
        } else if ranks.count(span.len - unlabelled.len())? == 0 {
            return Err(TaskError::NoRows);
        }
        let amounts = |column: &Column| {
            let values = labels::encode(column, None)?.map(|value| value as f32);
            filled(column, values, &unlabelled)
        };
        let dataset = features(&input, roles, &columns, labels)?.absent(roles.absent);
        let mut dataset = dataset.missing(roles.missing.iter().copied())?;
        if let Some(weight) = &weight {
            dataset = dataset.weights(amounts(weight)?);
        }
        if let Some(offset) = &offset {
            dataset = dataset.base_margins(base_margins(amounts(offset)?, &columns, &unlabelled)?);
        }
        let timeline = find(&roles.time)?.map(|time| timeline(&time, &unlabelled)).transpose()?;
        let mut dataset = dataset.columns(columns);
        if !ranks.is_alone() {
            dataset.occupy_as_a_share(ranks)?;
        }
        let input_rows = InputRows::new([span.first]);
        let task = Self { dataset, objective, timeline, unless_centred, input_rows, ranks, span };
        let ids = group.map(|group| filled(&group, group.values(), &unlabelled)).transpose()?;
        Ok(Unarranged { task, unlabelled, ids })
    }
}

/// A task with every row of the input in its place.
struct Unarranged<'a> {
    task: Task<'a>,
    unlabelled: Vec<usize>,
    /// Each row's group.
    ids: Option<Vec<f64>>,
}

impl<'a> Unarranged<'a> {
    /// The task without the unlabelled rows, and with the rows of each group together.
    fn arranged(self) -> Result<Task<'a>, TaskError> {
        let Self { task, unlabelled, ids } = self;
        if ids.is_none() && task.ranks.all(unlabelled.is_empty())? {
            return Ok(task);
        }
        let labelled = (0..task.own_rows()).filter(|row| unlabelled.binary_search(row).is_err());
        let rows = Vec::from_iter(labelled);
        let Some(ids) = ids else { return Ok(task.keeping(&rows)?) };
        let ids = Vec::from_iter(rows.iter().map(|&row| (ids[row] + 0.0).to_bits()));
        Ok(task.grouped(rows, &ids)?)
    }
}

/// The labels, less the missing markers of the roles and of the `trained` notations.
fn label_columns(
    input: &Input<'_>,
    roles: &Roles,
    trained: &[Notation],
) -> Result<Vec<Column>, TaskError> {
    if roles.labels.is_empty() {
        return Err(TaskError::NoLabel);
    }
    let column = |(at, name): (usize, &String)| {
        let mut markers = trained.get(at).map(|known| known.markers.clone()).unwrap_or_default();
        roles.missing.iter().for_each(|number| markers.add(number.to_string()));
        Ok(input.column(name)?.without_markers(&markers)?)
    };
    roles.labels.iter().enumerate().map(column).collect()
}

/// Records how each role's column was written, unless an earlier training had that role.
fn record_notations(
    columns: &mut Columns,
    labels: &[Column],
    weight: Option<&Column>,
    offset: Option<&Column>,
) {
    let RoleNotations { labels: of_labels, weight: of_weight, offset: of_offset } =
        &mut columns.notations;
    let of_label = |label: &Column| {
        let mut notation = label.notation().clone();
        // With several labels, only the numeric ones keep a decimal mark, which marks them as
        // numbers.
        notation.decimal.take_if(|_| labels.len() > 1 && label.kind != Kind::Number);
        notation
    };
    let own = Vec::from_iter(labels.iter().map(of_label));
    if columns.labels.is_empty() && own.iter().any(|own| *own != Notation::default()) {
        *of_labels = own;
    }
    for (earlier, column, notation) in
        [(&columns.weight, weight, of_weight), (&columns.offset, offset, of_offset)]
    {
        if let (None, Some(column)) = (earlier, column) {
            notation.clone_from(column.notation());
        }
    }
}

/// The labels, with 0 in place of a missing one, and the rows that lack any.
fn label_array(
    labels: &[Column],
    columns: &Columns,
) -> Result<(PerRow<'static>, Vec<usize>), TaskError> {
    let classes = columns.classes.as_ref();
    // A numeric label that was read as text, in case it held classes, keeps all its digits.
    let is_exact = |label: &Column| label.is_exact() || matches!(label.kind, Kind::Category(_));
    if classes.is_none() && labels.iter().any(is_exact) {
        collect_labels(labels, classes, |value| value)
    } else {
        collect_labels(labels, classes, |value| value as f32)
    }
}

fn collect_labels<T: Label + 'static>(
    labels: &[Column],
    classes: Option<&Arc<[String]>>,
    convert: impl Fn(f64) -> T,
) -> Result<(PerRow<'static>, Vec<usize>), TaskError> {
    let rows = labels[0].rows();
    let mut values = Vec::with_capacity(rows * labels.len());
    let mut unlabelled = Vec::new();
    for label in labels {
        for (row, value) in labels::encode(label, classes)?.enumerate() {
            if value.is_nan() {
                unlabelled.push(row);
            }
            values.push(convert(if value.is_nan() { 0.0 } else { value }));
        }
    }
    unlabelled.sort_unstable();
    unlabelled.dedup();
    let array = Array2::from_shape_vec((rows, labels.len()).f(), values);
    Ok((array.expect("every column has a value for each row").into(), unlabelled))
}

/// The offsets as they are, or the logarithms of exposures.
fn base_margins(
    mut cells: Vec<f32>,
    columns: &Columns,
    dropped: &[usize],
) -> Result<Vec<f32>, TaskError> {
    let Some(column) = columns.offset.clone().filter(|_| columns.offset_is_exposure) else {
        return Ok(cells);
    };
    dropped.iter().for_each(|&row| cells[row] = 1.0);
    for (row, cell) in cells.iter_mut().enumerate() {
        let value = std::mem::replace(cell, columns.base_margin(*cell));
        if !cell.is_finite() {
            return Err(TaskError::Cell { row, column, fault: CellFault::Exposure { value } });
        }
    }
    Ok(cells)
}

fn timeline(time: &Column, dropped: &[usize]) -> Result<Timeline, TaskError> {
    // Adding 0 makes -0 and 0 one time.
    let times = filled(time, labels::encode(time, None)?.map(|time| time + 0.0), dropped)?;
    let are_dates = matches!(time.kind, Kind::Timestamp { .. });
    Ok(Timeline { column: time.name.clone(), are_dates, times: times.into() })
}

/// Refuses a missing value, except in rows that are about to be dropped.
fn filled<T: Label + Default>(
    column: &Column,
    values: impl Iterator<Item = T>,
    dropped: &[usize],
) -> Result<Vec<T>, TaskError> {
    let mut values = Vec::from_iter(values);
    dropped.iter().for_each(|&row| values[row] = T::default());
    match values.iter().position(|value| value.to_f64().is_nan()) {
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
    labels: PerRow<'a>,
) -> Result<Dataset<'a>, TaskError> {
    let others = [&columns.weight, &columns.offset, &columns.group].into_iter().flatten();
    let taken: Vec<&String> = columns.labels.iter().chain(others).collect();
    if let Some(twice) = (1..taken.len()).find(|&at| taken[..at].contains(&taken[at])) {
        return Err(TaskError::TwoRoles { name: taken[twice].clone() });
    }
    let gone = taken.iter().copied().chain(&roles.drop);
    let mut dataset = if let Some(streamed) = input.streamed {
        let gone: Vec<&String> = gone.filter(|name| !input.is_beside(name)).collect();
        Dataset::streamed(streamed.without(&gone)?, labels)
    } else {
        match input.without(gone)? {
            Some(table) => Dataset::from_table(table, labels),
            None => Dataset::new(input.data.clone(), labels),
        }
    };
    if !roles.text.is_empty() {
        let schema = with_free_texts(dataset.schema()?, input, &roles.text, &taken)?;
        dataset.features = dataset.features.aligned(&schema)?.into_owned();
    }
    let mut categorical = Vec::new();
    for name in roles.categorical.iter().filter(|name| !taken.contains(name)) {
        // The name must exist, but its column may have been dropped.
        position(input.features(), name)?;
        categorical.extend(position(dataset.features(), name));
    }
    Ok(dataset.categorical_among(&categorical, input.ranks))
}

/// The features with these columns marked as free text. Those that were dropped are passed over.
fn with_free_texts(
    features: Schema,
    input: &Input<'_>,
    names: &[String],
    taken: &[&String],
) -> Result<Schema, TaskError> {
    let mut fields = features.fields().to_vec();
    for name in names {
        position(input.features(), name)?;
        if taken.contains(&name) {
            return Err(TaskError::TwoRoles { name: name.clone() });
        }
        let Some(field) = features.position(name).map(|at| &mut fields[at]) else { continue };
        if !matches!(field.kind, Kind::Category(_)) {
            let reason = "because it holds numbers or dates";
            return Err(Error::UnreadText { column: name.clone(), reason }.into());
        }
        field.notation.text = Some(TextUse::Free);
    }
    Ok(Schema::new(fields))
}
