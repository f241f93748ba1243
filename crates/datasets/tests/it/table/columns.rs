//! Column types, and what is ambiguous about them.

use boskage_datasets::table::{DateOrder, Field, Schema};

use super::*;

/// Far more rows than the first plan rests on, with the `x` of the last but one replaced.
fn deep(separator: char, usual: impl Fn(usize) -> String, odd: &str) -> String {
    let x = |row| if row == 2998 { odd.to_owned() } else { usual(row) };
    lines(&format!("n{separator}x\n"), 3000, |row| format!("{row}{separator}{}", x(row)))
}

fn late(loaded: &Loaded) -> String {
    cells(&loaded.table.take(&[0, 2998]), "x")
}

#[test]
fn a_stray_word_never_retypes_a_column() {
    let text = deep(',', |row| row.to_string(), "twelve");
    let words = ["line 3000", "column \"x\"", "\"twelve\"", "missing", "categorical"];
    refuses(TableReader::new(), &text, &words);
    assert_eq!(late(&read_with(TableReader::new().missing(["twelve"]), &text)), "0|_");
    assert_eq!(late(&read_with(TableReader::new().categorical(["X"]), &text)), "'0'|'twelve'");

    refuses(TableReader::new(), "x\n1\nabout 2\n3\n", &["line 3", "about 2"]);
    refuses(TableReader::new(), deep(',', |_| "2024-01-01".into(), "2024-02-30"), &["not a date"]);
    refuses(TableReader::new().numeric(["x"]), "x,y\na,1\nb,2\n", &["line 2", "not a number"]);
}

#[test]
fn a_true_mixture_is_categories_with_a_note() {
    let loaded = read(deep(',', |row| ["0", "1", "2", "3+"][row % 4].into(), "3+"));
    assert_eq!(late(&loaded), "'0'|'3+'");
    assert_mentions(notes(&loaded), &["\"x\" is read as categories", "\"3+\"", "line 5"]);
    assert_mentions(notes(&read("x,y\nmale,1\nMALE,2\n")), &["\"male\" and \"MALE\""]);
}

#[test]
fn late_rows_settle_what_the_first_leave_open() {
    assert_eq!(late(&read(deep(',', |_| String::new(), "word"))), "_|'word'");
    assert_eq!(late(&read(deep(';', |_| "1".into(), "2,5"))), "1|2.5");
    assert_eq!(late(&read(deep(';', |_| "1.500".into(), "2,5"))), "1500|2.5");
    assert_eq!(late(&read(deep(',', |_| "\"1,500\"".into(), "\"2,5\""))), "1.5|2.5");
    assert_eq!(late(&read(deep(';', |_| "1.500".into(), "29"))), "1500|29");
    assert_eq!(late(&read(deep(',', |_| "02/01/1970".into(), "13/01/1970"))), "1|12");
    assert_eq!(late(&read(deep(',', |_| "02/01/1970".into(), "01/13/1970"))), "31|12");
}

#[test]
fn what_stays_open_is_refused_until_an_option_settles_it() {
    let dates = deep(',', |_| "1970-01-01".into(), "02/01/1970");
    refuses(TableReader::new(), &dates, &["line 3000", "column \"x\"", "day_first"]);
    let ordered = |order| late(&read_with(TableReader::new().date_order(order), &dates));
    assert_eq!([ordered(DateOrder::DayFirst), ordered(DateOrder::MonthFirst)], ["0|1", "0|31"]);

    let numbers = deep(';', |_| "1".into(), "1.500");
    refuses(TableReader::new(), &numbers, &["line 3000", "1.500", "decimal"]);
    let marked = |mark| late(&read_with(TableReader::new().decimal(mark), &numbers));
    assert_eq!([marked(Decimal::Point), marked(Decimal::Comma)], ["1|1.5", "1|1500"]);

    refuses(TableReader::new(), deep(';', |_| "1.5".into(), "2,5"), &["line 3000", "decimal mark"]);
    refuses(TableReader::new(), "d\n13/01/2024\n01/13/2024\n", &["line 3", "day and month"]);
}

