//! Words and units among numbers.

use boskage_datasets::table::BatchSource;
use boskage_tensor_core::cell::word_code;

use super::*;

fn column(cell: impl Fn(usize) -> String) -> String {
    lines("n,x\n", 3000, |row| format!("{row},{}", cell(row)))
}

#[test]
fn a_word_that_recurs_is_a_value_above_the_numbers() {
    let cell = |row: usize| match row % 50 {
        _ if row < 1000 => "some".to_owned(),
        0 => String::new(),
        count => count.to_string(),
    };
    let folder = Folder::new();
    let files = folder.open(column(cell));
    let loaded = files.read().unwrap();
    assert_mentions(notes(&loaded), &["\"x\"", "\"some\""]);
    let rows = loaded.table.slice(999..1003);
    assert_eq!(
        format!("{:?}", rows.encoded(1)),
        format!("{:?}", [word_code(0), f32::NAN, 1.0, 2.0])
    );
    assert_eq!(cells(&rows, "x"), "_|_|1|2");
    let batch = files.stream().unwrap().batches(999..1003).next().unwrap().unwrap();
    assert_eq!(contents(&batch.table), contents(&rows));
    let summary = files.summarize().unwrap().columns.remove(1);
    assert_eq!((summary.words, summary.missing), (vec![("some".into(), 1000)], 40));

    let scorer = || trained_like(&rows);
    assert_eq!(read_with(scorer(), "n,x\n1,Some\n").table.encoded(1), [word_code(0)]);
    refuses(scorer(), "n,x\n1,many\n", &["\"many\""]);
    let typo = column(|row| if row == 2000 { "1O".into() } else { cell(row) });
    refuses(TableReader::new(), typo, &["line 2002", "\"1O\""]);
}

#[test]
fn words_among_codes_are_codes_too() {
    let with_strays = |usual: fn(usize) -> String| {
        column(move |row| match row {
            700 => "abroad".into(),
            900 => "T5H 3Z3".into(),
            _ => usual(row),
        })
    };
    let codes: [fn(usize) -> String; 3] = [
        |row| (90_001 + 37 * (row % 200)).to_string(),
        |row| format!("{row:06}"),
        |row| if row % 20 == 0 { format!("V{}", row / 20) } else { format!("{}.1", row % 900) },
    ];
    for code in codes {
        assert_eq!(cells(&read(with_strays(code)).table.take(&[700]), "x"), "'abroad'");
    }
    let measures: [fn(usize) -> String; 3] = [
        |row| (30_001 + 17 * row).to_string(),
        |row| (30_000 + 500 * (row % 50)).to_string(),
        |row| (1990 + row % 30).to_string(),
    ];
    for measure in measures {
        refuses(TableReader::new(), with_strays(measure), &["line 702", "\"abroad\""]);
    }
}

#[test]
fn numbers_with_one_unit_keep_their_order() {
    let loaded = read(column(|row| format!("{}.5 kg", row / 100)));
    assert_eq!(cells(&loaded.table.take(&[0, 2999]), "x"), "0.5|29.5");
    assert_mentions(notes(&loaded), &["unit \"kg\""]);
    let scorer = || trained_like(&loaded.table);
    assert_eq!(cells(&read_with(scorer(), "n,x\n1,40kg\n2,7\n").table, "x"), "40|7");
    refuses(scorer(), "n,x\n1,40 lb\n", &["\"40 lb\""]);
}
