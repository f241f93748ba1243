//! Under a schema, a file is read by the rule that training stored.

use boskage_datasets::table::{DateOrder, Schema};
use boskage_tensor_core::cell::{Cell, Encoder};
use proptest::prelude::*;
use proptest::sample::select;

use super::*;

#[test]
fn markers_are_remembered_and_options_add_to_them() {
    let scorer = || trained_with(TableReader::new().missing(["-999"]), "x\n1\n-999\n");
    let column = |reader| cells(&read_with(reader, "x\n-999.0\n-1\nTrue\n").table, "x");
    assert_eq!(column(scorer()), "_|-1|1");
    assert_eq!(column(scorer().missing(["-1"])), "_|_|1");
    assert_eq!(column(scorer().not_missing(["-999"])), "-999|-1|1");
}

#[test]
fn trainings_conventions_decide_unless_the_file_or_an_option_does() {
    let scorer = || trained_with(TableReader::new(), "kg;box;day\n0,5;1,5;13/01/1970\n");
    let row = |reader, text: &str| {
        let table = read_with(reader, format!("kg\tbox\tday\n{text}\n")).table;
        [cells(&table, "kg"), cells(&table, "day")]
    };
    assert_eq!(row(scorer(), "1,250\t1\t02/01/1970"), ["1.25", "1"]);
    assert_eq!(row(scorer(), "1,250\t1.5\t01/14/1970"), ["1250", "13"]);
    let told = scorer().decimal(Decimal::Point).date_order(DateOrder::MonthFirst);
    assert_eq!(row(told, "1,250\t1\t02/01/1970"), ["1250", "31"]);

    let mixed = trained_with(TableReader::new(), "kg;box\n0,5;1.5\n");
    assert_eq!(cells(&read_with(mixed, "kg;box\n1,250;2.5\n").table, "kg"), "1.25");
}

#[test]
fn a_point_between_commas_is_not_taken_for_thousands_on_trainings_word() {
    let scorer = || trained_with(TableReader::new(), "kg;box\n0,5;1\n");
    refuses(scorer(), "kg,box\n2.345,1\n", &["2.345", "decimal"]);
    assert_eq!(cells(&read_with(scorer(), "kg;box\n2.345;1\n").table, "kg"), "2345");
    assert_eq!(cells(&read_with(scorer(), "kg,box\n2.345,1.5\n").table, "kg"), "2.345");
    refuses(scorer(), lines("kg,box\n", 900, |_| "2,1".into()) + "2.345,1\n", &["line 902"]);
}

#[test]
fn a_column_that_is_not_read_can_show_that_points_group_thousands() {
    let scorer = || trained_with(TableReader::new().drop(["y"]), "kg;y\n0,5;1\n");
    for rows in [0, 900] {
        let text = lines("kg,y\n", rows, |_| "2.345,1".into()) + "2.345,\"1,5\"\n";
        assert_eq!(read_with(scorer(), text).table.values(0)[0], 2345.0);
    }
    refuses(scorer(), "kg,y\n2.345,\"1,5\"\n7,one\n8,two\n", &["2.345", "decimal"]);
}

#[test]
fn one_file_settles_another_with_the_same_separator() {
    let folder = Folder::new();
    let open = folder.file("open.csv", "kg,day\n\"1,250\",02/01/1970\n");
    let proof = folder.file("proof.csv", "kg,day\n\"0,5\",13/01/1970\n");
    let table = TableReader::new().open([&open, &proof]).unwrap().read().unwrap().table;
    assert_eq!([cells(&table, "kg"), cells(&table, "day")], ["1.25|0.5", "1|12"]);
    let foreign = folder.file("foreign.csv", "kg;day\n0,5;13/01/1970\n");
    assert_refused(TableReader::new().open([&open, &foreign]).unwrap().read(), &["day_first"]);
}

/// Columns of every sort, as a file with decimal commas and the day first gives them.
fn schema() -> Schema {
    let row = |n: usize| {
        let word = if n.is_multiple_of(5) { "some".into() } else { n.to_string() };
        let level = [" a", "True", "12,0", "é", "x\"y"][n % 5];
        format!(
            "{n},5;{},25;{word};{n} mm;{}/1/75 10:00;1:{:02}:00;{level}",
            1_700_000_000 + n,
            1 + n % 28,
            n % 60
        )
    };
    let text = lines("plain;coded;word;unit;date;time;level\n", 200, row);
    read_with(TableReader::new().missing(["-999"]), text).table.schema().clone()
}

fn row() -> impl Strategy<Value = Vec<String>> {
    let others = |cells: &'static [&str]| select(cells).prop_map(String::from);
    let missing = || others(&["", "NA", " ? ", "null", "-999"]);
    let number = move || {
        prop_oneof![
            "-?[0-9]{1,19}(,[0-9]{1,18})?",
            "[1-9]\\.[0-9]{3} ?€?",
            missing(),
            others(&["TRUE", "none", "-999,0"])
        ]
    };
    vec![
        number().boxed(),
        prop_oneof!["1700000[0-9]{3},[0-9]{1,12}", number()].boxed(),
        prop_oneof![others(&["some", " SOME"]), number()].boxed(),
        prop_oneof!["[0-9]{1,3}(,5)? ?mm", number().prop_map(|cell| cell.replace('€', ""))].boxed(),
        prop_oneof![
            "[12]?[1-8]/[1-9]/(19)?[0-9]{2}( 1[0-9]:30)?",
            "2024-?0[1-9]-?1[0-9]".prop_filter("one form", |d| d.len() != 9),
            missing()
        ]
        .boxed(),
        prop_oneof!["[0-9]{1,2}:[0-5][0-9](:[0-5][0-9])?", number()].boxed(),
        prop_oneof![" ?(a|A|true|TRUE|12|12,00|é|e\u{301}|x\"y|new) ?", missing()].boxed(),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        ..ProptestConfig::with_cases(40)
    })]

    #[test]
    fn the_reader_gives_what_the_encoder_gives(rows in prop::collection::vec(row(), 1..90)) {
        let schema = schema();
        let header = Vec::from_iter(schema.names()).join(";") + "\n";
        let text = lines(&header, rows.len(), |at| rows[at].join(";")) + "1;1;1;1;;1;a\n";
        let table = read_with(TableReader::new().schema(schema.clone()), text).table;
        for (column, field) in schema.fields().iter().enumerate() {
            let encoder = Encoder::new(field.clone());
            for (row, &found) in rows.iter().zip(table.encoded(column)) {
                let expected = encoder.encode(Cell::Text(&row[column])).unwrap().unwrap_or(f32::NAN);
                let agree = found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan());
                prop_assert!(agree, "{}: {:?} is {found}, not {expected}", field.name, row[column]);
            }
        }
    }
}
