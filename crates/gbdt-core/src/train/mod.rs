//! Boosting: a [`Session`] grows one round at a time, and a [`Trainer`] runs one to its end.

mod base_model;
mod binned;
mod booster;
pub(crate) mod centring;
mod checkpoint;
mod dropout;
mod early_stopping;
mod evaluation;
mod fit;
mod inputs;
pub(crate) mod intercepts;
mod memory;
mod metrics;
mod options;
pub(crate) mod ranks;
mod refit;
mod session;
mod setup;
mod thread_pool;
mod vector;

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use boskage_tensor_core::Collective;

use crate::device::Device;
use crate::{BoxError, CustomObjective, Dataset, Error, Model, Params, Result};
pub(crate) use base_model::joint_schema;
pub use binned::{Binned, EvalSet};
pub use checkpoint::Checkpoint;
pub(crate) use early_stopping::{BestSoFar, EarlyStopping};
pub use evaluation::Curve;
pub(crate) use evaluation::in_set;
pub use fit::{Fit, Round};
pub use memory::MemoryLimit;
pub use metrics::CustomMetric;
pub(crate) use metrics::{Metrics, linked};
pub use options::Options;
pub use session::Session;
pub(crate) use thread_pool::ThreadPool;

/// Trains models.
///
/// ```
/// use boskage_gbdt_core::{Dataset, Params, Trainer};
/// use ndarray::Array2;
///
/// let x = Array2::from_shape_fn((200, 1), |(row, _)| row as f32);
/// let y: Vec<f32> = (0..200).map(|row| (row / 50) as f32).collect();
/// let rows = Dataset::new(&x, &y);
///
/// let params = Params::xgboost().max_depth(2).build()?;
/// let fit = Trainer::new(&params).watch("train", &rows).fit(&rows, 30)?;
/// assert!(fit.history[0].values[29] < 0.01);
/// # Ok::<(), boskage_gbdt_core::Error>(())
/// ```
#[must_use]
pub struct Trainer<'a> {
    params: &'a Params,
    options: Options<'a>,
    watched: Vec<(String, &'a Dataset<'a>)>,
    pub(crate) early_stopping: Option<EarlyStopping>,
    on_round: Option<Box<Callback<'a>>>,
}

type Callback<'a> = dyn FnMut(&Round<'_>) -> Result<ControlFlow<()>, BoxError> + Send + 'a;

impl<'a> Trainer<'a> {
    /// A trainer on the CPU of this process.
    pub fn new(params: &'a Params) -> Self {
        Self::with_options(params, Options::default())
    }

    /// A trainer with all these options at once.
    pub fn with_options(params: &'a Params, options: Options<'a>) -> Self {
        Self { params, options, watched: Vec::new(), early_stopping: None, on_round: None }
    }

    /// Trains on this device. The model is the same on any.
    pub fn device(mut self, device: &'a dyn Device) -> Self {
        self.options.device = device;
        self
    }

    /// Trains as one rank of a job. Each rank passes its own consecutive share of every data set,
    /// in rank order, and gets the model that one process would get from all the rows.
    pub fn collective(mut self, collective: &'a dyn Collective) -> Self {
        self.options.collective = collective;
        self
    }

    /// Keeps training on streamed rows within this much memory. The model is the same under any.
    pub fn memory_limit(mut self, limit: MemoryLimit) -> Self {
        self.options.memory = Some(limit);
        self
    }

    /// Records each round in `checkpoint`, after replaying those that it holds for the same rows and
    /// parameters. However often training is killed and started again, its result is the same.
    pub fn checkpoint(mut self, checkpoint: &'a Checkpoint) -> Self {
        self.options.checkpoint = Some(checkpoint);
        self
    }

    /// Adds rounds to `model`, which may be an imported one, in place of starting afresh.
    ///
    /// The model's intercept, features and meaning of an absent entry hold. So do its constraints
    /// unless the parameters give others, and its objective unless they name another with the same
    /// link. A table is matched by name and may bring new categories.
    /// The rounds of [`Fit`] and [`Round`] count the new ones only.
    ///
    /// On the same rows and parameters, 10 rounds and then 10 more give the file that 20 give,
    /// except with dropout, which never drops the model's trees, and `lambdarank_unbiased`.
    pub fn continuing(mut self, model: &'a Model) -> Self {
        self.options.continuing = Some(model);
        self
    }

    /// Takes gradients from a loss of your own.
    ///
    /// If the parameters name an objective, it still gives the outputs, intercept, link and default
    /// metric. Otherwise the model starts from `base_score` or 0, and predicts margins.
    pub fn objective(mut self, objective: &'a dyn CustomObjective) -> Self {
        self.options.objective = Some(objective);
        self
    }

    /// Evaluates a metric of your own too, after those of the parameters.
    pub fn metric(mut self, metric: &'a dyn CustomMetric) -> Self {
        self.options.metrics.push(metric);
        self
    }

    /// Evaluates the metrics on these rows after every round.
    pub fn watch(mut self, name: impl Into<String>, rows: &'a Dataset<'a>) -> Self {
        self.watched.push((name.into(), rows));
        self
    }

