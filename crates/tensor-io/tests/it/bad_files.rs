//! Files that are cut short, lie about sizes, nest too deep or expand too far.

use std::fs;

use boskage_tensor_io::{Conversion, Format, TensorFile, npy, read_matrix, torch};
use zip::CompressionMethod::{Deflated, Stored};

use crate::samples::{
    assert_refused, fixture, npy_file, read_everything, tensor_pickle, torch_file, zip_file,
};

fn npy_of(descr: &str, shape: &str) -> Vec<u8> {
    npy_file(&format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}"), &[0; 16])
}

fn read_pickle(body: &[u8]) -> boskage_tensor_io::Result<()> {
    read_everything(torch_file(body, "little"))
}

#[test]
fn no_prefix_of_a_file_passes_for_one() {
    for name in ["matrix.npy", "deflated.npz", "matrix.pt", "legacy.pt", "weights.safetensors"] {
        let bytes = fs::read(fixture(name)).unwrap();
        for len in 0..bytes.len() {
            assert!(TensorFile::from_bytes(bytes[..len].to_vec()).is_err(), "{len} of {name}");
        }
    }
}

#[test]
fn files_of_other_kinds_are_named() {
    assert_refused(read_everything(vec![]), "an empty file");
    assert_refused(
        read_everything(b"version https://git-lfs.github.com/".to_vec()),
        "git lfs pull",
    );
    assert_refused(read_everything(b"\x80\x02cargparse\nNamespace\n)R.".to_vec()), "plain pickle");
    let script = zip_file(&[("m/data.pkl", b""), ("m/constants.pkl", b"")], Stored);
    assert_refused(read_everything(script), "TorchScript");
}

#[test]
fn npy_headers_cannot_claim_more_than_there_is() {
    let deep = format!("{}{}", "[".repeat(2000), "]".repeat(2000));
    for (file, words) in [
        (npy_of("'<f8'", "(1000000000000,)"), "needs 8000000000"),
        (npy_of("'<f8'", "(4294967296, 4294967296)"), "more elements than memory"),
        (npy_of("'<f8'", "(0, 2305843009213693952)"), "more elements than memory"),
        (npy_of("'<f8'", "(-1,)"), "not a tuple of lengths"),
        (npy_of("'<f8'", &format!("({})", "1,".repeat(65))), "65 axes"),
        (npy_of(&deep, "()"), "recursion limit"),
        (npy_of("'|O'", "(1,)"), "the pickled object type '|O'"),
        (npy_of("'<M8[ns]'", "(1,)"), "the date or time type '<M8[ns]'"),
        (b"\x93NUMPY\x02\0\xff\xff\xff\xff".to_vec(), "limit of 10000"),
        (b"\x93NUMPY\x04\0".to_vec(), "version 4.0"),
    ] {
        assert_refused(read_everything(file), words);
    }
}

#[test]
fn a_torch_view_stays_within_its_storage() {
    read_pickle(&tensor_pickle(1, &[3, 1], &[1, i64::MAX])).unwrap();
    read_pickle(&tensor_pickle(99, &[0], &[1])).unwrap();
    assert_refused(read_pickle(&tensor_pickle(2, &[3], &[1])), "should have 10 bytes, not 8");
    assert_refused(read_pickle(&tensor_pickle(i64::MAX, &[1], &[1])), "should have");
    assert_refused(read_pickle(&tensor_pickle(0, &[9], &[i64::MAX])), "strides");
    assert_refused(read_pickle(&tensor_pickle(3, &[2], &[-1])), "invalid");
    assert_refused(read_pickle(&tensor_pickle(0, &[2, 2], &[1])), "strides");
}

#[test]
fn a_pickled_call_is_named_and_not_run() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("made").display().to_string();
    let length = (path.len() as u32).to_le_bytes();
    let call = [b"cos\nmkdir\nX", &length[..], path.as_bytes(), b"\x85R"].concat();
    assert_refused(read_pickle(&call), "the Python object os.mkdir");
    assert!(!fs::exists(path).unwrap());
    let legacy_module = b"(U\x06modulecnet\nModel\nNNtQ)\x81}b";
    assert_refused(read_pickle(legacy_module), "the Python object net.Model");
}

