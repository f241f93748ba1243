//! The test problem that a card must get right before it is used.
//!
//! Some drivers compile kernels wrongly and report nothing. So every answer of a few small trees,
//! from each row's gradient to each split's score, must equal the CPU's to the bit.

use std::fmt::Write;
use std::sync::Arc;

use boskage_gbdt_core::device::*;
use boskage_gbdt_core::formulas::Penalty;
use boskage_gbdt_core::{Absent, Cpu, Dataset, Error, Objective, Params, Trainer};
use boskage_tensor_core::collective::Solo;
use boskage_tensor_core::random::Key;
use ndarray::{Array2, s};

use crate::GpuError;

/// A prime, so that it fills no plane, cube or tile evenly.
const ROWS: usize = 2_111;
const FEW_ROWS: usize = 101;
const COLUMNS: usize = 9;
const CATEGORICAL: usize = 2;

pub(crate) fn known_answers(card: &dyn Device, name: &str) -> Result<(), GpuError> {
    let wrong = || GpuError::WrongAnswer { name: name.to_owned() };
    let answers = transcript(card).map_err(|error| match error {
        Error::Device(source) => source.downcast().map_or_else(|_| wrong(), |error| *error),
        _ => wrong(),
    })?;
    if transcript(&Cpu::new()).is_ok_and(|known| known == answers) { Ok(()) } else { Err(wrong()) }
}

/// Everything that a device answers, as text in which different floats differ.
fn transcript(device: &dyn Device) -> Result<String, Error> {
    let draw = |stream: usize, row: usize| Key::new(stream as u64).unit(row as u64) as f32;
    let values = Array2::from_shape_fn((ROWS, COLUMNS), |(row, column)| match draw(column, row) {
        unit if unit < 0.05 => f32::NAN,
        unit => (unit * 70.0).floor(),
    });
    let label = |row| f32::from(draw(CATEGORICAL, row) + draw(7, row) + draw(COLUMNS, row) > 1.5);
    let labels: Vec<f32> = (0..ROWS).map(label).collect();
    let start = Array2::from_shape_fn((ROWS, 1), |(row, _)| 6.0 * draw(COLUMNS + 1, row) - 3.0);
    let cut = |column| FeatureCuts {
        edges: (0..70)
            .map(|edge| if edge == 0 && column != CATEGORICAL { f32::MIN } else { edge as f32 })
            .collect(),
        categorical: column == CATEGORICAL,
        has_missing: true,
        common_bin: 0,
        common_share: 0.0,
    };
    let cuts = Arc::new(Cuts { features: (0..COLUMNS).map(cut).collect(), absent: Absent::Zero });

    let matrix = device.bin((&values).into(), &cuts)?;
    let labels = [&labels[..]];
    let probes = (0..ROWS).step_by(4).collect::<Vec<_>>();
    let rules =
        SplitRules { directions: vec![0; COLUMNS], max_one_hot: 4, max_set: 16, min_rows: 0 };
    let mut learner = matrix.learner(Job {
        start: start.view(),
        labels: &labels,
        weights: None,
        first_row: 0,
        probes: &probes,
        rules: &rules,
        collective: &Solo,
    })?;
    let mut text = String::new();
    // At the second scale, counters fill up and the largest rows bypass them.
    for (scale, sample) in
        [(16384.0, RowSample::All), (4_194_304.0, RowSample::Uniform { key: 1, chance: 0.9 })]
    {
        grow(&mut *learner, scale, sample, &mut text)?;
    }
    let _ = write!(text, "{:?}", learner.margins()?.as_slice());

    // Mesa 22.3 gets all of the above right, and goes wrong only in a deep tree of few rows.
    let few = Dataset::new(values.slice(s![..FEW_ROWS, ..]), &labels[0][..FEW_ROWS]);
    let params = Params::xgboost().objective(Objective::Logistic).min_child_weight(0.0);
    let params = params.subsample(0.9).build()?;
    let fit = Trainer::new(&params).device(device).fit(&few.categorical(&[CATEGORICAL]), 3)?;
    let _ = write!(text, "{:?}", fit.model.to_bytes());
    Ok(text)
}

/// Splits the root and searches its children.
fn grow(
    learner: &mut dyn Learner,
    scale: f32,
    sample: RowSample,
    text: &mut String,
) -> Result<(), Error> {
    let features = FeatureSet::new(COLUMNS, 0..COLUMNS as u32);
    let units = f64::from(scale);
    let probe = learner.gradients(Gradients::Of(Loss::Logistic), 0)?;
    let total = learner.begin_tree(&TreePlan {
        scale: Pair { grad: scale, hess: scale },
        largest_units: units + 1.0,
        sample,
        features: features.clone(),
        category_smoothing: units,
    })?;
    let penalty = Penalty {
        lambda: 1.3 * units,
        alpha: 0.7 * units,
        min_hess: units,
        lower: -9.0,
        upper: 9.0,
    };
    let search = |total| Search {
        total,
        penalty,
        floor: 0.0,
        features: features.clone(),
        within: features.clone(),
        keep: true,
    };
    let root = learner.search_root(&search(total))?;
    let _ = write!(text, "{probe:?} {total:?} {root:?}");

    let Some(Candidate { split, left, .. }) = root else { return Ok(()) };
    let right =
        Sum { grad: total.grad.wrapping_sub(left.grad), hess: total.hess.wrapping_sub(left.hess) };
    let totals = [left, right];
    let branch = Some((split.clone(), 1));
    let searches = totals.map(|total| Some(search(total)));
    let children = learner.expand(&[Expansion { parent: 0, split, left: 1, totals, searches }])?;
    let _ = write!(text, "{children:?}");
    let leaf = |value| BinnedNode { branch: None, value };
    learner.finish_tree(&[BinnedNode { branch, value: 0.0 }, leaf(-0.3), leaf(0.2)], 0)
}

#[cfg(test)]
mod tests {
    use boskage_gbdt_core::Features;

    use super::*;

    /// The CPU, except that it loses the last row's values.
    struct Faulty;

    impl Device for Faulty {
        fn is_gpu(&self) -> bool {
            true
        }

        fn bin(&self, features: Features<'_>, cuts: &Arc<Cuts>) -> Result<Box<dyn Matrix>, Error> {
            let Features::Dense(values) = features else { unreachable!() };
            let mut values = values.to_owned();
            values.row_mut(features.rows() - 1).fill(f32::NAN);
            Cpu::new().bin((&values).into(), cuts)
        }
    }

    #[test]
    fn a_device_that_gets_one_row_wrong_is_refused() {
        known_answers(&Cpu::new(), "the CPU").unwrap();
        let error = known_answers(&Faulty, "Faulty").unwrap_err().to_string();
        assert!(error.starts_with("Faulty gave a wrong answer"), "{error}");
    }
}
