//! One table, saved in many ways, reads the same.

use super::*;

const ROWS: [[&str; 6]; 5] = [
    ["price", "share", "day", "member", "city", "y"],
    ["1234.5", "12.5", "2024-01-31", "true", "São Paulo", "0"],
    ["-20.25", "", "2024-02-01", "false", "Oslo", "1"],
    ["1000000", "7", "", "", "", "1"],
    ["0.125", "100", "2023-12-25", "true", "Oslo", "0"],
];

/// The table with each data cell passed through `change`, with its column's name.
fn save(separator: &str, change: impl Fn(&str, &str) -> String) -> String {
    let row = |cells: &[&str; 6]| {
        let changed = cells.iter().zip(ROWS[0]).map(|(cell, name)| change(name, cell));
        Vec::from_iter(changed).join(separator)
    };
    lines(&(ROWS[0].join(separator) + "\n"), 4, |at| row(&ROWS[at + 1]))
}

fn plain(separator: &str) -> String {
    save(separator, |_, cell| cell.to_owned())
}

/// The table with one column's cells replaced, and quoted.
fn respell(separator: &str, column: &str, cells: [&str; 4]) -> String {
    let at = ROWS[0].iter().position(|name| *name == column).unwrap();
    lines(&(ROWS[0].join(separator) + "\n"), 4, |row| {
        let mut changed = ROWS[row + 1].map(String::from);
        changed[at] = format!("\"{}\"", cells[row]);
        changed.join(separator)
    })
}

#[track_caller]
fn assert_same(forms: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    let clean = read(plain(",")).table;
    for form in forms {
        let (table, text) = (read(&form).table, String::from_utf8_lossy(form.as_ref()));
        assert_eq!(meaning(&table), meaning(&clean), "{text}");
        assert_eq!(names(&table), names(&clean), "{text}");
    }
}

#[test]
fn the_clean_file_has_the_right_values() {
    let loaded = read(plain(","));
    assert_eq!(cells(&loaded.table, "price"), "1234.5|-20.25|1000000|0.125");
    assert_eq!(cells(&loaded.table, "day"), "19753|19754|_|19716");
    assert_eq!(cells(&loaded.table, "member"), "'true'|'false'|_|'true'");
    assert_eq!(loaded.table.schema().fields()[2].kind, Kind::Timestamp { origin: 0 });
    assert_eq!(loaded.table.values(4)[..2], [1.0, 0.0], "levels are sorted");
    assert_eq!(notes(&loaded), "");
}

#[test]
fn separators_quotes_and_spaces() {
    assert_same([";", "\t", "|", ", ", " ; "].map(plain));
    assert_same([",", ", "].map(|separator| save(separator, |_, cell| format!("\"{cell}\""))));
    assert_same([save(",", |_, cell| format!("\" {cell}\u{a0}\""))]);
    assert_same([format!("sep=;\n{}", plain(";"))]);
}

#[test]
fn line_ends_and_empty_rows() {
    let clean = plain(",");
    assert_same([
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replacen('\n', "\r\n", 2),
        clean.trim_end().to_owned(),
        clean.replace('\n', "\n\n  \n"),
        clean.replace('\n', ",\n"),
        clean.replacen('\n', ",\n", 1),
        clean.replace('\n', ",\n").replacen(",\n", "\n", 1),
        format!("\n\n{clean},,,,,\n\n,,\n\"\",\"\",\"\",\"\",\"\",\"\"\n"),
    ]);
}

#[test]
fn titles_above_the_header() {
    let titles = [
        "Sales report\n",
        "Sales, by city, in 2024\n\n",
        "Sales report,,,,,\n,,,,,\n",
        "Exported:,2024-05-01,,,,\n",
        "# Exported: today\n# a, b, c, d, e, f\n",
        "Money,,Facts,,,\n",
    ];
    assert_same(titles.map(|title| format!("{title}{}", plain(","))));
    assert_same([format!("Sales, by city\n{}", plain(";"))]);
    assert_mentions(notes(&read(format!("Sales\n\n{}", plain(",")))), &["2 lines", "\"Sales\""]);
}

#[test]
fn byte_order_marks_encodings_and_gzip() {
    let marked = format!("\u{feff}{}", plain(","));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(marked.encode_utf16().flat_map(bytes));
    let (start, end) = marked.as_bytes().split_at(50);
    assert_same([
        marked.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        gzip(utf16(u16::to_le_bytes)),
        [gzip(start), gzip(end)].concat(),
        plain(",").replace('ã', "a\u{303}").into_bytes(),
    ]);

    let latin = Vec::from_iter(plain(",").chars().map(|c| c as u8));
    refuses(TableReader::new(), &latin, &["line 2", "encoding="]);
    refuses(TableReader::new(), &utf16(u16::to_le_bytes)[2..], &["encoding="]);
    refuses(TableReader::new().encoding("klingon"), &latin, &["klingon"]);
    let decoded = read_with(TableReader::new().encoding("windows-1252"), latin);
    assert_eq!(contents(&decoded.table), contents(&read(plain(",")).table));
}

