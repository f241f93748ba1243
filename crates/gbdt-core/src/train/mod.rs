//! The one boosting loop, and the builder through which users start it.

mod binned;
mod booster;
mod checkpoint;
mod dropout;
mod earlier;
mod evaluation;
mod memory;
mod ranks;
mod refit;
mod rounds;

use std::ops::ControlFlow;

use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::Solo;

use crate::device::Device;
use crate::{Cpu, CustomObjective, Dataset, Error, Model, Params, Result};
pub use binned::Binned;
pub use checkpoint::Checkpoint;
pub(crate) use earlier::joint_schema;
pub use evaluation::{Curve, CustomMetric};
pub use memory::MemoryLimit;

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
    device: &'a dyn Device,
    collective: &'a dyn Collective,
    memory: Option<MemoryLimit>,
    checkpoint: Option<&'a Checkpoint>,
    earlier: Option<&'a Model>,
    objective: Option<&'a dyn CustomObjective>,
    metrics: Vec<&'a dyn CustomMetric>,
    watched: Vec<(String, &'a Dataset<'a>)>,
    patience: Option<usize>,
    on_round: Option<Box<Callback<'a>>>,
}

type Callback<'a> = dyn FnMut(&Round<'_>) -> ControlFlow<()> + Send + 'a;

/// A finished training.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// With early stopping, it ends at the best round.
    pub model: Model,
    /// Each metric on each evaluation set, for every round that was run.
    pub history: Vec<Curve>,
    /// With early stopping, the best round, from 0.
    pub best_round: Option<usize>,
}

/// What a callback learns after a round.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Round<'a> {
    /// The round just finished, from 0.
    pub index: usize,
    /// The history so far.
    pub history: &'a [Curve],
}

impl<'a> Trainer<'a> {
    /// A trainer on the CPU of this process.
    pub fn new(params: &'a Params) -> Self {
        const CPU: &Cpu = &Cpu::new();
        Self {
            params,
            device: CPU,
            collective: &Solo,
            memory: None,
            checkpoint: None,
            earlier: None,
            objective: None,
            metrics: Vec::new(),
            watched: Vec::new(),
            patience: None,
            on_round: None,
        }
    }

    /// Trains on this device. The model is the same on any.
    pub fn device(mut self, device: &'a dyn Device) -> Self {
        self.device = device;
        self
    }

    /// Trains as one rank of a job. Each rank passes its own consecutive share of every data set,
    /// in rank order, and gets the model that one process would get from all the rows.
    pub fn collective(mut self, collective: &'a dyn Collective) -> Self {
        self.collective = collective;
        self
    }

    /// Keeps training on streamed rows within this much memory. The model is the same under any.
    pub fn memory_limit(mut self, limit: MemoryLimit) -> Self {
        self.memory = Some(limit);
        self
    }

    /// Records each round in `checkpoint`, after replaying those that it holds for the same rows and
    /// parameters. However often training is killed and started again, its result is the same.
    pub fn checkpoint(mut self, checkpoint: &'a Checkpoint) -> Self {
        self.checkpoint = Some(checkpoint);
        self
    }

    /// Adds rounds to `model`, which may be an imported one, in place of starting afresh.
    ///
    /// The model's intercept, features and meaning of an absent entry hold, and so does its
    /// objective unless the parameters name another with the same link. A table is matched by name
    /// and may bring new categories. The rounds of [`Fit`] and [`Round`] count the new ones only.
    ///
    /// On the same rows and parameters, 10 rounds and then 10 more give the file that 20 give,
    /// except with dropout, which never drops the model's trees, and `lambdarank_unbiased`.
    pub fn continuing(mut self, model: &'a Model) -> Self {
        self.earlier = Some(model);
        self
    }

    /// Takes gradients from a loss of your own.
    ///
    /// If the parameters name an objective, it still gives the outputs, intercept, link and default
    /// metric. Otherwise the model starts from `base_score` or 0, and predicts margins.
    pub fn objective(mut self, objective: &'a dyn CustomObjective) -> Self {
        self.objective = Some(objective);
        self
    }

    /// Evaluates a metric of your own too, after those of the parameters.
    pub fn metric(mut self, metric: &'a dyn CustomMetric) -> Self {
        self.metrics.push(metric);
        self
    }

    /// Evaluates the metrics on these rows after every round.
    pub fn watch(mut self, name: impl Into<String>, rows: &'a Dataset<'a>) -> Self {
        self.watched.push((name.into(), rows));
        self
    }

    /// Stops once the last metric on the last watched set has not improved for `rounds` rounds.
    pub fn early_stopping(mut self, rounds: usize) -> Self {
        self.patience = Some(rounds);
        self
    }

    /// Calls `callback` after every round. Breaking ends training and keeps the rounds so far.
    pub fn on_round(
        mut self,
        callback: impl FnMut(&Round<'_>) -> ControlFlow<()> + Send + 'a,
    ) -> Self {
        self.on_round = Some(Box::new(callback));
        self
    }

    /// Trains for `rounds` rounds, or fewer if stopped early.
    ///
    /// # Errors
    /// When the rows hold a bad value or do not suit the parameters, or a device or rank fails.
    pub fn fit(&mut self, rows: &Dataset<'_>, rounds: usize) -> Result<Fit> {
        self.run(|trainer| {
            let binned = Binned::new(trainer, rows, rounds)?;
            rounds::boost(trainer, &binned, rounds)
        })
    }

    /// Bins rows on the device once, for any number of calls to [`fit_binned`](Self::fit_binned).
    ///
    /// # Errors
    /// When the rows hold a bad value, or a device or rank fails.
    pub fn bin<'d>(&mut self, rows: &'d Dataset<'d>) -> Result<Binned<'d>> {
        const USUAL_ROUNDS: usize = 1000;
        self.run(|trainer| Binned::new(trainer, rows, USUAL_ROUNDS))
    }

    /// [`fit`](Self::fit) on rows that this device has binned with the same `max_bin`, and
    /// with the same model to continue from, if any.
    ///
    /// # Errors
    /// As `fit`, and when either differs.
    pub fn fit_binned(&mut self, rows: &Binned<'_>, rounds: usize) -> Result<Fit> {
        self.run(|trainer| rounds::boost(trainer, rows, rounds))
    }

    /// Runs `work` on a pool of its own, where waiting for other ranks blocks nobody else's work.
    fn run<T: Send>(&mut self, work: impl FnOnce(&mut Self) -> Result<T> + Send) -> Result<T> {
        let collective = self.collective;
        let attempt = || {
            if self.params.gpu().is_some() && !self.device.is_gpu() {
                return Err(Error::NoGpu);
            }
            let pool =
                rayon::ThreadPoolBuilder::new().num_threads(self.params.threads()).build()?;
            pool.install(|| work(self))
        };
        let outcome = attempt();
        if self.memory.is_some() {
            memory::release_freed();
        }
        outcome.inspect_err(|error| collective.abort(&error.to_string()))
    }
}
