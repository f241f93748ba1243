//! Training from a batch source, with pages on disk.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use boskage_gbdt_core::device::conformance::{Sample, Shape, as_table};

use boskage_gbdt_core::task::{Input, Plan, Roles, Task, TaskError};
use boskage_gbdt_core::{Absent, Cpu, Dataset, Error, Features, MemoryLimit, Streamed, Trainer};
use boskage_tensor_core::batch::Batches;
use boskage_tensor_core::collective::run_in_process;
use boskage_tensor_core::random::Key;
use boskage_tensor_core::{Batch, BatchSource, Csr, Schema, Table};

use super::naive::Naive;
use crate::common::{builder, train, xgboost};

/// Rows in batches of `step`. From the pass that `later` names, they come from its table.
#[derive(Clone)]
struct Source {
    rows: Batch,
    step: usize,
    later: Option<(usize, Table)>,
    passes: Arc<AtomicUsize>,
}

impl Source {
    fn new(table: Table, sparse: Option<Csr>, step: usize) -> Self {
        Self { rows: Batch { table, sparse }, step, later: None, passes: Arc::default() }
    }

    fn of(sample: &Sample, step: usize) -> Self {
        let Some((matrix, _)) = &sample.sparse else { return Self::new(table(sample), None, step) };
        Self::new(Table::default(), Some(matrix.clone()), step)
    }
}

impl BatchSource for Source {
    fn schema(&self) -> &Schema {
        self.rows.table.schema()
    }

    fn sparse_columns(&self) -> Option<usize> {
        self.rows.sparse.as_ref().map(|matrix| matrix.view().columns())
    }

    fn rows(&self) -> usize {
        Features::from(&self.rows).rows()
    }

    fn batches(&self, rows: Range<usize>) -> Batches<'_> {
        let pass = self.passes.fetch_add(1, Ordering::Relaxed);
        let later = self.later.as_ref().filter(|(first, _)| pass >= *first);
        let table = later.map_or(&self.rows.table, |(_, table)| table);
        let end = later.map_or(rows.end, |_| table.rows());
        Box::new((rows.start..end).step_by(self.step).map(move |start| {
            let rows = Vec::from_iter(start..end.min(start + self.step));
            let sparse = self.rows.sparse.as_ref().map(|matrix| matrix.view().take(&rows));
            Ok(Batch { table: table.take(&rows), sparse })
        }))
    }
}

fn table(sample: &Sample) -> Table {
    as_table(sample.features.view())
}

fn streamed(sample: &Sample, source: Source) -> Dataset<'_> {
    let absent = sample.sparse.as_ref().map_or(Absent::Zero, |&(_, absent)| absent);
    let rows = Dataset::streamed(Streamed::new(source).unwrap(), &sample.labels);
    rows.categorical(&sample.categorical).absent(absent)
}

fn on_disk() -> MemoryLimit {
    MemoryLimit::new(4 << 30).spilling_all()
}

#[test]
fn pages_on_disk_give_the_model_and_history_of_memory() {
    let cases = [
        (Shape::Mixed, "max_bin=1024"),
        (Shape::Mixed, "grow_policy=lossguide max_depth=0 max_leaves=20 subsample=0.6"),
        (Shape::Mixed, "subsample=0.5 sampling_method=gradient_based colsample_bytree=0.5"),
        (Shape::Mixed, "objective=reg:absoluteerror booster=dart rate_drop=0.5"),
        (Shape::Classes, "max_depth=3"),
        (Shape::Classes, "max_depth=3 multi_strategy=multi_output_tree subsample=0.7"),
        (Shape::Binary, "objective=rank:ndcg"),
        (Shape::Sparse(Absent::Zero), ""),
        (Shape::Sparse(Absent::Missing), ""),
        (Shape::Empty, ""),
    ];
    for (shape, settings) in cases {
        let sample = Sample::new(shape, 1);
        let mut params = builder(settings);
        if !settings.contains("objective") {
            params = params.objective(sample.objective.clone());
        }
        let params = params.build().unwrap();
        let fit = |mut rows: Dataset<'_>, page_rows, limit: Option<MemoryLimit>| {
            if settings.contains("rank") {
                rows = rows.groups(vec![100, 69, 1, 399]);
            }
            let cpu = Cpu::new().page_rows(page_rows);
            let trainer = Trainer::new(&params).device(&cpu).watch("train", &rows);
            let fit = limit.into_iter().fold(trainer, Trainer::memory_limit).fit(&rows, 3).unwrap();
            (fit.model.to_bytes(), format!("{:?}", fit.history))
        };
        let expected = fit(sample.dataset(), 1 << 16, None);
        for (step, page_rows, limit) in
            [(1000, 97, Some(on_disk())), (33, 700, Some(on_disk())), (500, 1024, None)]
        {
            let found = fit(streamed(&sample, Source::of(&sample, step)), page_rows, limit);
            assert!(found == expected, "{shape:?} {settings} in pages of {page_rows}");
        }
    }
}

/// More rows than cuts are sampled from, with rare values that only a census finds.
fn many_rows() -> Table {
    let rows = 40_000;
    let column = |part, value: &dyn Fn(f64) -> f64| -> Vec<f32> {
        (0..rows).map(|row| value(Key::new(part).unit(row)) as f32).collect()
    };
    let (x, rare) = (column(0, &|x| x), column(1, &|x| (x.powi(2000) * 30.0).floor()));
    let y = x.iter().zip(&rare).zip(column(2, &|x| x)).map(|((x, rare), noise)| x + rare + noise);
    let y: Vec<f32> =
        y.enumerate().map(|(row, y)| if row % 91 == 0 { f32::NAN } else { y }).collect();
    let towns = column(3, &|x| x * x * 4.0).into_iter().map(|at| ["a", "b", "c", "d"][at as usize]);
    let groups = Vec::from_iter((0..rows).map(|row| (row / 7001) as f32));
    let table = Table::builder().numbers("x", x).numbers("rare", rare).categories("town", towns);
    table.numbers("y", y).numbers("group", groups).build().unwrap()
}

