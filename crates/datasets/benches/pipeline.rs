//! Each pipeline step on a small and a large image, and collation.

use boskage_datasets::dataset::Key;
use boskage_datasets::loader::Collate;
use boskage_datasets::segmentation::transform::{Transform, Transforms};
use boskage_datasets::segmentation::{Image, Sample};
use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use ndarray::{Array2, Array3};
use serde_json::json;

fn sample(height: usize, width: usize) -> Sample {
    let noise = |(y, x, c)| Key::new(0).bits(((y * width + x) * 3 + c) as u64) as u8;
    let image = Image::from_bytes(Array3::from_shape_fn((height, width, 3), noise).view());
    let mask = Array2::from_shape_fn((height, width), |(y, x)| (y / 200 + x / 300) as u16);
    Sample::new("noise", image.unwrap(), Some(mask)).unwrap()
}

fn steps(criterion: &mut Criterion) {
    let resize = json!({"type": "Resize", "ratio_range": [0.5, 2.0]});
    let crop = json!({"type": "RandomCrop", "crop_size": [512, 512], "cat_max_ratio": 0.75});
    let normalize = json!({"type": "Normalize", "mean": [124, 116, 104], "std": [58, 57, 57]});
    let pipelines = [
        ("resize", json!([resize])),
        ("resize and crop", json!([resize, crop])),
        ("flip", json!([{"type": "RandomFlip", "prob": 1}])),
        ("rotate", json!([{"type": "RandomRotate", "prob": 1, "degree": 30}])),
        ("jitter", json!([{"type": "PhotoMetricDistortion"}])),
        ("normalize", json!([normalize])),
    ];
    for (height, width) in [(375, 500), (1024, 2048)] {
        let (input, spare) = (sample(height, width), Default::default());
        for (name, steps) in &pipelines {
            let pipeline = Transforms::default().build(steps).unwrap();
            let mut keys = (0..).map(Key::new);
            let run = |(mut sample, key)| {
                pipeline.apply(&mut sample, key).unwrap();
                Sample::collate(vec![sample], &spare).unwrap().meta().len()
            };
            criterion.bench_function(&format!("{name} and collate/{width}x{height}"), |bencher| {
                let prepare = || (input.clone(), keys.next().unwrap());
                bencher.iter_batched(prepare, run, BatchSize::PerIteration);
            });
        }
    }
}

criterion_group!(benches, steps);
criterion_main!(benches);
