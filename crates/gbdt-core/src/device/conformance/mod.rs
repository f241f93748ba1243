//! Checks that a device trains as the tree loop expects. Each check panics if it does not.
//!
//! A device's crate runs them all with [`conformance_tests!`](crate::conformance_tests).

mod categories;
mod equality;
mod rounds;
mod samples;

use boskage_tensor_core::random::Key;

use super::Device;
use crate::{Dataset, Fit, GrowPolicy, Params, ParamsBuilder, Trainer};
pub use categories::*;
pub use equality::*;
pub use rounds::host_steps_match_the_cpu;
pub use samples::{Sample, Shape, as_sparse, as_table, uniform};

/// Declares a test for each check. Takes attributes for the tests, then the device.
#[macro_export]
macro_rules! conformance_tests {
    ($(#[$attribute:meta])* device = $device:expr) => {
        $crate::conformance_tests!(@each [$(#[$attribute])*] $device;
            loss_never_rises_on_any_shape empty_training_set_predicts_a_half binned_rows_can_be_reused
            categories_match_their_expansion thirty_two_categories codes_may_be_sparse
            invalid_codes_are_refused growth_options_match_the_cpu objectives_match_the_cpu
            outliers_match_the_cpu ragged_sizes_match_the_cpu sparse_rows_match_the_cpu
            ranks_match_one_process host_steps_match_the_cpu vector_leaves_match_the_cpu
        );
    };
    (@each $attributes:tt $device:expr; $($check:ident)*) => {
        $($crate::conformance_tests!(@one $attributes $device; $check);)*
    };
    (@one [$($attribute:tt)*] $device:expr; $check:ident) => {
        #[test]
        $($attribute)*
        fn $check() {
            $crate::device::conformance::$check(&$device);
        }
    };
}

/// `start`, changed by settings like `eta=0.1 max_depth=3`.
pub fn with_settings(start: ParamsBuilder, settings: &str) -> ParamsBuilder {
    settings.split_whitespace().fold(start, |params, setting| {
        let (name, value) = setting.split_once('=').expect("a setting is NAME=VALUE");
        params.set(name, value).expect("a valid setting")
    })
}

/// Trains on `device`, watching the training rows.
pub fn fit(device: &dyn Device, params: ParamsBuilder, rows: &Dataset<'_>, rounds: usize) -> Fit {
    let params = params.build().expect("the parameters are valid");
    let fit = Trainer::new(&params).device(device).watch("train", rows).fit(rows, rounds);
    let fit = fit.unwrap_or_else(|error| panic!("training failed: {error:?} with {params:?}"));
    assert_eq!(fit.model.schema().len(), rows.features().columns());
    assert_eq!(fit.model.rounds(), rounds);
    fit
}

fn assert_never_rises(losses: &[f64]) {
    assert!(losses.windows(2).all(|pair| pair[1] - pair[0] < 1e-4), "the loss rose: {losses:?}");
}

/// The training loss of one sample does not rise from round to round.
pub fn loss_never_rises(
    device: &dyn Device,
    sample: &Sample,
    params: ParamsBuilder,
    rounds: usize,
) {
    let params = params.objective(sample.objective.clone());
    assert_never_rises(&fit(device, params, &sample.dataset(), rounds).history[0].values);
}

/// [`loss_never_rises`] on every upstream shape, with parameters drawn from the upstream ranges.
pub fn loss_never_rises_on_any_shape(device: &dyn Device) {
    for (case, shape) in (0..12).zip(Shape::UPSTREAM.into_iter().cycle()) {
        let key = Key::new(case);
        let below = |counter, bound| key.below(counter, bound) as usize;
        let params = Params::xgboost()
            .grow_policy([GrowPolicy::DepthWise, GrowPolicy::LossGuide][below(0, 2)])
            .max_depth(below(1, 12))
            .max_leaves(1 + below(2, 256))
            .max_bin(2 + below(3, 1023))
            .min_child_weight(0.5 + 1.5 * key.unit(4))
            .colsample_bytree(0.5 + 0.5 * key.unit(5))
            .colsample_bylevel(0.5 + 0.5 * key.unit(6))
            .seed(case);
        let sample = Sample::new(shape, case);
        let sample = if case < 6 { sample } else { sample.weighted().offset() };
        loss_never_rises(device, &sample, params, 2 + below(7, 3));
    }
}

/// A model trained on no rows has all its rounds, and predicts 0.5.
pub fn empty_training_set_predicts_a_half(device: &dyn Device) {
    let model = fit(device, Params::xgboost(), &Sample::new(Shape::Empty, 0).dataset(), 6).model;
    let predictions = model.predict(uniform((100, 100), -3.0, 3.0, Key::new(0)));
    assert!(predictions.expect("the columns match").iter().all(|&prediction| prediction == 0.5));
}

/// One binned matrix gives each of several trainings the model that it would get alone.
pub fn binned_rows_can_be_reused(device: &dyn Device) {
    let sample = Sample::new(Shape::Mixed, 0).weighted();
    let (rows, defaults) = (sample.dataset(), Params::xgboost().build().expect("they are valid"));
    let binned = Trainer::new(&defaults).device(device).bin(&rows).expect("the rows are valid");
    for builder in [Params::xgboost().max_depth(3), Params::xgboost().subsample(0.5)] {
        let params = builder.clone().build().expect("they are valid");
        let reused = Trainer::new(&params).device(device).fit_binned(&binned, 3);
        let alone = fit(device, builder, &rows, 3).model;
        assert!(reused.expect("training works").model.to_bytes() == alone.to_bytes());
    }
}
