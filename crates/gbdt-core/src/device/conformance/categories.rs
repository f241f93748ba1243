//! What XGBoost's updater tests ask of categorical features.

use boskage_tensor_core::random::Key;
use ndarray::{Array2, Axis, s};

use super::{assert_never_rises, fit, uniform};
use crate::device::Device;
use crate::{Dataset, Error, Params, ParamsBuilder, Trainer};

/// On uniform categories whose sum is the label, one column of it hidden: one-hot splits follow a
/// 0/1 expansion, partition splits do no worse, and neither lets the loss rise.
pub fn category_behaviour(
    device: &dyn Device,
    shape: (usize, usize),
    categories: usize,
    rounds: usize,
) {
    let (rows, columns) = shape;
    let codes =
        uniform((rows, columns + 1), 0.0, categories as f32, Key::new(1994)).mapv(f32::floor);
    let (labels, codes) = (codes.sum_axis(Axis(1)) + 1.0, codes.slice(s![.., 1..]));
    let expanded = Array2::from_shape_fn((rows, columns * categories), |(row, column)| {
        f32::from(codes[[row, column / categories]] == (column % categories) as f32)
    });
    let native = Dataset::new(codes, &labels).categorical(&Vec::from_iter(0..columns));
    let losses = |params: ParamsBuilder, rows, rounds| {
        fit(device, params, rows, rounds).history.remove(0).values
    };

    let expanded = Dataset::new(&expanded, &labels);
    let by_expansion = losses(Params::xgboost(), &expanded, rounds);
    let one_hot = losses(Params::xgboost().max_cat_to_onehot(9999), &native, rounds);
    let agree = one_hot.iter().zip(&by_expansion).all(|(a, b)| (a - b).abs() <= 1e-3 * b);
    assert!(agree, "{one_hot:?} differs from {by_expansion:?}");
    assert_never_rises(&one_hot);

    let partition = || Params::xgboost().max_cat_to_onehot(1);
    let unpenalised = losses(partition().reg_lambda(0.0), &native, rounds);
    assert!(unpenalised.iter().zip(&one_hot).all(|(a, b)| a <= b), "{unpenalised:?} > {one_hot:?}");
    assert_never_rises(&losses(partition(), &native, 32));
}

/// [`category_behaviour`] at the corners of the upstream ranges.
pub fn categories_match_their_expansion(device: &dyn Device) {
    category_behaviour(device, (10, 3), 7, 1);
    category_behaviour(device, (400, 8), 4, 2);
}

/// [`category_behaviour`] where a set of categories fills a 32-bit word.
pub fn thirty_two_categories(device: &dyn Device) {
    category_behaviour(device, (1000, 10), 32, 4);
}

/// Codes may be far apart and exceed the number of rows.
pub fn codes_may_be_sparse(device: &dyn Device) {
    let codes = [[97.0], [3.0], [16_777_215.0], [64.0], [31.0]];
    let rows = Dataset::new(&codes[..], [0.0, 1.0, 2.0, 3.0, 4.0]).categorical(&[0]);
    let losses = fit(device, Params::xgboost(), &rows, 10).history.remove(0).values;
    assert_never_rises(&losses);
    assert!(losses[9] < losses[0] / 3.0, "{losses:?}");
}

/// Negative, fractional and huge codes are errors that name their row.
pub fn invalid_codes_are_refused(device: &dyn Device) {
    let params = Params::xgboost().build().expect("the defaults are valid");
    for code in [2_147_483_648.0, 16_777_216.0, -1.0, 0.5, f32::INFINITY] {
        let mut codes = uniform((100, 10), 0.0, 4.0, Key::new(0)).mapv(f32::floor);
        codes[[13, 7]] = code;
        let rows = Dataset::new(&codes, codes.column(0)).categorical(&Vec::from_iter(0..10));
        let mut trainer = Trainer::new(&params).device(device);
        for error in [trainer.fit(&rows, 1).err(), trainer.bin(&rows).err()] {
            assert!(matches!(error, Some(Error::BadFeature { row: 13, .. })), "{code}: {error:?}");
        }
    }
}
