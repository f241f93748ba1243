//! Each rank reads only its share, and together they have the table that one reader would.

use boskage_datasets::table::{BatchSource, TableFiles};
use boskage_tensor_core::collective::run_in_process;

use super::*;

/// Everything that is kept of some rows.
fn kept(table: &Table) -> String {
    let column = |at| (table.encoded(at), table.exact(at));
    format!("{:?}", (table.schema(), Vec::from_iter((0..table.schema().len()).map(column))))
}

/// Reading and streaming both give the whole's rows in order. It returns the shares' sizes.
#[track_caller]
fn assert_shared(files: &TableFiles, ranks: usize) -> Vec<usize> {
    let whole = files.read().unwrap();
    let shares = run_in_process(ranks, |job| {
        (files.read_share(job).unwrap(), files.stream_share(job).unwrap())
    });
    let mut first = 0;
    for (share, stream) in &shares {
        let rows = share.table.rows();
        assert!(
            kept(&share.table) == kept(&whole.table.slice(first..first + rows)),
            "from {first}"
        );
        assert_eq!((&share.notes, stream.schema()), (&whole.notes, whole.table.schema()));
        assert_eq!(stream.rows(), rows);
        for batch in stream.batches(0..rows) {
            let batch = batch.unwrap().table;
            assert!(kept(&batch) == kept(&whole.table.slice(first..first + batch.rows())));
            first += batch.rows();
        }
    }
    assert_eq!(first, whole.table.rows());
    shares.iter().map(|(share, _)| share.table.rows()).collect()
}

#[test]
fn types_that_show_only_in_a_later_share_hold_for_all() {
    const ROWS: usize = 1500;
    type Cells = fn(usize) -> String;
    let columns: [Cells; 10] = [
        |row| format!("shop {}", (ROWS - row) / 9),
        |row| if row > 1400 { "none".into() } else { row.to_string() },
        |row| if row < 700 { (row % 50).to_string() } else { format!("A{row}") },
        |row| format!("{}/{}/2024", 1 + row / 100, 1 + row % 12),
        |row| format!("13/02/{:02}", 10 + row / 25),
        |row| if row < 900 { String::new() } else { format!("2024-03-01 10:{:02}:07", row % 60) },
        |row| format!("{} mm", row % 70),
        |row| if row == 1300 { "\"1,5\"".into() } else { row.to_string() },
        |row| (row / 600 * 1_700_000_000 + row).to_string(),
        |row| ["yes", " yes", "Yes", "1.0", "1"][row / 301].into(),
    ];
    let folder = Folder::new();
    for cells in columns {
        assert_shared(&folder.open(lines("a,b\n", ROWS, |row| format!("{row},{}", cells(row)))), 4);
    }
}

#[test]
fn a_coding_is_chosen_from_the_sample_of_the_whole() {
    // A table of one column would go to one rank whole.
    let id = |row: usize| format!("{row},{}", (1 + row % 2) * 1_000_000_000_000 + row);
    let folder = Folder::new();
    let files = folder.open(lines("n,id\n", 40_000, id));
    assert!(!assert_shared(&files, 3).contains(&0));
}

#[test]
fn a_share_starts_at_a_row_whatever_stands_in_quotes() {
    let folder = Folder::new();
    // The long cells hold what looks like rows, for further back than a rank guesses from.
    let cell = |row: usize| "7,x\n".repeat(if row % 10 == 9 { 30_000 } else { row % 3 });
    let quoted = lines("a,b\n", 40, |row| format!("{row},\"{}end\"", cell(row)));
    let gappy =
        lines("a,b\n", 200, |row| if row % 4 == 1 { ",".into() } else { format!("{row},x") });
    let marked = format!("\u{feff}{}", gappy.replace('\n', "\r\n"));
    for text in [quoted, gappy.replace('\n', "\r"), marked, gappy + ",\n,\n", "a,b\n1,2".into()] {
        let files = TableReader::new().quotes(true).open([folder.file("a.csv", text)]).unwrap();
        for ranks in [2, 7] {
            assert_shared(&files, ranks);
        }
    }
}

#[test]
fn shares_of_several_files_are_even_and_a_packed_file_stays_whole() {
    let folder = Folder::new();
    let text = |rows| lines("a,b\n", rows, |row| format!("{},k{}", 1000 + row, row % 7));
    let paths = [folder.file("1.csv", text(900)), folder.file("2.csv", text(300))];
    let sizes = assert_shared(&TableReader::new().open(&paths).unwrap(), 4);
    assert!(sizes.iter().all(|size| size.abs_diff(300) < 3), "{sizes:?}");

    let packed = ["1", "2", "3"].map(|name| folder.file(name, gzip(text(100))));
    let open = |paths: &[PathBuf]| TableReader::new().open(paths).unwrap();
    assert_eq!(assert_shared(&open(&packed), 3), [100; 3]);
    assert!(open(&packed).can_be_shared(3) && !open(&packed[..1]).can_be_shared(2));
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_is_shared_by_rows() {
    use boskage_datasets::table::{ParquetType, ParquetWriter};
    let columns = [("a".to_owned(), ParquetType::Double), ("b".to_owned(), ParquetType::Text)];
    let mut writer = ParquetWriter::new(Vec::new(), &columns).unwrap();
    for row in 0..900 {
        writer.number(row.into());
        writer.text(&format!("k{}", row / 11));
        writer.end_row().unwrap();
    }
    let folder = Folder::new();
    let path = folder.file("a.parquet", writer.finish().unwrap());
    let sizes = assert_shared(&TableReader::new().open([&path, &path]).unwrap(), 5);
    assert!(sizes.iter().all(|size| size.abs_diff(360) < 3), "{sizes:?}");
}

#[test]
fn texts_in_memory_are_read_by_the_rules_of_the_whole() {
    let table = |rows: std::ops::Range<usize>| {
        let day = |row| format!("{}/3/2024", 1 + row / 30);
        let code = |row| (row > 5).then(|| format!("{:02}", 99 - row / 7));
        let table = Table::builder().categories("day", rows.clone().map(day));
        table.categories("code", rows.map(code)).build().unwrap()
    };
    let whole = TableReader::new().read_texts(&table(0..690)).unwrap().table;
    run_in_process(3, |job| {
        let own = [0..4, 4..4, 4..690][job.rank()].clone();
        let share = TableReader::new().read_shared_texts(&table(own.clone()), job).unwrap();
        assert_eq!(kept(&share.table), kept(&whole.slice(own)));
    });
}

#[test]
fn every_rank_hears_of_a_row_of_totals() {
    let folder = Folder::new();
    for end in [String::new(), ",\n".repeat(200)] {
        let text = lines("a,b\n", 60, |row| format!("k{row},{row}")) + "Total,9\n" + &end;
        let open = |reader: TableReader| reader.open([folder.file("a.csv", &text)]).unwrap();
        assert_shared(&open(TableReader::new().categorical(["a"])), 3);
        let files = open(TableReader::new());
        for error in run_in_process(3, |job| files.read_share(job).unwrap_err()) {
            assert_mentions(error, &["line 62", "totals"]);
        }
    }
}

#[test]
fn the_first_fault_in_the_files_ends_the_job() {
    let folder = Folder::new();
    for bad in ["1,2,3", "1,oops"] {
        let row = |row| {
            if row == 1500 || row == 2500 { format!("{bad}{row}") } else { format!("1,{row}") }
        };
        let files = folder.open(lines("a,b\n", 3000, row));
        for error in run_in_process(3, |job| files.read_share(job).unwrap_err()) {
            assert_mentions(error, &["line 1502"]);
        }
    }
}
