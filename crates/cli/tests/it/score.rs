//! `predict`, `eval`, `explain`, `importance`, `dump` and `convert`.

use boskage_tensor_io::npy;
use ndarray::{Axis, Ix2};

use crate::sandbox::Sandbox;

/// The loans, and `m.bsk` trained on them.
fn trained(flags: &str) -> Sandbox {
    let sandbox = Sandbox::with_loans();
    sandbox.ok(&format!("train loans.csv --drop id --rounds 10 -o m.bsk {flags}"));
    sandbox
}

#[test]
fn columns_are_matched_by_name_and_parsed_as_training_parsed_them() {
    let sandbox = trained("--label repaid");
    sandbox.write("all.csv", "income,town,years\n50,Oslo,2\n20,Bern,\n70,Lima,1\n");
    sandbox.write("one.csv", "years,extra,Town,income\n,x,Bern,20\n");
    let (all, one) = (sandbox.predictions("m.bsk all.csv"), sandbox.predictions("m.bsk one.csv"));
    assert_eq!(one[0], all[1]);
    sandbox.write("less.csv", "income,years\n50,2\n");
    sandbox.refuses("predict m.bsk less.csv -o p.csv", &["less.csv", "town"]);
}

#[test]
fn an_unseen_category_is_missing_and_counted() {
    let sandbox = trained("--label repaid");
    sandbox.write("odd.csv", "income,town,years\n50,Kyiv,2\n50,,2\n50,Kyiv,2\n");
    let printed = sandbox.ok("predict m.bsk odd.csv");
    let lines: Vec<_> = printed.stdout.lines().collect();
    assert_eq!(lines[1], lines[2]);
    assert!(printed.stderr.contains("2 cells") && printed.stderr.contains("Kyiv"));
}

#[test]
fn csv_output_names_each_class_and_keeps_columns_as_text() {
    let sandbox = trained("--label repaid");
    sandbox.write("ids.csv", "id,income,town,years\n007,90,Oslo,2\n=1+1,10,Bern,2\n");
    sandbox.ok("predict m.bsk ids.csv --keep id -o scored.csv");
    let scored = sandbox.read("scored.csv");
    let lines: Vec<_> = scored.lines().collect();
    assert_eq!(lines[0], "id,prediction,probability_no,probability_YES");
    assert!(lines[1].starts_with("007,YES,") && lines[2].starts_with("'=1+1,no,"), "{scored}");
    sandbox.write("none.csv", "id,income,town,years\n");
    assert_eq!(sandbox.ok("predict m.bsk none.csv --keep id").stdout.trim(), lines[0]);
}

#[test]
fn a_file_of_many_batches_scores_as_its_parts_do() {
    let sandbox = trained("--label repaid");
    let new = sandbox.read("new.csv");
    let (header, rows) = new.split_once('\n').unwrap();
    let long = format!("{header}\n{}", rows.repeat(500));
    sandbox.write("long.csv", &long);
    let (part, whole) =
        (sandbox.predictions("m.bsk new.csv"), sandbox.predictions("m.bsk long.csv"));
    assert!(whole.iter().eq(part.iter().cycle().take(500 * part.len())));
    assert_eq!(sandbox.ok("eval m.bsk long.csv").stdout, sandbox.ok("eval m.bsk new.csv").stdout);

    sandbox.write("long.csv", format!("{long}1,inf,Oslo,2,no\n"));
    sandbox.refuses("predict m.bsk long.csv -o out.csv", &["line 100002", "income"]);
}

#[test]
fn eval_uses_the_weight_and_offset_that_training_used() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,w,base,y\n1,3,10,11\n2,1,20,25\n");
    sandbox.ok("train t.csv --label y --weight w --offset base --preset xgboost --set objective=reg:squarederror --rounds 0 -o m.bsk");
    assert_eq!(sandbox.ok("predict m.bsk t.csv").stdout, "prediction\n10\n20\n");
    assert_eq!(
        sandbox.ok("eval m.bsk t.csv --metric mae,mse --json").stdout,
        "{\"mae\":2.0,\"mse\":7.0}\n"
    );
    assert_eq!(sandbox.json("eval m.bsk t.csv --metric mae --unweighted")["mae"], 3.0);
    sandbox.write("bare.csv", "x,y\n1,11\n");
    sandbox.refuses("predict m.bsk bare.csv", &["offset", "base"]);
    sandbox.refuses("eval m.bsk bare.csv", &["weight", "--unweighted"]);
}

