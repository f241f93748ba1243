//! From the options and the data to a task.

use std::collections::BTreeSet;
use std::iter::zip;

use boskage_datasets::table::QUERY;
use boskage_gbdt_core::task::{Input, Roles, Task, TaskError, may_be_text};
use boskage_gbdt_core::{Model, Params};
use boskage_tensor_core::Schema;
use boskage_tensor_core::cell::{Coding, TextUse};
use boskage_tensor_core::table::Names;

use super::TrainOptions;
use crate::data::{LoadedRows, Opened, Unused, target_columns, time_column};
use crate::error::advice;
use crate::{
    ColumnSource, Context, Data, Error, ErrorKind, Note, ReadOptions, Result, RoleOptions,
};

/// Rows that have been read, with their roles.
pub struct TrainingRows {
    pub data: LoadedRows,
    pub roles: Roles,
    header: Option<Vec<String>>,
    /// The index that a LIBSVM file gave the first column.
    first_index: u32,
}

/// Reads data for training.
pub struct Loader<'a> {
    pub options: &'a TrainOptions,
    pub context: &'a Context<'a>,
}

impl Loader<'_> {
    /// Reads the data for a new model, with the raw text of the columns of `keep`.
    pub fn load(&self, data: Data, keep: &[String]) -> Result<TrainingRows> {
        let options = self.options;
        let mut data = Opened::new(data, &options.reading.reader())?;
        let known = Roles {
            drop: data.column_names(&options.drop),
            categorical: data.column_names(&options.categorical),
            text: data.column_names(&options.text),
            positive: options.positive.clone(),
            time: options.time.clone(),
            absent: options.absent.unwrap_or_default(),
            ..Roles::default()
        };
        let mut roles = data.assign_labelled_roles(&options.roles, known, self.context)?;
        roles.missing = data.markers_for_roles(&options.reading);
        data.expect_roles(&roles)?;
        if !data.has_reader() && data.header().is_some() {
            let named = roles.categorical.extract_if(.., |name| !data.is_attached(name));
            let named = Vec::from_iter(named.chain(roles.text.clone()));
            data.reread(&options.reading, &named, self.context.sharing_memory())?;
        } else if data.has_reader() {
            // The reader drops what it can. A column with another role must be read, and the task
            // leaves it out, as it does an array's.
            let needed = Vec::from_iter(target_columns(&roles).chain(&roles.time).cloned());
            let is_needed = |name: &str| needed.iter().any(|role| role.eq_ignore_ascii_case(name));
            let dropped = Vec::from_iter(roles.drop.extract_if(.., |name| !is_needed(name)));
            let named = Vec::from_iter(roles.categorical.extract_if(.., |name| data.is_own(name)));
            roles.text.retain(|name| !dropped.contains(name));
            data.configure(|reader| {
                reader.drop(dropped).categorical(named).categorical(&roles.text)
            })?;
        }
        data.keep(keep)?;

        let mut loaded = self.read(data, roles)?;
        if options.format.is_xgboost() {
            loaded.round_features(self.context)?;
        }
        if loaded.roles.group.is_none() && loaded.data.rows.has_beside(QUERY) {
            loaded.roles.group = Some(QUERY.to_owned());
        }
        Ok(loaded)
    }

    /// Reads the data to continue `model` with, and returns the model as it should see those rows.
    pub fn load_for(&self, data: Data, model: &Model) -> Result<(TrainingRows, Model)> {
        let options = self.options;
        let positive =
            model.classes().and_then(|classes| classes.last().cloned()).unwrap_or_default();
        if options.positive.as_ref().is_some_and(|asked| !asked.eq_ignore_ascii_case(&positive))
            || options.absent.is_some_and(|asked| asked != model.parts().absent)
        {
            return Err(advice!(
                Options,
                "a continued model keeps its {positive} and {absent}; leave them out",
                positive,
                absent
            ));
        }
        let mut data = Opened::new(data, &options.reading.reader().schema(model.schema().clone()))?;
        let mut roles = data.roles_for(model, &options.roles, self.context)?;
        let inherited_time = time_column(model).filter(|name| data.may_have(name));
        roles.time = options.time.clone().or(inherited_time);
        roles.missing = data.markers_for_roles(&options.reading);
        if let Some(time) =
            roles.time.as_ref().filter(|time| model.schema().position(time).is_none())
        {
            data.attach_own_column(time, &options.reading)?;
        }
        let mut drop = data.column_names(&options.drop);
        if data.header().is_none() && !data.is_libsvm() {
            // The task drops an array's columns, which it can do to a stream too.
            roles.drop = std::mem::take(&mut drop);
        }
        let model = data.base_model(model);
        data.expect_model(&model, &roles, Unused { drop: &drop, keep: &[] }, true, self.context)?;
        let first_index = data.expect_indices(&model, options.reading.first_index, self.context)?;
        data.expect_dropped(&roles.drop);
        self.apply_markers(&mut data)?;
        Ok((TrainingRows { first_index, ..self.read(data, roles)? }, model))
    }

    /// Reads evaluation data as the rows of `task` were read.
    pub fn load_valid(
        &self,
        data: Data,
        given: &RoleOptions,
        training: &TrainingRows,
        task: &Task<'_>,
    ) -> Result<TrainingRows> {
        let options = self.options;
        let schema = keeping_texts(&task.dataset().schema()?);
        let mut data = Opened::new(data, &options.reading.reader().schema(schema.clone()))?;
        let is_array = data.header().is_none() && !data.is_libsvm();
        check_counterparts(&options.roles, given, is_array)?;
        let mut known = Roles { time: None, text: Vec::new(), ..training.roles.clone() };
        // The weights of a `.weight` file are for that file's rows only.
        known.weight.take_if(|weight| training.data.rows.has_beside(weight));
        if data.header().is_some() {
            known.drop.clear();
            known.categorical.clear();
        }
        let drop_missing_labels = options.roles.drop_missing_labels || given.drop_missing_labels;
        let unweighted = options.roles.unweighted || given.unweighted;
        let given = RoleOptions { drop_missing_labels, unweighted, ..given.clone() };
        let roles = data.assign_labelled_roles(&given, known, self.context)?;
        data.expect_columns(training.data.rows.features().columns(), training.first_index)?;
        check_order(&data, &schema, &roles, training)?;
        data.expect_dropped(&roles.drop);
        self.apply_markers(&mut data)?;
        let earlier = options.continue_from.as_ref().map(Model::parts);
        let origin = earlier.map(|parts| parts.origin).unwrap_or_default();
        data.expect_values(&schema, origin, earlier.map_or(roles.absent, |parts| parts.absent))?;
        data.expect_schema(&schema, task.columns(), &roles, options.continue_from.is_some())?;
        self.read(data, roles)
    }

    /// Makes the markers missing in a table in memory, whose kinds a schema decides.
    fn apply_markers(&self, data: &mut Opened) -> Result<()> {
        let missing = self.options.reading.missing.clone();
        let options = ReadOptions { missing, ..ReadOptions::default() };
        data.reread(&options, &[], self.context.sharing_memory())
    }

    fn read(&self, data: Opened, roles: Roles) -> Result<TrainingRows> {
        self.context.check_cancelled()?;
        let memory = self.options.memory();
        let limit = self.options.memory_limit.zip(memory.as_ref());
        let header = data.header();
        let data = data.for_training(&roles, limit, self.context)?;
        self.context.check_cancelled()?;
        Ok(TrainingRows { data, roles, header, first_index: 0 })
    }
}

