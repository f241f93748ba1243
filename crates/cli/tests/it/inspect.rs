//! `boskage inspect`, and the reading flags that every command shares.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn the_report_shows_the_layout_and_each_column() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.csv", "Title\nx;city;day\n1,5;Oslo;2024-01-31\nNA;Oslo;\n3;\x1bc;2024-02-01\n");
    let printed = sandbox.ok("inspect a.csv");
    let expected = "\
a.csv: semicolon-separated, with a header, from line 2, decimal commas
3 rows, 3 columns

column  type      missing  levels  values
x       number          1          1.5 to 3, mean 2.25
city    category        0       2  Oslo (2), \\u{1b}c (1)
day     date            1          2024-01-31 to 2024-02-01
";
    assert_eq!(printed.stdout, expected);
    assert!(printed.stderr.starts_with("note: a.csv: skipped 1 line"), "{}", printed.stderr);
}

#[test]
fn standard_input_joins_other_files() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "x,y\n1,2\n");
    let mut command = sandbox.command("inspect a.csv - --json");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"y\tx\n3\t9\n").unwrap();
    let printed = child.wait_with_output().unwrap().stdout;
    let report: serde_json::Value = serde_json::from_slice(&printed).unwrap();
    assert_eq!((&report["rows"], &report["columns"][0]["max"]), (&json!(2), &json!(9.0)));
}

#[test]
fn each_flag_settles_what_a_message_asks_for() {
    let cases: [(&[u8], _, _, _); 7] = [
        (b"d\n01/02/2024\n", "--day-first", "min", json!("2024-02-01")),
        (b"d\n01/02/2024\n", "--month-first", "min", json!("2024-01-02")),
        (b"a;b\n1.500;1\n", "--decimal comma", "min", json!(1500.0)),
        (b"a\ncaf\xe9\n", "--encoding latin1", "commonest", json!([["café", 1]])),
        (b"a\n1\n2\nlost\n", "--missing lost", "missing", json!(1)),
        (b"a\n1\n2\nlost\n", "--categorical a", "levels", json!(3)),
        (b"1,2,3\nx,y\n4,5\n", "--skip-lines 1", "name", json!("x")),
    ];
    let sandbox = Sandbox::new();
    for (contents, flag, key, expected) in cases {
        sandbox.write("a.csv", contents);
        let flag_name = flag.split(' ').next().unwrap();
        let refusal = sandbox.command("inspect a.csv").output().unwrap();
        let message = String::from_utf8(refusal.stderr).unwrap();
        assert!(message.contains("a.csv") && message.contains(flag_name), "{flag}: {message}");
        let report = sandbox.json(&format!("inspect a.csv {flag}"));
        assert_eq!(report["columns"][0][key], expected, "{flag}");
    }
    sandbox.refuses("inspect absent.csv", &["absent.csv"]);
    sandbox.exits(2, "inspect a.csv --separator colon");
}

#[test]
fn quotes_and_date_formats_can_be_stated_and_every_fault_is_listed() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "size,day\n\"5,2024_31_01\n7\",2024_01_02\n");
    let report = sandbox.json("inspect t.csv --quote none --date-format %Y_%d_%m");
    assert_eq!((&report["rows"], &report["columns"][1]["max"]), (&2.into(), &"2024-02-01".into()));

    let rows = String::from_iter((0..300).map(|row| format!("{row}.5,{row}.25\n")));
    sandbox.write("typos.csv", format!("a,b\n{rows}1.5x,2.5\n3.5,2.5y\n"));
    sandbox.refuses("inspect typos.csv", &["1.5x", "\nerror: ", "2.5y", "--missing"]);
}
