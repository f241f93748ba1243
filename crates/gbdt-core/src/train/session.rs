//! A training that its caller steps, round by round.

use ndarray::{Array2, ArrayView2};
use self_cell::self_cell;

use super::booster::Booster;
use super::checkpoint::Recorder;
use super::dropout::{Dropout, fold_weights};
use super::inputs::{Inputs, Margins};
use super::setup::Setup;
use super::{Binned, Curve, EvalSet, Options, ThreadPool, centring};
use crate::model::{ModelParts, Tree};
use crate::objective::check_pairs;
use crate::parallel::ThreadTuner;
use crate::{Error, Model, Pair, Params, Result};

self_cell!(
    struct OwnedSetup<'a> {
        owner: Inputs<'a>,
        #[covariant]
        dependent: Setup,
    }
);

self_cell!(
    struct OwnedBooster<'a> {
        owner: OwnedSetup<'a>,
        #[not_covariant]
        dependent: Booster,
    }
);

/// A training under way, which [`Trainer::fit`](super::Trainer::fit) runs in a loop.
///
/// It shares its binned rows with any number of others, and is `Send`. If the rows are
/// [owned](Binned::into_owned) and the options borrow nothing, it is `'static` too.
///
/// ```
/// use boskage_gbdt_core::{Dataset, Options, Params, Session, Trainer};
///
/// fn start(params: &Params) -> boskage_gbdt_core::Result<Session<'static>> {
///     let (x, y) = ([[1.0], [2.0], [3.0], [4.0]], [1.0, 1.0, 5.0, 5.0]);
///     let (rows, trainer) = (Dataset::new(&x[..], &y), Trainer::new(params));
///     let binned = trainer.bin(&rows)?.into_owned();
///     let watched = trainer.bin_eval_set(&binned, "train", &rows)?.into_owned();
///     Session::new(params, &binned, &[watched], Options::default())
/// }
///
/// let mut session = start(&Params::xgboost().build()?)?;
/// while session.evaluate()?[0].values.last() > Some(&0.1) {
///     session.step()?;
/// }
/// assert_eq!(session.model()?.rounds(), session.rounds());
/// # Ok::<(), boskage_gbdt_core::Error>(())
/// ```
pub struct Session<'a> {
    pool: ThreadPool,
    state: State<'a>,
}

struct State<'a> {
    booster: OwnedBooster<'a>,
    recorder: Option<Recorder<'a>>,
    tuner: ThreadTuner,
    /// The model so far, whose new trees lack their dropout weights.
    parts: ModelParts,
    /// The rounds of the continued model.
    base_rounds: usize,
    /// Those weights after the last finished round.
    dropout_weights: Vec<f64>,
    history: Vec<Curve>,
    /// Whether a round began and did not end, which leaves the margins undefined.
    is_broken: bool,
}

/// A point that a session can be cut back to. Dropout goes on to reweigh the trees before it.
pub(super) struct Snapshot {
    rounds: usize,
    dropout_weights: Vec<f64>,
}

