//! Reading small and large files of numbers, categories and LIBSVM rows.

use boskage_datasets::table::TableReader;
use boskage_tensor_core::random::Key;
use criterion::{Criterion, Throughput, criterion_group, criterion_main};

const COLUMNS: u64 = 20;

fn row(shape: &str, key: Key) -> String {
    let cell = |column| match shape {
        "floats" => (key.unit(column) as f32 - 0.5).to_string(),
        "categories" => format!("level {}", key.below(column, 2 << (column / 2))),
        _ if column == 0 => key.below(column, 2).to_string(),
        _ => format!("{}:{:.3}", 50 * column + key.below(column, 50), key.unit(column)),
    };
    Vec::from_iter((0..COLUMNS).map(cell)).join(if shape == "libsvm" { " " } else { "," }) + "\n"
}

fn read(criterion: &mut Criterion) {
    let file = tempfile::NamedTempFile::new().unwrap();
    for shape in ["floats", "categories", "libsvm"] {
        let mut group = criterion.benchmark_group(shape);
        for rows in [100, 100_000] {
            let text = String::from_iter((0..rows).map(|at| row(shape, Key::new(at))));
            std::fs::write(&file, &text).unwrap();
            group.throughput(Throughput::Bytes(text.len() as u64));
            group.bench_function(format!("{rows} rows"), |bencher| {
                bencher.iter(|| TableReader::new().read(&file).unwrap());
            });
        }
    }
}

criterion_group!(benches, read);
criterion_main!(benches);
