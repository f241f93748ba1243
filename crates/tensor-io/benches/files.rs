//! Reading, mapping, writing and reordering, on a small matrix and a large one.

use std::collections::BTreeMap;

use boskage_tensor_io::{
    Access, AtomicFile, DType, Format, Tensor, TensorFile, npy, read, safetensors, save, torch,
};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use ndarray::Array2;

fn matrices(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("input"), folder.path().join("output"));
    let mut group = criterion.benchmark_group("matrix");
    group.sample_size(10);
    for side in [64, 4096] {
        let matrix = Array2::from_shape_fn((side, side), |(row, column)| (row ^ column) as f32);
        group.throughput(Throughput::Bytes((side * side * 4) as u64));
        let mut bench = |name: &str, work: &dyn Fn()| {
            group.bench_function(BenchmarkId::new(name, side), |bencher| bencher.iter(work));
        };
        for format in [Format::Npy, Format::Npz, Format::Torch, Format::Safetensors] {
            save(&input, format, &matrix).unwrap();
            for (verb, access) in [("read", Access::InMemory), ("map", Access::Mapped)] {
                bench(&format!("{verb} {format}"), &|| drop(read(&input, format, access).unwrap()));
            }
        }
        let unsynced = |write: &dyn Fn(&mut AtomicFile)| {
            let mut file = AtomicFile::create(&output).unwrap();
            write(&mut file);
            file.commit_unsynced().unwrap();
            std::fs::remove_file(&output).unwrap();
        };
        bench("write npy", &|| unsynced(&|file| npy::write_to(file, &matrix).unwrap()));
        bench("write torch", &|| unsynced(&|file| torch::write_to(file, &matrix).unwrap()));
        bench("Fortran to C", &|| npy::write_to(std::io::sink(), matrix.t()).unwrap());

        let tensor = Tensor::from_vec(&[side, side], matrix.iter().copied().collect()).unwrap();
        let rows: Vec<usize> = (0..side).map(|row| row * 31 % side).collect();
        bench("gather", &|| drop(tensor.gather(&rows).unwrap()));
        let wide = tensor.cast(DType::F64).unwrap();
        bench("f64 to f32", &|| drop(wide.cast_rounding(DType::F32).unwrap()));
    }
}

fn many_tensors(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let tensors = || (0..1000).map(|layer| (format!("layer.{layer}.bias"), vec![0.5f32; 64]));
    torch::write_dict(folder.path().join("torch"), tensors()).unwrap();
    safetensors::write(folder.path().join("safetensors"), tensors(), &BTreeMap::new()).unwrap();
    for name in ["torch", "safetensors"] {
        criterion.bench_function(&format!("read 1000 tensors/{name}"), |bencher| {
            bencher.iter(|| TensorFile::open(folder.path().join(name)).unwrap().read_all().unwrap())
        });
    }
}

criterion_group!(benches, matrices, many_tensors);
criterion_main!(benches);
