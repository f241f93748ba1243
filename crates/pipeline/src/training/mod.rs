//! From data to a validated model.

mod cross_validate;
mod load;
mod options;
mod overview;

use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use boskage_gbdt_core::model::Format;
use boskage_gbdt_core::task::{Leak, Plan, Task, TaskError, Trained, Valid, may_be_text};
use boskage_gbdt_core::{Checkpoint, Error as TrainError, Model, Params};
use boskage_tensor_core::collective::Ranks;

use crate::error::advice;
use crate::{Context, Data, Error, ErrorKind, Note, Result, outputs};
pub use cross_validate::{CrossValidated, cross_validate};
use load::Loader;
pub use options::{TrainOptions, ValidData};
pub use overview::Overview;

/// The outcome of [`train`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Training {
    /// The model, its held-out scores and what was chosen for it.
    pub trained: Trained,
    /// The size of the data and the kind of task.
    pub overview: Overview,
    /// A feature that seems to leak the label. Of several ranks, only the first is sure to check.
    pub leak: Option<Leak>,
    /// Some of the rows, if [`TrainOptions::keep_sample`] asked for them.
    pub sample: Option<Task<'static>>,
    /// The parameters that were given.
    pub params: Params,
    /// The data files, unless the rows were in memory.
    pub files: Vec<PathBuf>,
    /// The rounds of the model that was continued, or 0.
    pub earlier_rounds: usize,
    /// How long reading and training took.
    pub elapsed: Duration,
    checkpoint: Option<Checkpoint>,
    is_first_rank: bool,
}

impl Training {
    /// The model.
    pub fn model(&self) -> &Model {
        &self.trained.model
    }

    /// The reasons to doubt the model or its scores.
    pub fn warnings(&self) -> Vec<Note> {
        let of_training = self.trained.warnings.iter().cloned().map(Note::Training);
        of_training.chain(self.leak.iter().cloned().map(Note::Leak)).collect()
    }

    /// Writes the model in the [format that the extension selects](outputs::model_format), and then
    /// removes any checkpoint. Of several ranks, only the first writes. It returns the notes
    /// of [`outputs::save_model`].
    ///
    /// # Errors
    /// When that format cannot hold the model, or writing fails. The file is then as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<Vec<Note>> {
        let format = outputs::model_format(path.as_ref())?;
        let saved = self.is_first_rank.then(|| outputs::save_model(self.model(), path, format));
        let notes = saved.transpose()?.unwrap_or_default();
        self.remove_checkpoint()?;
        Ok(notes)
    }

    /// Removes any checkpoint, once the model is safe.
    ///
    /// # Errors
    /// When the system refuses.
    pub fn remove_checkpoint(&self) -> Result<()> {
        Ok(self.checkpoint.iter().try_for_each(Checkpoint::remove)?)
    }
}

/// Reads the data, trains a model and validates it.
///
/// # Errors
/// When the data is unreadable or does not make a task, an option does not suit it, or the work is
/// cancelled.
pub fn train(
    data: impl Into<Data>,
    options: &TrainOptions,
    context: &Context<'_>,
) -> Result<Training> {
    let trained = read_and_train(data.into(), options, context);
    // Other ranks would wait for this one for ever.
    trained.inspect_err(|error| context.collective().abort(&error.to_string()))
}

