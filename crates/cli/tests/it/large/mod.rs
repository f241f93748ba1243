//! `--memory-limit` and `--checkpoint`.

#[cfg(target_os = "linux")]
mod faults;
#[cfg(target_os = "linux")]
mod resident;

use std::fs;
use std::io::Write;
use std::time::Duration;

use boskage_tensor_core::random::Key;
use boskage_tensor_io::npy;
use ndarray::{Array2, Axis};

use crate::sandbox::Sandbox;

/// With `x.npy` and `y.npy`, and the first rows of both as `rank.libsvm`.
fn with_arrays(rows: usize, columns: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let x = Array2::from_shape_fn((rows, columns), |(row, column)| {
        Key::new(column as u64).unit(row as u64) as f32
    });
    let y = x.map_axis(Axis(1), |row| (3.0 * row[0] * row[1]).floor());
    sandbox.write_array("x.npy", &x);
    sandbox.write_array("y.npy", &y);
    let line = |row: usize| {
        let stored = x.row(row).into_iter().enumerate().filter(|(_, value)| **value > 0.5);
        let entries: String = stored.map(|(at, value)| format!(" {at}:{value}")).collect();
        format!("{} qid:{}{entries}\n", y[row], row / 20)
    };
    sandbox.write("rank.libsvm", (0..400).map(line).collect::<String>());
    sandbox
}

/// The limit that a refusal names.
#[track_caller]
fn named_limit(sandbox: &Sandbox, arguments: &str, megabytes: usize) -> usize {
    let refusal =
        sandbox.exits(1, &format!("train {arguments} --memory-limit {megabytes}MB")).stderr;
    let (before, _) = refusal.split_once(" MB would do").expect(&refusal);
    before.rsplit(' ').next().unwrap().parse().unwrap()
}

#[track_caller]
fn assert_same_under_a_limit(sandbox: &Sandbox, arguments: &str) {
    let least = named_limit(sandbox, arguments, 1);
    let train = |more: &str| {
        let summary = sandbox.json(&format!("train {arguments} {more} -o m.bsk"));
        (sandbox.bytes("m.bsk"), summary["validation"].clone())
    };
    assert!(train("") == train(&format!("--memory-limit {least}MB --cache-dir .")), "{arguments}");
}

#[test]
fn a_limit_changes_no_model_and_leaves_no_file() {
    let loans = Sandbox::with_loans();
    let table = "loans.csv --label repaid --drop id --rounds 6";
    assert_same_under_a_limit(&loans, &format!("{table} --early-stopping 2 --weight years"));
    assert_same_under_a_limit(&loans, &format!("{table} --valid 0.3 --time id"));
    assert_same_under_a_limit(&loans, &format!("{table} --valid new.csv"));
    fs::rename(loans.path("m.bsk"), loans.path("first.bsk")).unwrap();
    assert_same_under_a_limit(&loans, "new.csv --continue-from first.bsk --rounds 2");
    assert_eq!(loans.files(), ["first.bsk", "loans.csv", "m.bsk", "new.csv"]);

    let arrays = with_arrays(500, 5);
    for arguments in [
        "x.npy --labels y.npy --rounds 3 --set objective=multi:softprob",
        "x.npy --label 4 --drop 2 --rounds 3 --valid 0.2",
        "rank.libsvm --set objective=rank:ndcg --rounds 3 --valid 0.2",
    ] {
        assert_same_under_a_limit(&arrays, arguments);
    }
}

#[test]
fn every_kind_of_file_streams_to_the_model_of_memory() {
    // More rows than cuts are sampled from.
    let sandbox = with_arrays(34_000, 3);
    let x: Array2<f32> = npy::read(sandbox.path("x.npy")).unwrap().to_array().unwrap();
    let lines =
        |line: fn(&[f32]) -> String| String::from_iter(x.as_slice().unwrap().chunks(3).map(line));
    let text =
        lines(|row| format!("{},{},town {}\n", row[0] + row[2], row[1], (row[2] * 9.0) as u8));
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    write!(packed, "y,x,town\n{text}").unwrap();
    sandbox.write("t.csv.gz", packed.finish().unwrap());
    sandbox.write(
        "t.libsvm",
        lines(|row| format!("{} {}:{}\n", row[0], (row[0] * 50.0) as u8, row[1])),
    );
    write_in_fortran_order(&sandbox, &x);
    let mut inputs = vec!["t.csv.gz --label y", "t.libsvm", "fortran.npy --labels y.npy"];
    if cfg!(feature = "parquet") {
        write_parquet(&sandbox, &x);
        inputs.push("t.parquet --labels y.npy");
    }
    for input in inputs {
        assert_same_under_a_limit(&sandbox, &format!("{input} --rounds 2"));
    }

    // Plain text of this size is scored whole, and compressed text in batches.
    sandbox.write("t.csv", format!("y,x,town\n{text}"));
    sandbox.ok("train t.csv --label y --preset xgboost --rounds 2 -o town.bsk");
    sandbox.ok("predict town.bsk t.csv --keep town -o whole.csv");
    sandbox.ok("predict town.bsk t.csv.gz --keep town -o batches.csv");
    assert!(sandbox.read("whole.csv") == sandbox.read("batches.csv"));
}