impl<'a> Session<'a> {
    /// Starts a training. In a job of several ranks, all make the same calls in the same order.
    ///
    /// # Errors
    /// When the rows do not suit the parameters, an evaluation set was binned for other rows, or a
    /// device or rank fails.
    pub fn new(
        params: &Params,
        rows: &Binned<'a>,
        eval_sets: &[EvalSet<'a>],
        options: Options<'a>,
    ) -> Result<Self> {
        let start = || {
            let pool = ThreadPool::new(params)?;
            let state = pool.install(|| {
                let (inputs, parts) =
                    Inputs::new(params, rows.clone(), eval_sets.to_vec(), options.clone())?;
                State::new(inputs, parts)
            })?;
            Ok(Self { pool, state })
        };
        start().inspect_err(|error| options.abort(error))
    }

    /// Adds one round of trees, from the objective's gradients.
    ///
    /// # Errors
    /// When it is cancelled, or the objective, a device or a rank fails. If that happens within the
    /// round, the session refuses further steps, but [`model`](Self::model) still works.
    pub fn step(&mut self) -> Result<()> {
        self.run(|state| state.round(None, false))
    }

    /// Adds one round of trees from these derivatives of a loss by the [margins](Self::margins):
    /// rows by outputs, with any row weights multiplied in already.
    ///
    /// # Errors
    /// As [`step`](Self::step), when the array has another shape or a value that is not finite, and
    /// under dropout, which moves the margins within a round.
    pub fn step_with(&mut self, gradients: ArrayView2<'_, Pair>) -> Result<()> {
        self.run(|state| {
            let pairs = by_output(gradients, state.inputs())?;
            state.round(Some(&pairs), false)
        })
    }

    /// Adds each metric's present value on each evaluation set to its curve, and returns the curves:
    /// by set, then by metric.
    ///
    /// # Errors
    /// When a metric, a device or a rank fails.
    pub fn evaluate(&mut self) -> Result<&[Curve]> {
        self.run(|State { booster, history, .. }| {
            booster.with_dependent_mut(|_, booster| booster.evaluate(history))
        })?;
        Ok(self.history())
    }

    /// The training rows' margins as they stand: rows by outputs.
    ///
    /// # Errors
    /// When the device fails.
    pub fn margins(&mut self) -> Result<Array2<f32>> {
        let mut margins =
            self.run(|state| state.booster.with_dependent_mut(|_, booster| booster.margins()))?;
        centring::add_origins(&mut margins, &self.state.parts.label_origins);
        Ok(margins)
    }

    /// The same for the evaluation set at this position.
    ///
    /// # Errors
    /// When the device fails.
    ///
    /// # Panics
    /// When there is no such set.
    pub fn eval_margins(&mut self, set: usize) -> Result<Array2<f32>> {
        let mut margins = self.run(|state| {
            state.booster.with_dependent_mut(|_, booster| booster.evaluation.margins(set))
        })?;
        centring::add_origins(&mut margins, &self.state.parts.label_origins);
        Ok(margins)
    }

    /// Goes on under other parameters, such as a lower learning rate, from the present margins.
    /// The threads stay as they are, and `lambdarank_unbiased` estimates its bias afresh.
    ///
    /// # Errors
    /// As [`new`](Self::new), when they change the objective or whether trees are dropped, and
    /// under a checkpoint. The session then goes on as before.
    pub fn set_params(&mut self, params: &Params) -> Result<()> {
        self.run(|state| state.set_params(params))
    }

    /// How many rounds this session has added.
    pub fn rounds(&self) -> usize {
        self.state.parts.rounds.len() - self.state.base_rounds
    }

    /// The values of every [`evaluate`](Self::evaluate) so far.
    pub fn history(&self) -> &[Curve] {
        &self.state.history
    }

    /// A copy of the model so far. The session can go on.
    ///
    /// # Errors
    /// When a leaf has overflowed.
    pub fn model(&self) -> Result<Model> {
        finished(self.state.parts.clone(), self.state.base_rounds, &self.snapshot())
    }

    /// A step and its evaluation, which are timed together to choose the threads of later ones.
    pub(super) fn step_and_evaluate(&mut self) -> Result<&[Tree]> {
        self.run(|state| state.round(None, true))?;
        Ok(self.state.parts.rounds.last().expect("a round was added"))
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        Snapshot { rounds: self.rounds(), dropout_weights: self.state.dropout_weights.clone() }
    }

    /// The model as it was at `snapshot`, and the whole history.
    pub(super) fn finish(self, snapshot: &Snapshot) -> Result<(Model, Vec<Curve>)> {
        let State { parts, base_rounds, history, .. } = self.state;
        Ok((finished(parts, base_rounds, snapshot)?, history))
    }

    fn run<T: Send>(&mut self, work: impl FnOnce(&mut State<'a>) -> Result<T> + Send) -> Result<T> {
        let Self { pool, state } = self;
        if state.is_broken {
            return Err(Error::BrokenSession);
        }
        pool.install(|| work(state)).inspect_err(|error| state.inputs().options.abort(error))
    }
}

impl<'a> State<'a> {
    fn new(inputs: Inputs<'a>, parts: ModelParts) -> Result<Self> {
        let setup = OwnedSetup::try_new(inputs, |inputs| Setup::new(inputs))?;
        let booster = OwnedBooster::try_new(setup, |setup| setup.borrow_dependent().start(&parts))?;
        Ok(Self {
            recorder: Recorder::new(booster.borrow_owner().borrow_owner(), &parts)?,
            history: booster.with_dependent(|_, booster| booster.evaluation.empty_history()),
            booster,
            tuner: ThreadTuner::default(),
            base_rounds: parts.rounds.len(),
            parts,
            dropout_weights: Vec::new(),
            is_broken: false,
        })
    }

    fn inputs(&self) -> &Inputs<'a> {
        self.booster.borrow_owner().borrow_owner()
    }

    fn set_params(&mut self, params: &Params) -> Result<()> {
        let margins = self.booster.with_dependent_mut(|_, booster| {
            let training = booster.margins()?;
            let sets = 0..booster.inputs.eval_sets.len();
            let evaluation = sets.map(|set| booster.evaluation.margins(set));
            Ok::<_, Error>(Margins { training, evaluation: evaluation.collect::<Result<_>>()? })
        })?;
        let Inputs { settings, rows, eval_sets, options, .. } = self.inputs();
        let (mut inputs, parts) =
            Inputs::new(params, rows.clone(), eval_sets.clone(), options.clone())?;
        let is_alike = parts.objective == self.parts.objective
            && parts.label_origins == self.parts.label_origins
            && inputs.settings.drops_trees() == settings.drops_trees();
        if !is_alike || options.checkpoint.is_some() {
            let reason = "a session cannot change its objective, whether it drops trees, or the \
                          parameters of a checkpoint";
            return Err(Error::CannotContinue { reason: reason.to_owned() });
        }
        inputs.resumed = Some(margins);

        let Self { mut booster, history, parts, .. } = Self::new(inputs, parts)?;
        let grown = self
            .booster
            .with_dependent_mut(|_, booster| booster.dropout.as_mut().map(Dropout::take_trees));
        booster.with_dependent_mut(|_, booster| {
            if let Some((dropout, trees)) = booster.dropout.as_mut().zip(grown) {
                dropout.restore(trees, &self.dropout_weights);
            }
        });
        self.booster = booster;
        self.parts.settings = parts.settings;
        let metric = |curve: &Curve| curve.metric.clone();
        if !history.iter().map(metric).eq(self.history.iter().map(metric)) {
            self.history = history;
        }
        Ok(())
    }

    fn round(&mut self, given: Option<&[Pair]>, evaluates: bool) -> Result<()> {
        self.inputs().options.check_cancelled()?;
        let Self { booster, recorder, tuner, parts, dropout_weights, history, is_broken, .. } =
            self;
        booster.with_dependent_mut(|_, booster| {
            if given.is_none() && booster.source.is_none() {
                return Err(Error::NoLoss);
            }
            tuner.round(|| {
                *is_broken = true;
                let round = parts.rounds.len();
                parts.rounds.push(match recorder {
                    Some(recorder) => recorder.round(booster, round, given)?,
                    None => booster.grow_round(round, given)?,
                });
                if let Some(dropout) = &booster.dropout {
                    dropout_weights.clone_from(&dropout.weights);
                }
                *is_broken = false;
                if evaluates { booster.evaluate(history) } else { Ok(()) }
            })
        })
    }
}

fn finished(mut parts: ModelParts, base_rounds: usize, snapshot: &Snapshot) -> Result<Model> {
    parts.rounds.truncate(base_rounds + snapshot.rounds);
    fold_weights(&mut parts.rounds[base_rounds..], &snapshot.dropout_weights);
    parts.drop_unused_inputs();
    Ok(Model::new(parts)?)
}

/// A caller's gradients, checked, with each output's together.
fn by_output(gradients: ArrayView2<'_, Pair>, inputs: &Inputs<'_>) -> Result<Vec<Pair>> {
    let (rows, outputs) = (inputs.rows.rows(), inputs.outputs);
    if inputs.settings.drops_trees() {
        let expected = "0, without one_drop, when the caller gives the gradients";
        return Err(Error::bad_param("rate_drop", inputs.settings.rate_drop, expected));
    }
    match gradients.dim() {
        (found, _) if found != rows => Err(Error::Length { what: "gradients", rows, found }),
        (_, found) if found != outputs => {
            Err(Error::Width { what: "gradients", expected: outputs, found })
        }
        _ => {
            let pairs = Vec::from_iter(gradients.t().iter().copied());
            check_pairs(&pairs, rows, "a finite number").map(|()| pairs)
        }
    }
}
