//! Real files, against what pandas and scikit-learn read when told each file's layout.

use super::*;

#[test]
#[ignore = "needs BOSKAGE_PYTHON, BOSKAGE_TEST_DATA and BOSKAGE_DOWNLOADS"]
fn real_files_read_as_pandas_and_scikit_learn_read_them() {
    let folders = [outside("BOSKAGE_TEST_DATA").join("tables"), outside("BOSKAGE_DOWNLOADS")];
    let output = python("table/real.py", &folders);
    type Column = (String, Vec<String>, u64);
    let files: Vec<(PathBuf, usize, Vec<Column>)> = serde_json::from_slice(&output).unwrap();
    assert_eq!(files.len(), 20);
    for (path, rows, expected) in files {
        let Loaded { table, sparse, .. } = TableReader::new().read(&path).unwrap();
        let column = |(name, (kind, bits)): (&str, (Kind, Vec<u32>))| {
            let levels = if let Kind::Category(levels) = kind { levels.to_vec() } else { vec![] };
            (name.to_owned(), levels, checksum(bits))
        };
        let mut found = Vec::from_iter(names(&table).into_iter().zip(contents(&table)).map(column));
        if let Some(matrix) = sparse.as_ref().map(|sparse| sparse.view()) {
            let entries = || (0..matrix.rows()).map(|row| matrix.row(row));
            let values = entries().flat_map(|row| row.1).map(|value| value.to_bits());
            found.truncate(1);
            found.push(("indices".into(), vec![], checksum(entries().flat_map(|r| r.0).copied())));
            found.push(("values".into(), vec![], checksum(values)));
        }
        assert_eq!((table.rows(), found.len()), (rows, expected.len()), "{path:?}");
        for (found, expected) in found.iter().zip(&expected) {
            assert!(found == expected, "{path:?}: {:?} is not {:?}", found.0, expected.0);
        }
    }
}

fn checksum(words: impl IntoIterator<Item = u32>) -> u64 {
    words.into_iter().zip(1_u64..).fold(0, |sum, (word, at)| sum.wrapping_add(at * u64::from(word)))
}
