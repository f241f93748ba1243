//! What we read and write, against what real NumPy, SciPy, torch and safetensors read.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use boskage_tensor_io::{
    Compression, Conversion, DType, Format, Tensor, TensorFile, npy, npz, read_matrix,
};

use crate::samples::{assert_refused, fixture, names_in};

/// The summary of each tensor, by name.
type Contents = BTreeMap<String, String>;

fn variable(name: &str) -> PathBuf {
    std::env::var_os(name).unwrap_or_else(|| panic!("set {name}")).into()
}

fn peer(task: &str, folder: &Path) -> BTreeMap<String, Contents> {
    let mut command = Command::new(variable("BOSKAGE_TORCH_PYTHON"));
    let output = command.arg(fixture("../peer.py")).arg(task).arg(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn summary(tensor: &Tensor) -> String {
    let flat = tensor.to_c_order().unwrap();
    let hex: String = flat.bytes().iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{} {} {hex}", tensor.dtype(), tensor.shape())
}

fn contents(path: &Path) -> Contents {
    let file = TensorFile::open(path).unwrap();
    if file.sparse_format().is_some() {
        let matrix = file.read_sparse().unwrap();
        let (rows, width) = (matrix.view().rows(), matrix.view().columns());
        let mut dense = vec![0.0; rows * width];
        for row in 0..rows {
            let (columns, values) = matrix.view().row(row);
            columns.iter().zip(values).for_each(|(&at, &v)| dense[row * width + at as usize] = v);
        }
        return [("dense".into(), summary(&Tensor::from_vec(&[rows, width], dense).unwrap()))]
            .into();
    }
    let describe = |(name, tensor): (String, Tensor)| {
        assert_eq!(summary(&file.map(&name).unwrap()), summary(&tensor), "{path:?} {name}");
        (name, summary(&tensor))
    };
    file.read_all().unwrap().into_iter().map(describe).collect()
}

#[track_caller]
fn assert_all_read_alike(folder: &Path, expected: &BTreeMap<String, Contents>, at_least: usize) {
    assert!(expected.len() >= at_least, "only {} files", expected.len());
    for (name, expected) in expected {
        assert_eq!(&contents(&folder.join(name)), expected, "{name}");
    }
}

#[test]
fn fixtures_read_as_their_writers_read_them() {
    let expected = serde_json::from_slice(&fs::read(fixture("expected.json")).unwrap()).unwrap();
    assert_all_read_alike(&fixture(""), &expected, 12);
}

#[test]
#[ignore = "needs BOSKAGE_TORCH_PYTHON and BOSKAGE_TEST_DATA"]
fn other_projects_files_read_as_numpy_and_torch_read_them() {
    let folder = variable("BOSKAGE_TEST_DATA").join("tensors");
    let mut expected = peer("describe", &folder);
    for (name, words) in [
        ("npyz/structured.npy", "the structured type [["),
        ("ndarray-npy/example_c64_little_endian_standard.npy", "the complex type '<c16'"),
    ] {
        expected.remove(name).unwrap();
        assert_refused(read_matrix(folder.join(name)), words);
    }
    assert_all_read_alike(&folder, &expected, 33);
}

#[test]
#[ignore = "needs BOSKAGE_TORCH_PYTHON"]
fn every_type_and_layout_goes_there_and_back() {
    let (theirs, ours) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let originals = peer("variety", theirs.path());
    assert_all_read_alike(theirs.path(), &originals, 160);

    let mut expected = BTreeMap::new();
    let mut convert = |from: &str, to: &str, compression| {
        let file = TensorFile::open(theirs.path().join(from)).unwrap();
        let conversion = Conversion::new(&file).compression(compression);
        conversion.write(ours.path().join(to), Format::from_path(to).unwrap()).unwrap();
        expected.insert(to.to_owned(), originals[from].clone());
    };
    for (from, to) in [
        ("protocol2.pt", "views.pt"),
        ("protocol4_legacy.pt", "views.safetensors"),
        ("types.safetensors", "types.pt"),
        ("stored.npz", "arrays.safetensors"),
        ("deflated.npz", "stored.npz"),
        ("nothing.npz", "nothing.pt"),
        ("nothing.npz", "nothing.npz"),
        ("bare.pt", "bare.pt"),
        ("bare.pt", "bare.npy"),
        ("u2_scalar_v2.npy", "scalar.pt"),
        ("f4_empty_v1.npy", "empty.pt"),
    ] {
        convert(from, to, Compression::Stored);
    }
    convert("stored.npz", "deflated.npz", Compression::Deflated);
    for name in names_in(theirs.path()).iter().filter(|name| name.ends_with("_v2.npy")) {
        convert(name, name, Compression::Stored);
    }
    let sparse = TensorFile::open(theirs.path().join("csc.npz")).unwrap().read_sparse().unwrap();
    npz::write_sparse(ours.path().join("csr.npz"), sparse.view(), Compression::Deflated).unwrap();
    expected.insert("csr.npz".into(), originals["csc.npz"].clone());
    let mut rows = npy::Appender::create(ours.path().join("rows.npy"), DType::U8, &[1]).unwrap();
    (1..=2u8).for_each(|row| rows.append(ndarray::array![[row]]).unwrap());
    rows.finish().unwrap();
    expected.insert("rows.npy".into(), [(String::new(), "uint8 (2, 1) 0102".into())].into());
    assert_eq!(peer("check-ours", ours.path()), expected);

    // NumPy's own files come back byte for byte.
    for name in originals.keys().filter(|name| name.ends_with("_v1.npy") && !name.contains("_f_")) {
        let mut written = Vec::new();
        npy::write_to(&mut written, npy::read(theirs.path().join(name)).unwrap()).unwrap();
        assert_eq!(written, fs::read(theirs.path().join(name)).unwrap(), "{name}");
    }
}

#[test]
#[ignore = "needs BOSKAGE_TORCH_PYTHON"]
fn eight_bit_floats_cast_as_torch_casts_them() {
    let folder = tempfile::tempdir().unwrap();
    peer("float8", folder.path());
    for dtype in [DType::F8E4M3, DType::F8E5M2] {
        let file = TensorFile::open(folder.path().join(format!("{dtype}.pt"))).unwrap();
        let read = |name| file.read(name).unwrap();
        let shown = |floats: Tensor| format!("{:?}", floats.to_vec::<f32>().unwrap());
        assert_eq!(shown(read("codes").cast(DType::F32).unwrap()), shown(read("values")));
        let (ours, theirs) = (read("floats").cast_rounding(dtype).unwrap(), read("rounded"));
        assert!(theirs.bytes().len() > 100_000 && ours.bytes() == theirs.bytes(), "{dtype}");
    }
}

#[test]
#[ignore = "needs BOSKAGE_TORCH_PYTHON and BOSKAGE_DOWNLOADS"]
fn a_published_bert_casts_and_comes_back_from_shards_as_in_torch() {
    let folder = tempfile::tempdir().unwrap();
    peer("model", folder.path());
    let open = |name: &str| TensorFile::open(folder.path().join(name)).unwrap();
    let assert_same = |ours: &TensorFile, theirs: &TensorFile| {
        assert_eq!((ours.entries().len(), theirs.entries().len()), (104, 104));
        for (name, ours) in ours.read_all().unwrap() {
            let theirs = theirs.map(&name).unwrap();
            assert_eq!((ours.dtype(), ours.shape()), (theirs.dtype(), theirs.shape()), "{name}");
            assert!(ours.bytes() == theirs.bytes(), "{name}");
        }
    };
    let path = variable("BOSKAGE_DOWNLOADS").join("all-MiniLM-L6-v2.safetensors");
    let (published, shards) =
        (TensorFile::open(path).unwrap(), open("pytorch_model.bin.index.json"));
    assert_same(&shards, &published);
    for (file, dtype) in [(&published, DType::BF16), (&shards, DType::F16)] {
        let conversion = Conversion::new(file).dtype(dtype);
        conversion.write(folder.path().join("ours"), Format::Safetensors).unwrap();
        assert_same(&open("ours"), &open(&format!("{dtype}.safetensors")));
    }
    let layer = published.strip_prefix("encoder.layer.5.").unwrap();
    assert_eq!(layer.entries().len(), 16);
    assert_eq!(*layer.map("output.dense.weight").unwrap().shape(), [384, 1536]);
}
