//! From the options and the data to a task.

use std::collections::BTreeSet;

use boskage_datasets::table::QUERY;
use boskage_gbdt_core::task::{Roles, Task, TaskError};
use boskage_gbdt_core::{Model, Params};

use super::TrainOptions;
use crate::data::{Opened, Places, Rows, target_columns};
use crate::setting::option;
use crate::{ColumnSource, Context, Data, Error, ErrorKind, Note, Result, RoleOptions};

/// Rows that have been read, with their roles.
pub struct Loaded {
    pub rows: Rows,
    pub roles: Roles,
    places: Places,
}

/// Reads data for training.
pub struct Loader<'a> {
    pub options: &'a TrainOptions,
    pub context: &'a Context<'a>,
}

impl Loader<'_> {
    /// Reads the data for a new model, and the columns of `keep` as they were typed.
    pub fn load(&self, data: Data, keep: &[String]) -> Result<Loaded> {
        let options = self.options;
        let mut data = Opened::new(data, &options.reading.reader())?;
        let known = Roles {
            drop: data.column_names(&options.drop),
            categorical: data.column_names(&options.categorical),
            positive: options.positive.clone(),
            time: options.time.clone(),
            absent: options.absent.unwrap_or_default(),
            ..Roles::default()
        };
        let mut roles = data.assign_labelled_roles(&options.roles, known, self.context)?;
        data.expect_roles(&roles)?;
        if data.has_reader() {
            // The reader drops what it can. A column with another role must be read, and the task
            // leaves it out, as it does an array's.
            let needed = Vec::from_iter(target_columns(&roles).chain(&roles.time).cloned());
            let is_needed = |name: &str| needed.iter().any(|role| role.eq_ignore_ascii_case(name));
            let is_text = |name: &str| !data.is_libsvm() && !data.is_attached(name);
            let dropped = Vec::from_iter(roles.drop.extract_if(.., |name| !is_needed(name)));
            let named = Vec::from_iter(roles.categorical.extract_if(.., |name| is_text(name)));
            data.configure(|reader| reader.drop(dropped).categorical(named))?;
        }
        data.keep(keep)?;

        let mut loaded = self.read(data, roles)?;
        if loaded.roles.group.is_none() && loaded.rows.has_beside(QUERY) {
            loaded.roles.group = Some(QUERY.to_owned());
        }
        Ok(loaded)
    }

    /// Reads the data to continue `model` with. Its features and classes hold.
    pub fn load_for(&self, data: Data, model: &Model) -> Result<Loaded> {
        let options = self.options;
        let positive =
            model.classes().and_then(|classes| classes.last().cloned()).unwrap_or_default();
        if options.positive.as_ref().is_some_and(|asked| !asked.eq_ignore_ascii_case(&positive))
            || options.absent.is_some_and(|asked| asked != model.parts().absent)
        {
            return Err(Error::advising(ErrorKind::Options, |spell| {
                let [positive, absent] = ["positive", "absent"].map(|name| option(spell, name));
                format!("a continued model keeps its {positive} and {absent}; leave them out")
            }));
        }
        let mut data = Opened::new(data, &options.reading.reader().schema(model.schema().clone()))?;
        let mut roles = data.roles_for(model, &options.roles, self.context)?;
        roles.time = options.time.clone();
        let drop = data.column_names(&options.drop);
        let schema = data.schema_for(model, &roles, &drop, &[]);
        data.expect_schema(&schema, &model.parts().columns, &roles, true)?;
        if data.header().is_none() && !data.is_libsvm() {
            roles.drop = drop;
        }
        self.read(data, roles)
    }

    /// Reads evaluation data as the rows of `task` were read.
    pub fn load_valid(
        &self,
        data: Data,
        given: &RoleOptions,
        training: &Loaded,
        task: &Task<'_>,
    ) -> Result<Loaded> {
        let options = self.options;
        let schema = task.dataset().schema()?;
        let mut data = Opened::new(data, &options.reading.reader().schema(schema.clone()))?;
        let is_array = data.header().is_none() && !data.is_libsvm();
        check_counterparts(&options.roles, given, is_array)?;
        let mut known = Roles { time: None, ..training.roles.clone() };
        if data.header().is_some() {
            known.drop.clear();
            known.categorical.clear();
        }
        let drop_missing_labels = options.roles.drop_missing_labels || given.drop_missing_labels;
        let given = RoleOptions { drop_missing_labels, ..given.clone() };
        let roles = data.assign_labelled_roles(&given, known, self.context)?;
        data.expect_schema(&schema, task.columns(), &roles, options.continue_from.is_some())?;
        self.read(data, roles)
    }

    fn read(&self, data: Opened, roles: Roles) -> Result<Loaded> {
        self.context.check_cancelled()?;
        let memory = self.options.memory();
        let limit = self.options.memory_limit.zip(memory.as_ref());
        let (rows, places) = data.for_training(&roles, limit, self.context)?;
        self.context.check_cancelled()?;
        Ok(Loaded { rows, roles, places })
    }
}

