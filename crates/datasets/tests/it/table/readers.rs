//! Tables from bytes and readers.

use std::io::{self, Read};

use boskage_datasets::table::{BatchSource, TableReader};

use super::{assert_refused, contents, gzip, lines, read};

#[test]
fn bytes_read_as_the_same_file_does() {
    let csv = lines("x;city\n", 50_000, |row| format!("{row},5;town {}", row % 7));
    for bytes in [csv.clone().into_bytes(), gzip(&csv), b"1 3:0.5\n0 1:2\n".to_vec()] {
        let (ours, file) = (TableReader::new().read_from(&bytes[..]).unwrap(), read(&bytes));
        assert_eq!(contents(&ours.table), contents(&file.table));
        assert_eq!(ours.sparse, file.sparse);
    }
    let stream = TableReader::new().open_from(csv.as_bytes()).unwrap().stream().unwrap();
    let rows = stream.batches(0..usize::MAX).map(|batch| batch.unwrap().table.rows());
    assert_eq!(rows.sum::<usize>(), 50_000);
}

#[test]
fn errors_name_the_line_or_the_readers_failure() {
    let misread = TableReader::new().numeric(["y"]).read_from(&b"x,y\n1,2\n3,four\n"[..]);
    assert_refused(misread, &["line 3", "four"]);

    struct Dropped;
    impl Read for Dropped {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the connection dropped"))
        }
    }
    let cut_short = TableReader::new().read_from(b"x,y\n1,2\n".chain(Dropped));
    assert_refused(cut_short, &["the connection dropped"]);
}
