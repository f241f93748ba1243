//! From two configs, through loaders, to mean IoU. The model is the simplest there is: each pixel
//! gets the class whose mean colour is nearest.
//!
//! `cargo run --release --features image --example mean_iou TRAIN_CONFIG VALIDATION_CONFIG`

use anyhow::{Context, Result, bail};
use boskage_datasets::dataset::read_config;
use boskage_datasets::loader::{Loader, LoaderOptions};
use boskage_datasets::segmentation::{Sample, build_dataset};
use boskage_metrics::{Average, Batch, ClassReport, Metric, Report, Task};
use ndarray::{Array1, Array2, ArrayView1, Axis, Zip};

const CHANNELS: Axis = Axis(1);

fn main() -> Result<()> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    let [train, validation] = paths.as_slice() else {
        bail!("usage: mean_iou TRAIN_CONFIG VALIDATION_CONFIG");
    };
    let train = build_dataset(&read_config(train)?)?;
    let validation = build_dataset(&read_config(validation)?)?;
    let names = train.classes().context("the config needs `classes`")?.names.clone();

    let options = LoaderOptions { batch_size: 4, ..Default::default() };
    let colours = mean_colours(&Loader::new(train, options.clone())?, names.len())?;
    let report = score(&Loader::new(validation, options)?, &colours)?;
    for (class, name) in names.iter().enumerate() {
        println!("{name:20} {:.4}", report.iou(Average::Class(class)));
    }
    println!("{:20} {:.4}", "mean IoU", report.iou(Average::Macro));
    Ok(())
}

/// A row for each class, which is NaN if the class never occurs.
fn mean_colours(loader: &Loader<Sample>, classes: usize) -> Result<Array2<f64>> {
    let (mut sums, mut pixels) = (Array2::zeros((classes, 3)), Array1::<f64>::zeros(classes));
    for batch in loader.epoch(0) {
        let batch = batch?;
        let masks = batch.masks().context("the training config gives no masks")?;
        let ignored = i64::from(batch.meta()[0].ignore_index);
        for (colour, &label) in batch.images().lanes(CHANNELS).into_iter().zip(masks) {
            if label != ignored {
                sums.row_mut(label as usize).zip_mut_with(&colour, |sum, &v| *sum += f64::from(v));
                pixels[label as usize] += 1.0;
            }
        }
    }
    Ok(sums / pixels.insert_axis(Axis(1)))
}

/// Totals run over the whole data set before any division, so batches do not affect the score.
fn score(loader: &Loader<Sample>, colours: &Array2<f64>) -> Result<Report> {
    let mut totals = None;
    for batch in loader.epoch(0) {
        let batch = batch?;
        let masks = batch.masks().context("the validation config gives no masks")?;
        let predicted =
            Zip::from(batch.images().lanes(CHANNELS)).map_collect(|c| nearest(colours, c));
        let task = Task::multiclass(colours.nrows()).ignoring(batch.meta()[0].ignore_index.into());
        totals.get_or_insert(ClassReport::new(task)?).update(&Batch::new(&predicted, masks))?;
    }
    Ok(totals.context("the validation set is empty")?.compute())
}

fn nearest(colours: &Array2<f64>, colour: ArrayView1<'_, f32>) -> usize {
    let distances = colours.rows().into_iter().map(|mean| -> f64 {
        mean.iter().zip(colour).map(|(mean, &value)| (mean - f64::from(value)).powi(2)).sum()
    });
    let seen = distances.enumerate().filter(|(_, distance)| !distance.is_nan());
    seen.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(class, _)| class)
}

#[test]
fn ignored_pixels_padding_and_absent_classes_are_left_out() -> Result<()> {
    use std::sync::Arc;

    use boskage_datasets::dataset::InMemory;
    use boskage_datasets::segmentation::Image;

    let sample = |greys: &[u8], labels: &[u16]| {
        let pixels = ndarray::Array3::from_shape_fn((1, greys.len(), 3), |(_, x, _)| greys[x]);
        let mask = Array1::from(labels.to_vec()).insert_axis(Axis(0));
        Sample::new("made", Image::from_bytes(pixels.view())?, Some(mask))
    };
    let samples = vec![sample(&[0, 0, 200, 200], &[0, 0, 2, 255])?, sample(&[200], &[0])?];
    let options = LoaderOptions { batch_size: 2, ..Default::default() };
    let loader = Loader::new(Arc::new(InMemory(samples)), options)?;
    let report = score(&loader, &mean_colours(&loader, 3)?)?;
    assert!((report.iou(Average::Macro) - (2.0 / 3.0 + 1.0 / 2.0) / 2.0).abs() < 1e-12);
    Ok(())
}