#[test]
fn eval_streams_groups_that_are_together_to_the_scores_of_those_that_are_not() {
    let sandbox = with_arrays(400, 5);
    sandbox.ok("train rank.libsvm --set objective=rank:ndcg --rounds 1 --set max_depth=1 -o m.bsk");
    let text = sandbox.read("rank.libsvm");
    let mut lines = Vec::from_iter(text.lines());
    // The first query's last row goes to the end, so no query's rows change their order.
    lines[19..].rotate_left(1);
    sandbox.write("apart.libsvm", lines.join("\n"));
    let eval = |file| sandbox.json(&format!("eval m.bsk {file} --metric ndcg,ndcg@3"));
    assert_eq!(eval("rank.libsvm"), eval("apart.libsvm"));
}

/// The transpose has the same bytes, so only the header differs.
fn write_in_fortran_order(sandbox: &Sandbox, x: &Array2<f32>) {
    let mut bytes = Vec::new();
    npy::write_to(&mut bytes, x.t().mapv(f64::from)).unwrap();
    let end = bytes.iter().position(|&byte| byte == b'\n').unwrap();
    let (rows, columns) = x.dim();
    let header =
        format!("{{'descr': '<f8', 'fortran_order': True, 'shape': ({rows}, {columns}), }}");
    bytes[10..end].copy_from_slice(format!("{header:0$}", end - 10).as_bytes());
    sandbox.write("fortran.npy", bytes);
}

/// As `t.parquet`, in several row groups.
fn write_parquet(sandbox: &Sandbox, x: &Array2<f32>) {
    use parquet::data_type::FloatType;
    use parquet::file::writer::SerializedFileWriter;

    let fields: String =
        (0..x.ncols()).map(|column| format!("required float c{column};")).collect();
    let schema = parquet::schema::parser::parse_message_type(&format!("message m {{ {fields} }}"));
    let file = fs::File::create(sandbox.path("t.parquet")).unwrap();
    let mut file =
        SerializedFileWriter::new(file, schema.unwrap().into(), Default::default()).unwrap();
    for rows in x.axis_chunks_iter(Axis(0), 15_000) {
        let mut group = file.next_row_group().unwrap();
        for values in rows.columns() {
            let mut column = group.next_column().unwrap().unwrap();
            column.typed::<FloatType>().write_batch(&values.to_vec(), None, None).unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    file.close().unwrap();
}

#[test]
fn a_killed_run_resumes_to_the_same_file_and_harms_no_model() {
    let sandbox = with_arrays(5000, 8);
    let train = "train x.npy --labels y.npy --rounds 200 --set subsample=0.8";
    sandbox.ok(&format!("{train} -o unbroken.bsk"));
    sandbox.write("m.bsk", "the old model");
    let resumable = format!("{train} -o m.bsk --checkpoint rounds");
    let recorded = || fs::metadata(sandbox.path("rounds")).map_or(0, |file| file.len());
    for limit in ["", "--memory-limit 1GB"] {
        let before = recorded();
        let mut child = sandbox.command(&format!("{resumable} {limit}")).spawn().unwrap();
        while recorded() < before + 5000 {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(1));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(sandbox.read("m.bsk"), "the old model");
    }
    sandbox
        .refuses(&format!("{resumable} --set eta=0.7"), &["checkpoint", "other rows or settings"]);
    sandbox.notes(&resumable, "resumed");
    assert!(sandbox.bytes("m.bsk") == sandbox.bytes("unbroken.bsk"));
    assert!(!sandbox.path("rounds").exists());
}

#[test]
fn what_cannot_work_is_refused() {
    let sandbox = Sandbox::with_loans();
    let train = "train loans.csv --label repaid";
    sandbox.exits(2, &format!("{train} --memory-limit 200"));
    sandbox.refuses(&format!("{train} --memory-limit 1GB --cache-dir gone"), &["no folder gone"]);
    sandbox.refuses(&format!("{train} --memory-limit 1GB --group town"), &["line", "adjacent"]);
    sandbox.refuses(&format!("{train} -o m.bsk --checkpoint ./m.bsk"), &["different files"]);
    sandbox.refuses(&format!("{train} -o m.bsk --checkpoint new.csv"), &["not a checkpoint"]);
}
