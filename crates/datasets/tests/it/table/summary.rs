//! What `summarize` reports.

use boskage_datasets::table::{ColumnSummary, Contents};
use serde_json::json;

use super::*;

#[test]
fn each_column_has_its_type_counts_and_range() {
    let row = |row: usize| {
        let x = ["NA", "inf", "-1,5", "2,5"][row % 4];
        format!(
            "{};{x};7;;{};name {row};2024-01-{:02}",
            1 << 24 | row,
            ["a", "b", "b"][row % 3],
            row + 1
        )
    };
    let folder = Folder::new();
    let path = folder.file("a.gz", gzip(lines("Title\nid;x;one;none;c;name;day\n", 24, row)));
    let summary = TableReader::new().open([&path]).unwrap().summarize().unwrap();
    let report = serde_json::to_value(&summary).unwrap();
    let expected = [
        ("/rows", json!(24)),
        ("/files/0/separator", json!(";")),
        ("/files/0/gzip", json!(true)),
        ("/files/0/skipped_lines", json!(1)),
        ("/files/0/decimal_comma", json!(true)),
        ("/columns/0/max", json!(16_777_239.0)),
        ("/columns/1/missing", json!(6)),
        ("/columns/1/infinite", json!(6)),
        ("/columns/1/min", json!(-1.5)),
        ("/columns/1/mean", json!(0.5)),
        ("/columns/2/levels", json!(1)),
        ("/columns/3/type", json!("empty")),
        ("/columns/4/commonest", json!([["b", 16], ["a", 8]])),
        ("/columns/5/levels", json!(24)),
        ("/columns/6/max", json!("2024-01-24")),
    ];
    for (pointer, value) in expected {
        assert_eq!(report.pointer(pointer), Some(&value), "{pointer}");
    }
    let flagged = |flag: fn(&ColumnSummary) -> bool| {
        Vec::from_iter(summary.columns.iter().filter(|c| flag(c)).map(|c| c.name.as_str()))
    };
    assert_eq!(flagged(|column| column.id_like), ["id", "name"]);
    assert_eq!(flagged(|column| column.constant), ["one"]);
}

#[test]
fn one_run_finds_every_fault() {
    let row = |row: usize| match row {
        10 => "1,2".to_owned(),
        20 => "ten,01/02/2024,5".to_owned(),
        30 => "1,2024-01-01,5,6".to_owned(),
        40 => "1O,2024-01-01,five".to_owned(),
        _ => format!("{row},2024-01-01,{row}"),
    };
    let folder = Folder::new();
    let files = folder.open(lines("a,d,b\n", 60, row));
    let error = files.summarize().unwrap_err();
    let all = [&error].into_iter().chain(error.others());
    let found = Vec::from_iter(all.map(|e| (e.place().unwrap().line.unwrap(), e.column())));
    let expected = [
        (12, None),
        (22, Some("a")),
        (22, Some("d")),
        (32, None),
        (42, Some("a")),
        (42, Some("b")),
    ];
    assert_eq!(found, expected);
}

#[test]
fn very_many_levels_are_estimated_alike_on_any_threads() {
    let folder = Folder::new();
    let row = |row: usize| {
        if row.is_multiple_of(3) { "NA".into() } else { format!("level {:08}", row % 200_000) }
    };
    let files = folder.open(lines("name\n", 240_000, row));
    let [one, many] =
        [1, 4].map(|n| on_threads(n, || files.summarize()).unwrap().columns.remove(0));
    assert_eq!((one.missing, &one.contents), (80_000, &many.contents));
    let Contents::Category { levels, estimated: true, .. } = one.contents else {
        panic!("{one:?}")
    };
    assert!(levels.abs_diff(146_667) < 4000, "{levels}");
}
