//! The constant that boosting starts from, with or without an offset in each row.

use boskage_tensor_core::collective::Ranks;
use ndarray::{Array2, ArrayView2, ShapeBuilder, aview1};

use super::{Binned, Options, Session, Trainer};

use crate::model::ModelParts;

use crate::{Dataset, Error, Objective, Params, Result, Targets};

/// With offsets, the constant is found by damped Newton steps. They end once a step is this small
/// relative to their sum, which is about the precision of `f32`.
const DAMPING: f64 = 0.5;
const SETTLED: f64 = 1e-6;
const MOST_STEPS: usize = 100;

/// The margin of each output that fits best when it is added to the rows' offsets. It boosts trees
/// of one leaf, so it serves every objective, and is the same on any number of ranks.
pub(crate) fn beside_offsets(
    objective: &Objective,
    outputs: usize,
    targets: &Targets<'_>,
    positive_weight: f32,
    ranks: Ranks<'_>,
) -> Result<Vec<f32>> {
    let mut sums = vec![0.0; outputs];
    if !has_level(objective) {
        return Ok(sums);
    }
    let params = Params::xgboost().objective(objective.clone()).scale_pos_weight(positive_weight);
    // The offsets replace the base score. It is set only so that this function is not called again.
    let params = params.scale_free(true).base_score(0.5);
    let params = params.learning_rate(DAMPING).reg_lambda(0.0).min_child_weight(0.0).build()?;
    let zeros = zero_column(targets.labels().nrows());
    let mut rows = Dataset::new(zeros, targets.labels());
    rows = targets.base_margins().into_iter().fold(rows, Dataset::base_margins);
    rows = targets.weights().into_iter().fold(rows, Dataset::weights);

    let options = Options { collective: ranks.0, ..Options::default() };
    let binned = Binned::new(&Trainer::with_options(&params, options.clone()), &rows, MOST_STEPS)?;
    let mut session = Session::new(&params, &binned, &[], options)?;
    for _ in 0..MOST_STEPS {
        let mut has_settled = true;
        for tree in session.step_and_evaluate()? {
            let (step, sum) = (tree.nodes[0].value, &mut sums[tree.output as usize]);
            *sum += step;
            has_settled &= f64::from(step.abs()) <= SETTLED * f64::from(sum.abs());
        }
        if has_settled {
            break;
        }
    }
    Ok(sums)
}

/// A column of zeros that takes no memory.
pub(super) fn zero_column<'a>(rows: usize) -> ArrayView2<'a, f32> {
    ArrayView2::from_shape((rows, 1).strides((0, 1)), &[0.0]).expect("the one row repeats")
}

/// Whether the loss is known to change when all margins move alike.
pub(super) fn has_level(objective: &Objective) -> bool {
    !matches!(objective, Objective::Cox | Objective::Rank(_) | Objective::Custom)
}

/// The intercepts in every row, plus its offsets if it has any.
pub(crate) fn added_to_offsets(intercepts: &[f32], targets: &Targets<'_>) -> Result<Array2<f32>> {
    let mut margins = Array2::zeros((targets.labels().nrows(), intercepts.len()));
    margins += &aview1(intercepts);
    if let Some(offsets) = offsets(targets, intercepts.len())? {
        margins += &offsets;
    }
    Ok(margins)
}

/// The rows' margins before a model's first tree, counted from its label origins.
pub(crate) fn first_margins(model: &ModelParts, targets: &Targets<'_>) -> Result<Array2<f32>> {
    match offsets(targets, model.intercepts.len())? {
        Some(offsets) if !model.adds_intercept_to_offset => {
            Ok(offsets.as_standard_layout().into_owned())
        }
        _ => added_to_offsets(&model.intercepts, targets),
    }
}

/// The base margins, if there are any, which must have a column for each output.
pub(super) fn offsets<'t>(
    targets: &'t Targets<'_>,
    outputs: usize,
) -> Result<Option<ArrayView2<'t, f32>>> {
    match targets.base_margins() {
        Some(margins) if margins.ncols() != outputs => {
            Err(Error::Width { what: "base margins", expected: outputs, found: margins.ncols() })
        }
        margins => Ok(margins),
    }
}
