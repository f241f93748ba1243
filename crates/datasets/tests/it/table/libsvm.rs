//! LIBSVM files.

use boskage_datasets::table::{LABEL, QUERY};
use boskage_tensor_core::Schema;

use super::*;

fn entries(loaded: &Loaded) -> String {
    let matrix = loaded.sparse.as_ref().unwrap().view();
    let rows = (0..matrix.rows()).map(|row| format!("{:?}", matrix.row(row)));
    format!("{} wide: {}", matrix.columns(), Vec::from_iter(rows).join(" "))
}

#[test]
fn rows_stay_sparse_and_aligned() {
    let text = "# made by hand\n-1\n+1 0:nan 1:2.5 1000000:1e-3 # note\r\n\n0\t7:1 3:0 \n";
    for form in [text.into(), gzip(text), format!("\u{feff}{text}").into_bytes()] {
        let loaded = read(form);
        let rows = "([], []) ([0, 1, 1000000], [NaN, 2.5, 0.001]) ([3, 7], [0.0, 1.0])";
        assert_eq!(entries(&loaded), format!("1000001 wide: {rows}"));
        assert_eq!((names(&loaded.table), &*cells(&loaded.table, LABEL)), (vec![LABEL], "-1|1|0"));
    }
    let folder = Folder::new();
    assert_eq!(folder.open(text).read().unwrap().origin.locate(2).line, Some(5));
}

#[test]
fn a_schema_fixes_the_width() {
    let scorer = |columns| TableReader::new().schema(Schema::numbered(columns));
    assert_eq!(entries(&read_with(scorer(9), "1 2:5\n")), "9 wide: ([2], [5.0])");
    let narrow = read_with(scorer(3).drop(["1"]), "1 1:4 2:5 3:6\n");
    assert_eq!(entries(&narrow), "3 wide: ([2], [5.0])");
    assert_mentions(notes(&narrow), &["1 value at index 3"]);
}

#[test]
fn queries_come_from_qids_or_from_the_file_beside() {
    let text = "1 qid:16777217 1:1\n0 qid:16777217 1:2\n2 qid:16777216 1:3\n";
    assert_eq!(cells(&read(text).table, QUERY), "0|0|1");

    let folder = Folder::new();
    let path = folder.file("rank.train", "1 1:1\n0 1:2\n2 1:3\n");
    let read_beside = |sizes| {
        folder.file("rank.train.query", sizes);
        TableReader::new().open([&path, &path]).unwrap().read()
    };
    assert_eq!(cells(&read_beside("1\r\n2\r\n").unwrap().table, QUERY), "0|1|1|2|3|3");
    assert_refused(read_beside("1\n1\n"), &["3 rows", "rank.train.query", "to 2"]);
    assert_refused(read_beside("1\ntwo\n"), &["query, line 2", "\"two\""]);
}

#[test]
fn weights_come_from_the_file_beside() {
    let folder = Folder::new();
    let paths = [folder.file("a.svm", "1 1:1\n0 1:2\n"), folder.file("b.svm", "1 1:1\n")];
    let weights = || TableReader::new().open(&paths).unwrap().weight_files();
    assert!(weights().unwrap().is_none());
    folder.file("a.svm.weight", "0.5\n2\n");
    assert_refused(weights(), &["b.svm", ".weight"]);
    folder.file("b.svm.weight", "8\n");
    assert_eq!(cells(&weights().unwrap().unwrap().read().unwrap().table, "0"), "0.5|2|8");
}

#[test]
fn a_width_needs_no_schema() {
    let wide = read_with(TableReader::new().sparse_columns(1 << 24), "1 2:5 16777216:1\n");
    assert_eq!(entries(&wide), "16777216 wide: ([2], [5.0])");
    assert_eq!(entries(&read("1 16777216:1\n")), "16777217 wide: ([16777216], [1.0])");
}

#[test]
fn broken_rows_name_their_line() {
    let cases = [
        ("0 1:x", "\"1:x\""),
        ("0 1:", "\"1:\""),
        ("0 -1:2", "\"-1:2\""),
        ("yes 1:2", "\"yes\" is not a label"),
        ("0 2:1 2:3", "index 2 appears twice"),
        ("0 4000000000:1", "at most 2^24"),
        ("0 qid:1 1:1", "qid"),
    ];
    for (row, cause) in cases {
        refuses(TableReader::new(), format!("1 1:1\n{row}\n"), &["line 2", cause]);
    }
    let folder = Folder::new();
    let paths = [folder.file("a.svm", "1 1:1\n"), folder.file("b.csv", "a,b\n1,2\n")];
    assert_refused(TableReader::new().open(paths), &["b.csv", "LIBSVM"]);
}
