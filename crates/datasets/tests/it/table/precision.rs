//! Numbers that `f32` cannot hold.

use boskage_datasets::table::{BatchSource, Coding, LABEL};

use super::*;

fn coding(table: &Table, column: usize) -> &Coding {
    &table.schema().fields()[column].coding
}

#[test]
fn close_numbers_stay_apart_alike_in_every_way_of_reading() {
    const ROWS: usize = 40_000;
    let value = |row: usize, column| match column {
        0 => 1.7e9 + row as f64 / 70.0,
        1 => 5.4e6 + (row % 997) as f64 / 331.0,
        2 => [1e9, 5e12][row % 2] + (row % 50) as f64,
        3 if row < 600 => 0.0,
        3 => 1.7e9 + (row % 300) as f64,
        _ if row.is_multiple_of(9) => 0.0,
        _ => 40.71 + (row % 500) as f64 * 1e-8,
    };
    let row = |row| Vec::from_iter((0..5).map(|column| value(row, column).to_string())).join(",");
    let folder = Folder::new();
    let files = folder.open(lines("a,b,c,d,e\n", ROWS, row));
    let whole = on_threads(1, || files.read()).unwrap();
    let stream = on_threads(3, || files.stream()).unwrap();
    assert_eq!((stream.schema(), &*notes(&whole)), (whole.table.schema(), ""));
    let batch = stream.batches(ROWS - 9..ROWS).next().unwrap().unwrap().table;
    for column in 0..5 {
        let values = Vec::from_iter((0..ROWS).map(|row| value(row, column)));
        assert!(whole.table.exact(column) == Some(&values), "{column}");
        assert_eq!(batch.exact(column).unwrap(), &values[ROWS - 9..]);
        assert!(batch.encoded(column).windows(2).all(|pair| pair[0] != pair[1]), "{column}");
        let built = Table::builder().numbers("x", values).build().unwrap();
        assert!(coding(&built, 0) == coding(&whole.table, column), "{column}");
    }
}

#[test]
fn recurring_ids_past_f64_are_categories() {
    let table = read(lines("id\n", 900, |row| ((1 << 60) + row % 3).to_string())).table;
    assert_eq!(table.values(0)[..4], [0.0, 1.0, 2.0, 0.0]);
}

#[test]
fn ordinary_decimals_are_held_once() {
    let row = |row: usize| format!("{},0.1,{}", (row as f64).sin(), 2_000_000 + row);
    let table = read(lines("a,b,c\n", 5000, row)).table;
    assert!((0..3).all(|column| table.exact(column).is_none() && *coding(&table, column) == Coding::Plain));
}

#[test]
fn a_few_rows_read_on_their_own_can_be_aligned_to_a_coding() {
    let row = |row: usize| format!("{},{}", 1_700_000_000 + row, 40.71 + row as f64 * 1e-8);
    let trained = read(lines("t,lat\n", 900, row)).table;
    let text = format!("t,lat\n{}\n0,0\n", row(301));
    let aligned = read(&text).table.align(trained.schema()).unwrap().table;
    let scored = read_with(trained_like(&trained), &text).table;
    assert_eq!(contents(&aligned), contents(&scored));
    assert_eq!(contents(&aligned.slice(0..1)), contents(&trained.slice(301..302)));
}

#[test]
fn labels_and_moments_are_kept_whole() {
    let label = |row: usize| 1.7e9 + row as f64 / 3.0;
    let table = read(lines("", 900, |row| format!("{} 1:1", label(row)))).table;
    assert_eq!(table.exact(table.position(LABEL).unwrap()).unwrap()[7], label(7));

    let at = |row: usize| if row < 600 { "2024-02-09" } else { "2024-02-09 12:00:01" };
    let table = read(lines("n,at\n", 900, |row| format!("{row},{}", at(row)))).table;
    assert_eq!(table.schema().fields()[1].kind, Kind::Timestamp { origin: 19_762 });
    assert_eq!((table.exact(1).unwrap()[899] * 86_400.0).round(), 1_707_480_001.0);
}
