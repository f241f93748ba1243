//! Tables, which must give one result or one message whether read, streamed or summarised.

use std::fs;
use std::sync::LazyLock;

use boskage_datasets::table::{BatchSource, Schema, Table, TableReader};
use boskage_tensor_core::collective::run_in_process;

use crate::{Target, in_repository, scratch_file, seeds};

pub const TARGETS: &[Target] = &[
    Target { name: "table", seeds: || seeds(".csv"), run: guessed },
    Target { name: "table-by-schema", seeds: || seeds("report.csv"), run: by_schema },
    Target { name: "libsvm", seeds: || seeds(".libsvm"), run: guessed },
    Target { name: "parquet", seeds: || seeds(".parquet"), run: guessed },
    Target { name: "table-options", seeds: || seeds(".options"), run: with_options },
    Target { name: "table-shares", seeds: || seeds(".csv"), run: in_shares },
    Target { name: "table-texts", seeds: || seeds("notations.csv"), run: texts },
    Target { name: "partitions", seeds: || vec![PARTITIONS.into()], run: partitioned },
    Target { name: "side-files", seeds: || vec!["2\n1\n|0.5\n1\n2\n".into()], run: side_files },
];

const PARTITIONS: &str = "a%20b=1.5/on=2024-01-31|a%20b=__HIVE_DEFAULT_PARTITION__/on=2024-02-01";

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

/// The first line has a date format, an encoding, a missing marker and a separator, between `|`.
fn with_options(bytes: &[u8]) -> Option<()> {
    let (options, file) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')? + 1);
    let mut options = str::from_utf8(options).ok()?.split('|');
    let reader = TableReader::new().date_format(options.next()?).encoding(options.next()?);
    let reader = reader.missing([options.next()?]).separator(options.next()?.bytes().next()?);
    exercise(&reader, file)
}

/// The shares of three ranks must make up the table that one process reads.
fn in_shares(bytes: &[u8]) -> Option<()> {
    let files = TableReader::new().open_from(bytes).ok().filter(|files| !files.is_sparse())?;
    let shares = run_in_process(3, |job| {
        // Under libFuzzer, the global pool's only thread is the one that waits for these ranks.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        pool.install(|| files.read_share(job))
    });
    let Ok(whole) = files.read() else {
        assert!(shares.iter().any(Result::is_err));
        return None;
    };
    let shares = Vec::from_iter(shares.into_iter().map(|share| share.unwrap().table));
    assert!(shares.iter().all(|share| share.schema() == whole.table.schema()));
    assert_eq!(Vec::from_iter(shares.iter().flat_map(cells)), cells(&whole.table));
    Some(())
}

/// The strings of a data frame, here as lines of cells between commas.
fn texts(bytes: &[u8]) -> Option<()> {
    let mut lines = str::from_utf8(bytes).ok()?.lines();
    let mut frame = Table::builder();
    for (column, name) in lines.next()?.split(',').enumerate() {
        frame = frame.categories(name, lines.clone().map(|line| line.split(',').nth(column)));
    }
    let frame = frame.build().ok()?;
    assert_eq!(TableReader::new().read_texts(&frame).ok()?.table.rows(), frame.rows());
    Some(())
}

/// The paths, between `|`, of the folders that hold the files of one table.
fn partitioned(bytes: &[u8]) -> Option<()> {
    let folder = tempfile::tempdir().unwrap();
    for path in str::from_utf8(bytes).ok()?.split('|').take(4) {
        // The files must stay inside the scratch folder.
        if path.starts_with('/') || path.contains(['\\', ':']) || path.contains("..") {
            return None;
        }
        fs::create_dir_all(folder.path().join(path)).ok()?;
        fs::write(
            folder.path().join(path).join("0.parquet"),
            include_bytes!("../seeds/arrow.parquet"),
        )
        .ok()?;
    }
    TableReader::new().read(&folder).map(drop).ok()
}

/// The sizes of a LIBSVM file's queries and, after `|`, the weights of its rows.
fn side_files(bytes: &[u8]) -> Option<()> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("rows"), "1 1:0.5\n0 2:3\n2 1:1 2:1\n").unwrap();
    for (name, bytes) in ["rows.query", "rows.weight"].iter().zip(bytes.split(|&it| it == b'|')) {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let files = TableReader::new().open([folder.path().join("rows")]).ok()?;
    assert_eq!(files.read().ok()?.table.rows(), 3);
    files.weight_files().ok()??.read().map(drop).ok()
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
