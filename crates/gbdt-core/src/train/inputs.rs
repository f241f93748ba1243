//! What a training settles before its first round: the objective, the effective settings, the
//! model that it starts from, and each row's first margins.

use boskage_tensor_core::collective::Ranks;
use ndarray::{Array2, ArrayView2, Axis, ShapeBuilder};

use super::{Binned, EvalSet, Options, centring, in_set, intercepts, ranks};
use crate::data::sampled_rows;
use crate::model::ModelParts;
use crate::params::Settings;
use crate::{Error, Objective, Params, Result, Targets, objective};

/// Everything that a training owns or shares, and never changes.
pub(super) struct Inputs<'a> {
    /// With the inherited constraints, and the defaults that follow from the data.
    pub(super) settings: Settings,
    pub(super) options: Options<'a>,
    pub(super) rows: Binned<'a>,
    pub(super) eval_sets: Vec<EvalSet<'a>>,
    pub(super) objective: Objective,
    pub(super) outputs: usize,
    intercepts: Vec<f32>,
    /// The first margins of rows whose offsets are added to the intercepts.
    offset_margins: Option<Array2<f32>>,
    /// The targets counted from the origins, if there are any.
    centred: Option<Targets<'static>>,
    /// The labels with a row for each column, unless each column is one slice already.
    transposed_labels: Option<Array2<f32>>,
    /// What a session had reached when its parameters were changed.
    pub(super) resumed: Option<Margins>,
}

/// The margins of the training rows and of each evaluation set, counted from the origins.
pub(super) struct Margins {
    pub(super) training: Array2<f32>,
    pub(super) evaluation: Vec<Array2<f32>>,
}

impl<'a> Inputs<'a> {
    /// Also gives the model before this training's first round.
    pub(super) fn new(
        params: &Params,
        rows: Binned<'a>,
        eval_sets: Vec<EvalSet<'a>>,
        options: Options<'a>,
    ) -> Result<(Self, ModelParts)> {
        let mut settings = params.settings.clone();
        check_agreement(&settings, &rows, &eval_sets, &options)?;
        let objective = choose_objective(&settings, &rows, &options)?;
        for set in &eval_sets {
            let checked = objective::check_labels(&objective, set.targets.labels(), &settings);
            checked.map_err(|error| in_set(set.name(), error))?;
        }
        let columns = rows.targets.labels().ncols();
        let outputs = match options.objective.filter(|_| objective == Objective::Custom) {
            Some(custom) => custom.outputs(columns).max(1),
            None => objective::outputs(&objective, columns),
        };
        settings.check_targets(outputs)?;

        let label_origins = label_origins(&settings, &objective, outputs, &rows, &options)?;
        let centred =
            (!label_origins.is_empty()).then(|| rows.targets.centred(&label_origins).into_owned());
        let targets = centred.as_ref().unwrap_or(&rows.targets);
        let mut parts = first_parts(&settings, &objective, outputs, &rows, targets, &options)?;
        parts.label_origins = label_origins;
        let is_new = rows.bins.base_model.is_none();
        let offset_margins = (is_new && parts.adds_intercept_to_offset)
            .then(|| intercepts::first_margins(&parts, targets))
            .transpose()?;

        if settings.scale_free {
            let hessian = match options.objective {
                Some(_) => 1.0,
                None => objective::hessian_scale(&objective, targets, options.ranks())?,
            };
            settings.scale_penalties(hessian * typical_weight(targets, options.ranks())?);
            // A small label that is not sampled can share a leaf with huge ones, and be sent below -1.
            let sets_sampling =
                settings.is_given("subsample") || settings.is_given("sampling_method");
            if objective == Objective::SquaredLogError && !sets_sampling {
                settings.subsample = 1.0;
            }
        }
        if let Some(positions) = &parts.positions {
            settings.renumber(positions);
        }
        if let Some(base) = &rows.bins.base_model {
            settings.inherit(&base.given, &parts.schema)?;
            if *base.given.objective() == objective {
                settings.inherit_loss(&base.given)?;
            }
        }
        settings.check_vector_leaves(outputs)?;
        parts.settings = settings.record(&parts.schema)?;
        settings.ignore_replaced_features();

        let labels = targets.labels();
        let are_slices = labels.columns().into_iter().all(|column| column.to_slice().is_some());
        let transposed_labels = (!are_slices).then(|| labels.t().as_standard_layout().into_owned());
        let inputs = Self {
            settings,
            options,
            rows,
            eval_sets,
            objective,
            outputs,
            intercepts: parts.intercepts.clone(),
            offset_margins,
            centred,
            transposed_labels,
            resumed: None,
        };
        Ok((inputs, parts))
    }

    /// The training rows' first margins.
    pub(super) fn first_margins(&self) -> Result<ArrayView2<'_, f32>> {
        let computed = self.rows.bins.base_margins.as_ref().or(self.offset_margins.as_ref());
        let computed = self.resumed.as_ref().map(|margins| &margins.training).or(computed);
        let offsets = intercepts::offsets(self.targets(), self.outputs)?;
        let in_every_row = || {
            let shape = (self.rows.rows(), self.outputs).strides((0, 1));
            ArrayView2::from_shape(shape, &self.intercepts).expect("a stride of zero repeats a row")
        };
        Ok(computed.map(|array| array.view()).or(offsets).unwrap_or_else(in_every_row))
    }

    /// The targets as the loss sees them.
    pub(super) fn targets(&self) -> &Targets<'_> {
        self.centred.as_ref().unwrap_or(&self.rows.targets)
    }

    pub(super) fn label_columns(&self) -> Vec<&[f32]> {
        let transposed = self.transposed_labels.as_ref().map(|array| array.view());
        let columns = transposed.unwrap_or_else(|| self.targets().labels().reversed_axes());
        let slice = |at| columns.index_axis_move(Axis(0), at).to_slice();
        (0..columns.nrows()).map(|at| slice(at).expect("others were transposed")).collect()
    }
}

