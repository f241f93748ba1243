//! Tables, which must give one result or one message whether read, streamed or summarised.

use std::sync::LazyLock;

use boskage_datasets::table::{BatchSource, Schema, Table, TableReader};

use crate::{Target, in_repository, scratch_file, seeds};

pub const TARGETS: &[Target] = &[
    Target { name: "table", seeds: || seeds(".csv"), run: guessed },
    Target { name: "table-by-schema", seeds: || seeds("report.csv"), run: by_schema },
    Target { name: "libsvm", seeds: || seeds(".libsvm"), run: guessed },
    Target { name: "parquet", seeds: || seeds(".parquet"), run: guessed },
];

fn guessed(bytes: &[u8]) -> Option<()> {
    exercise(&TableReader::new(), bytes)
}

fn by_schema(bytes: &[u8]) -> Option<()> {
    static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
        let report = TableReader::new().read(in_repository("xtask/fuzz/seeds/report.csv"));
        report.unwrap().table.schema().clone()
    });
    exercise(&TableReader::new().schema(SCHEMA.clone()).keep(["id"]), bytes)
}

fn exercise(reader: &TableReader, bytes: &[u8]) -> Option<()> {
    let file = scratch_file(bytes);
    let files = reader.open([&file]).ok()?;
    match (files.read(), files.stream(), files.summarize()) {
        (Ok(whole), Ok(stream), Ok(summary)) => {
            assert_eq!((stream.rows(), stream.schema()), (summary.rows, whole.table.schema()));
            let batches = stream.batches(0..summary.rows).map(Result::unwrap);
            let streamed: Vec<_> = batches.flat_map(|batch| cells(&batch.table)).collect();
            assert_eq!(streamed, cells(&whole.table));
            Some(())
        }
        (Err(whole), Err(stream), Err(_)) => {
            assert_eq!(whole.to_string(), stream.to_string());
            assert!(whole.place().is_some(), "{whole}");
            None
        }
        _ => panic!("the three ways to read disagree"),
    }
}

/// The bits of each value, row after row.
fn cells(table: &Table) -> Vec<Option<u32>> {
    let row = |row| (0..table.schema().len()).map(move |column| table.encoded(column)[row]);
    (0..table.rows())
        .flat_map(row)
        .map(|value| (!value.is_nan()).then(|| value.to_bits()))
        .collect()
}
