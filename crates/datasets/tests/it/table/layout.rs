//! Headers, separators, quotes and broken rows.

use super::*;

#[test]
fn a_header_is_told_from_data() {
    let cases: [(&str, &[&str], usize); 23] = [
        ("  a     b  y\n1.5  1200  0\n 33    45  1\n", &["a", "b", "y"], 2),
        (
            "18.0   8   307.0\t\"ford torino\"\n15.0   8   350.0\t\"buick\"\n",
            &["0", "1", "2", "3"],
            2,
        ),
        ("a b\n1 2\n3 4\n", &["a", "b"], 2),
        ("\"dose\" \"arm\"\n\"1\" 0.5 \"x y\"\n\"2\" 1 \"z\"\n", &["dose", "arm"], 2),
        ("mpg\tcyl\nMazda RX4\t21\t6\nValiant\t18\t6\n", &["mpg", "cyl"], 2),
        ("body weight\n12 kg\n15 kg\n", &["body weight"], 2),
        ("sold on\n9 Feb 2024\n1 Mar 2024\n", &["sold on"], 2),
        ("address\n12 Main St\n3 Elm Road\n", &["address"], 2),
        (
            "shape,side\np,a\nq,b\n\u{feff}shape,side\np,b\nSHAPE,\"side\"\nq,a\n",
            &["shape", "side"],
            4,
        ),
        ("shop,n\n----,--\nx,1\ny,2\n", &["shop", "n"], 2),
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
        ("x\n1\n\n2\n\"\"\n", &["x"], 4),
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
    let cases: [(&str, &[&str]); 12] = [
        ("a,b\np,x\nb,a\nx,p\n", &["line 3", "another order"]),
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
    assert_refused(TableReader::new().read("absent.csv"), &["absent.csv"]);
    assert_eq!(names(&read_with(TableReader::new().drop(["a"]), "a,b,a\n1,2,3\n").table), ["b"]);
}

#[test]
fn rows_that_may_not_be_data_are_pointed_out() {
    let sums = "shop,n\nx,1\ny,2\nTotal,3\n";
    for reader in [TableReader::new(), TableReader::new().drop(["shop"])] {
        refuses(reader, sums, &["line 4", "totals", "categorical=shop"]);
    }
    let named = read_with(TableReader::new().categorical(["shop"]), sums);
    assert_mentions(notes(&named), &["line 4", "totals"]);
    let scored = read_with(trained_like(&named.table), sums);
    assert_eq!(scored.table.rows(), 3);
    assert_eq!(notes(&read("sex,n\nf,1\nTotal,1\nf,2\nTotal,2\n")), "");
    assert_mentions(notes(&read("shop,n\n----,--\nx,1\n")), &["below the header", "dashes"]);
    assert_mentions(notes(&read("x,y\n1,2\nx,y\n3,4\n")), &["line 3", "repeats the header"]);
}

#[test]
fn lined_up_columns_and_row_names_leave_the_values_in_place() {
    let table = read("     x  town\n0  1.5  Oslo\n1   20    Ås\n").table;
    assert_eq!([cells(&table, "x"), cells(&table, "town")], ["1.5|20", "'Oslo'|'Ås'"]);
    let gaps = read_with(TableReader::new().separator(b' '), "a b c\n1  3\n4 5 6\n").table;
    assert_eq!(cells(&gaps, "b"), "_|5");
}

#[test]
fn a_blank_line_is_a_row_in_a_table_of_one_column() {
    for end in ["\n", "\r\n", "\r"] {
        let column = |text: &str| cells(&read(text.replace('|', end)).table, "x");
        assert_eq!(column("x||1||2||"), "_|1|_|2|_");
        assert_eq!(column("x|1|2|||"), "1|2");
        assert_eq!(column("x||1||2||3||4||5||"), "1|2|3|4|5");
        let cell = |row: usize| if row % 3 == 2 { String::new() } else { row.to_string() };
        let long = read(lines("x\n", 200_000, cell).replace('\n', end)).table;
        assert_eq!((long.rows(), long.values(0)[199_999]), (200_000, 199_999.0));
    }
}

#[test]
fn stray_quotes_do_not_swallow_rows() {
    let text = "n\tname\ty\n1\t\"open\t5\n2\tplain\t6\n3\tdisk 5\"\t7\n4\tlast\t8\n";
    refuses(TableReader::new(), text, &["line 2", "3 lines", "quote=none"]);
    let plain = read_with(TableReader::new().quotes(false), text).table;
    assert_eq!(cells(&plain, "name"), "'\"open'|'plain'|'disk 5\"'|'last'");
    assert_eq!(read_with(TableReader::new().quotes(true), text).table.rows(), 2);
    refuses(TableReader::new(), "n,name,y\n1,\"open,5\n2,5\",6\n3,a,7\n", &["2 lines"]);
    assert_eq!(read("n,address\n1,\"12 Main St\nSalem, OR\nUSA, Earth\"\n").table.rows(), 1);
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
