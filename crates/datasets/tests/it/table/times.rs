//! Two-digit years, date formats and clock times.

use boskage_tensor_core::calendar::format_timestamp;

use super::*;

fn date(table: &Table, row: usize) -> String {
    format_timestamp(table.values(0)[row].into())
}

#[test]
fn two_digit_years_stay_in_one_run_that_scoring_remembers() {
    let born = |row: usize| format!("1/13/{:02}", 30 + row / 20);
    let loaded = read(lines("born\n", 1200, born));
    assert_eq!([date(&loaded.table, 0), date(&loaded.table, 1199)], ["1930-01-13", "1989-01-13"]);
    assert_mentions(notes(&loaded), &["1930 to 1989"]);
    for training in [lines("born\n", 1200, born), "born\n1935-01-01\n1980-01-01\n".to_owned()] {
        let scored = read_with(trained_with(TableReader::new(), training), "born\n1/13/29\n");
        assert_eq!(date(&scored.table, 0), "1929-01-13");
    }
    let every_year = lines("born\n", 100, |year| format!("1/13/{year:02}"));
    refuses(TableReader::new(), &every_year, &["\"born\"", "century", "date_format"]);
    assert_eq!(
        date(&read_with(TableReader::new().date_format("%m/%d/%y"), every_year).table, 68),
        "2068-01-13"
    );
}

#[test]
fn a_date_format_is_remembered_and_leaves_other_columns_alone() {
    let reader = || TableReader::new().date_format("%y%m%d");
    let text = "day,amount\n240209,240209\n240301,123456\n";
    let table = read_with(reader(), text).table;
    assert_eq!([date(&table, 1), cells(&table, "amount")], ["2024-03-01", "240209|123456"]);
    let scored =
        read_with(trained_with(reader(), text), "day,amount\n250101,1\n2025-01-02,1\n").table;
    assert_eq!([date(&scored, 0), date(&scored, 1)], ["2025-01-01", "2025-01-02"]);
    refuses(TableReader::new().date_format("dd/mm"), text, &["\"dd/mm\"", "%Y"]);
}

#[test]
fn a_whole_column_shows_a_format_that_one_cell_cannot() {
    let column =
        |cell: fn(usize) -> String| lines("d,n\n", 2000, |row| format!("{},1", cell(row / 100)));
    let months = read(column(|n| format!("{}-{:02}", 2020 + n / 12, 1 + n % 12)));
    assert_eq!(date(&months.table, 1999), "2021-08-01");
    assert_mentions(notes(&months), &["%Y-%m"]);
    let scorer = trained_like(&months.table).date_format("%y%m%d");
    assert_eq!(date(&read_with(scorer, "d,n\n2030-05,1\n").table, 0), "2030-05-01");
    assert_eq!(date(&read(column(|n| format!("13-01-{}", 50 + n))).table, 1999), "1969-01-13");
    let either_end = column(|n| format!("24-01-{:02}", 1 + n));
    refuses(TableReader::new(), either_end, &["date_format=%d-%m-%y", "date_format=%y-%m-%d"]);
    let seasons = read(column(|n| format!("{}-{:02}", 2000 + n, n + 1))).table;
    assert!(seasons.schema().fields()[0].kind.is_categorical());
}

#[test]
fn clock_times_and_durations_are_seconds() {
    let column = |text: &str| cells(&read(format!("t\n{}\n", text.replace('|', "\n"))).table, "t");
    assert_eq!(column("14:45:08|9:05|2:00 PM|NA"), "53108|32700|50400|_");
    assert_eq!(column("59:30|1:02:03"), "3570|3723");
    assert_eq!(column("0 days 00:00:05|1 days 00:00:00"), "5|86400");
}
