//! Bad input: a message with the place and the fix, exit code 1, and nothing written.

use ndarray::array;

use crate::sandbox::{Sandbox, csv};

#[track_caller]
fn refuses(table: &str, flags: &str, words: &[&str]) {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", table);
    sandbox.refuses(&format!("train t.csv --rounds 2 -o m.bsk {flags}"), words);
}

const PLAIN: &str = "x,y\n1,1.5\n2,2.5\n3,4\n";

#[test]
fn missing_labels_are_counted_and_placed() {
    let table = "x,y\n1,1\n2,\n3,NA\n4,2\n5,3\n";
    refuses(table, "--label y", &["2 rows", "t.csv, line 3", "--drop-missing-labels"]);
}

#[test]
fn lines_stay_right_after_rows_are_dropped_or_held_out() {
    let table = "x,n,y\n1,1,\n2,1,1\n3,1,2\ninf,-2,3\n5,1,-4\n";
    let flags = "--label y --drop-missing-labels";
    refuses(table, flags, &["line 5", "\"x\"", "inf"]);
    refuses(table, &format!("{flags} --valid 0.5"), &["line 5", "\"x\""]);
    refuses(table, &format!("{flags} --weight n"), &["line 5", "\"n\"", "-2"]);
    refuses(
        table,
        &format!("{flags} --drop x --set objective=count:poisson"),
        &["line 6", "\"y\"", "-4"],
    );
}

#[test]
fn misspelt_names_get_a_suggestion() {
    refuses(PLAIN, "--label y --set max_dept=3", &["max_dept", "max_depth"]);
    refuses(PLAIN, "--label y --set eta=fast", &["fast", "a number"]);
    refuses(PLAIN, "--label z", &["\"z\"", "x, y"]);
    refuses(PLAIN, "--label y --drop q", &["\"q\""]);
    refuses(PLAIN, "", &["--label", "x, y"]);
    Sandbox::new().exits(2, "train t.csv --label y --set eta");
}

#[test]
fn a_table_with_nothing_to_learn_is_refused() {
    refuses("x,y\n", "--label y", &["t.csv", "no labelled rows"]);
    refuses(PLAIN, "--label y --drop x", &["no feature"]);
    refuses("x,y\n1,a\n2,a\n", "--label y", &["every label", "\"a\""]);
    let ids = csv("x,y", (0..50).map(|row| format!("{row},name{row}")));
    refuses(&ids, "--label y", &["50 different values"]);
}

#[test]
fn flags_that_do_not_suit_the_labels_are_refused() {
    let table = "x,y\n1,a\n2,b\n3,c\n";
    refuses(
        table,
        "--label y --set objective=binary:logistic",
        &["2 classes", "\"a\", \"b\", \"c\""],
    );
    refuses(table, "--label y --set objective=reg:gamma", &["line 2", "not a number"]);
    refuses("x,y\n1,a\n2,b\n", "--label y --positive c", &["\"c\"", "\"a\", \"b\""]);
    refuses(PLAIN, "--label y --weight y", &["two roles"]);
    refuses(PLAIN, "--label y --valid 20", &["between 0 and 1"]);
    refuses(PLAIN, "--label y --valid 0.5 --split group", &["group column"]);
}

#[test]
fn a_fault_in_the_evaluation_file_names_that_file() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", PLAIN);
    sandbox.write("v.csv", "y,x\n1,1\n2,-inf\n");
    sandbox.refuses("train t.csv --label y --valid v.csv -o m.bsk", &["v.csv, line 3", "\"x\""]);
}

#[test]
fn arrays_name_the_file_and_row_at_fault() {
    let sandbox = Sandbox::new();
    sandbox.write_array("x.npy", array![[1.0f32], [2.5], [3.0]]);
    sandbox.write_array("gap.npy", array![1.0, 2.0, f32::NAN]);
    sandbox.write_array("short.npy", array![1.0f32, 2.0]);
    let train = |rest| format!("train x.npy --rounds 2 -o m.bsk {rest}");
    sandbox.refuses(&train("--labels gap.npy"), &["gap.npy, row index 2"]);
    sandbox.refuses(&train("--labels short.npy"), &["3 rows", "short.npy has 2"]);
    sandbox.refuses(&train("--labels x.npy --categorical 0"), &["x.npy, row index 1", "2.5"]);
    sandbox.refuses(&train(""), &["--labels"]);
}

#[test]
fn a_damaged_model_is_refused_and_the_old_output_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", PLAIN);
    let bytes = sandbox.trained("t.csv --label y --rounds 2");
    sandbox.write("cut.bsk", &bytes[..bytes.len() - 3]);
    sandbox.write("out.csv", "old");
    sandbox.refuses("predict cut.bsk t.csv -o out.csv", &["cut.bsk", "damaged"]);
    sandbox.refuses("predict t.csv t.csv -o out.csv", &["t.csv", "not a Boskage"]);
    assert_eq!(sandbox.read("out.csv"), "old");
}

#[test]
fn an_output_never_replaces_an_input_or_lies_about_its_format() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", PLAIN);
    sandbox.refuses("train t.csv --label y -o ./t.csv", &["also an input"]);
    sandbox.refuses("train t.csv --label y -o nowhere/m.bsk", &["no folder"]);
    sandbox.ok("train t.csv --label y --rounds 2 -o m.bsk");
    sandbox.refuses("predict m.bsk t.csv -o t.csv", &["also an input"]);
    sandbox.refuses("predict m.bsk t.csv -o p.xlsx", &["CSV, .parquet or .npy"]);
    sandbox.refuses("predict m.bsk t.csv --keep x -o p.npy", &["--keep"]);
    assert_eq!(sandbox.read("t.csv"), PLAIN);
}
