//! Collections, read by name or as a matrix.

use boskage_tensor_io::{Compression, Matrix, TensorFile, Value, npy, npz, read_matrix};
use ndarray::{Ix2, array};

use crate::samples::{assert_refused, fixture, open, tensor_pickle, torch_file};

#[test]
fn a_checkpoint_keeps_its_order_and_its_plain_values() {
    for name in ["checkpoint.pt", "legacy.pt", "protocol5.pt"] {
        let file = open(name);
        let names: Vec<_> = file.entries().iter().map(|entry| entry.name()).collect();
        assert_eq!(names[..3], ["model.weight", "model.bias", "views.whole"]);
        let values = [
            ("epoch", Value::Int(3)),
            ("seed", Value::Int(-(1 << 70))),
            ("loss", Value::Float(0.25)),
            ("note", Value::Text("naïve".into())),
            ("unset", Value::None),
        ];
        assert_eq!(file.values(), values.map(|(name, value)| (name.to_owned(), value)));
        assert_refused(file.read("weight"), "no tensor named \"weight\"; the file holds \"model.w");
    }
    assert_eq!(open("weights.safetensors").values(), [("format".into(), Value::Text("pt".into()))]);
}

#[test]
fn numpy_scalars_are_values() {
    let file = open("scalars.pt");
    let values = [
        ("miou", Value::Float(0.75)),
        ("loss", Value::Float(0.5)),
        ("rate", Value::Float(-0.25)),
        ("step", Value::Int(-7)),
        ("seed", Value::Int(u64::MAX.into())),
        ("best", Value::Bool(true)),
        ("names.3", Value::Text("naïve".into())),
    ];
    assert_eq!(file.values(), values.map(|(name, value)| (name.to_owned(), value)));
    assert_eq!(file.read_all().unwrap().len(), 1);
}

#[test]
fn a_prefix_picks_a_part_and_leaves_unreadable_objects_behind() {
    let names = |file: &TensorFile| {
        Vec::from_iter(file.read_all().unwrap().into_iter().map(|(name, _)| name))
    };
    let model = open("checkpoint.pt").keep_prefix("model.").unwrap();
    assert_eq!(names(&model), ["model.weight", "model.bias"]);
    assert_eq!(model.values(), []);
    let bias = model.read("model.bias").unwrap();
    let model = model.strip_prefix("model.").unwrap();
    assert_eq!(names(&model), ["weight", "bias"]);
    assert_eq!(model.read("bias").unwrap().bytes(), bias.bytes());

    assert_eq!(names(&open("refused_objects.pt").keep_prefix("go").unwrap()), ["good"]);
    assert_eq!(open("weights.safetensors").keep_prefix("w").unwrap().values().len(), 1);
    assert_refused(
        open("checkpoint.pt").keep_prefix("net."),
        "starts with \"net.\"; the file holds",
    );
}

#[test]
fn other_objects_are_named_and_leave_the_tensors_readable() {
    let file = open("refused_objects.pt");
    assert_eq!(file.read("good").unwrap().to_vec::<f32>().unwrap(), [1.0, 1.0]);
    assert_refused(file.read_all(), "\"args\": the Python object argparse.Namespace");
    assert_refused(file.read("sparse"), "a sparse tensor");
    assert_refused(file.read("complex"), "ComplexFloatStorage");
    assert_refused(file.read("meta"), "a meta tensor");
    assert_refused(file.read("negated"), "negated");

    let file = open("refused_strings.npz");
    assert_eq!(*file.read("x").unwrap().shape(), [2, 3]);
    assert_refused(file.read("names"), "the string type '<U2'");
}

#[test]
fn a_big_endian_torch_file_is_swapped() {
    let file = TensorFile::from_bytes(torch_file(&tensor_pickle(1, &[2], &[2]), "big")).unwrap();
    assert_eq!(file.read("").unwrap().to_vec::<i16>().unwrap(), [0x0203, 0x0607]);
}

#[test]
fn keys_that_spell_one_name_both_stay_reachable() {
    let [first, second] = [0, 1].map(|offset| tensor_pickle(offset, &[], &[]));
    let body = [b"}(U\x03a.b", &first[..], b"U\x01a}U\x01b", &second, b"su"].concat();
    let file = TensorFile::from_bytes(torch_file(&body, "big")).unwrap();
    let read = |name| file.read(name).unwrap().to_vec::<i16>().unwrap();
    assert_eq!([read("a.b"), read("a.b~1")], [[0x0001], [0x0203]]);
}

#[test]
fn our_stored_members_are_viewed_in_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let (path, matrix) = (folder.path().join("a.npz"), array![[1.0, 2.0f64]]);
    npz::write(&path, [("odd", &matrix), ("length", &matrix)], Compression::Stored).unwrap();
    let file = TensorFile::open(&path).unwrap();
    for name in ["odd", "length"] {
        let (once, again) = (file.map(name).unwrap(), file.map(name).unwrap());
        assert_eq!(once.view::<f64, Ix2>().unwrap(), matrix);
        assert_eq!(once.bytes().as_ptr(), again.bytes().as_ptr());
    }
    let twice = npz::write(&path, [("a", &matrix), ("a", &matrix)], Compression::Stored);
    assert_refused(twice, "two tensors are named \"a\"");
}

#[test]
fn every_format_opens_as_the_same_matrix() {
    for name in ["matrix.npy", "fortran_big.npy", "matrix.pt"] {
        let Matrix::Dense(dense) = read_matrix(fixture(name)).unwrap() else { panic!("{name}") };
        assert_eq!(dense.view(), array![[1., 0., 4.], [0., 5., 3.]]);
    }
    for name in ["csc.npz", "coo.npz", "csr_repeats.npz"] {
        let Matrix::Sparse(sparse) = read_matrix(fixture(name)).unwrap() else { panic!("{name}") };
        assert_eq!(sparse.view().row(0), (&[0, 2][..], &[1., 4.][..]), "{name}");
        assert_eq!(sparse.view().row(1), (&[1, 2][..], &[5., 3.][..]), "{name}");
    }
    assert_refused(read_matrix(fixture("stored.npz")), "the file holds \"x\", \"y\"");
}

#[test]
fn a_vector_is_a_column_and_other_ranks_and_huge_values_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    npy::write(&path, vec![true, false]).unwrap();
    let Matrix::Dense(dense) = read_matrix(&path).unwrap() else { panic!() };
    assert_eq!(dense.view(), array![[1.0], [0.0]]);
    npy::write(&path, array![[[1u8]]]).unwrap();
    assert_refused(read_matrix(&path), "a.npy: expected a vector, or a matrix");
    npy::write(&path, ndarray::Array2::<u8>::zeros((0, 1 << 30))).unwrap();
    assert_refused(read_matrix(&path), "empty matrix");
    npy::write(&path, array![[0.1, 1e300]]).unwrap();
    assert_refused(read_matrix(&path), "1e300 at index [0, 1] does not fit float32");
}