#[test]
fn a_streamed_task_holds_out_the_same_rows_on_any_ranks() {
    let (table, params) = (many_rows(), xgboost("max_depth=3"));
    let source = Streamed::new(Source::new(table.clone(), None, 3000)).unwrap();
    for group in [None, Some("group".to_owned())] {
        let roles = Roles { group, drop_missing_labels: true, ..Roles::label("y") };
        let plan = Plan { rounds: Some(4), early_stopping: Some(2), ..Plan::default() };
        let expected = Task::new(&table, &roles, None).unwrap().train(&params, &plan).unwrap();
        for ranks in [1, 3] {
            for trained in run_in_process(ranks, |job| {
                let limit = on_disk();
                let plan = Plan { collective: Some(job), memory: Some(&limit), ..plan };
                Task::new(Input::streamed(&source, None), &roles, None)?.train(&params, &plan)
            }) {
                let trained = trained.unwrap();
                assert!(trained.model.to_bytes() == expected.model.to_bytes(), "{ranks} ranks");
                let scores = &expected.validation.as_ref().unwrap().scores;
                assert_eq!(&trained.validation.unwrap().scores, scores);
            }
        }
    }
}

#[test]
fn cuts_take_one_pass_and_bins_another() {
    let (table, params) = (many_rows().without(&["y"]).unwrap(), xgboost(""));
    let labels = table.column("rare").unwrap();
    let source = Source::new(table.clone(), None, 3000);
    let rows = Dataset::streamed(Streamed::new(source.clone()).unwrap(), labels);
    let found = Trainer::new(&params).memory_limit(on_disk()).fit(&rows, 2).unwrap().model;
    assert_eq!(source.passes.load(Ordering::Relaxed), 2);
    assert!(found.to_bytes() == train("", &Dataset::new(&table, labels), 2).to_bytes());
}

#[test]
fn a_spooled_source_gives_each_row_once() {
    for shape in [Shape::Mixed, Shape::Sparse(Absent::Zero)] {
        let sample = Sample::new(shape, 0);
        let source = Source::of(&sample, 400);
        let spooled = on_disk().spool(Streamed::new(source.clone()).unwrap()).unwrap();
        let all = Dataset::streamed(spooled, &sample.labels).categorical(&sample.categorical);
        // The second range reads what lies either side of the first, and the third cuts both.
        for (rows, reads) in [(500..1000, 1), (0..1500, 3), (250..1111, 3)] {
            let fit = |all: &Dataset<'_>| {
                train("", &all.take(&Vec::from_iter(rows.clone())).unwrap(), 2).to_bytes()
            };
            assert!(fit(&all) == fit(&sample.dataset()), "{shape:?} {rows:?}");
            assert_eq!(source.passes.load(Ordering::Relaxed), reads);
        }
    }
}

#[test]
fn a_source_that_changes_between_passes_is_refused() {
    let (sample, params) = (Sample::new(Shape::Binary, 0), xgboost(""));
    let mut edited = sample.clone();
    edited.features[[300, 7]] += 1e-3;
    let mut swapped = Vec::from_iter(0..569);
    swapped.swap(3, 400);
    let taken = [swapped, (0..568).collect(), (0..569).chain([0]).collect()];
    for later in taken.map(|rows| table(&sample).take(&rows)).into_iter().chain([table(&edited)]) {
        let source = Source { later: Some((1, later)), ..Source::of(&sample, 100) };
        let fit = Trainer::new(&params).fit(&streamed(&sample, source), 1);
        assert!(matches!(fit, Err(Error::SourceChanged)), "{fit:?}");
    }
}

#[test]
fn faults_in_streamed_rows_name_their_place() {
    let (mut sample, params) = (Sample::new(Shape::Binary, 0), xgboost(""));
    let rows = streamed(&sample, Source::of(&sample, 100));
    let nowhere = tempfile::tempdir().unwrap().path().join("gone");
    let fit = Trainer::new(&params).memory_limit(on_disk().cache_in(&nowhere)).fit(&rows, 1);
    assert!(matches!(fit, Err(Error::CacheWrite { folder, .. }) if folder == nowhere));

    sample.features[[321, 2]] = f32::INFINITY;
    let fit = Trainer::new(&params).fit(&streamed(&sample, Source::of(&sample, 100)), 1);
    assert!(matches!(fit, Err(Error::BadFeature { row: 321, .. })));

    let table = Table::builder().numbers("x", [1.0; 3]).numbers("y", [1.0, 2.0, 3.0]);
    let table = table.numbers("query", [1.0, 2.0, 1.0]).build().unwrap();
    let (source, group) = (Streamed::new(table).unwrap(), Some("query".into()));
    let task =
        Task::new(Input::streamed(&source, None), &Roles { group, ..Roles::label("y") }, None);
    assert!(matches!(task, Err(TaskError::Train(Error::OutOfOrder { .. }))));
}

#[test]
fn any_device_takes_streamed_rows_and_continues_a_model() {
    let (sample, params) = (Sample::new(Shape::Mixed, 0), xgboost(""));
    let rows = streamed(&sample, Source::of(&sample, 700));
    let first = Trainer::new(&params).device(&Naive).fit(&rows, 2).unwrap().model;
    let both = Trainer::new(&params).continuing(&first).memory_limit(on_disk()).fit(&rows, 2);
    assert!(both.unwrap().model.to_bytes() == train("", &sample.dataset(), 4).to_bytes());
}