/// Marks the features that may be free text, so that the reader keeps their unseen values.
fn keeping_texts(features: &Schema) -> Schema {
    let mut fields = features.fields().to_vec();
    for field in fields.iter_mut().filter(|field| may_be_text(field)) {
        field.notation.text.get_or_insert(TextUse::Category);
    }
    Schema::new(fields)
}

/// A file without a header is read as its features and then its roles. This refuses such evaluation
/// data if the training data had another order, which it probably shares.
fn check_order(
    data: &Opened,
    features: &Schema,
    roles: &Roles,
    training: &TrainingRows,
) -> Result<()> {
    let Some(header) = training.header.as_ref().filter(|_| data.is_headerless()) else {
        return Ok(());
    };
    let own_roles = target_columns(roles).filter(|name| !data.is_attached(name));
    let wanted = Vec::from_iter(features.names().chain(own_roles.map(String::as_str)));
    let positions = Names::new(header.iter().map(String::as_str)).find_all(wanted.iter().copied());
    if positions.is_sorted() || wanted.iter().all(|name| name.parse::<usize>().is_ok()) {
        return Ok(());
    }
    let message =
        "the evaluation data has no header to find its columns by; copy the training data's to it";
    Err(Error::new(ErrorKind::Data, message))
}

/// Refuses evaluation data that lacks a role which was given apart from the training data.
fn check_counterparts(training: &RoleOptions, valid: &RoleOptions, is_array: bool) -> Result<()> {
    let has_own_labels = training.label.iter().any(|source| source.values().is_some());
    if has_own_labels && is_array && valid.label.is_empty() {
        return Err(advice!(
            Options,
            "give the labels of {valid} with {valid_labels}",
            valid,
            valid_labels
        ));
    }
    for ((role, own), (_, counterpart)) in zip(training.beside_labels(), valid.beside_labels()) {
        if let (Some(ColumnSource::Values(values)), None) = (own, counterpart) {
            let name = values.name_or(role);
            return Err(advice!(
                Options,
                "{name} covers only the training rows; give {valid} a share of those, such as 0.2",
                valid
            ));
        }
    }
    Ok(())
}