/// The model that training adds its first round to. `targets` count from the label origins.
fn first_parts(
    settings: &Settings,
    objective: &Objective,
    outputs: usize,
    rows: &Binned<'_>,
    targets: &Targets<'_>,
    options: &Options<'_>,
) -> Result<ModelParts> {
    let (bins, ranks) = (&rows.bins, options.ranks());
    let (base_score, positive) = (settings.fixed_base_score(), settings.scale_pos_weight);
    let asked = objective::intercepts(objective, outputs, base_score, targets, positive, ranks)?;
    if let Some(base) = &bins.base_model {
        return base.parts(objective, &asked, base_score.is_some());
    }
    let mut parts = ModelParts::new(bins.schema.clone(), objective.clone(), asked);
    parts.positions.clone_from(&bins.positions);
    parts.columns = bins.columns.clone();
    parts.absent = bins.cuts.absent;
    let is_estimated = base_score.is_none() && options.objective.is_none();
    let has_offsets = targets.base_margins().is_some();
    if settings.scale_free && has_offsets && is_estimated && intercepts::has_level(objective) {
        parts.intercepts =
            intercepts::beside_offsets(objective, outputs, targets, positive, ranks)?;
        parts.adds_intercept_to_offset = true;
    }
    Ok(parts)
}

/// The median weight, which a few huge or tiny ones do not move.
fn typical_weight(targets: &Targets<'_>, ranks: Ranks<'_>) -> Result<f64> {
    let Some(weights) = targets.weights() else { return Ok(1.0) };
    let draw = |span| sampled_rows(span, centring::MEDIAN_ROWS);
    let sample = targets.sorted_sample(draw, |row| weights[row].into(), ranks)?;
    Ok(sample.get(sample.len() / 2).copied().unwrap_or(1.0))
}

/// Refuses a training that the rows were not binned for, or that another rank sees differently.
fn check_agreement(
    settings: &Settings,
    rows: &Binned<'_>,
    eval_sets: &[EvalSet<'_>],
    options: &Options<'_>,
) -> Result<()> {
    let (bins, targets) = (&rows.bins, &rows.targets);
    if settings.max_bin != bins.max_bin {
        let expected = format!("{}, with which the rows were binned", bins.max_bin);
        return Err(Error::bad_param("max_bin", settings.max_bin, expected));
    }
    if let Some(set) = eval_sets.iter().find(|set| !set.suits(rows)) {
        return Err(in_set(set.name(), Error::OtherCuts));
    }
    if options.collective.ranks() == 1 {
        return Ok(());
    }
    let names = Vec::from_iter(eval_sets.iter().map(EvalSet::name));
    let shape = (targets.labels().ncols(), targets.weights().is_some());
    let has_offsets = targets.base_margins().is_some();
    let custom = (options.objective.is_some(), options.metrics.len());
    let base_model = bins.base_model.as_ref().map(|base| crc32fast::hash(&base.given.to_bytes()));
    let training = (settings.fingerprint(), names, shape, has_offsets, custom, base_model);
    ranks::agree(&training, options.ranks())
}

/// The objective in full, with the labels checked against it.
fn choose_objective(
    settings: &Settings,
    rows: &Binned<'_>,
    options: &Options<'_>,
) -> Result<Objective> {
    let inherited = rows.bins.base_model.as_ref().map(|base| base.given.objective());
    let objective = match (&settings.objective, inherited) {
        (None, Some(inherited))
        | (Some(Objective::Softmax { classes: 0 }), Some(inherited @ Objective::Softmax { .. })) => {
            inherited
        }
        (Some(asked), _) => asked,
        (None, None) if options.objective.is_some() => &Objective::Custom,
        (None, None) => &Objective::SquaredError,
    };
    let labels = rows.targets.labels();
    let objective = settings.applied_to(objective)?;
    let objective = objective::completed(&objective, labels, options.ranks())?;
    objective::check_labels(&objective, labels, settings)?;
    Ok(objective)
}

/// A continued model's origins, or those that a new one needs.
fn label_origins(
    settings: &Settings,
    objective: &Objective,
    outputs: usize,
    rows: &Binned<'_>,
    options: &Options<'_>,
) -> Result<Vec<f64>> {
    let can_move = centring::is_shift_equivariant(objective) && options.objective.is_none();
    // An offset that replaces the intercept replaces the origin too.
    let keeps_origin = |is_added: bool| is_added || rows.targets.base_margins().is_none();
    let Some(base) = &rows.bins.base_model else {
        if can_move && keeps_origin(settings.scale_free) && settings.fixed_base_score().is_none() {
            return centring::choose_origins(&rows.targets, outputs, options.ranks());
        }
        return Ok(Vec::new());
    };
    let ModelParts { label_origins, adds_intercept_to_offset, .. } = base.given.parts();
    if label_origins.is_empty() || (can_move && keeps_origin(*adds_intercept_to_offset)) {
        return Ok(label_origins.clone());
    }
    let reason = "its labels lie far from zero and were centred, which suits only squared, absolute, \
                  pseudo-Huber and quantile error, and an offset only if it had one";
    Err(Error::CannotContinue { reason: reason.to_owned() })
}
