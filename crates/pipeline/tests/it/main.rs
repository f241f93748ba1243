//! The library as a program uses it. The command's tests compare the two.

use std::sync::atomic::{AtomicBool, Ordering};

use boskage_pipeline::gbdt::task::Progress;
use boskage_pipeline::ndarray::{Array1, Array2};
use boskage_pipeline::*;

const ROWS: usize = 400;

fn size(row: usize) -> f64 {
    (row * 37 % 100) as f64
}

fn shop(row: usize) -> u32 {
    [700, 12, 4000][row % 3]
}

fn price(row: usize) -> f64 {
    size(row) + [0.0, 50.0, 20.0][row % 3]
}

fn sales() -> Table {
    let table = Table::builder().numbers("size", (0..ROWS).map(size));
    let table = table.numbers("shop", (0..ROWS).map(shop));
    table.numbers("price", (0..ROWS).map(price)).build().unwrap()
}

fn briefly(options: TrainOptions) -> TrainOptions {
    TrainOptions { rounds: Some(20), ..options }
}

fn predict(model: &Model, data: impl Into<Data>, options: &ScoreOptions) -> Array2<f64> {
    Scoring::new(model, data, options, &Context::new()).unwrap().predictions().unwrap()
}

#[test]
fn a_table_in_memory_trains_as_its_file_does() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("sales.csv");
    let line = |row| format!("{},{},{}\n", size(row), shop(row), price(row));
    std::fs::write(&file, format!("size,shop,price\n{}", String::from_iter((0..ROWS).map(line))))
        .unwrap();
    let reading = ReadOptions { missing: vec!["37".into()], ..ReadOptions::default() };
    let mut options = briefly(TrainOptions { reading, ..TrainOptions::label("price") });
    options.categorical = vec!["shop".into()];
    options.roles.drop_missing_labels = true;

    let [from_file, from_table] = [Data::from(&file), Data::from(sales())].map(|data| {
        let training = train(data, &options, &Context::new()).unwrap();
        assert_eq!(training.overview.categorical, 1);
        predict(training.model(), sales(), &ScoreOptions::default())
    });
    assert!(from_file == from_table);
}

#[test]
fn labels_far_from_zero_keep_their_digits_in_arrays_and_results() {
    let x = Array2::from_shape_fn((ROWS, 1), |(row, _)| size(row));
    let y = Array1::from_shape_fn(ROWS, |row| 1_700_000_000 + size(row) as i64);
    let options = TrainOptions { rounds: Some(150), ..TrainOptions::label(Data::from(y.clone())) };
    let context = Context::new();
    let training = train(x.clone(), &options, &context).unwrap();
    assert!(context.take_notes().is_empty());
    for output in [Output::Predictions, Output::Shap, Output::Interactions] {
        let mut csv = Vec::new();
        let scoring = Scoring::new(training.model(), x.clone(), &ScoreOptions::default(), &context);
        scoring.unwrap().write(output, Destination::Writer(&mut csv)).unwrap();
        for (line, &label) in String::from_utf8(csv).unwrap().lines().skip(1).zip(&y) {
            let sum: f64 = line.split(',').map(|cell| cell.parse::<f64>().unwrap()).sum();
            assert!((sum - label as f64).abs() < 2.0, "{line} for {label}");
        }
    }
}

#[test]
fn group_ids_of_64_bits_stay_apart() {
    let x = Array2::from_shape_fn((ROWS, 1), |(row, _)| size(row) as f32);
    let labels = Data::from(Array1::from_shape_fn(ROWS, |row| (row * 7 % 3) as u8));
    let params = Params::builder().set("objective", "rank:ndcg").unwrap().build().unwrap();
    let [small, large] = [0, 1 << 62].map(|first: i64| {
        let mut options = briefly(TrainOptions::label(labels.clone()));
        let ids = Array1::from_shape_fn(ROWS, |row| first + row as i64 / 10);
        options.roles.group = Some(Data::from(ids).into());
        options.params = params.clone();
        train(x.clone(), &options, &Context::new()).unwrap().model().to_bytes()
    });
    assert!(small == large);
}

#[test]
fn a_marker_given_at_scoring_applies_to_arrays() {
    let gap = |marker| Array2::from_shape_fn((ROWS, 1), |(row, _)| [size(row), marker][row % 2]);
    let labels = Array1::from_shape_fn(ROWS, |row| [size(row), 500.0][row % 2]);
    let options = briefly(TrainOptions::label(Data::from(labels)));
    let training = train(gap(f64::NAN), &options, &Context::new()).unwrap();
    let reading = ReadOptions { missing: vec!["-1".into()], ..ReadOptions::default() };
    let marked = ScoreOptions { reading, ..ScoreOptions::default() };
    let expected = predict(training.model(), gap(f64::NAN), &ScoreOptions::default());
    assert_eq!(predict(training.model(), gap(-1.0), &marked), expected);
    assert_ne!(predict(training.model(), gap(-1.0), &ScoreOptions::default()), expected);
}

#[test]
fn an_error_has_a_kind_a_place_and_its_fix_as_a_value() {
    let table = Table::builder().numbers("x", [1, 2, 3]).numbers("y", [Some(1), None, Some(5)]);
    let table = table.build().unwrap();
    let context = Context::new();
    let mut options = briefly(TrainOptions::label("y"));
    let error = train(&table, &options, &context).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Data);
    assert_eq!(error.settings(), [Setting { name: "drop_missing_labels", value: None }]);
    let message = error.worded(&|setting| setting.name.to_uppercase());
    assert!(
        message.contains("row index 1, column \"y\"") && message.ends_with("DROP_MISSING_LABELS")
    );

    options.roles.drop_missing_labels = true;
    train(&table, &options, &context).unwrap();
    assert!(matches!(context.take_notes()[..], [Note::Unlabelled { rows: 1 }]));
    let absent = train("no such file.csv", &options, &context).unwrap_err();
    assert_eq!(absent.kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));
}

#[test]
fn work_can_be_cancelled_and_leaves_no_file() {
    let cancelled = AtomicBool::new(false);
    let at_third_round = |progress: Progress<'_>| {
        assert!(progress.round.index < 4, "training went on");
        cancelled.store(progress.round.index >= 2, Ordering::Relaxed);
    };
    let context = Context::new().cancelled_by(&cancelled).on_progress(&at_third_round);
    let options = briefly(TrainOptions::label("price"));
    assert_eq!(train(sales(), &options, &context).unwrap_err().kind(), ErrorKind::Cancelled);

    let training = train(sales(), &options, &Context::new()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let scoring = Scoring::new(training.model(), sales(), &ScoreOptions::default(), &context);
    let written = scoring.unwrap().write(Output::Shap, Destination::File(&folder.path().join("a")));
    assert_eq!(written.unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
