//! Dropout, continuing from a model, and the meaning of an absent entry.

use boskage_gbdt_core::device::conformance::{Sample, Shape};
use boskage_gbdt_core::model::{Columns, Format, Link};
use boskage_gbdt_core::{Absent, Dataset, Model, Trainer};
use boskage_tensor_core::{Csr, Kind, Table};
use ndarray::array;

use crate::common::{train, xgboost};

fn continued(
    model: &Model,
    settings: &str,
    rows: &Dataset<'_>,
    rounds: usize,
) -> Result<Model, String> {
    let params = xgboost(settings);
    let fit = Trainer::new(&params).continuing(model).fit(rows, rounds);
    fit.map(|fit| fit.model).map_err(|error| error.to_string())
}

#[test]
fn dropout_shares_out_weight_as_xgboost_does() {
    // With every earlier tree dropped, each round grows the same leaf of 4.
    let leaves = |settings: &str| {
        let rows = Dataset::new(&[[0.0]][..], &[8.0]);
        let model = train(&format!("eta=0.5 lambda=0 base_score=0 {settings}"), &rows, 3);
        model.trees().map(|tree| (tree.nodes[0].value * 900.0).round() / 900.0).collect::<Vec<_>>()
    };
    assert_eq!(leaves("booster=dart rate_drop=1"), [32.0 / 15.0, 32.0 / 15.0, 1.6]);
    assert_eq!(leaves("rate_drop=1 normalize_type=forest"), [16.0 / 9.0, 16.0 / 9.0, 8.0 / 3.0]);
    for plain in ["", "booster=dart", "rate_drop=1 skip_drop=1"] {
        assert_eq!(leaves(plain), [4.0, 2.0, 1.0]);
    }
    assert_ne!(leaves("one_drop=true"), leaves(""));
}

#[test]
fn an_early_stopped_dropout_model_scores_as_it_did_at_its_best_round() {
    // Predictions rise from 0 towards the labels, and pass the watched ones half-way.
    let (sample, settings) = (Sample::new(Shape::Mixed, 0), "rate_drop=0.2 eta=0.15 base_score=0");
    let halved = Sample { labels: &sample.labels / 2.0, ..sample.clone() };
    let (rows, valid) = (sample.dataset(), halved.dataset());
    let params = xgboost(settings);
    let fit =
        Trainer::new(&params).watch("valid", &valid).early_stopping(6).fit(&rows, 99).unwrap();
    let best = fit.best_round.unwrap();
    assert!(best > 0 && fit.history[0].values.len() == best + 7, "{:?}", fit.history);
    assert!(fit.model.to_bytes() == train(settings, &rows, best + 1).to_bytes());

    let loaded = Model::from_bytes(&fit.model.to_bytes()).unwrap();
    let errors = loaded.predict(valid.features()).unwrap() - valid.targets().labels();
    let rmse = errors.mapv(|error| f64::from(error).powi(2)).mean().unwrap().sqrt();
    assert!((rmse / fit.history[0].values[best] - 1.0).abs() < 1e-5);
}

#[test]
fn ten_rounds_and_ten_more_are_twenty() {
    for (sample, settings) in [
        (Sample::new(Shape::Mixed, 0).offset(), "subsample=0.5 colsample_bynode=0.5 base_score=2"),
        (Sample::new(Shape::Classes, 0), "objective=multi:softprob max_depth=1"),
        (Sample::new(Shape::Sparse(Absent::Missing), 0), "objective=binary:logistic"),
    ] {
        let rows = sample.dataset();
        let saved = Model::from_bytes(&train(settings, &rows, 10).to_bytes()).unwrap();
        let both = continued(&saved, settings, &rows, 10).unwrap();
        assert!(both.to_bytes() == train(settings, &rows, 20).to_bytes(), "{settings}");
    }
}

#[test]
fn early_stopping_counts_the_new_rounds_and_keeps_the_old() {
    let sample = Sample::new(Shape::Binary, 0);
    let (rows, params) = (sample.dataset(), xgboost("eta=0"));
    let first = train("objective=binary:logistic", &rows, 5);
    let trainer = || Trainer::new(&params).continuing(&first);
    let binned = trainer().bin(&rows).unwrap();
    let fit = trainer().watch("train", &rows).early_stopping(2).fit_binned(&binned, 9).unwrap();
    assert_eq!((fit.best_round, fit.model.rounds()), (Some(0), 6));
    assert_eq!((&*fit.history[0].metric, fit.history[0].values.len()), ("logloss", 3));
    assert!(Trainer::new(&params).fit_binned(&binned, 1).is_err());
}

