//! Values beside those of other libraries.

use boskage_metrics::{ConfusionMatrix, Curves, Metric, Solo};

use crate::cases::{Case, REFERENCES, named};

/// Compares all the cases, so that a failure lists every one that differs.
fn compare<'a>(tolerance: f64, results: impl Iterator<Item = (&'a Case, Vec<f64>)>) {
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
    let results: Vec<_> = results.collect();
    let wrong = results.iter().filter(|(case, found)| {
        found.len() != case.expected.len() || !found.iter().zip(&case.expected).all(close)
    });
    let wrong: Vec<_> = wrong.map(|(case, found)| format!("{case:?} gave {found:?}")).collect();
    assert!(results.len() > 50 && wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_catalogue_matches_scikit_learn() {
    let ours = |case: &Case| {
        let table = case.table();
        let curve = || Curves::exact().of(&table.batch()).unwrap().remove(0);
        let flat =
            |points: Vec<(f64, f64)>| points.into_iter().flat_map(<[f64; 2]>::from).collect();
        match &*case.metric {
            "confusion" => {
                let matrix = ConfusionMatrix::new(case.task()).unwrap().of(&table.batch());
                matrix.unwrap().into_iter().collect()
            }
            "roc_curve" => flat(curve().roc()),
            "pr_curve" => flat(curve().precision_recall()),
            "thresholds" => curve().thresholds,
            _ => vec![case.scalar_metric().unwrap().of(&table.batch()).unwrap()],
        }
    };
    compare(1e-9, REFERENCES.scikit_learn.iter().map(|case| (case, ours(case))));
}

#[test]
fn the_names_match_xgboost() {
    let results = named().map(|(case, metric)| {
        (case, vec![metric.evaluate(&case.table().scored(), &Solo).unwrap()])
    });
    // XGBoost works out each row's term in f32.
    compare(1e-6, results);
}
