//! The same bits for any batching, row order, merge order, thread count and rank count.

use boskage_metrics::collective::run_in_process;
use boskage_metrics::*;
use boskage_tensor_core::random::Key;

use crate::cases::{Case, Table, catalogue, named};

/// The case's rows with awkward weights, whose plain sums would depend on their order.
fn rough(case: &Case, copies: usize) -> Table {
    let table = case.table();
    let mut table =
        table.take(&(0..table.units()).cycle().take(copies * table.units()).collect::<Vec<_>>());
    for (at, weight) in (0..).zip(table.weights.iter_mut().flatten()) {
        *weight *= (20.0 * Key::new(1).unit(at)).exp() as f32;
    }
    table
}

/// The rows shuffled into parts, of which the first is empty.
fn scattered(table: &Table, parts: usize) -> Vec<Table> {
    let mut units: Vec<usize> = (0..table.units()).collect();
    Key::new(parts as u64).shuffle(&mut units);
    let chunks = units.chunks(units.len().div_ceil(parts - 1)).chain(std::iter::repeat(&[][..]));
    [&[][..]].into_iter().chain(chunks).take(parts).map(|units| table.take(units)).collect()
}

fn having_seen<M: for<'a> Metric<Input<'a> = Batch<'a>>>(metric: &M, table: &Table) -> M {
    let mut metric = metric.fresh();
    metric.update(&table.batch()).unwrap();
    metric
}

#[test]
fn batches_merges_and_ranks_do_not_change_the_catalogue() {
    for (case, metric) in catalogue() {
        let table = rough(case, 3);
        let whole = metric.of(&table.batch()).unwrap().to_bits();
        for parts in [3, 8, 200].map(|parts| scattered(&table, parts)) {
            let [mut batched, mut merged, mut parallel] = [(); 3].map(|()| metric.fresh());
            parts.iter().for_each(|part| batched.update(&part.batch()).unwrap());
            parts.iter().rev().for_each(|part| merged.merge(&having_seen(&metric, part)).unwrap());
            parallel.par_update(&parts, |metric, part| metric.update(&part.batch())).unwrap();
            assert_eq!(
                [batched, merged, parallel].map(|m| m.compute().to_bits()),
                [whole; 3],
                "{case:?}"
            );
        }
        let parts = scattered(&table, 3);
        let synced = run_in_process(3, |job| {
            having_seen(&metric, &parts[job.rank()]).synced(job).unwrap().compute().to_bits()
        });
        assert_eq!(synced, [whole; 3], "{case:?}");
    }
}

#[test]
fn batches_and_ranks_do_not_change_a_named_metric() {
    for (case, metric) in named() {
        let table = rough(case, 3);
        let whole = metric.evaluate(&table.scored(), &Solo).unwrap().to_bits();
        let (shards, batches) = (scattered(&table, 4), scattered(&table, 9));
        let results = run_in_process(4, |job| {
            let mut streamed = metric.accumulator();
            for batch in batches.iter().skip(job.rank()).step_by(job.ranks()) {
                streamed.update(&batch.scored()).unwrap();
            }
            let at_once = metric.evaluate(&shards[job.rank()].scored(), job);
            [at_once, streamed.finish(job)].map(|value| value.unwrap().to_bits())
        });
        assert_eq!(results, [[whole; 2]; 4], "{case:?}");
    }
}

#[test]
fn threads_do_not_change_a_large_batch() {
    let pools =
        [1, 3].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    for (case, metric) in catalogue().step_by(13) {
        let table = rough(case, 900);
        let [one, three] =
            pools.each_ref().map(|pool| pool.install(|| metric.of(&table.batch()).unwrap()));
        assert_eq!(one.to_bits(), three.to_bits(), "{case:?}");
    }
    for (case, metric) in named().filter(|(case, _)| case.metric == "ndcg@3") {
        let table = rough(case, 400);
        let evaluate = || metric.evaluate(&table.scored(), &Solo).unwrap().to_bits();
        assert_eq!(pools[0].install(evaluate), pools[1].install(evaluate));
    }
}

#[test]
fn rows_without_weights_count_as_one_beside_rows_with_them() {
    for (case, metric) in catalogue() {
        let plain = Table { weights: None, ..case.table() };
        let ones = Table { weights: Some(vec![1.0; plain.units()]), ..case.table() };
        let weighted = rough(case, 1);
        let [left, right] = [plain, ones].map(|table| {
            let mut metric = having_seen(&metric, &table);
            metric.update(&weighted.batch()).unwrap();
            metric.compute()
        });
        assert_eq!(left.to_bits(), right.to_bits(), "{case:?}");
    }
}

#[test]
fn syncing_leaves_the_local_state_so_that_updates_can_go_on() {
    let results = run_in_process(2, |job| {
        let mut error = Mean::mae();
        [1.0, 5.0].map(|label| {
            error.update(&Batch::new(&[job.rank() as f64], &[label])).unwrap();
            error.synced(job).unwrap().compute()
        })
    });
    assert_eq!(results, [[0.5, 2.5]; 2]);
}

#[test]
fn integer_masks_count_as_the_same_numbers_in_floats_do() {
    let draw = |seed| (0..70_000).map(move |at| Key::new(seed).below(at, 8) as i64);
    let actual: Vec<i64> = draw(0).map(|class| if class == 7 { -100 } else { class }).collect();
    let predicted: Vec<i64> =
        draw(1).zip(&actual).map(|(p, &y)| if p == 7 { y } else { p }).collect();
    let floats: Vec<f32> = predicted.iter().map(|&class| class as f32).collect();
    let (integers, floats) = (Batch::new(&predicted, &actual), Batch::new(&floats, &actual));
    for task in [Task::multiclass(7).ignoring(-100), Task::multiclass(6).ignoring(-100)] {
        let (matrix, report) =
            (ConfusionMatrix::new(task).unwrap(), ClassReport::new(task).unwrap());
        assert_eq!(matrix.of(&integers), matrix.of(&floats));
        assert_eq!(report.of(&integers), report.of(&floats));
        assert_eq!(matrix.of(&integers).is_ok(), task == Task::multiclass(7).ignoring(-100));
    }
}