impl TrainingRows {
    pub fn locate(&self, error: impl Into<TaskError>) -> Error {
        self.data.places.locate(error, 0, &self.roles)
    }

    pub fn input<'a>(&'a self, context: &Context<'a>) -> Input<'a> {
        let input = self.data.rows.input();
        if self.data.is_share { input.share_of(context.collective()) } else { input }
    }

    /// Rounds every feature in memory to plain `f32`, as XGBoost will when it scores the export.
    fn round_features(&mut self, context: &Context<'_>) -> Result<()> {
        let Some(table) = self.data.rows.table() else { return Ok(()) };
        let others = target_columns(&self.roles).chain(&self.roles.drop);
        let others = Vec::from_iter(others.filter_map(|name| table.schema().position(name)));
        let mut fields = table.schema().fields().to_vec();
        for (at, field) in fields.iter_mut().enumerate() {
            if field.coding != Coding::Plain && !others.contains(&at) {
                context.note(Note::RoundedForExport { column: field.name.clone() });
                field.coding = Coding::Plain;
            }
        }
        self.data.rows = self.data.rows.with_table(table.align(&Schema::new(fields))?.table);
        Ok(())
    }

    pub fn task<'a>(
        &'a self,
        params: &Params,
        continuing: Option<&Model>,
        context: &Context<'a>,
    ) -> Result<Task<'a>> {
        let task = match continuing {
            Some(model) => Task::for_model(model, self.input(context), &self.roles),
            None => Task::new(self.input(context), &self.roles, params.objective()),
        };
        let task = task.map_err(|error| self.locate(error))?;
        if let rows @ 1.. = task.ranks().count(self.data.rows.len())? - task.rows() {
            context.note(Note::Unlabelled { rows });
        }
        if let Some(column) = self.roles.offset.clone().filter(|_| task.has_unlogged_offset()) {
            context.note(Note::UnloggedOffset { column });
        }
        if params.objective().is_none() && continuing.is_none() && self.roles.exposure.is_none() {
            if self.data.rows.has_beside(QUERY) {
                context.note(Note::MayBeRanking);
            } else if may_be_classes(&task)? {
                context.note(Note::MayBeClasses);
            }
        }
        Ok(task)
    }
}

/// Whether a regression's labels are a few whole numbers that each recur, as digits do.
fn may_be_classes(task: &Task<'_>) -> Result<bool> {
    const MOST_CLASSES: usize = 30;
    const ROWS_PER_CLASS: usize = 10;
    let targets = task.dataset().targets();
    let most = (task.rows() / ROWS_PER_CLASS).min(MOST_CLASSES);
    let mut seen = BTreeSet::new();
    let mut is_one_of_few = |label: f64| {
        seen.insert(label.to_bits());
        label.fract() == 0.0 && seen.len() <= most
    };
    let are_few = match targets.exact_labels() {
        Some(exact) => exact.iter().copied().all(is_one_of_few),
        None => targets.labels().iter().all(|&label| is_one_of_few(label.into())),
    };
    let all = BTreeSet::from_iter(task.ranks().gather(&Vec::from_iter(seen))?);
    let are_few = task.ranks().all(are_few)? && all.len() <= most;
    Ok(are_few && task.classes().is_none() && targets.labels().ncols() == 1)
}
