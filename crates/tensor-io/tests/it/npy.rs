use std::fs;

use boskage_tensor_io::{DType, TensorFile, bf16, npy};
use ndarray::{Array2, Ix2, array};

use crate::samples::{assert_refused, fixture, names_in, npy_file};

#[test]
fn writes_the_bytes_that_numpy_writes() {
    let mut written = Vec::new();
    npy::write_to(&mut written, array![[1i64, 0], [0, 5], [4, 3]].t()).unwrap();
    assert_eq!(written, fs::read(fixture("matrix.npy")).unwrap());
    assert_refused(npy::write_to(Vec::new(), vec![bf16::ONE]), "cast to float32");
}

#[test]
fn takes_every_spelling_of_a_header() {
    for header in [
        "{'descr': '<i2', 'fortran_order': False, 'shape': (1L, 2L), }   \n",
        "{\"shape\":(1,2,),\"fortran_order\":True,\"descr\":\"=i2\"}",
        "{'descr': '<i2',\n 'fortran_order': False,\r\n 'shape': (1, 2)}\n",
    ] {
        // NumPy ignores bytes after the data.
        let file = TensorFile::from_bytes(npy_file(header, &[1, 0, 2, 0, 9])).unwrap();
        assert_eq!(file.read("").unwrap().view::<i16, Ix2>().unwrap(), array![[1, 2]], "{header}");
    }
}

#[test]
fn a_map_gives_ranges_and_gathers_of_rows_in_any_layout() {
    let tensor = npy::map(fixture("fortran_big.npy")).unwrap();
    assert_eq!(tensor.rows(1..2).unwrap().array::<f32, Ix2>().unwrap(), array![[0., 5., 3.]]);
    let gathered = tensor.gather(&[1, 1, 0]).unwrap();
    assert_eq!(
        gathered.view::<f32, Ix2>().unwrap(),
        array![[0., 5., 3.], [0., 5., 3.], [1., 0., 4.]]
    );
}

#[test]
fn a_large_array_is_read_whole_and_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let values: Vec<u64> = (0..1_200_000).collect();
    npy::write(folder.path().join("a.npy"), &values).unwrap();
    let read = npy::read(folder.path().join("a.npy")).unwrap();
    assert!(read.view::<u64, ndarray::Ix1>().unwrap().as_slice() == Some(&values));
}

#[test]
fn appended_rows_make_the_file_that_one_write_would() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rows.npy");
    let all = Array2::from_shape_fn((120, 2), |(row, column)| (row * 2 + column) as f32);
    let part = |rows: std::ops::Range<usize>| all.slice_axis(ndarray::Axis(0), rows.into());

    let mut appender = npy::Appender::create(&path, DType::F32, &[2]).unwrap();
    appender.append(part(0..9)).unwrap();
    appender.append(part(9..9)).unwrap();
    assert_refused(appender.append(array![[1.0f64, 2.0]]), "found a float64 batch");
    assert_refused(appender.append(array![1.0f32, 2.0]), "rows of shape (2,)");
    appender.append(part(9..50)).unwrap();
    assert!(!path.exists());
    appender.finish().unwrap();

    let mut appender = npy::Appender::extend(&path).unwrap();
    appender.append(part(50..120)).unwrap();
    assert_eq!(appender.rows(), 120);
    appender.finish().unwrap();
    drop(npy::Appender::create(&path, DType::U8, &[]).unwrap());

    let mut whole = Vec::new();
    npy::write_to(&mut whole, &all).unwrap();
    assert_eq!(fs::read(&path).unwrap(), whole);
    assert_eq!(names_in(folder.path()), ["rows.npy"]);
}
