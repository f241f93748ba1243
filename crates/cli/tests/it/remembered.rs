//! New data is read as the training data was, or the user is told.

use ndarray::{Array1, Array2};

use crate::sandbox::{Sandbox, csv};

const TRAIN: &str = "--rounds 20 --set eta=0.5 -o m.bsk";

fn with_table(header: &str, row: impl Fn(i64) -> String) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("d.csv", csv(header, (0..240).map(row)));
    sandbox
}

#[test]
fn the_roles_keep_the_decimal_mark_of_training() {
    // A point groups thousands here, and the weights have it in some rows only.
    let sandbox = with_table("x\tw\to\ty\tz", |at| {
        let weight = if at % 2 == 0 { "1.000" } else { "900" };
        let offset = 100 + at * 3;
        format!("{}\t{weight}\t1.{offset}\t1.{}\t2.{offset}", at % 7, offset + at % 7 + at % 2 * 9)
    });
    for roles in ["--label y,z", "--label y --weight w --offset o"] {
        sandbox.ok(&format!("train d.csv {roles} --decimal comma {TRAIN}"));
        let told = sandbox.ok("eval m.bsk d.csv --decimal comma").stdout;
        assert_eq!(sandbox.ok("eval m.bsk d.csv").stdout, told, "{roles}");
    }
    assert!(sandbox.predictions("m.bsk d.csv").iter().all(|&value| value > 1000.0));
}

#[test]
fn the_label_keeps_its_missing_markers() {
    for classes in [2, 7] {
        let label = |at: i64| if at % 10 == 0 { -999 } else { at % classes };
        let sandbox = with_table("x,y", |at| format!("{},{}", at % classes, label(at)));
        sandbox.ok(&format!("train d.csv --label y --missing -999 --drop-missing-labels {TRAIN}"));
        let eval = |flags: &str| sandbox.ok(&format!("eval m.bsk {flags} --drop-missing-labels"));
        let told = eval("d.csv --missing -999").stdout;
        assert_eq!(eval("d.csv").stdout, told);
        sandbox.write_array("y.npy", Array1::from_iter((0..240).map(label)));
        assert_eq!(eval("d.csv --labels y.npy").stdout, told);
        let continued = "train d.csv --continue-from m.bsk --rounds 1 -o n.bsk";
        sandbox.refuses(continued, &["24 rows have no label"]);
    }
}

#[test]
fn a_matrix_holds_the_values_of_numeric_levels_and_the_codes_of_words() {
    let level = |at: i64| [0, 10, 20, 3][at as usize % 4];
    let label = |at: i64| at % 4 * 10 + at % 3;
    let sandbox = with_table("s,c,y", |at| {
        format!("{},{},{}", level(at), ["a", "b", "c"][at as usize % 3], label(at))
    });
    sandbox.ok(&format!("train d.csv --label y --categorical s {TRAIN}"));
    let array = Array2::from(Vec::from_iter((0..240).map(|at| [level(at), at % 3])));
    sandbox.write_array("wide.npy", &array);
    sandbox.write_array("narrow.npy", array.mapv(|value| value as f32));
    sandbox.write_array("y.npy", Array1::from_iter((0..240).map(label)));
    let line = |at| format!("{} 0:{} 1:{}\n", label(at), level(at), at % 3).replace(" 0:0", "");
    sandbox.write("d.svm", String::from_iter((0..240).map(line)));

    let expected = sandbox.predictions("m.bsk d.csv");
    for file in ["wide.npy", "narrow.npy", "d.svm"] {
        assert_eq!(sandbox.predictions(&format!("m.bsk {file}")), expected, "{file}");
    }
    let scores = sandbox.ok("eval m.bsk d.csv").stdout;
    let continued = |data: &str| {
        sandbox.ok(&format!("train {data} --continue-from m.bsk --rounds 2 -o n.bsk"));
        sandbox.predictions("n.bsk d.csv")
    };
    for data in ["narrow.npy --labels y.npy", "d.svm"] {
        assert_eq!(sandbox.ok(&format!("eval m.bsk {data}")).stdout, scores, "{data}");
        assert_eq!(continued(data), continued("d.csv"), "{data}");
    }
}