    /// Stops once the last metric on the last watched set has not improved for `rounds` rounds.
    pub fn early_stopping(mut self, rounds: usize) -> Self {
        self.early_stopping = Some(EarlyStopping::new(rounds));
        self
    }

    /// Calls `callback` after every round. Breaking ends training and keeps the rounds so far.
    pub fn on_round(
        self,
        mut callback: impl FnMut(&Round<'_>) -> ControlFlow<()> + Send + 'a,
    ) -> Self {
        self.try_on_round(move |round| Ok(callback(round)))
    }

    /// [`on_round`](Self::on_round) for a callback that can fail, which ends training with
    /// [`Error::Callback`]. A trainer has one callback.
    pub fn try_on_round(
        mut self,
        callback: impl FnMut(&Round<'_>) -> Result<ControlFlow<()>, BoxError> + Send + 'a,
    ) -> Self {
        self.on_round = Some(Box::new(callback));
        self
    }

    /// Once `flag` is set, from any thread and on any rank, training ends on all ranks with
    /// [`Error::Cancelled`], within a round.
    pub fn cancel_on(mut self, flag: &'a AtomicBool) -> Self {
        self.options.cancel = Some(flag);
        self
    }

    /// Trains for `rounds` rounds, or fewer if stopped early.
    ///
    /// # Errors
    /// When the rows hold a bad value or do not suit the parameters, or a device or rank fails.
    pub fn fit(&mut self, rows: &Dataset<'_>, rounds: usize) -> Result<Fit> {
        run(self.params, &self.options.clone(), || {
            let binned = Binned::new(self, rows, rounds)?;
            self.bin_watched_and_boost(&binned, rounds)
        })
    }

    /// Bins rows on the device once, for any number of calls to [`fit_binned`](Self::fit_binned)
    /// or [sessions](Session).
    ///
    /// # Errors
    /// When the rows hold a bad value, or a device or rank fails.
    pub fn bin<'d>(&self, rows: &'d Dataset<'d>) -> Result<Binned<'d>> {
        const USUAL_ROUNDS: usize = 1000;
        let binner = self.without_callback();
        run(self.params, &self.options, move || Binned::new(&binner, rows, USUAL_ROUNDS))
    }

    /// Bins `rows` with the cuts of `training`, for a [`Session`] to evaluate. A table's columns
    /// and categories are matched by name.
    ///
    /// # Errors
    /// When the rows hold a bad value or lack a column, or a device fails.
    pub fn bin_eval_set<'d>(
        &self,
        training: &Binned<'_>,
        name: &str,
        rows: &'d Dataset<'d>,
    ) -> Result<EvalSet<'d>> {
        let options = &self.options;
        run(self.params, options, || EvalSet::new(options, training, name, rows))
    }

    /// [`fit`](Self::fit) on rows that this device has binned with the same `max_bin`, and
    /// with the same model to continue from, if any.
    ///
    /// # Errors
    /// As `fit`, and when either differs.
    pub fn fit_binned(&mut self, rows: &Binned<'_>, rounds: usize) -> Result<Fit> {
        run(self.params, &self.options.clone(), || {
            if self.options.continuing != rows.bins.base_model.as_ref().map(|base| &base.given) {
                let reason =
                    "the rows were binned without it; give it to the trainer before binning";
                return Err(Error::CannotContinue { reason: reason.to_owned() });
            }
            self.bin_watched_and_boost(rows, rounds)
        })
    }

    /// What a training would report for `model` with `rows` as an evaluation set: the value of
    /// each of the [parameters' metrics](Params::metrics), and then of each of your own.
    ///
    /// # Errors
    /// When the rows do not suit the model or a metric.
    pub fn evaluate(&self, model: &Model, rows: &Dataset<'_>) -> Result<Vec<f64>> {
        let (params, options) = (self.params, &self.options);
        ThreadPool::new(params)?.install(|| {
            rows.targets().check(rows.rows())?;
            let margins = rows.margins(&centring::without_origins(model)?)?;
            let named = params.metrics(model.objective());
            let metrics = Metrics::new(model.parts(), named, &options.metrics);
            metrics.evaluate(margins, rows.targets(), options.collective)
        })
    }

    fn bin_watched_and_boost(&mut self, rows: &Binned<'_>, rounds: usize) -> Result<Fit> {
        let watched = self.watched.iter();
        let eval_sets = watched.map(|(name, set)| EvalSet::new(&self.options, rows, name, set));
        self.boost(rows, &eval_sets.collect::<Result<Vec<_>>>()?, rounds)
    }

    /// A callback need not be `Sync`, so a trainer that has one cannot be lent to the thread pool.
    fn without_callback(&self) -> Self {
        let (options, watched) = (self.options.clone(), self.watched.clone());
        Self { options, watched, on_round: None, ..*self }
    }
}

/// Runs one stage of a training on its thread pool, and ends the job if it fails.
pub(crate) fn run<T: Send>(
    params: &Params,
    options: &Options<'_>,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let outcome = if params.gpu().is_some() && !options.device.is_gpu() {
        Err(Error::NoGpu)
    } else {
        ThreadPool::new(params).and_then(|pool| pool.install(work))
    };
    if options.memory.is_some() {
        memory::release_freed();
    }
    outcome.inspect_err(|error| options.abort(error))
}
