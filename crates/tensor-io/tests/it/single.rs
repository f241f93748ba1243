//! One tensor a file, with the format named by the caller, as DGL's GraphBolt helpers have it.

use boskage_tensor_io::{Access, Format, Tensor, copy_or_convert, npy, read, save};
use ndarray::{Array2, Ix2, ShapeBuilder, array};

use crate::samples::{assert_refused, fixture, names_in};

const FILES: [(&str, Format); 2] = [("matrix.npy", Format::Npy), ("matrix.pt", Format::Torch)];

fn matrix() -> Array2<i64> {
    array![[1, 0, 4], [0, 5, 3]]
}

#[test]
fn reads_by_format_name_in_memory_or_mapped() {
    for (file, format) in [("matrix.npy", "numpy"), ("matrix.pt", "torch")] {
        for access in [Access::InMemory, Access::Mapped] {
            let tensor = read(fixture(file), format.parse().unwrap(), access).unwrap();
            assert_eq!(tensor.view::<i64, Ix2>().unwrap(), matrix());
        }
    }
    assert_refused("pickle".parse::<Format>(), "but found \"pickle\"");
    assert_refused(read(fixture("matrix.npy"), Format::Torch, Access::Mapped), "but found npy");
}

#[test]
fn saves_either_order_as_c_order_into_a_new_folder() {
    let folder = tempfile::tempdir().unwrap();
    let mut fortran = Array2::zeros((2, 3).f());
    fortran.assign(&matrix());
    let fortran_tensor = npy::map(fixture("fortran_big.npy")).unwrap();
    assert!(!fortran_tensor.layout().is_c_order());
    for format in [Format::Npy, Format::Torch, Format::Npz, Format::Safetensors] {
        let path = folder.path().join(format.name()).join("saved");
        let saved = || {
            let tensor = read(&path, format, Access::Mapped).unwrap();
            assert!(tensor.layout().is_c_order());
            tensor
        };
        for array in [matrix(), fortran.clone()] {
            save(&path, format, &array).unwrap();
            assert_eq!(saved().view::<i64, Ix2>().unwrap(), matrix());
        }
        save(&path, format, saved()).unwrap();
        assert_eq!(saved().view::<i64, Ix2>().unwrap(), matrix());
        save(&path, format, &fortran_tensor).unwrap();
        assert_eq!(saved().view::<f32, Ix2>().unwrap(), matrix().mapv(|v| v as f32));
    }
}

#[test]
fn the_rank_comes_from_npy_only() {
    assert_eq!(npy::rank(fixture("matrix.npy")).unwrap(), 2);
    assert_refused(npy::rank(fixture("matrix.pt")), "expected the npy format, but found torch");
}

#[test]
fn copies_to_npy_only_and_makes_a_feature_vector_a_column() {
    for ((name, format), is_feature) in FILES.into_iter().flat_map(|f| [(f, true), (f, false)]) {
        let folder = tempfile::tempdir().unwrap();
        let (input, output) = (folder.path().join(name), folder.path().join("new/out.npy"));
        let values: Vec<i64> = (0..10).collect();
        save(&input, format, Tensor::from_vec(&[10], values.clone()).unwrap()).unwrap();

        let to_torch = copy_or_convert(&input, &output, format, Format::Torch, is_feature);
        assert_refused(to_torch, "copying to the torch format");
        assert_eq!(names_in(folder.path()), [name]);

        copy_or_convert(&input, &output, format, Format::Npy, is_feature).unwrap();
        let copy = npy::read(&output).unwrap();
        assert_eq!(copy.shape()[..], *if is_feature { &[10, 1][..] } else { &[10] });
        assert_eq!(copy.to_vec::<i64>().unwrap(), values);

        copy_or_convert(fixture(name), &output, format, Format::Npy, is_feature).unwrap();
        assert_eq!(npy::read(&output).unwrap().view::<i64, Ix2>().unwrap(), matrix());
    }
}
