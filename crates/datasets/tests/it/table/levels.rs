//! Levels keep their spelling, and spellings with one canonical form are one level.

use boskage_datasets::table::{BatchSource, Contents, Field, Schema};
use boskage_tensor_core::Levels;
use boskage_tensor_core::collective::run_in_process;
use boskage_tensor_core::random::Key;

use super::*;

#[test]
fn a_level_is_named_by_its_first_spelling() {
    let spellings = [" Private", "True", "Private ", "TRUE", "12.0", "12", " ?", "\" Private\""];
    let text = lines("n,work\n", 80_000, |row| format!("{row},{}", spellings[row % 8]));
    let folder = Folder::new();
    let files = TableReader::new().categorical(["work"]).open([folder.file("a", text)]).unwrap();
    let whole = files.read().unwrap().table;
    let expected = "' Private'|'True'|' Private'|'True'|'12.0'|'12.0'|_|' Private'";
    assert_eq!(cells(&whole.slice(79_992..80_000), "work"), expected);
    let stream = on_threads(3, || files.stream()).unwrap();
    let batch = stream.batches(79_992..80_000).next().unwrap().unwrap();
    assert_eq!((stream.schema(), &*cells(&batch.table, "work")), (whole.schema(), expected));
    let summary = files.summarize().unwrap();
    assert!(matches!(summary.columns[1].contents, Contents::Category { levels: 3, .. }));
}

/// Reading, streaming and shares all give the levels and codes of a plain sort of the cells.
#[track_caller]
fn assert_sorted_plainly(cells: &[String]) {
    let mut first_spellings = std::collections::BTreeMap::new();
    for cell in cells {
        first_spellings.entry(level_name(cell, Decimal::Point)).or_insert(cell);
    }
    let expected = Levels::from_iter(first_spellings.values());
    let folder = Folder::new();
    let text = lines("n,c\n", cells.len(), |row| format!("{row},{}", cells[row]));
    let files = TableReader::new().categorical(["c"]).open([folder.file("a", text)]).unwrap();
    let table = on_threads(3, || files.read()).unwrap().table;
    assert!(*table.schema().fields()[1].kind.levels() == expected);
    for (cell, &code) in cells.iter().zip(table.values(1)) {
        let name = level_name(cell, Decimal::Point);
        assert_eq!(&expected[code as usize], first_spellings[&name]);
    }
    assert!(files.stream().unwrap().schema() == table.schema());
    let shares = run_in_process(2, |job| files.read_share(job).unwrap().table);
    assert!(shares[1].schema() == table.schema());
    assert!([shares[0].values(1), shares[1].values(1)].concat() == table.values(1));
}

#[test]
fn free_text_is_sorted_and_merged_however_often_it_recurs() {
    // In the second column, the cells come again after the dictionary has stopped indexing them.
    for (rows, distinct) in [(70_000, 69_000), (200_000, 50_000)] {
        let cell = |row: u64| {
            let space = if row.is_multiple_of(97) { " " } else { "" };
            format!("w{:x}{space}", Key::new(0).bits(row % distinct) >> 20)
        };
        assert_sorted_plainly(&Vec::from_iter((0..rows).map(cell)));
    }
}

#[test]
fn texts_that_start_alike_are_told_apart_at_any_depth() {
    let ends = ["", "\0", "\0\0", "a", "b", "é", "e\u{301}", "e", " "];
    let cell = |row: usize| "x".repeat(1 + row * 7 % 300) + ends[row % 9] + ends[row / 9 % 7];
    assert_sorted_plainly(&Vec::from_iter((0..6000).map(cell)));
}

fn scorer(levels: &[&str]) -> TableReader {
    let levels = levels.iter().map(|&level| level.to_owned()).collect();
    TableReader::new().schema(Schema::new(vec![Field::new("c", Kind::Category(levels))]))
}

#[test]
fn the_exact_text_comes_before_the_canonical_one() {
    let reader = scorer(&["a", " a", "NA", "", "1.0", "True"]);
    let loaded = read_with(reader, "n,c\n1, a\n2,a\n3,a \n4,NA\n5,\n6,\"\"\n7,1\n8,TRUE\n9,null\n");
    assert_eq!(cells(&loaded.table, "c"), "' a'|'a'|'a'|'NA'|_|''|'1.0'|'True'|_");
    assert_eq!(notes(&loaded), "");
}

#[test]
fn levels_that_are_left_open_keep_every_spelling() {
    let reader = scorer(&["a", "NA"]).categorical(["c"]);
    let table = read_with(reader, "n,c\n1, a\n2,a\n3,NA\n4,null\n5,new\n").table;
    assert_eq!(cells(&table, "c"), "' a'|'a'|'NA'|_|'new'");
}

#[test]
fn a_level_with_trailing_spaces_matches_in_every_row() {
    let table =
        read_with(scorer(&["x", "y  "]), lines("n\tc\n", 50, |n| format!("{n}\ty  "))).table;
    assert_eq!(table.values(0), [1.0; 50]);
}

#[test]
fn a_level_can_be_called_missing_at_scoring() {
    let reader = scorer(&["a", " unknown"]).missing(["unknown"]);
    assert_eq!(cells(&read_with(reader, "n,c\n1, unknown\n2,a\n").table, "c"), "_|'a'");
}
