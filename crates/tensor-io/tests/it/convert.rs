use std::collections::BTreeMap;
use std::fs;

use boskage_tensor_io::{Conversion, DType, Format, TensorFile, npy, safetensors};
use ndarray::{Ix2, array};

use crate::samples::{assert_refused, fixture, names_in, open};

#[test]
fn a_file_converts_onto_itself() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    fs::write(&path, fs::read(fixture("fortran_big.npy")).unwrap()).unwrap();
    let file = TensorFile::open(&path).unwrap();
    Conversion::new(&file).dtype(DType::I64).write(&path, Format::Npy).unwrap();
    assert_eq!(fs::read(&path).unwrap(), fs::read(fixture("matrix.npy")).unwrap());
    assert_eq!(file.map("").unwrap().to_vec::<f32>().unwrap(), [1., 0., 4., 0., 5., 3.]);
}

#[test]
fn one_tensor_is_picked_and_a_failure_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let (path, file) = (folder.path().join("a"), open("checkpoint.pt"));
    let all = Conversion::new(&file);
    all.pick("views.sliced").write(&path, Format::Npy).unwrap();
    assert_refused(all.write(&path, Format::Npy), "one tensor is needed");
    assert_refused(all.write(&path, Format::Npz), "\"parameter\": NumPy has no bfloat16");
    let narrowed = all.pick("parameter").dtype(DType::I8).write(&path, Format::Torch);
    assert_refused(narrowed, "checkpoint.pt: \"parameter\": the value 1.5 at index [0]");
    assert_refused(Conversion::new(&open("csc.npz")).write(&path, Format::Npz), "sparse matrix");
    assert_eq!(npy::read(&path).unwrap().to_vec::<i16>().unwrap(), [13, 15, 21, 23]);
    assert_eq!(names_in(folder.path()), ["a"]);

    all.pick("parameter")
        .dtype(DType::F32)
        .vectors_as_columns(true)
        .write(&path, Format::Torch)
        .unwrap();
    let bare = TensorFile::open(&path).unwrap().read("").unwrap();
    assert_eq!(bare.view::<f32, Ix2>().unwrap(), array![[1.5], [-2.0]]);
}

#[test]
fn safetensors_keep_their_metadata_and_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let (first, second) = (folder.path().join("first"), folder.path().join("second"));
    let metadata: BTreeMap<_, _> = (0..20).map(|i| (format!("key{i}"), i.to_string())).collect();
    safetensors::write(&first, [("a", vec![1u8]), ("b", vec![2u8, 3])], &metadata).unwrap();
    let file = TensorFile::open(&first).unwrap();
    Conversion::new(&file).write(&second, Format::Safetensors).unwrap();
    assert_eq!(fs::read(first).unwrap(), fs::read(second).unwrap());
    assert_eq!(Conversion::new(&file).left_out(Format::Safetensors), []);
    assert_eq!(Conversion::new(&file).left_out(Format::Npz).len(), 20);
}
