//! Bad rows get an error that names the place, on one rank or several.

use boskage_gbdt_core::{Dataset, Error, Trainer};
use boskage_tensor_core::collective::run_in_process;
use ndarray::Array2;

use crate::common::{builder, xgboost};

const X: &[[f32; 2]] = &[[1.0, 0.0], [2.0, 1.0], [3.0, 0.0]];
const Y: &[f32] = &[0.0, 1.0, 1.0];

fn refusal(settings: &str, rows: Dataset<'_>) -> String {
    Trainer::new(&xgboost(settings)).fit(&rows, 3).unwrap_err().to_string()
}

#[test]
fn bad_rows_are_named() {
    let (nan, rows) = (f32::NAN, || Dataset::new(X, Y));
    let infinite = [[0.0, 0.0], [0.0, f32::NEG_INFINITY], [f32::INFINITY, 0.0]];
    for (rows, message) in [
        (Dataset::new(X, &[0.0, nan, nan]), "2 labels are missing, the first in row 1"),
        (Dataset::new(X, &[0.0, 1.0, f32::INFINITY]), "the label of row 2 is inf"),
        (Dataset::new(X, &Y[..2]), "3 rows of features, but 2 of labels"),
        (Dataset::new(&infinite[..], Y), "feature \"1\" is -inf in row 1"),
        (Dataset::new(&Array2::<f32>::zeros((3, 0)), Y), "no feature columns"),
        (rows().weights(&[1.0, -1.0, 1.0]), "the weight of row 1 is -1"),
        (rows().weights(&[0.0; 3]), "every row has weight 0"),
        (rows().weights(&[1.0]), "1 of weights"),
        (rows().base_margins(&[0.0, 0.0, nan]), "the base margin of row 2 is NaN"),
        (rows().base_margins(Array2::<f32>::zeros((3, 2))), "expected 1 columns of base margins"),
        (rows().groups(&[2, 2]), "4 of query groups"),
        (rows().categorical(&[2]), "there is no feature \"2\""),
    ] {
        let found = refusal("", rows);
        assert!(found.contains(message), "{found}");
    }
}

#[test]
fn a_label_outside_the_objectives_domain_is_named() {
    for (settings, label) in [
        ("objective=binary:logistic", 2.0),
        ("objective=binary:hinge", 0.5),
        ("objective=multi:softprob num_class=3", 3.0),
        ("objective=multi:softprob", -1.0),
        ("objective=multi:softprob", 1e9),
        ("objective=reg:squaredlogerror", -1.0),
        ("objective=count:poisson", -0.5),
        ("objective=reg:gamma", 0.0),
        ("objective=survival:cox", f32::INFINITY),
        ("objective=rank:ndcg", 32.0),
        ("objective=rank:pairwise", -1.0),
        ("objective=rank:map", 2.0),
    ] {
        let found = refusal(settings, Dataset::new(X, &[1.0, label, 1.0]));
        assert!(
            found.starts_with(&format!("the label of row 1 is {label}")),
            "{settings}: {found}"
        );
    }
}

#[test]
fn bounds_that_hold_no_time_are_named() {
    for (bounds, message) in [
        ([-1.0, 2.0], "the lower bound of row 1 is -1"),
        ([f32::INFINITY; 2], "the lower bound of row 1 is inf"),
        ([3.0, 2.0], "the upper bound of row 1 is 2"),
        ([0.0, 0.0], "the upper bound of row 1 is 0"),
    ] {
        let labels = ndarray::arr2(&[[0.0, f32::INFINITY], bounds, [1.0, 1.0]]);
        let found = refusal("objective=survival:aft", Dataset::new(X, labels));
        assert!(found.starts_with(message), "{found}");
    }
    assert!(refusal("objective=survival:aft", Dataset::new(X, Y)).contains("2 columns of labels"));
}

#[test]
fn settings_that_do_not_suit_the_rows_are_refused() {
    let rows = || Dataset::new(X, Y).categorical(&[1]);
    assert!(refusal("monotone_constraints=(0,1)", rows()).contains("categories have no order"));
    assert!(refusal("monotone_constraints=age:1", rows()).contains("no feature \"age\""));
    assert!(refusal("objective=binary:logistic base_score=1", rows()).starts_with("base_score"));
    assert!(refusal("objective=rank:ndcg", rows()).contains("query groups"));
    assert!(refusal("num_target=2", rows()).starts_with("num_target"));
    assert!(refusal("huber_slope=2", rows()).ends_with("not reg:squarederror"));
    assert!(refusal("device=cuda", rows()).contains("GPU"));
    assert!(refusal("eta=1e30", rows()).contains("overflowed"));
}

#[test]
fn evaluation_sets_are_checked_too() {
    let (params, rows) = (xgboost(""), Dataset::new(X, Y));
    let narrow = Dataset::new(&[[1.0]][..], &[0.0]);
    let error = Trainer::new(&params).watch("valid", &narrow).fit(&rows, 1).unwrap_err();
    assert!(
        matches!(error, Error::EvalSet { source, .. } if matches!(*source, Error::Width { .. }))
    );
    let error = Trainer::new(&params).early_stopping(3).fit(&rows, 1).unwrap_err();
    assert!(matches!(error, Error::NothingToWatch));
}

#[test]
fn a_fault_on_one_rank_ends_them_all() {
    let errors = run_in_process(2, |job| {
        let (params, labels) = (xgboost(""), [0.0, 1.0, [1.0, f32::NAN][job.rank()]]);
        Trainer::new(&params).collective(job).fit(&Dataset::new(X, &labels), 3).unwrap_err()
    });
    assert!(
        errors.iter().all(|error| error.to_string().contains("labels are missing")),
        "{errors:?}"
    );

    let errors = run_in_process(2, |job| {
        let params = builder("").max_depth(1 + job.rank()).build().unwrap();
        Trainer::new(&params).collective(job).fit(&Dataset::new(X, Y), 3).unwrap_err()
    });
    assert!(errors.iter().all(|error| matches!(error, Error::RanksDisagree { rank: 1 })));
}
