//! A program's strings, such as a data frame's, are read as a file's cells are.

use boskage_datasets::table::DateOrder;

use super::*;

/// One column, `x`, as strings and as a file.
fn both(cells: &[&str]) -> (Table, String) {
    let strings = Table::builder().categories("x", cells).build().unwrap();
    (strings, lines("x\n", cells.len(), |row| format!("\"{}\"", cells[row])))
}

#[test]
fn spaces_and_the_order_of_day_and_month_count_as_in_a_file() {
    let (guessing, told) =
        (TableReader::new, || TableReader::new().date_order(DateOrder::DayFirst));
    let late_proof = [vec!["02/01/1970"; 9000], vec![" 13/01/1970 "]].concat();
    for (reader, cells) in [
        (guessing(), &[" 1,5", "2 ", " NA ", "\u{a0}1,250"][..]),
        (guessing(), &[" 02/01/1970", "01/13/1970 ", " "]),
        (guessing(), &late_proof),
        (told(), &[" 02/01/1970 "]),
    ] {
        let (strings, file) = both(cells);
        let table = reader.read_texts(&strings).unwrap().table;
        assert_eq!(contents(&table), contents(&read_with(reader, file).table), "{:?}", cells[0]);
    }
    assert_refused(guessing().read_texts(&both(&[" 02/01/1970"]).0), &["day_first"]);
    assert_refused(guessing().read_texts(&both(&["13/01/1970", "01/13/1970"]).0), &["13/01/1970"]);
}

#[test]
fn each_string_is_a_level_of_its_own() {
    let loaded = TableReader::new().read_texts(&both(&[" a", "a", " NA"]).0).unwrap();
    assert_eq!(cells(&loaded.table, "x"), "' a'|'a'|_");
    assert_mentions(notes(&loaded), &["\" a\"", "\"a\""]);
}

#[test]
fn at_scoring_a_column_that_proves_another_convention_is_read_by_its_own() {
    for (trained, scored, expected) in [
        ("13/01/1970", [" 01/02/1970", "01/14/1970 "], "1|13"),
        ("13/01/1970", ["01/02/1970", "1970-01-14"], "31|13"),
        ("1970-01-13", ["02/01/1970", "14/01/1970"], "1|13"),
        ("0.5", ["1,250", " 2,5"], "1.25|2.5"),
        ("0,5", ["1.250", "2.5"], "1.25|2.5"),
    ] {
        let (trained, (strings, file)) = (read(both(&[trained]).1).table, both(&scored));
        assert_eq!(cells(&read_with(trained_like(&trained), file).table, "x"), expected);
        assert_eq!(cells(&strings.align(trained.schema()).unwrap().table, "x"), expected);
    }
}

#[test]
fn types_and_errors_are_those_of_a_file() {
    let strings = |odd| {
        let amounts = (0..9000).map(move |row| if row == 8000 { odd } else { Some("1,5") });
        let codes = ["007", "7", "NA"].repeat(3000);
        Table::builder().categories("kg", amounts).categories("code", codes).build().unwrap()
    };
    let table = TableReader::new().read_texts(&strings(None)).unwrap().table.slice(7998..8001);
    assert_eq!([cells(&table, "kg"), cells(&table, "code")], ["1.5|1.5|_", "'007'|'7'|_"]);
    let typo = TableReader::new().read_texts(&strings(Some("two")));
    assert_refused(typo, &["row 8001", "\"kg\"", "\"two\""]);
}