fn read_and_train(data: Data, options: &TrainOptions, context: &Context<'_>) -> Result<Training> {
    let start = Instant::now();
    let params = &options.params_for_format()?;
    if let Some(folder) = options.cache_dir.clone().filter(|folder| !folder.is_dir()) {
        let folder = folder.display().to_string();
        return Err(advice!(Options, "there is no folder {folder} for {cache_dir}", cache_dir));
    }

    let files = data.files().to_vec();
    check_standard_input(files.iter().chain(options.files()), context)?;
    let loader = Loader { options, context };
    let (loaded, earlier) = match &options.continue_from {
        Some(model) => loader.load_for(data, model).map(|(loaded, model)| (loaded, Some(model)))?,
        None => (loader.load(data, &[])?, None),
    };
    let task = loaded.task(params, earlier.as_ref(), context)?;
    options.format.check_schema(&task.dataset().schema()?)?;
    let valid = match &options.valid {
        Some(ValidData::Rows { data, roles }) => {
            Some(loader.load_valid(data.clone(), roles, &loaded, &task)?)
        }
        _ => None,
    };
    let valid_task = valid.as_ref().map(|valid| {
        task.sibling(valid.input(context), &valid.roles).map_err(|error| valid.locate(error))
    });
    let valid_task = valid_task.transpose()?;

    let memory = options.memory();
    let checkpoint = options.checkpoint.as_ref().map(Checkpoint::new);
    let sample_rows = options.keep_sample.then(|| sample_rows(&task));
    let plan = Plan {
        valid: match options.valid {
            Some(ValidData::Share(share)) => Some(Valid::Share(share)),
            _ => valid_task.as_ref().map(Valid::Rows),
        },
        continuing: earlier.as_ref(),
        collective: Some(context.collective()),
        memory: memory.as_ref(),
        checkpoint: checkpoint.as_ref(),
        sample: sample_rows,
        ..options.plan(context)
    };
    let trained = task.train(params, &plan).map_err(|error| match (error, &valid) {
        (TaskError::Train(TrainError::EvalSet { source, .. }), Some(valid)) => {
            valid.locate(*source)
        }
        (error, _) => loaded.locate(error),
    })?;
    context.check_cancelled()?;

    notes_on(&trained, &task, options)?.into_iter().for_each(|note| context.note(note));
    if let Some(rounds @ 1..) = checkpoint.as_ref().map(Checkpoint::rounds_found) {
        context.note(Note::Resumed { rounds });
    }
    let is_first_rank = context.collective().rank() == 0;
    // Sampling rows that are divided among the ranks needs all of them to take part.
    let takes_samples = is_first_rank || loaded.data.is_share;
    let sample_rows = sample_rows.filter(|_| takes_samples);
    Ok(Training {
        overview: Overview::new(&task, &loaded.roles, &trained.model)?,
        leak: if takes_samples { task.leak(&trained.model)? } else { None },
        sample: sample_rows.map(|rows| task.sample(rows, params.seed())).transpose()?,
        trained,
        params: params.clone(),
        files,
        earlier_rounds: earlier.as_ref().map_or(0, Model::rounds),
        elapsed: start.elapsed(),
        checkpoint,
        is_first_rank,
    })
}

/// What the user may expect of the model and not get.
fn notes_on(trained: &Trained, task: &Task<'_>, options: &TrainOptions) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    if trained.validation.is_none() && options.rounds.is_none() {
        notes.push(Note::NothingHeldOut);
    }
    notes.extend(options.threshold.as_ref().and(Note::on_threshold(&trained.model)));
    let has_intervals = |model: &Model| model.parts().intervals.is_some();
    if options.continue_from.as_ref().is_some_and(has_intervals) && !has_intervals(&trained.model) {
        notes.push(Note::IntervalsDropped);
    }
    if options.format != Format::Boskage {
        let schema = task.dataset().schema()?;
        let left_out = schema.fields().iter().filter(|own| trained.choices.ids.contains(&own.name));
        let texts = left_out.filter(|field| may_be_text(field));
        notes.extend(texts.map(|field| Note::TextNotExported { column: field.name.clone() }));
    }
    Ok(notes)
}

/// Every rank reads the data for itself, but `mpirun` passes standard input only to the first.
fn check_standard_input<'p>(
    mut files: impl Iterator<Item = &'p PathBuf>,
    context: &Context<'_>,
) -> Result<()> {
    let ranks = Ranks(context.collective());
    let reads_it = !ranks.is_alone() && files.any(|file| outputs::is_standard_stream(file));
    if reads_it && ranks.any(io::stdin().lock().fill_buf()?.is_empty())? {
        let message =
            "standard input does not reach every rank; save it as a file that they can all read";
        return Err(Error::new(ErrorKind::Data, message));
    }
    Ok(())
}

/// How many rows a sample keeps. A chart takes a prediction for every class of each.
pub(crate) fn sample_rows(task: &Task<'_>) -> usize {
    const MOST_PREDICTIONS: usize = 1 << 20;
    (MOST_PREDICTIONS / task.classes().map_or(1, |classes| classes.len())).clamp(100, 20_000)
}
