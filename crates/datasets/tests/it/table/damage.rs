//! Seeded mutations: a damaged file gives a table or a message, the same whole and streamed.

use boskage_tensor_core::BatchSource;

use super::*;

const PIECES: [&[u8]; 20] = [
    b"",
    b",",
    b";",
    b"\t",
    b"\"",
    b"\"\"",
    b"\n",
    b"\r",
    b" ",
    b":",
    b"#",
    b".",
    b"-",
    b"e",
    b"/",
    b"99999999999999999999",
    b"\xff",
    b"\xc3\xa9",
    b"\0",
    b"NA",
];

pub fn mutations(original: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut state = 7_u64;
    let mut below = move |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    (0..count).map(move |_| {
        let mut bytes = original.to_vec();
        for _ in 0..=below(4) {
            let start = below(bytes.len() + 1);
            let longest = [1, 2, 4, 40][below(4)];
            let end = (start + below(longest)).min(bytes.len());
            bytes.splice(start..end, PIECES[below(PIECES.len())].iter().copied());
        }
        bytes
    })
}

fn assert_survives(reader: &TableReader, original: &str) {
    let (folder, mut tables, mut errors) = (Folder::new(), 0, 0);
    for bytes in mutations(original.as_bytes(), 500) {
        let text = String::from_utf8_lossy(&bytes);
        let Ok(files) = reader.open([folder.file("a", &bytes)]) else { continue };
        match (files.read(), files.stream(), files.summarize()) {
            (Ok(whole), Ok(stream), Ok(summary)) => {
                assert_eq!((stream.rows(), stream.schema()), (summary.rows, whole.table.schema()));
                for batch in stream.batches(0..summary.rows) {
                    assert_eq!(contents(&batch.unwrap().table), contents(&whole.table), "{text}");
                }
                tables += 1;
            }
            (Err(whole), Err(stream), Err(_)) => {
                assert_eq!(whole.to_string(), stream.to_string());
                assert!(whole.place().is_some(), "{whole}");
                errors += 1;
            }
            _ => panic!("the three ways to read disagree on {text:?}"),
        }
    }
    assert!(tables > 20 && errors > 20, "{tables} tables and {errors} errors");
}

const CSV: &str = "Report\nid,x,when,who\n1,-2.5,2024-01-31T10:00:00+01:00,\"a, \"\"b\"\"\"\n\
                   2,\"$1,200\",13/02/2024 3:04 PM,é\n3,NA,\"Feb 9th, 2024\",TRUE\n,,,\n";

#[test]
fn damaged_csv() {
    assert_survives(&TableReader::new(), CSV);
}

#[test]
fn damaged_csv_under_a_schema() {
    let schema = read(CSV).table.schema().clone();
    assert_survives(&TableReader::new().schema(schema).keep(["id"]), CSV);
}

#[test]
fn damaged_libsvm() {
    let text = "1 qid:1 1:0.5 7:-2e3 # a\n0 qid:1 2:nan 3:1\n2 qid:4 1:1 5:12345678.5\n";
    assert_survives(&TableReader::new(), text);
}
