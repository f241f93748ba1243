//! SHAP values against their definition: a sum over every coalition of features.

use ndarray::{ArrayView1, Axis};

use crate::Model;
use crate::arbitrary::{Draws, sparse};
use crate::{Side, Tree};

const FEATURES: usize = 5;

/// The mean leaf when only the features in `known`, a bit each, are known.
fn expectation(
    model: &Model,
    tree: &Tree,
    at: usize,
    row: ArrayView1<'_, f32>,
    known: usize,
) -> f64 {
    let Some(split) = &tree.nodes[at].split else { return tree.nodes[at].value.into() };
    let below = |side| expectation(model, tree, split.child(side), row, known);
    let feature = split.feature as usize;
    if known >> feature & 1 == 1 {
        return below(split.side(model.parts().value_seen(feature, row[feature])));
    }
    let cover = |side| f64::from(tree.nodes[split.child(side)].cover);
    let total = cover(Side::Left) + cover(Side::Right);
    let left = if total > 0.0 { cover(Side::Left) / total } else { 0.5 };
    left * below(Side::Left) + (1.0 - left) * below(Side::Right)
}

/// The Shapley value of one feature, or the Shapley interaction index of two, given as bits.
fn shapley(worth: &[f64], members: usize) -> f64 {
    let factorial = |n: u32| f64::from((1..=n).product::<u32>());
    let others = FEATURES as u32 - members.count_ones();
    let terms = (0..worth.len()).map(|coalition| {
        let size = (coalition & !members).count_ones();
        let sign = (-1f64).powi((members & !coalition).count_ones() as i32);
        sign * worth[coalition] * factorial(size) * factorial(others - size)
    });
    terms.sum::<f64>() / factorial(others + 1)
}

#[test]
fn values_and_interactions_match_their_definitions() {
    for seed in 0..24 {
        let mut draws = Draws::new(seed);
        let model = draws.model(FEATURES, 3, [3, 12, 60][seed as usize % 3]);
        let x = draws.rows(70, FEATURES);
        let (shap, pairs) =
            (model.scorer().shap(&x).unwrap(), model.scorer().interactions(&x).unwrap());
        let close = |found: f32, exact: f64| {
            assert!((f64::from(found) - exact).abs() < 1e-5, "seed {seed}: {found} for {exact}");
        };
        for (row, output) in [(0, 0), (17, 0), (63, 1), (69, 2)] {
            let output = output % model.outputs();
            let worth = |known| {
                let trees = model.trees().flat_map(Tree::per_output);
                let trees = trees.filter(|tree| tree.output as usize == output);
                trees.map(|tree| expectation(&model, &tree, 0, x.row(row), known)).sum::<f64>()
            };
            let worth: Vec<f64> = (0..1 << FEATURES).map(worth).collect();
            let bias = worth[0] + f64::from(model.parts().intercepts[output]);
            close(shap[[row, output, FEATURES]], bias);
            close(pairs[[row, output, FEATURES, FEATURES]], bias);
            for i in 0..FEATURES {
                let value = shapley(&worth, 1 << i);
                close(shap[[row, output, i]], value);
                close((0..=FEATURES).map(|j| pairs[[row, output, i, j]]).sum(), value);
                for j in (0..FEATURES).filter(|&j| j != i) {
                    close(pairs[[row, output, i, j]], shapley(&worth, 1 << i | 1 << j) / 2.0);
                }
            }
        }
    }
}

#[test]
fn values_of_deep_trees_sum_to_the_margin_and_average_to_the_importance() {
    for seed in 0..4 {
        let mut draws = Draws::new(seed);
        let (model, x) = (draws.model(40, 2, 1500), draws.rows(130, 40));
        let shap = model.scorer().shap(&x).unwrap();
        let gaps = shap.sum_axis(Axis(2)) - model.margins(&x).unwrap();
        assert!(gaps.iter().all(|gap| gap.abs() < 2e-5), "seed {seed}");
        assert_eq!(model.scorer().shap(sparse(&model, &x)).unwrap(), shap);

        let means = shap.abs().sum_axis(Axis(1)).mean_axis(Axis(0)).unwrap();
        let found = model.scorer().mean_abs_shap(&x).unwrap();
        assert!((0..40).all(|at| (found[at] - f64::from(means[at])).abs() < 1e-6), "seed {seed}");
    }
}