#[test]
fn one_column_settles_another() {
    assert_eq!(cells(&read("a;b\n1.500;0,5\n").table, "a"), "1500");
    assert_eq!(cells(&read("a;b\n1.500;0.5\n").table, "a"), "1.5");
    assert_eq!(cells(&read("a,b\n02/01/1970,13/01/1970\n").table, "a"), "1");
}

#[test]
fn missing_markers_can_be_added_and_removed() {
    let text = "land,n,drug\nNA,-999.0,None\nPE,1,Na\nPE,1,K\n";
    assert_eq!(cells(&read(text).table, "land"), "_|'PE'|'PE'");
    assert_eq!(cells(&read(text).table, "drug"), "'None'|'Na'|'K'");
    let table = read_with(TableReader::new().not_missing(["NA"]).missing(["-999"]), text).table;
    assert_eq!([cells(&table, "land"), cells(&table, "n")], ["'NA'|'PE'|'PE'", "_|1|1"]);
}

#[test]
fn large_ids_stay_distinct() {
    let text = "id,y\n9007199254740993,0\n9007199254740992,1\n10,1\n9.0,0\n";
    let table = read_with(TableReader::new().categorical(["id"]), text).table;
    assert_eq!(cells(&table, "id"), "'9007199254740993'|'9007199254740992'|'10'|'9.0'");
    assert_eq!(table.values(0), [3.0, 2.0, 1.0, 0.0], "numbers are sorted by value");
}

#[test]
fn times_of_day_keep_their_seconds() {
    let seconds =
        |table: &Table| Vec::from_iter(table.values(1).iter().map(|days| days * 86_400.0));
    let text = |date: &str| {
        lines("n,at\n0,9999-12-31 23:59:59\n", 60, |row| format!("1,{date} 15:30:{row:02}"))
    };
    let table = read(text("2024-02-09")).table;
    assert_eq!(table.schema().fields()[1].kind, Kind::Timestamp { origin: 19_762 });
    assert!(seconds(&table)[1..].iter().map(|s| s.round() as u32).eq(55_800..55_860));
    let american = read_with(TableReader::new().date_order(DateOrder::MonthFirst), text("2/9/24"));
    assert_eq!(contents(&american.table), contents(&table));
    let later = read_with(trained_like(&table), text("2024-02-10"));
    assert_eq!(seconds(&later.table)[1].round(), 86_400.0 + 55_800.0);
}

#[test]
fn dates_written_as_numbers_keep_their_order_and_their_days() {
    let text = deep(',', |row| (20_240_101 + row % 20).to_string(), "20240201.0");
    let loaded = read(&text);
    assert_eq!(late(&loaded), "19723|19754");
    assert_mentions(notes(&loaded), &["YYYYMMDD", "numeric"]);
    let scored = read_with(trained_like(&loaded.table), text);
    assert_eq!(late(&scored), "19723|19754");
    let daily =
        |row: usize| format!("{}{:02}{:02}", 1900 + row / 100, 1 + row % 10, 1 + row / 10 % 10);
    let late_start = |row: usize| if row < 600 { String::new() } else { daily(row) };
    for text in
        [lines("x\n", 9000, daily), lines("n,x\n", 9000, |row| format!("1,{}", late_start(row)))]
    {
        assert_mentions(notes(&read(text)), &["YYYYMMDD"]);
    }
    for no_date in ["20240132", "0"] {
        let ids = read(deep(',', |row| (20_240_101 + row % 20).to_string(), no_date));
        assert_eq!(ids.table.exact(1).unwrap()[2998].to_string(), no_date);
    }
}

#[test]
fn a_schema_that_repeats_a_name_is_refused() {
    let fields = vec![Field::new("x", Kind::Number); 2];
    refuses(TableReader::new().schema(Schema::new(fields)), "x\n1\n", &["both named \"x\""]);
}

#[test]
fn options_name_columns_that_exist() {
    let text = "age,income\n1,2\n";
    assert_eq!(names(&read_with(TableReader::new().drop(["AGE"]), text).table), ["income"]);
    for reader in [TableReader::drop, TableReader::keep, TableReader::categorical] {
        refuses(reader(TableReader::new(), ["incme"]), text, &["\"incme\"", "mean \"income\""]);
    }
}