#[test]
fn eval_lists_unknown_labels_and_counts_missing_ones() {
    let sandbox = trained("--label repaid");
    sandbox
        .write("dots.csv", "income,town,years,repaid\n5,Oslo,1,no\n5,Oslo,1,no.\n5,Oslo,1,YES.\n");
    sandbox.refuses("eval m.bsk dots.csv", &["line 3", "\"YES.\", \"no.\""]);
    sandbox.write("gaps.csv", "income,town,years,repaid\n5,Oslo,1,no\n5,Oslo,1,\n5,Oslo,1,NA\n");
    sandbox.refuses("eval m.bsk gaps.csv", &["2 rows", "line 3", "--drop-missing-labels"]);
    assert_eq!(sandbox.score("m.bsk gaps.csv --drop-missing-labels", "accuracy"), 1.0);
    sandbox.refuses("eval m.bsk new.csv --metric acuracy", &["accuracy"]);
}

#[test]
fn explanations_add_up_to_the_margins() {
    let sandbox = trained("--label repaid");
    let margins = sandbox.predictions("m.bsk new.csv --margin");
    sandbox.ok("explain m.bsk new.csv -o shap.npy");
    let shap = npy::read(sandbox.path("shap.npy")).unwrap();
    let shap = shap.view::<f32, Ix2>().unwrap();
    assert_eq!(shap.dim(), (200, 4));
    assert!(shap.sum_axis(Axis(1)).iter().zip(&margins).all(|(a, b)| (a - b).abs() < 1e-4));
    assert_eq!(sandbox.header("explain m.bsk new.csv"), "income,town,years,bias");
    let pairs = sandbox.header("explain m.bsk new.csv --interactions");
    assert!(pairs.starts_with("income*income,income*town,"), "{pairs}");

    let ranked = sandbox.json("importance m.bsk new.csv");
    assert_eq!(ranked[0]["feature"], "income");
    let expected = shap.column(0).mapv(f32::abs).mean().unwrap();
    assert!((ranked[0]["shap"].as_f64().unwrap() as f32 - expected).abs() < 1e-4);
    assert!(
        sandbox.ok("importance m.bsk --top 1").stdout.lines().last().unwrap().starts_with("income")
    );
}

#[test]
fn a_range_of_rounds_scores_as_a_shorter_training_would() {
    let sandbox = trained("--label repaid");
    sandbox.ok("train loans.csv --label repaid --drop id --rounds 4 -o short.bsk");
    assert_eq!(
        sandbox.predictions("m.bsk new.csv --rounds 4"),
        sandbox.predictions("short.bsk new.csv")
    );
    assert_eq!(sandbox.header("predict m.bsk new.csv --leaves --rounds 2..4"), "tree_0,tree_1");
    sandbox.prints("dump m.bsk --tree 0", "income");
    sandbox.refuses("predict m.bsk new.csv --rounds 11", &["has 10 rounds"]);
    sandbox.refuses("dump m.bsk --tree 10", &["has 10"]);
}

#[test]
fn a_converted_model_scores_the_same_in_every_format() {
    let sandbox = trained("--label repaid");
    let expected = sandbox.predictions("m.bsk new.csv");
    for (from, to) in [("m.bsk --to xgboost", "m.json"), ("m.bsk", "m.ubj"), ("m.json", "back.bsk")]
    {
        sandbox.ok(&format!("convert {from} -o {to}"));
        let gaps = sandbox.predictions(&format!("{to} new.csv")) - &expected;
        assert!(gaps.iter().all(|gap| gap.abs() < 1e-5), "{to}");
    }
    sandbox.write("words.csv", "income,town,years,repaid\n5,Oslo,1,late\n");
    sandbox.refuses("eval m.json words.csv --label repaid", &["late", "numbers from 0"]);
    assert!(sandbox.read("m.json").contains("\"learner\""));
}

#[test]
fn a_model_without_feature_names_takes_a_tables_other_columns_in_order() {
    let sandbox = Sandbox::new();
    let x = ndarray::Array2::from_shape_fn((40, 2), |(row, column)| (row % (3 + column)) as f32);
    sandbox.write_array("x.npy", &x);
    sandbox.write_array("y.npy", x.column(0));
    sandbox.ok("train x.npy --labels y.npy --rounds 60 --set eta=0.5 -o m.bsk");
    sandbox.write("named.csv", "y,id,a,b\n2,7,2,0\n0,8,0,1\n");
    sandbox.write("bare.csv", "2,2,0\n0,0,1\n");
    for rows in ["named.csv --label y --drop id", "bare.csv --label 0"] {
        assert!(sandbox.score(&format!("m.bsk {rows}"), "rmse") < 0.01);
    }
    let scored = sandbox.ok("predict m.bsk named.csv --keep id --drop y").stdout;
    assert!(
        scored.starts_with("id,prediction\n7,1.99") || scored.starts_with("id,prediction\n7,2")
    );
}
