//! Measuring a model on labelled rows.

use boskage_gbdt_core::Error as TrainError;
use boskage_gbdt_core::task::{Evaluator, Roles, Scores, Task, TaskError};
use boskage_metrics::NamedMetric;

use super::{Scoring, batch_rows};
use crate::data::{DataRows, time_column};
use crate::{Error, ErrorKind, Note, Result};

impl Scoring<'_> {
    /// The scores of these metrics, each under the name that was given. With no names, they are the
    /// objective's loss and a few that are easier to read.
    ///
    /// # Errors
    /// When a metric is unknown or does not suit the model, a row is broken or has no label, or the
    /// work is cancelled.
    pub fn evaluate(self, metrics: &[&str]) -> Result<Scores> {
        self.measure(metrics, |_, _, _| Ok(()))
    }

    /// As [`evaluate`](Self::evaluate). `visit` sees each batch, its task, and the evaluator that
    /// has just taken it in.
    pub(super) fn measure(
        mut self,
        metrics: &[&str],
        mut visit: impl FnMut(&DataRows, &Task<'_>, &Evaluator<'_>) -> Result<()>,
    ) -> Result<Scores> {
        let names = metrics.iter().map(|name| name.trim());
        let metrics: Vec<NamedMetric> = names.clone().map(str::parse).collect::<Result<_, _>>()?;
        let model = self.model.clone();
        let context = self.context;
        let mut roles = self.data.roles_for(&model, &self.options.roles, context)?;
        roles.missing = self.data.markers_for_roles(&self.options.reading);
        let mut evaluator = Evaluator::new(&model, &metrics);
        // A group's rows may be anywhere in the data, so grouped data is one batch.
        let most =
            (roles.group.is_none() && !self.reads_whole).then(|| batch_rows(model.outputs()));
        let time = time_column(&model).filter(|_| self.reads_whole);
        let timed = time.map(|column| Roles { time: Some(column), ..roles.clone() });
        let mut scored = 0;
        let mut unlabelled = 0;
        let mut first_unlabelled = None;
        self.batches(&roles, most, |rows, places| {
            // Times are used only by the report's charts, so the rows may lack them.
            let batch =
                timed.iter().find_map(|own| Task::for_model(&model, rows.input(), own).ok());
            let batch = batch.map_or_else(|| Task::for_model(&model, rows.input(), &roles), Ok);
            match batch.and_then(|batch| Ok((evaluator.update(&batch)?, batch))) {
                Ok((predictions, batch)) => {
                    visit(rows, &batch, &evaluator)?;
                    scored += predictions.nrows();
                    unlabelled += rows.len() - predictions.nrows();
                }
                Err(TaskError::NoRows) => unlabelled += rows.len(),
                // Go on, to count them all.
                Err(TaskError::Train(TrainError::MissingLabels { count, row })) => {
                    first_unlabelled.get_or_insert_with(|| (rows.first + row, places.clone()));
                    unlabelled += count;
                }
                Err(error) => return Err(places.locate(error, rows.first, &roles)),
            }
            Ok(())
        })?;
        if let Some((row, places)) = first_unlabelled {
            let error = TrainError::MissingLabels { count: unlabelled, row };
            return Err(places.locate(error, 0, &roles));
        } else if scored == 0 {
            let message = "the data has no labelled rows to measure the model on";
            return Err(Error::new(ErrorKind::Data, message));
        } else if unlabelled > 0 {
            context.note(Note::Unlabelled { rows: unlabelled });
        }
        let mut scores = evaluator.scores();
        scores.0.iter_mut().zip(names).for_each(|((name, _), given)| *name = given.to_owned());
        Ok(scores)
    }
}