#[test]
fn continuing_matches_columns_and_categories_by_name_and_learns_new_ones() {
    let old = Table::builder().categories("city", ["Lima", "Pune"].repeat(9));
    let old = old.numbers("age", [0.0; 18]).build().unwrap();
    let ours = train("eta=1 lambda=0", &Dataset::new(&old, [1.0, 5.0].repeat(9)), 1);
    let imported = Model::from_bytes(&ours.export(Format::XgboostJson).unwrap()).unwrap();

    let new = Table::builder().numbers("age", [0.0; 18]);
    let new = new.categories("city", ["Accra", "Pune"].repeat(9)).build().unwrap();
    let all = Table::builder().categories("city", ["Pune", "Accra"]).numbers("age", [0.0; 2]);
    let (all, rows) = (all.build().unwrap(), Dataset::new(&new, [9.0, 5.0].repeat(9)));
    for model in [ours, imported] {
        let unchanged = continued(&model, "", &rows, 0).unwrap();
        assert_eq!(unchanged.predict(&all).unwrap(), model.predict(&all).unwrap());
        let both = continued(&model, "eta=1 lambda=0", &rows, 1).unwrap();
        assert_eq!(both.predict(&all).unwrap(), array![[5.0], [9.0]]);
        let names = ["Lima", "Pune", "Accra"].map(String::from);
        assert_eq!(both.schema().fields()[0].kind, Kind::Category(names.into()));
        assert_eq!(both.parts().origin, model.parts().origin);
    }
}

#[test]
fn what_does_not_suit_the_model_is_refused() {
    let (x, y) = (&[[0.0, 1.0], [1.0, 0.0]][..], [0.0, 1.0]);
    let classes = |names: [&str; 2]| {
        let columns =
            Columns { classes: Some(names.map(String::from).into()), ..Columns::default() };
        Dataset::new(x, &y).columns(columns)
    };
    let model = train("objective=binary:logistic", &classes(["no", "yes"]), 1);
    for (settings, rows, message) in [
        ("objective=count:poisson", Dataset::new(x, &y), "its objective is binary:logistic"),
        ("base_score=0.9", Dataset::new(x, &y), "leave base_score out"),
        ("", Dataset::new(x, ndarray::aview2(x)), "it has 1 outputs"),
        ("", Dataset::new(x, &[0.0, 2.0]), "the label of row 1 is 2"),
        ("", Dataset::new(x, &y).categorical(&[1]), "\"1\" is not categorical"),
        ("", Dataset::new(&[[0.0]][..], &[0.0]), "expected 2 columns of features"),
        ("", classes(["yes", "no"]), "its classes are [\"no\", \"yes\"]"),
    ] {
        let found = continued(&model, settings, &rows, 1).unwrap_err();
        assert!(found.contains(message), "{found}");
    }
    let mut parts = model.parts().clone();
    parts.link = Link::ScaledSigmoid(2.0);
    let found = continued(&Model::new(parts).unwrap(), "", &Dataset::new(x, &y), 1).unwrap_err();
    assert!(found.contains("ScaledSigmoid"), "{found}");
}

#[test]
fn an_absent_zero_goes_with_the_small_values_here_and_once_exported() {
    // The rows are absent, 1, 3 and 4, and then a stored NaN if there are five.
    let matrix = |rows: usize| {
        let offsets = [0, 0, 1, 2, 3, 4][..=rows].to_vec();
        Csr::new(offsets, vec![0; rows - 1], [1.0, 3.0, 4.0, f32::NAN][..rows - 1].to_vec(), 1)
    };
    let (complete, gappy) = (matrix(4).unwrap(), matrix(5).unwrap());
    let (labels, stump) = ([0.0, 0.0, 8.0, 8.0, 8.0], "eta=1 lambda=0 max_depth=1 base_score=0");
    let ours = train(stump, &Dataset::new(&complete, &labels[..4]), 1);
    let exported = Model::from_bytes(&ours.export(Format::XgboostJson).unwrap()).unwrap();
    assert_eq!((ours.parts().absent, exported.parts().absent), (Absent::Zero, Absent::Missing));
    for model in [ours, exported] {
        assert_eq!(model.predict(&complete).unwrap().column(0).to_vec(), labels[..4]);
    }
    let taught = train(stump, &Dataset::new(&gappy, &labels), 1);
    assert_eq!(taught.predict(&gappy).unwrap().column(0).to_vec(), labels);
}

#[test]
fn children_sum_to_their_parent_over_the_sampled_rows() {
    let sample = Sample::new(Shape::Mixed, 0);
    for objective in ["reg:squarederror", "reg:absoluteerror"] {
        let model = train(&format!("objective={objective} subsample=0.4"), &sample.dataset(), 3);
        for tree in model.trees() {
            let cover = |node: u32| tree.nodes[node as usize].cover;
            assert!((cover(0) / 3_001.0 - 0.4).abs() < 0.04);
            for (node, split) in tree.nodes.iter().filter_map(|n| Some((n, n.split.as_ref()?))) {
                assert_eq!(node.cover, cover(split.left) + cover(split.right));
            }
        }
    }
}