#[test]
fn pickles_cannot_nest_or_multiply_without_bound() {
    let deep = [&b"N"[..], &[0x85; 100_000]].concat();
    assert_refused(read_pickle(&deep), "nesting");
    assert_refused(read_pickle(b"]2a"), "nesting");
    let doubling = [&b")"[..], &b"2\x86".repeat(60)].concat();
    assert_refused(read_pickle(&doubling), "once unshared");
    assert_refused(read_pickle(&[b"}", &doubling[..], b"Ns"].concat()), "once unshared");
    assert_refused(read_pickle(b"\x8e\xff\xff\xff\xff\xff\xff\xff\x7f"), "cut short");
}

#[test]
fn expansion_is_limited_for_one_tensor_and_for_all() {
    let broadcast = |len| tensor_pickle(0, &[len], &[0]);
    assert_refused(read_pickle(&broadcast(1 << 40)), "expand the file to 2199023255552 bytes");

    let four = [b"(", &broadcast(1 << 28)[..], b"222t"].concat();
    let file = TensorFile::from_bytes(torch_file(&four, "little")).unwrap();
    assert_eq!(*file.map("3").unwrap().shape(), [1 << 28]);
    let sink = std::io::Cursor::new(Vec::new());
    assert_refused(Conversion::new(&file).write_to(sink, Format::Torch), "expand");

    let pickle = zip_file(&[("a/data.pkl", &vec![b'N'; 17 << 20])], Deflated);
    assert_refused(read_everything(pickle), "the length of the pickle");

    let mut zeros = Vec::new();
    npy::write_to(&mut zeros, vec![0u8; 100_000]).unwrap();
    let file = TensorFile::from_bytes(zip_file(&[("a.npy", &zeros)], Deflated)).unwrap();
    file.read("a").unwrap();
    assert_refused(
        file.with_expansion_limit(50_000).read("a"),
        "past the expansion limit of 50000",
    );
}

#[test]
fn a_zip_member_cannot_lie_about_its_size_or_content() {
    let member = npy_of("'<f8'", "(2,)");
    for method in [Stored, Deflated] {
        let good = zip_file(&[("a.npy", &member)], method);
        let directory = good.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
        let patched = |field: usize| {
            let mut bytes = good.clone();
            bytes[directory + field..][..4].copy_from_slice(&(1u32 << 30).to_le_bytes());
            bytes
        };
        let (checksum, size) = (16, 24);
        assert_refused(read_everything(patched(size)), "cannot hold the 1073741824");
        assert_refused(
            read_everything(patched(checksum)),
            "\"a\": the file is damaged: its checksum",
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, patched(checksum)).unwrap();
        assert_refused(read_matrix(&file), "checksum");
    }
}

#[test]
fn a_torch_storage_is_checked_wherever_all_of_it_is_read() {
    // Large enough for its checksum to be worked out in pieces.
    let mut large = std::io::Cursor::new(Vec::new());
    torch::write_to(&mut large, Vec::from_iter((0..=250u8).cycle().take(9 << 20))).unwrap();
    let mut large = large.into_inner();
    read_everything(large.clone()).unwrap();
    large[5 << 20] ^= 1;
    let file = TensorFile::from_bytes(large).unwrap();
    assert_refused(file.read(""), "its checksum is wrong");
    let sink = std::io::Cursor::new(Vec::new());
    assert_refused(Conversion::new(&file).write_to(sink, Format::Npy), "its checksum is wrong");
    file.map("").unwrap();

    let flipped = |elements, pattern: &[u8]| {
        let mut bytes = torch_file(&tensor_pickle(0, &[elements], &[1]), "little");
        let at = bytes.windows(pattern.len()).position(|window| window == pattern).unwrap();
        bytes[at] ^= 1;
        TensorFile::from_bytes(bytes)
    };
    assert_refused(flipped(4, &[4, 5, 6, 7]).unwrap().read(""), "checksum");
    assert_refused(flipped(2, b"cpu"), "checksum");
    let half = flipped(2, &[4, 5, 6, 7]).unwrap();
    half.read("").unwrap();
    Conversion::new(&half).pick("").write_to(std::io::Cursor::new(vec![]), Format::Npy).unwrap();
    assert_refused(half.read_all(), "checksum");
}

