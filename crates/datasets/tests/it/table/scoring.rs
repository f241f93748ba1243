//! Reading under a model's schema, and writing results.

use boskage_datasets::table::CsvWriter;

use super::*;

fn trained_on(text: &str, label: &str) -> TableReader {
    trained_with(TableReader::new().drop([label]), text)
}

fn scorer() -> TableReader {
    trained_on("age,home city,zip,y\n30,Oslo,A1,0\n40,Lima,07,1\n50,Rome,B2,1\n", "y")
}

#[test]
fn columns_are_found_by_name_and_keep_their_codes() {
    let loaded = read_with(scorer(), "ZIP;extra;Home_City;age\n07;x;Rome;1,5\n07;y;Bonn;\n");
    assert_eq!(names(&loaded.table), ["age", "home city", "zip"]);
    assert_eq!(cells(&loaded.table, "age"), "1.5|_");
    assert_eq!(cells(&loaded.table, "zip"), "'07'|'07'");
    assert_eq!(format!("{:?}", loaded.table.values(1)), "[2.0, NaN]");
    assert_mentions(notes(&loaded), &["\"home city\"", "1 cell", "\"Bonn\""]);
}

#[test]
fn types_are_never_guessed_afresh() {
    let one_row = read_with(scorer(), "age,home city,zip\n,,07\n").table;
    assert_eq!(one_row.schema(), read_with(scorer(), "age,home city,zip\n").table.schema());
    refuses(scorer(), "age,home city,zip\nold,Oslo,07\n", &["line 2", "\"age\"", "\"old\""]);
    refuses(scorer(), "age,zip\n1,07\n", &["no column \"home city\""]);
}

#[test]
fn a_label_is_read_beside_the_schema_with_its_own_levels() {
    let table = read_with(scorer().categorical(["y"]), "y,age,home city,zip\n1.,3,Oslo,07\n").table;
    assert_eq!((names(&table)[3], &*cells(&table, "y")), ("y", "'1.'"));
}

#[test]
fn files_without_a_header_go_by_position() {
    let by_position = read_with(scorer(), "35,Lima,\n");
    assert_eq!(cells(&by_position.table, "home city"), "'Lima'");
    assert_mentions(notes(&by_position), &["by position"]);
    refuses(scorer(), "35,Lima,07,1,2\n", &["no header", "5 columns", "3 are needed"]);

    let label_first = || trained_on("1,0.5,a\n0,0.7,b\n", "0");
    for text in ["1,0.25,b\n", "0.25,b\n"] {
        let table = read_with(label_first(), text).table;
        assert_eq!([cells(&table, "1"), cells(&table, "2")], ["0.25", "'b'"], "{text}");
    }
    let all_text = trained_on("p,x,s\ne,x,s\np,b,y\n", "0");
    assert_eq!(read_with(all_text, "b,s\n").table.rows(), 1);
}

#[test]
fn no_column_serves_for_another() {
    refuses(trained_on("t,T,y\n1,2,3\n", "y"), "t\n1\n", &["no column \"T\""]);
    let numerals = trained_with(TableReader::new().header(true), "1,0\n5,6\n").header(false);
    assert_eq!(cells(&read_with(numerals, "7,8\n").table, "1"), "7");
}

#[test]
fn a_header_of_numbers_is_known_by_its_names() {
    let reader = || trained_on("Letter,1,2,3,4,5\nT,2,8,3,5,1\nI,5,12,3,7,2\n", "Letter");
    for text in ["1,2,3,4,5\n9,8,3,5,1\n", "5,4,3,2,1,Letter\n1,5,3,8,9,T\n", "9,8,3,5,1\n"] {
        assert_eq!(cells(&read_with(reader(), text).table, "1"), "9", "{text}");
    }
}

#[test]
fn rows_stay_aligned_and_kept_columns_stay_as_typed() {
    let text = "id,age,home city,zip\n007,1.50,Oslo,07\n\n,,,\n,\n\" NA, x\",2,Lima,A1\n,,,\n\n";
    let loaded = read_with(scorer().keep(["id", "age"]), text);
    assert_eq!(cells(&loaded.table, "age"), "1.5|_|_|2");
    assert_eq!(Vec::from_iter(loaded.kept[0].iter()), ["007", "", "", " NA, x"]);
    assert_eq!((loaded.kept[1].name(), loaded.kept[1].get(0)), ("age", "1.50"));
    let padded = read_with(TableReader::new().keep(["id"]), "n,id\n1, a \n2,b\n");
    assert_eq!(padded.kept[0].get(0), " a ");
}

#[test]
fn a_date_among_numbers_is_not_advised_to_be_called_missing() {
    let reader = trained_with(TableReader::new(), "day,n\n8668,1\n");
    let error = try_read(reader, "day,n\n9/25/1993,1\n").unwrap_err();
    assert!(error.settings().is_empty());
    assert_mentions(error, &["line 2", "days since 1970"]);
}

#[test]
fn written_text_reads_back_and_formulas_stay_text() {
    let same = ["007", "-5", "+1.5e3", "-", "a,b", "x;=1", "say \"hi\"", "a\nb", " a ", ""];
    let formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "\rx", "-inf", "=\"a\""];
    let mut csv = CsvWriter::new(Vec::new());
    for text in ["text"].iter().chain(&same).chain(&formulas) {
        csv.text(text).and_then(|()| csv.end_row()).unwrap();
    }
    let reader = TableReader::new().header(true).drop(["text"]).keep(["text"]);
    let expected = same.map(String::from).into_iter().chain(formulas.map(|f| format!("'{f}")));
    let loaded = read_with(reader, csv.finish().unwrap());
    assert_eq!(Vec::from_iter(loaded.kept[0].iter()), Vec::from_iter(expected));
}

#[test]
fn written_numbers_are_short_and_exact() {
    let mut csv = CsvWriter::new(Vec::new());
    [0.1, 0.0, f32::NAN, 1e-30, 16_777_216.0].into_iter().for_each(|x| csv.number(x).unwrap());
    assert_eq!(csv.finish().unwrap(), b"0.1,0,,1e-30,16777216");
    let mut csv = CsvWriter::new(Vec::new());
    [-3.0, 1.5e-5, 9e-6, 9_999_999.0, 100.5].into_iter().for_each(|x| csv.number(x).unwrap());
    assert_eq!(csv.finish().unwrap(), b"-3,0.000015,9e-6,9999999,100.5");
}
