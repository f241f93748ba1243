//! Headers, separators, quotes and broken rows.

use super::*;

#[test]
fn a_header_is_told_from_data() {
    let cases: [(&str, &[&str], usize); 13] = [
        ("1,2,3\n4,5,6\n", &["0", "1", "2"], 2),
        ("39, State-gov, 5\n50, ?, 7\n", &["0", "1", "2"], 2),
        ("|1x3 Cross validator\n25, a, 1\n38, b, 2\n", &["0", "1", "2"], 2),
        ("Letter,1,2,3,4,5\nT,2,8,3,5,1\nI,5,12,3,7,2\n", &["Letter", "1", "2", "3", "4", "5"], 2),
        ("country,2023,2024\nPeru,1.5,0.2\nChad,3,9\n", &["country", "2023", "2024"], 2),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.9,0.3\n", &["0", "1", "2"], 2),
        (",a\n0,5\n1,6\n", &["0", "a"], 2),
        ("#,name\n1,x\n2,y\n", &["#", "name"], 2),
        ("colour,size\nred,big\nblue,big\n", &["colour", "size"], 2),
        ("p,x,s\ne,x,s\np,b,y\n", &["0", "1", "2"], 3),
        ("a,b\n", &["a", "b"], 0),
        ("x\n1\n\n2\n\"\"\n", &["x"], 3),
        ("1,5;2,5\n3,5;4,25\n", &["0", "1"], 2),
    ];
    for (text, expected, rows) in cases {
        let table = read(text).table;
        assert_eq!((&names(&table)[..], table.rows()), (expected, rows), "{text}");
    }
}

#[test]
fn options_override_the_layout() {
    let table = |reader, text| read_with(reader, text).table;
    assert_eq!(names(&table(TableReader::new().header(true), "7,9\n1,2\n")), ["7", "9"]);
    assert_eq!(table(TableReader::new().header(false), "a,b\nc,d\n").rows(), 2);
    assert_eq!(
        names(&table(TableReader::new().skip_lines(2), "x,y\r\n1,2\r\na,b\r\n3,4")),
        ["a", "b"]
    );
    assert_eq!(names(&table(TableReader::new().separator(b':'), "a,b:c\n1,2:3\n")), ["a,b", "c"]);
    refuses(TableReader::new().separator(b'"'), "a,b\n", &["cannot separate"]);
}

#[test]
fn quotes_enclose_separators_lines_and_quotes() {
    let text = "a,b\n\"x,\ny\",1\n\"say \"\"hi\"\"\",2\n5\" disk,3\n\"Al\" Y,4\nz|w;v,5\n";
    let table = read(text).table;
    assert_eq!(cells(&table, "a"), "'x,\ny'|'say \"hi\"'|'5\" disk'|'\"Al\" Y'|'z|w;v'");
    assert_eq!(cells(&table, "b"), "1|2|3|4|5");
}

#[test]
fn broken_files_name_the_line_and_cause() {
    let cases: [(&str, &[&str]); 11] = [
        ("a,b,c\n1,2,3\n\n4,5\n6,7,8\n", &["data.csv, line 4", "2 fields", "has 3"]),
        ("a,b\r\n\"x\r\ny\",2\r\nz,4,5\r\nw,6\r\n", &["line 4", "3 fields"]),
        ("a,b\n1,2,3\n", &["line 2", "3 fields"]),
        ("a,b,c\n1,2\n3,4\n", &["line 2", "2 fields"]),
        ("1,2\n3,4,5\n6,7,8\n", &["line 2", "3 fields"]),
        ("a,b\n1,x\n2,\"y\n3,z\n", &["line 3", "quote"]),
        ("a,b\n1,\"x\n2,\"y\"\n3,z\n", &["line 2", "quote"]),
        ("Title\na,b,a\n1,2,3\n", &["line 2", "columns 1 and 3", "\"a\""]),
        ("", &["empty"]),
        ("\n,,\n", &["empty"]),
        ("PK\x03\x04 sheet", &["workbook", "CSV"]),
    ];
    for (text, words) in cases {
        refuses(TableReader::new(), text, words);
    }
    let packed = gzip(lines("a\n", 9000, |row| row.to_string()));
    refuses(TableReader::new(), &packed[..packed.len() / 2], &["data.csv", "cannot read"]);
    assert_mentions(TableReader::new().read("absent.csv").unwrap_err(), &["absent.csv"]);
    assert_eq!(names(&read_with(TableReader::new().drop(["a"]), "a,b,a\n1,2,3\n").table), ["b"]);
}

#[test]
fn rows_that_may_not_be_data_are_pointed_out() {
    let sums = "shop,n\nx,1\ny,2\nTotal,3\n";
    for reader in [TableReader::new(), TableReader::new().drop(["shop"])] {
        refuses(reader, sums, &["line 4", "totals", "--categorical \"shop\""]);
    }
    let named = read_with(TableReader::new().categorical(["shop"]), sums);
    assert_mentions(notes(&named), &["line 4", "totals"]);
    let scored = read_with(TableReader::new().schema(named.table.schema().clone()), sums);
    assert_eq!(scored.table.rows(), 3);
    assert_eq!(notes(&read("sex,n\nf,1\nTotal,1\nf,2\nTotal,2\n")), "");
    assert_mentions(notes(&read("shop,n\n,-\nx,1\ny,2\n")), &["below the header", "dashes"]);
}

#[test]
fn blocks_end_between_rows_whatever_the_quotes_hold() {
    let text = |row: usize| format!("{}\n,\"{}", "x".repeat(row % 97), row % 5);
    let row = |row| format!("{row},\"{}\",5\" disk", text(row).replace('"', "\"\""));
    let file = Folder::new();
    let path = file.file("data.csv", lines("n,text,size\n", 20_000, row));
    for threads in [1, 3] {
        let loaded = on_threads(threads, || TableReader::new().keep(["text"]).read(&path)).unwrap();
        assert!(loaded.table.values(0).iter().copied().eq((0..20_000).map(|row| row as f32)));
        assert!(loaded.kept[0].iter().eq((0..20_000).map(text)));
        assert_eq!(loaded.origin.locate(19_999).line, Some(40_000));
    }
}

#[test]
fn rows_longer_than_a_block_and_long_runs_of_empty_rows() {
    let (long, empty) = ("y".repeat(700_000), ",\n".repeat(150_000));
    let table = read(format!("a,b\n1,{long}\n{empty}2,z\n{empty}")).table;
    assert_eq!((table.rows(), table.values(0)[150_001]), (150_002, 2.0));
}