#[test]
fn an_array_holds_dates_as_the_table_wrote_them() {
    let date = |at: i64| 20_230_101 + at / 20 * 100 + at % 20;
    let sandbox = with_table("day,y", |at| format!("{},{}", date(at), at / 30));
    sandbox.ok(&format!("train d.csv --label y {TRAIN}"));
    let dates = Array1::from_iter((0..240).map(date));
    sandbox.write_array("wide.npy", &dates);
    sandbox.write_array("narrow.npy", dates.mapv(|date| date as f32));
    assert_eq!(sandbox.predictions("m.bsk wide.npy"), sandbox.predictions("m.bsk d.csv"));
    sandbox.refuses("predict m.bsk narrow.npy", &["\"day\"", "f64"]);
}

#[test]
fn an_offset_that_would_round_the_signal_away_is_refused() {
    let table = |start: i64| {
        with_table("x,o,y", |at| {
            let offset = start + at * 37;
            format!("{},{offset},{}.5", at % 3, offset + at % 3)
        })
    };
    let train = format!("train d.csv --label y --offset o {TRAIN}");
    for start in [5_000_000, 1_700_000_000, 1_700_000_000_000] {
        table(start).refuses(&train, &["\"o\"", "subtract it from the label"]);
    }
    table(1000).ok(&train);
}

#[test]
fn no_output_replaces_a_sidecar() {
    let sandbox = with_table("x,y", |at| format!("{at},{}", at % 5));
    sandbox.ok(&format!("train d.csv --label y {TRAIN}"));
    sandbox.write("d.csv.weight", "1\n".repeat(240));
    for command in ["train d.csv --label y", "cv d.csv --label y", "predict m.bsk d.csv"] {
        sandbox.refuses(&format!("{command} -o d.csv.weight"), &["also an input"]);
    }
    sandbox.write("r.svm", "1 0:1\n0 0:2\n");
    for sidecar in ["r.svm.group", "r.svm.query"] {
        sandbox.write(sidecar, "2\n");
        sandbox.refuses(&format!("train r.svm -o {sidecar}"), &["also an input"]);
    }
}

#[test]
fn a_percentage_or_a_price_is_not_in_the_unit_of_training() {
    let sandbox = with_table("x,z,y", |at| format!("{at} kg,1,{}", at / 30));
    sandbox.ok(&format!("train d.csv --label y {TRAIN}"));
    for cell in ["102%", "$102"] {
        sandbox.write("new.csv", format!("x,z\n{cell},1\n"));
        sandbox.refuses("predict m.bsk new.csv", &[cell]);
    }
    sandbox.write("new.csv", "x,z\n102 kg,1\n102,1\n");
    let both = sandbox.predictions("m.bsk new.csv");
    assert_eq!(both.first(), both.last());
}

#[test]
fn a_cell_that_overrules_a_convention_of_training_is_named() {
    let sandbox = with_table("day,x,y", |at| {
        format!("{:02}/{:02}/2023,{at}.5,{}", at % 20 + 1, at / 20 + 1, at / 30)
    });
    sandbox.ok(&format!("train d.csv --label y {TRAIN}"));
    // The cells that change come after the first rows.
    let plain = "02/02/2023;7\n".repeat(600);
    sandbox.write("new.csv", format!("day;x\n01/13/2023;1,5\n{plain}01/02/2023;1,250\n"));
    let notes = sandbox.ok("predict m.bsk new.csv").stderr;
    for words in ["column \"day\"", "\"01/13/2023\"", "column \"x\"", "\"1,5\"", "of 1 cell;"] {
        assert!(notes.contains(words), "no {words} in: {notes}");
    }
    assert!(!sandbox.ok("predict m.bsk d.csv").stderr.contains("training's"));
}
