//! Parquet files, as other programs write them.

use std::process::Command;

use boskage_tensor_core::BatchSource;

use super::*;

#[test]
#[ignore = "needs BOSKAGE_PYTHON"]
fn parquet_reads_as_the_same_table_in_csv() {
    let (folder, script) = (Folder::new(), "/tests/it/table/parquet.py");
    let mut python = Command::new(outside("BOSKAGE_PYTHON"));
    python.arg(env!("CARGO_MANIFEST_DIR").to_owned() + script).arg(folder.0.path());
    assert!(python.status().unwrap().success());
    let path = |name: &str| folder.0.path().join(name).with_extension("parquet");

    let reader = TableReader::new().keep(["id"]);
    let csv = reader.read(folder.0.path().join("table.csv")).unwrap();
    for name in ["pandas", "polars", "none", "gzip", "lz4", "zstd", "spark"] {
        let parquet = reader.read(path(name)).unwrap();
        assert_eq!(parquet.table.schema(), csv.table.schema(), "{name}");
        assert!(contents(&parquet.table) == contents(&csv.table), "{name}");
        assert!(parquet.kept == csv.kept, "{name}");
    }
    let stream = reader.open([path("zstd")]).unwrap().stream().unwrap();
    let batch = stream.batches(14_500..14_502).next().unwrap().unwrap();
    assert_eq!(contents(&batch.table), contents(&csv.table.take(&[14_500, 14_501])));
    assert_mentions(stream.origin().locate(14_500), &["zstd.parquet, row 14501"]);

    // Its decoders have no room together, so it is read in slabs.
    let slabs = TableReader::new().memory_limit(0).read(path("wide")).unwrap().table;
    let first_copy = |column: usize| csv.table.values(column % csv.table.schema().len());
    let bits = |values: &[f32]| Vec::from_iter(values.iter().map(|value| value.to_bits()));
    assert!((0..160).all(|column| bits(slabs.values(column)) == bits(first_copy(column))));

    assert_reads_every_type(&path("types"));
    let bytes = std::fs::read(path("types")).unwrap();
    refuses(TableReader::new(), &bytes[..bytes.len() - 9], &["data.csv", "Parquet"]);
}

fn assert_reads_every_type(path: &PathBuf) {
    assert_mentions(TableReader::new().read(path).unwrap_err(), &["\"list\"", "lists", "--drop"]);
    let expected = [
        ("decimal", "-0.5|_", "-0.50"),
        ("unsigned", "18446744000000000000|1", "18446744073709551615"),
        ("half", "1.5|-2", "1.5"),
        ("date", "-1|_", "1969-12-31"),
        ("moment", "-0.24999711|_", "1969-12-31T18:00:00.250000000Z"),
        (
            "uuid",
            "'80000000-0000-0000-0000-000000000001'|_",
            "80000000-0000-0000-0000-000000000001",
        ),
        ("point.x", "1|_", "1"),
        ("nothing", "_|_", ""),
    ];
    let reader = TableReader::new().drop(["list"]).keep(expected.map(|column| column.0));
    let loaded = reader.read(path).unwrap();
    for ((name, values, typed), kept) in expected.into_iter().zip(&loaded.kept) {
        assert_eq!((&*cells(&loaded.table, name), kept.get(0)), (values, typed));
    }
}
