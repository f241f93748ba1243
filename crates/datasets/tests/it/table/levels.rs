//! Levels keep their spelling, and spellings with one canonical form are one level.

use boskage_datasets::table::{BatchSource, Contents, Field, Schema};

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

#[test]
fn a_programs_strings_are_read_as_a_files_are() {
    let strings = |odd| {
        let amounts = (0..9000).map(move |row| if row == 8000 { odd } else { Some("1,5") });
        let codes = ["007", "7", "NA"].repeat(3000);
        Table::builder().categories("kg", amounts).categories("code", codes).build().unwrap()
    };
    let table = TableReader::new().read_texts(&strings(None)).unwrap().table.slice(7998..8001);
    assert_eq!([cells(&table, "kg"), cells(&table, "code")], ["1.5|1.5|_", "'007'|'7'|_"]);
    let error = TableReader::new().read_texts(&strings(Some("two"))).unwrap_err();
    assert_mentions(error, &["row 8001", "\"kg\"", "\"two\""]);
}
