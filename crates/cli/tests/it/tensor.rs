use std::collections::HashSet;
use std::fs;
use std::path::Path;

use boskage_tensor_core::Csr;
use boskage_tensor_io::{Compression, Tensor, TensorFile, npy, npz};
use serde_json::json;

use crate::sandbox::Sandbox;

/// A sandbox with files that NumPy and torch wrote.
fn sandbox_with(names: &[&str]) -> Sandbox {
    let (sandbox, crates) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    for name in names {
        sandbox.write(name, fs::read(crates.join("tensor-io/tests/fixtures").join(name)).unwrap());
    }
    sandbox
}

#[test]
fn info_lists_tensors_and_values() {
    let sandbox = sandbox_with(&["weights.safetensors", "checkpoint.pt", "csc.npz"]);
    let table = "\
safetensors file, 2 tensors
name  type      shape   order  bytes
b     bfloat16  (3,)    C          6
w     int64     (2, 3)  C         48
format = pt
";
    assert_eq!(sandbox.ok("tensor info weights.safetensors").stdout, table);
    sandbox.prints("tensor info csc.npz", "csc matrix of shape (2, 3)");
    let report = sandbox.json("tensor info checkpoint.pt");
    let transposed = json!({
        "name": "views.transposed", "dtype": "int16", "shape": [2, 2, 3, 2],
        "strides": [1, 2, 4, 12], "order": "Fortran", "bytes": 48,
    });
    assert_eq!((&report["tensors"][4], &report["values"]["epoch"]), (&transposed, &json!(3)));
}

#[test]
fn an_object_that_is_no_tensor_is_named_and_the_rest_can_be_picked() {
    let sandbox = sandbox_with(&["refused_objects.pt"]);
    sandbox.refuses("tensor info refused_objects.pt", &["\"args\"", "argparse.Namespace"]);
    sandbox.refuses("tensor convert refused_objects.pt a.npz", &["argparse.Namespace"]);
    sandbox.ok("tensor convert refused_objects.pt a.npy --name good --feature");
    assert_eq!(*npy::read(sandbox.path("a.npy")).unwrap().shape(), [2, 1]);
}

#[test]
fn a_prefix_picks_a_part_of_a_checkpoint() {
    let sandbox = sandbox_with(&["checkpoint.pt"]);
    for (flag, name) in [("", "model.weight"), (" --strip", "weight")] {
        sandbox.ok(&format!("tensor convert checkpoint.pt a.pt --prefix model.{flag}"));
        let tensors = sandbox.json("tensor info a.pt")["tensors"].take();
        assert_eq!((tensors.as_array().unwrap().len(), &tensors[0]["name"]), (2, &json!(name)));
    }
    sandbox.refuses("tensor convert a.pt a.pt --prefix bias", &["another file"]);
}

#[test]
fn converting_through_every_format_and_in_place_gives_numpys_bytes() {
    let sandbox = sandbox_with(&["fortran_big.npy", "matrix.npy"]);
    sandbox.ok("tensor convert fortran_big.npy fortran_big.npy");
    sandbox.ok("tensor convert fortran_big.npy a.pt --dtype i64");
    sandbox.ok("tensor convert a.pt a.npz --compress");
    sandbox.ok("tensor convert a.npz a.safetensors");
    sandbox.ok("tensor convert a.safetensors a.npy");
    assert_eq!(sandbox.bytes("a.npy"), sandbox.bytes("matrix.npy"));
}

#[test]
fn convert_names_the_fix_and_loses_nothing_in_silence() {
    let sandbox = sandbox_with(&["checkpoint.pt"]);
    sandbox.refuses("tensor convert checkpoint.pt a.npy", &["model.weight", "--name"]);
    sandbox.refuses("tensor convert checkpoint.pt a.npy --name bias", &["model.bias"]);
    sandbox.refuses("tensor convert checkpoint.pt a.npy --name parameter", &["--dtype float32"]);
    sandbox.refuses("tensor convert checkpoint.pt a.npz --prefix decoder.", &["model.weight"]);
    sandbox.refuses("tensor convert checkpoint.pt a.csv", &["a.csv", ".safetensors"]);
    sandbox.refuses("tensor convert checkpoint.pt ./checkpoint.pt", &["another file"]);
    sandbox
        .refuses("tensor convert checkpoint.pt a.pt --expansion-limit 0", &["--expansion-limit"]);
    sandbox.notes("tensor convert checkpoint.pt a.safetensors", "\"epoch\" and 4 more");
    assert_eq!(TensorFile::open(sandbox.path("a.safetensors")).unwrap().entries().len(), 13);
}

#[test]
fn train_and_predict_take_every_format_alike() {
    let sandbox = Sandbox::new();
    let cells: Vec<i16> = (0..600).map(|cell| cell * 37 % 101 % 4).collect();
    let labels: Vec<f64> = cells.chunks(3).map(|row| f64::from(3 * row[0] - row[2])).collect();
    sandbox.write_array("x.npy", Tensor::from_vec(&[200, 3], cells.clone()).unwrap());
    sandbox.write_array("y.npy", labels);
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in cells.chunks(3) {
        for (column, &cell) in (0..).zip(row).filter(|&(_, &cell)| cell != 0) {
            columns.push(column);
            values.push(f32::from(cell));
        }
        offsets.push(values.len());
    }
    let sparse = Csr::new(offsets, columns, values, 3).unwrap();
    npz::write_sparse(sandbox.path("sparse.npz"), sparse.view(), Compression::Deflated).unwrap();

    let scores = |x: &str, y: &str| {
        sandbox.ok(&format!("train {x} --labels {y} --rounds 5 -o m.bsk"));
        sandbox.ok(&format!("predict m.bsk {x}")).stdout
    };
    let expected = scores("x.npy", "y.npy");
    assert!(expected.lines().collect::<HashSet<_>>().len() > 4, "{expected}");
    for extension in ["npz", "pt", "safetensors"] {
        sandbox.ok(&format!("tensor convert x.npy x.{extension} --dtype float32"));
        sandbox.ok(&format!("tensor convert y.npy y.{extension}"));
        assert_eq!(scores(&format!("x.{extension}"), &format!("y.{extension}")), expected);
    }
    assert_eq!(scores("sparse.npz", "y.npy"), expected);
}
