//! From the training flags and files to a task.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use boskage_datasets::table::QUERY;
use boskage_gbdt_core::task::{Roles, Task, TaskError};
use boskage_gbdt_core::{Absent, Model, Params};

use super::{AbsentArg, TrainingArgs};
use crate::data::{self, Data, Places, Rows};
use crate::large::LargeArgs;
use crate::{figures, output};

/// The training data, read.
pub struct Loaded {
    pub rows: Rows,
    pub places: Places,
    pub roles: Roles,
}

impl TrainingArgs {
    pub fn load(&self, keep: &[String], large: Option<&LargeArgs>) -> Result<Loaded> {
        let mut data = Data::open(&self.data, &self.reading.reader())?;

        let known = Roles {
            drop: data::column_names(&self.drop, &data),
            categorical: data::column_names(&self.categorical, &data),
            positive: self.positive.clone(),
            time: self.time.clone(),
            absent: self.absent().unwrap_or_default(),
            ..Roles::default()
        };
        let mut roles = self.roles.labelled(known, &mut data)?;
        data.expect_roles(&roles)?;
        // The reader drops what it can. A column with another role must be read, and the task
        // leaves it out, as it does an array's.
        let others = [&roles.time, &roles.weight, &roles.offset, &roles.group];
        let needed: Vec<_> = roles.labels.iter().chain(others.into_iter().flatten()).collect();
        let is_needed = |name: &String| needed.iter().any(|role| role.eq_ignore_ascii_case(name));
        let is_table = data.header().is_some();
        let dropped =
            roles.drop.extract_if(.., |name| (is_table || data.is_libsvm()) && !is_needed(name));
        let named = roles.categorical.extract_if(.., |name| is_table && !data.is_attached(name));
        let (dropped, named) = (Vec::from_iter(dropped), Vec::from_iter(named));
        data.configure(|reader| reader.drop(dropped).categorical(named))?;
        data.keep(keep)?;

        let (rows, places) = data.for_training(&roles, large)?;
        if roles.group.is_none() && rows.has_beside(QUERY) {
            roles.group = Some(QUERY.to_owned());
        }
        Ok(Loaded { rows, places, roles })
    }

    /// Reads the data to continue `model` with. Its features and classes hold.
    pub fn load_for(&self, model: &Model, large: &LargeArgs) -> Result<Loaded> {
        let parts = model.parts();
        let positive =
            model.classes().and_then(|classes| classes.last().cloned()).unwrap_or_default();
        if self.positive.as_ref().is_some_and(|asked| !asked.eq_ignore_ascii_case(&positive))
            || self.absent().is_some_and(|asked| asked != parts.absent)
        {
            bail!("a continued model keeps its --positive and --absent; leave them out");
        }
        let mut data =
            Data::open(&self.data, &self.reading.reader().schema(model.schema().clone()))?;
        let mut roles = Roles { time: self.time.clone(), ..data.roles_for(model, &self.roles)? };
        let drop = data::column_names(&self.drop, &data);
        let schema = data.schema_for(model, &roles, &drop, &[]);
        data.expect_schema(&schema, &parts.columns, &roles, true)?;
        if data.header().is_none() && !data.is_libsvm() {
            roles.drop = drop;
        }
        let (rows, places) = data.for_training(&roles, Some(large))?;
        Ok(Loaded { rows, places, roles })
    }

    fn absent(&self) -> Option<Absent> {
        self.absent.map(|absent| match absent {
            AbsentArg::Zero => Absent::Zero,
            AbsentArg::Missing => Absent::Missing,
        })
    }
}

impl Loaded {
    pub fn refusal(&self, error: impl Into<TaskError>) -> anyhow::Error {
        self.places.refusal(error, 0, &self.roles)
    }

    pub fn task(&self, params: &Params, continuing: Option<&Model>) -> Result<Task<'_>> {
        let task = match continuing {
            Some(model) => Task::for_model(model, self.rows.input(), &self.roles),
            None => Task::new(self.rows.input(), &self.roles, params.objective()),
        };
        let task = task.map_err(|error| self.refusal(error))?;
        if let unlabelled @ 1.. = self.rows.len() - task.rows() {
            output::note(format!("left out {} with no label", figures::count(unlabelled, "row")));
        }
        if self.rows.has_beside(QUERY) && params.objective().is_none() && continuing.is_none() {
            output::note("the rows are in queries; to rank them, pass --set objective=rank:ndcg");
        } else if params.objective().is_none() && continuing.is_none() && may_be_classes(&task) {
            output::note(
                "the labels are taken as amounts; if they are classes, pass --set objective=multi:softprob",
            );
        }
        Ok(task)
    }
}

/// Whether a regression's labels are a few whole numbers that each recur, as digits do.
fn may_be_classes(task: &Task<'_>) -> bool {
    let (labels, mut seen) = (task.dataset().targets().labels(), BTreeSet::new());
    let most = (task.rows() / 10).min(30);
    let is_one_of_few = |label: &f32| {
        seen.insert(label.to_bits());
        label.fract() == 0.0 && seen.len() <= most
    };
    task.classes().is_none() && labels.ncols() == 1 && labels.iter().all(is_one_of_few)
}