#[test]
fn a_storage_that_several_tensors_divide_is_checked_when_all_are_read() {
    let halves = [0, 2].map(|offset| tensor_pickle(offset, &[2], &[1])).concat();
    let mut bytes = torch_file(&[b"(", &halves[..], b"t"].concat(), "little");
    read_everything(bytes.clone()).unwrap();
    let at = bytes.windows(4).position(|window| window == [4, 5, 6, 7]).unwrap();
    bytes[at] ^= 1;
    let file = TensorFile::from_bytes(bytes).unwrap();
    assert_refused(file.read_all(), "its checksum is wrong");
    let sink = std::io::Cursor::new(Vec::new());
    assert_refused(Conversion::new(&file).write_to(sink, Format::Torch), "its checksum is wrong");
}

#[test]
fn a_sparse_matrix_must_fit_together() {
    let sparse = |format: &[u8], shape: [i64; 2], offsets: &[i64], indices: &[i64]| {
        let [shape, offsets, indices, data] = [&shape, offsets, indices, &[1, 2]].map(|values| {
            let mut bytes = Vec::new();
            npy::write_to(&mut bytes, values).unwrap();
            bytes
        });
        let format = npy_file("{'descr': '|S3', 'fortran_order': False, 'shape': ()}", format);
        let members = [
            ("format.npy", &format[..]),
            ("shape.npy", &shape),
            ("indptr.npy", &offsets),
            ("indices.npy", &indices),
            ("data.npy", &data),
        ];
        read_everything(zip_file(&members, Stored))
    };
    sparse(b"csr", [1, 2], &[0, 2], &[0, 1]).unwrap();
    assert_refused(sparse(b"csr", [1, 2], &[0, 3], &[0, 1]), "offsets that ascend");
    assert_refused(sparse(b"csc", [1, 2], &[0, 2], &[0, 0]), "needs 3 offsets");
    assert_refused(sparse(b"csr", [1, 2], &[0, 2], &[0, 2]), "index 2 is outside");
    assert_refused(sparse(b"csr", [1, 2], &[0, 2], &[0, -1]), "\"indices\": the value -1");
    assert_refused(sparse(b"csr", [1, 2], &[0, 1], &[0]), "1 indices for 2 values");
    assert_refused(sparse(b"csc", [4_000_000_000, 1], &[0, 2], &[0, 1]), "expand");
    assert_refused(sparse(b"bsr", [1, 2], &[0, 2], &[0, 1]), "tocsr");
}

#[test]
fn a_safetensors_header_must_match_its_data() {
    let file = |dtype: &str, end: u64, data: &[u8]| {
        let header =
            format!(r#"{{"a":{{"dtype":"{dtype}","shape":[2],"data_offsets":[0,{end}]}}}}"#);
        read_everything([&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat())
    };
    file("I16", 4, &[0; 4]).unwrap();
    assert_refused(file("I16", 4, &[0; 3]), "cut short");
    assert_refused(file("I16", 4, &[0; 5]), "bytes follow");
    assert_refused(file("I16", u64::MAX, &[0; 4]), "header is bad");
    assert_refused(file("F8_E8M0", 2, &[0; 2]), "the type F8_E8M0");
    assert_refused(read_everything(b"\xff\xff\xff\xff\0\0\0\0{}".to_vec()), "limit of 100000000");
}
