//! Parquet files, as other programs write them.

use boskage_tensor_core::{BatchSource, Field, Schema};

use super::*;

#[test]
#[ignore = "needs BOSKAGE_PYTHON"]
fn parquet_reads_as_the_same_table_in_csv() {
    let folder = Folder::new();
    python("table/parquet.py", &[folder.path("")]);
    let path = |name: &str| folder.path(name).with_extension("parquet");

    let reader = TableReader::new().keep(["id"]);
    let csv = reader.read(folder.path("table.csv")).unwrap();
    for name in ["pandas", "polars", "none", "gzip", "lz4", "zstd", "brotli", "spark"] {
        let parquet = reader.read(path(name)).unwrap();
        assert_eq!(names(&parquet.table), names(&csv.table), "{name}");
        assert!(meaning(&parquet.table) == meaning(&csv.table), "{name}");
        assert!(parquet.kept == csv.kept, "{name}");
    }
    let stream = reader.open([path("zstd")]).unwrap().stream().unwrap();
    let batch = stream.batches(14_500..14_502).next().unwrap().unwrap();
    assert_eq!(meaning(&batch.table), meaning(&csv.table.take(&[14_500, 14_501])));
    assert_mentions(stream.origin().locate(14_500), &["zstd.parquet, row 14501"]);

    // Its decoders have no room together, so it is read in slabs.
    let slabs = TableReader::new().memory_limit(0).read(path("wide")).unwrap().table;
    let first_copy = |column: usize| csv.table.values(column % csv.table.schema().len());
    let bits = |values: &[f32]| Vec::from_iter(values.iter().map(|value| value.to_bits()));
    assert!((0..160).all(|column| bits(slabs.values(column)) == bits(first_copy(column))));

    assert_reads_every_type(&path("types"));
    assert_keeps_declared_types(&path("declared"));
    for name in ["times-pandas", "times-polars"] {
        let table = TableReader::new().read(path(name)).unwrap().table;
        assert_eq!([cells(&table, "at"), cells(&table, "wait")], ["53108.5|_", "-3600|90000"]);
        let text =
            read_with(trained_like(&table), "at,wait\n14:45:08.5,-1 days +23:00:00\n,25:00:00\n");
        assert_eq!(contents(&text.table), contents(&table));
    }
    let sales = TableReader::new().read(folder.path("sales")).unwrap().table;
    let columns = ["x", "region", "year"].map(|name| cells(&sales, name));
    assert_eq!(columns, ["2|1", "'a/b'|'north'", "2024|2024"]);
    let bytes = std::fs::read(path("types")).unwrap();
    refuses(TableReader::new(), &bytes[..bytes.len() - 9], &["data.csv", "Parquet"]);
}

fn assert_keeps_declared_types(path: &PathBuf) {
    let table = TableReader::new().read(path).unwrap().table;
    let expected = [
        ("postcode", "'01234'|'1234'|'777'"),
        ("version", "'1.1'|'1.10'|'2'"),
        ("amount", "1.5|2|_"),
        ("shop", "'7'|'9'|'7'"),
        ("grade", "1|2|3"),
    ];
    expected.into_iter().for_each(|(name, values)| assert_eq!(cells(&table, name), values));
    let land = Field::new("land", Kind::Category(["NA", ""].map(String::from).into()));
    let scored = TableReader::new().schema(Schema::new(vec![land])).read(path).unwrap();
    assert_eq!(cells(&scored.table, "land"), "'NA'|''|_");
}

fn assert_reads_every_type(path: &PathBuf) {
    assert_refused(TableReader::new().read(path), &["\"list\"", "lists", "drop"]);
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
