//! A stream gives the rows that reading whole gives.

use std::ops::Range;

use boskage_datasets::table::{ErrorKind, KeptBatch, Stream};
use boskage_tensor_core::BatchSource;
use boskage_tensor_core::batch::share;

use super::*;

const ROWS: usize = 30_000;

/// Checks a range against the whole, and returns its number of chunks.
fn assert_replays(stream: &Stream, whole: &Loaded, rows: Range<usize>) -> usize {
    let (mut next, mut chunks) = (rows.start, 0);
    for chunk in stream.kept_batches(rows.clone()) {
        let KeptBatch { table, sparse, kept, .. } = chunk.unwrap();
        let taken: Vec<usize> = (next..next + table.rows()).collect();
        assert_eq!(table.schema(), stream.schema());
        assert!(contents(&table) == contents(&whole.table.take(&taken)));
        assert!(sparse == whole.sparse.as_ref().map(|all| all.view().take(&taken)));
        assert_eq!(kept.len(), whole.kept.len());
        for (some, all) in kept.iter().zip(&whole.kept) {
            assert!(some.iter().eq(taken.iter().map(|&row| all.get(row))));
        }
        (next, chunks) = (next + taken.len(), chunks + 1);
    }
    assert_eq!(next, rows.end.min(ROWS).max(rows.start));
    chunks
}

fn assert_streams(reader: TableReader, text: &str) {
    let (folder, half) = (Folder::new(), text[..text.len() / 2].rfind('\n').unwrap() + 1);
    let paths = [folder.file("a", &text[..half]), folder.file("b", &text[half..])];
    let files = reader.open(paths).unwrap();
    let (whole, stream) = (files.read().unwrap(), files.stream().unwrap());
    assert_eq!((stream.rows(), stream.schema()), (ROWS, whole.table.schema()));
    assert_eq!(stream.sparse_columns(), whole.sparse.as_ref().map(|all| all.view().columns()));
    assert!(on_threads(1, || assert_replays(&stream, &whole, 0..usize::MAX)) > 1);
    for rows in (0..3).map(|rank| share(ROWS, rank, 3)).chain([7..7, ROWS - 1..ROWS]) {
        assert_replays(&stream, &whole, rows);
    }
    assert_eq!(stream.batches(5..9).map(|batch| batch.unwrap().table.rows()).sum::<usize>(), 4);
}

#[test]
fn csv_has_its_levels_before_the_first_batch() {
    let row = |row: usize| format!("{row:030},{}.5,level {}", row % 13, (ROWS - row) / 1000);
    assert_streams(TableReader::new().keep(["id"]), &lines("id,x,c\n", ROWS, row));
}

#[test]
fn libsvm_has_its_width_before_the_first_batch() {
    let row = |row: usize| format!("{} qid:{} {}:0.25 # {row:020}", row % 3, row / 7, row / 100);
    assert_streams(TableReader::new(), &lines("", ROWS, row));
}

#[test]
fn a_broken_row_is_found_before_any_batch() {
    let text = lines("a,b\n", 2000, |row| format!("{row},1")) + "1\n";
    assert_refused(Folder::new().open(text).stream(), &["line 2002"]);
}

#[test]
fn a_file_that_changes_during_a_pass_is_an_error() {
    let (folder, text) = (Folder::new(), lines("a\n", 100_000, |row| format!("{row:08}.5")));
    let path = folder.file("a.csv", &text);
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    let stream = TableReader::new().memory_limit(0).open([path]).unwrap().stream().unwrap();
    let mut batches = stream.batches(0..stream.rows());
    batches.next().unwrap().unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_refused(batches.last().unwrap(), &["a.csv", "changed"]);
}

#[test]
fn categories_that_outgrow_the_memory_limit_name_one_that_will_do() {
    let folder = Folder::new();
    let text = lines("x,note\n", 40_000, |row| format!("1,note {row:01000}"));
    let path = folder.file("a.csv", text);
    let stream = |megabytes: usize| {
        TableReader::new().memory_limit(megabytes * 1_000_000).open([&path]).unwrap().stream()
    };
    let error = stream(70).unwrap_err();
    let &ErrorKind::CategoriesOverLimit { levels: 40_000, needed } = error.kind() else {
        panic!("{error}")
    };
    assert_eq!(error.column(), Some("note"));
    assert_eq!(stream(needed).unwrap().rows(), 40_000);
}

#[test]
fn a_file_that_changes_between_passes_is_an_error() {
    let folder = Folder::new();
    let path = folder.file("a.csv", "a,b\n1,2\n3,4\n");
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    let stream = TableReader::new().open([path]).unwrap().stream().unwrap();
    for changed in ["a,b\n1,2\n", "a,b\n1,2\n3,4\n5,6\n", "a,b\n1,2\n3,5\n"] {
        folder.file("a.csv", changed);
        let outcomes: Vec<_> = stream.batches(0..2).collect();
        assert_eq!(outcomes.len(), 1);
        assert_refused(outcomes[0].as_ref(), &["a.csv", "changed"]);
    }
}
