//! What `train` and `cv` share: their flags, and the way from those to a task.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use boskage_datasets::table::QUERY;
use boskage_gbdt_core::task::{Plan, Roles, Scheme, Task, TaskError};
use boskage_gbdt_core::{Absent, Model, Params};

use crate::data::{self, Data, Places, RoleArgs, Rows};
use crate::large::LargeArgs;
use crate::reading::Reading;
use crate::threads::Threads;
use crate::{figures, output};

#[derive(clap::Args)]
pub struct TrainingArgs {
    /// The rows: tables, LIBSVM files or one array; `-` is standard input
    #[arg(required = true)]
    pub data: Vec<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    pub roles: RoleArgs,
    /// Columns to leave out
    #[arg(long, value_name = "COLS", help_heading = "Columns")]
    drop: Vec<String>,
    /// Columns whose numbers name categories; text columns are categorical anyway
    #[arg(long, value_name = "COLS", help_heading = "Columns")]
    categorical: Vec<String>,
    /// The positive one of two classes [default: yes or true, else the second in sorted order]
    #[arg(long, value_name = "CLASS", allow_hyphen_values = true, help_heading = "Columns")]
    positive: Option<String>,
    /// What orders the rows in time; later rows are then held out
    #[arg(long, value_name = "COL", help_heading = "Columns")]
    time: Option<String>,
    /// What an entry that a sparse row lacks stands for [default: zero]
    #[arg(long, help_heading = "Columns")]
    absent: Option<AbsentArg>,

    /// Train exactly N rounds [default: as many as improve held-out rows]
    #[arg(long, value_name = "N", help_heading = "Training")]
    rounds: Option<usize>,
    /// Stop after N rounds without gain on the evaluation data; --rounds is then a ceiling
    #[arg(long, value_name = "N", help_heading = "Training")]
    early_stopping: Option<std::num::NonZeroUsize>,
    /// How rows are held out [default: time with --time, group with --group, else by the task]
    #[arg(long, value_name = "SCHEME", help_heading = "Training")]
    split: Option<SchemeArg>,
    /// Whose defaults to start from
    #[arg(long, default_value = "boskage", help_heading = "Training")]
    preset: Preset,
    /// Set a parameter by its XGBoost name or alias; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_setting, help_heading = "Training")]
    set: Vec<(String, String)>,
    /// The metrics to report; early stopping watches the last [same as --set eval_metric=...]
    #[arg(long, value_name = "NAMES", help_heading = "Training")]
    metric: Vec<String>,
    /// Where to train: cpu, gpu or gpu:N; it never changes the model
    #[arg(long, help_heading = "Training")]
    device: Option<String>,

    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Preset {
    Boskage,
    Xgboost,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SchemeArg {
    Random,
    Stratified,
    Group,
    Time,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum AbsentArg {
    Zero,
    Missing,
}

fn parse_setting(text: &str) -> Result<(String, String)> {
    let (name, value) =
        text.split_once('=').ok_or(anyhow!("write it as NAME=VALUE, like eta=0.1"))?;
    Ok((name.to_owned(), value.to_owned()))
}

/// The training data, read.
pub struct Loaded {
    pub rows: Rows,
    pub places: Places,
    pub roles: Roles,
}

impl TrainingArgs {
    /// The checked parameters. This also starts the threads that they ask for.
    pub fn params(&self) -> Result<Params> {
        let mut params = match self.preset {
            Preset::Boskage => Params::builder(),
            Preset::Xgboost => Params::xgboost(),
        };
        let mut metrics = self.metric.clone();
        let mut threads = self.threads;
        for (name, value) in &self.set {
            params = params.set(name, value)?;
            match name.trim() {
                // As in XGBoost, repeating this one adds to it.
                "eval_metric" => metrics.push(value.trim_matches(['[', ']', '(', ')']).to_owned()),
                "nthread" | "n_jobs" | "threads" => {
                    threads.threads = self.threads.threads.or(value.trim().parse().ok());
                }
                _ => {}
            }
        }
        params = params.set("eval_metric", metrics.join(","))?;
        if let Some(device) = &self.device {
            params = params.set("device", device)?;
        }
        let params = params.threads(threads.threads.map_or(0, i32::from)).build()?;
        threads.start()?;
        Ok(params)
    }

    pub fn plan(&self) -> Plan<'static> {
        let scheme = self.split.map(|scheme| match scheme {
            SchemeArg::Random => Scheme::Random,
            SchemeArg::Stratified => Scheme::Stratified,
            SchemeArg::Group => Scheme::ByGroup,
            SchemeArg::Time => Scheme::ByTime,
        });
        let early_stopping = self.early_stopping.map(usize::from);
        Plan { rounds: self.rounds, early_stopping, scheme, ..Plan::default() }
    }

    /// Every file that is read, so that none is written over.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.data.iter().cloned().chain(self.roles.files()).collect()
    }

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
