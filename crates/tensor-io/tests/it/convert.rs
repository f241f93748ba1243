use std::collections::BTreeMap;
use std::fs;
use std::io::Cursor;

use boskage_tensor_io::{Conversion, DType, F8E4M3, Format, Tensor, TensorFile, npy, safetensors};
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

#[test]
fn a_cast_to_short_floats_leaves_integer_buffers_alone() {
    let file = open("checkpoint.pt");
    let types = |conversion: Conversion<'_>, names: &[&str]| {
        let mut bytes = Cursor::new(Vec::new());
        conversion.write_to(&mut bytes, Format::Safetensors).unwrap();
        let written = TensorFile::from_bytes(bytes.into_inner()).unwrap();
        Vec::from_iter(names.iter().map(|name| written.map(name).unwrap().dtype()))
    };
    let (all, names) = (Conversion::new(&file), ["model.weight", "views.whole", "state.0.0"]);
    for short in [DType::F16, DType::BF16, DType::F8E4M3] {
        assert_eq!(types(all.dtype(short), &names), [short, DType::I16, DType::Bool]);
    }
    assert_eq!(types(all.dtype(DType::F32), &names), [DType::F32; 3]);
    assert_eq!(types(all.pick("views.whole").dtype(DType::F16), &["views.whole"]), [DType::F16]);
}

#[test]
fn eight_bit_floats_round_to_even_and_refuse_to_overflow() {
    let cast = |value: f32, to| {
        let short = Tensor::from_vec(&[], vec![value]).unwrap().cast_rounding(to).ok()?;
        Some(short.cast(DType::F32).unwrap().to_vec::<f32>().unwrap()[0])
    };
    let values = [17.0, -19.0, 464.0, 465.0, f32::INFINITY];
    assert_eq!(
        values.map(|v| cast(v, DType::F8E4M3)),
        [Some(16.0), Some(-20.0), Some(448.0), None, None]
    );
    let values = [9.0, 61439.0, 61440.0, f32::INFINITY];
    assert_eq!(
        values.map(|v| cast(v, DType::F8E5M2)),
        [Some(8.0), Some(57344.0), None, Some(f32::INFINITY)]
    );
    assert_refused(npy::write_to(Vec::new(), vec![F8E4M3::from_f32(1.0)]), "no 8-bit floats");
}