#[test]
fn numbers_as_people_write_them() {
    let comma = |_: &str, cell: &str| cell.replace('.', ",");
    assert_same([
        save(";", comma),
        save("\t", comma),
        save(",", |n, c| format!("\"{}\"", comma(n, c))),
    ]);
    assert_same([
        respell(",", "price", ["1,234.5", "-20.25", "1,000,000", "0.125"]),
        respell(",", "price", ["$1,234.50", "($20.25)", "$1,000,000", "$0.125"]),
        respell(";", "price", ["1.234,5 €", "-20,25 €", "1.000.000 €", "0,125 €"]),
        respell(";", "price", ["1\u{a0}234,5", "\u{2212}20,25", "1 000 000", ",125"]),
        respell(",", "price", ["1.2345E+03", "20.25-", "+1e6", ".125"]),
        respell(",", "share", ["12.5%", "", "7 %", "100%"]),
    ]);
}

#[test]
fn dates_missing_values_and_truth() {
    assert_same([
        respell(",", "day", ["31/01/2024", "01/02/2024", "", "25/12/2023"]),
        respell(",", "day", ["1/31/24", "2/1/24", "", "12/25/23"]),
        respell(",", "day", ["31.01.2024", "01.02.2024", "", "25.12.2023"]),
        respell(",", "day", ["Jan 31, 2024", "1 February 2024", "NaT", "25-Dec-23"]),
        respell(",", "day", ["2024-01-31T00:00:00Z", "2024-02-01 01:00+01:00", "", "2023/12/25"]),
        respell(",", "member", ["TRUE", "False", "", "true"]),
        respell(",", "share", ["12.5", "None", "7", "100"]),
        respell(",", "share", ["12.5", "-", "7", "100"]),
    ]);
    let markers = ["NA", "?", "null", "NULL", "N/A", "n/a", "NaN", "nan", "#N/A", "\\N", "<NA>"];
    assert_same(
        markers.map(|marker| save(",", |_, c| if c.is_empty() { marker } else { c }.into())),
    );
}

#[test]
fn several_files_are_one_table() {
    let (folder, clean) = (Folder::new(), plain(","));
    let rows: Vec<&str> = clean.split_inclusive('\n').collect();
    let paths = [
        folder.file("a.csv", rows[..2].concat()),
        folder.file("empty.csv", rows[0]),
        folder.file("b.gz", gzip("Y;CITY;member;day;share;price\n1;Oslo;FALSE;1.2.2024;;-20,25\n")),
        folder.file("no-header.csv", rows[3..].concat()),
    ];
    let loaded = TableReader::new().open(&paths).unwrap().read().unwrap();
    assert_eq!(meaning(&loaded.table), meaning(&read(&clean).table));
    assert_mentions(loaded.origin.locate(1), &["b.gz, line 2"]);
    assert_mentions(loaded.origin.locate(3), &["no-header.csv, line 2"]);

    let other = folder.file("other.csv", "price,cty\n1,x\n");
    let error = TableReader::new().open([&paths[0], &other]).unwrap().read().unwrap_err();
    assert_mentions(error, &["other.csv", "no column \"share\""]);
}

#[test]
fn a_later_files_extra_column_is_pointed_out() {
    let folder = Folder::new();
    let paths = [folder.file("a.csv", "x,y\n1,2\n"), folder.file("b.csv", "y,new,x\n3,4,5\n")];
    let read = |reader: TableReader| notes(&reader.open(&paths).unwrap().read().unwrap());
    assert_mentions(read(TableReader::new()), &["b.csv", "left out the column \"new\""]);
    assert_eq!(read(TableReader::new().drop(["new"])), "");
}

#[test]
fn folders_in_the_paths_are_columns_where_they_differ() {
    let folder = Folder::new();
    let paths = ["North%20Sea", "__HIVE_DEFAULT_PARTITION__"]
        .map(|region| folder.file(&format!("run=1/region={region}/0.csv"), "x\n1\n2\n"));
    let table = TableReader::new().open(&paths).unwrap().read().unwrap().table;
    assert_eq!(names(&table), ["x", "region"]);
    assert_eq!(cells(&table, "region"), "'North Sea'|'North Sea'|_|_");
    assert_eq!(names(&TableReader::new().read(&paths[0]).unwrap().table), ["x"]);
    let scored = trained_like(&table).read(&paths[0]).unwrap();
    assert_eq!(cells(&scored.table, "region"), "'North Sea'|'North Sea'");
    assert_refused(TableReader::new().read(folder.path("")), &["no Parquet files"]);
}