/// Refuses evaluation data that lacks a role which the training data has as values of its own.
fn check_counterparts(training: &RoleOptions, valid: &RoleOptions, is_array: bool) -> Result<()> {
    let has_own_labels = training.label.iter().any(|source| source.values().is_some());
    if has_own_labels && is_array && valid.label.is_empty() {
        return Err(Error::advising(ErrorKind::Options, |spell| {
            let [valid, labels] = ["valid", "valid_labels"].map(|name| option(spell, name));
            format!("give the labels of {valid} with {labels}")
        }));
    }
    for (role, own, counterpart) in [
        ("weight", &training.weight, &valid.weight),
        ("offset", &training.offset, &valid.offset),
        ("group", &training.group, &valid.group),
    ] {
        if let (Some(ColumnSource::Values(values)), None) = (own, counterpart) {
            let file = values.files().first().map(|file| file.display().to_string());
            let name = file.unwrap_or_else(|| format!("the {role}"));
            return Err(Error::advising(ErrorKind::Options, move |spell| {
                let valid = option(spell, "valid");
                format!("{name} has no counterpart for {valid}; hold out a share instead")
            }));
        }
    }
    Ok(())
}

impl Loaded {
    pub fn locate(&self, error: impl Into<TaskError>) -> Error {
        self.places.locate(error, 0, &self.roles)
    }

    pub fn task(
        &self,
        params: &Params,
        continuing: Option<&Model>,
        context: &Context<'_>,
    ) -> Result<Task<'_>> {
        let task = match continuing {
            Some(model) => Task::for_model(model, self.rows.input(), &self.roles),
            None => Task::new(self.rows.input(), &self.roles, params.objective()),
        };
        let task = task.map_err(|error| self.locate(error))?;
        if let rows @ 1.. = self.rows.len() - task.rows() {
            context.note(Note::Unlabelled { rows });
        }
        if params.objective().is_none() && continuing.is_none() {
            if self.rows.has_beside(QUERY) {
                context.note(Note::MayBeRanking);
            } else if may_be_classes(&task) {
                context.note(Note::MayBeClasses);
            }
        }
        Ok(task)
    }
}

/// Whether a regression's labels are a few whole numbers that each recur, as digits do.
fn may_be_classes(task: &Task<'_>) -> bool {
    const MOST_CLASSES: usize = 30;
    const ROWS_PER_CLASS: usize = 10;
    let labels = task.dataset().targets().labels();
    let most = (task.rows() / ROWS_PER_CLASS).min(MOST_CLASSES);
    let mut seen = BTreeSet::new();
    let is_one_of_few = |label: &f32| {
        seen.insert(label.to_bits());
        label.fract() == 0.0 && seen.len() <= most
    };
    task.classes().is_none() && labels.ncols() == 1 && labels.iter().all(is_one_of_few)
}
