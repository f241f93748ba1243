//! Samplers, and loaders with their workers.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use boskage_datasets::dataset::{
    Dataset, Error, InMemory, Key, RepeatDataset, Result, SharedDataset,
};
use boskage_datasets::loader::{
    Collate, DataloaderOptions, Distributed, Loader, LoaderOptions, Sampler, Tail, Weighted,
    build_dataloader,
};
use boskage_tensor_core::collective::run_in_process;
use ndarray::{Array1, array};

use crate::registry::numbers;

/// Thirty samples that a function makes.
struct Made<F>(F);

impl<T: 'static, F: Fn(usize, Key) -> Result<T> + Send + Sync + 'static> Dataset for Made<F> {
    type Item = T;

    fn len(&self) -> usize {
        30
    }

    fn get(&self, index: usize, key: Key) -> Result<T> {
        self.0(index, key)
    }

    fn name(&self, index: usize) -> String {
        format!("{index}.jpg")
    }
}

/// Each sample is its index and a random draw.
fn augmented() -> SharedDataset<(usize, u64)> {
    Arc::new(Made(|index, key: Key| Ok((index, key.bits(0)))))
}

fn in_fours<T: Collate>(dataset: SharedDataset<T>, sampler: Sampler, workers: usize) -> Loader<T> {
    let options = LoaderOptions { batch_size: 4, sampler, workers, ..Default::default() };
    Loader::new(dataset, options).unwrap()
}

fn all<T: Collate>(loader: &Loader<T>, epoch: u64) -> Vec<T::Batch> {
    loader.epoch(epoch).collect::<Result<_>>().unwrap()
}

fn distinct_draws(batches: &[(Array1<usize>, Array1<u64>)]) -> usize {
    batches.iter().flat_map(|(_, draws)| draws).collect::<HashSet<_>>().len()
}

fn shard(rank: usize, ranks: usize, shuffle: bool, tail: Tail) -> Sampler {
    let mut shard = Distributed::new(rank, ranks).unwrap();
    (shard.shuffle, shard.tail) = (shuffle, tail);
    Sampler::Distributed(shard)
}

#[test]
fn build_dataloader_follows_mmsegmentations_table() {
    let whole = |shuffle| shard(0, 1, shuffle, Tail::Pad);
    for (dist, shuffle, num_gpus, batch_size, batches, sampler, workers) in [
        (true, true, 1, 3, 34, whole(true), 2),
        (true, false, 1, 3, 34, whole(false), 2),
        (true, true, 8, 3, 34, whole(true), 2),
        (false, true, 1, 3, 34, Sampler::Random, 2),
        (false, false, 1, 3, 34, Sampler::Sequential, 2),
        (false, true, 8, 24, 5, Sampler::Random, 16),
    ] {
        let usual =
            DataloaderOptions { samples_per_gpu: 3, workers_per_gpu: 2, ..Default::default() };
        assert!(usual.dist && usual.shuffle && !usual.drop_last);
        let options = DataloaderOptions { dist, shuffle, num_gpus, ..usual };
        let loader = build_dataloader(numbers(0..100), options).unwrap();
        let built = loader.options();
        assert_eq!(
            (built.batch_size, &built.sampler, built.workers),
            (batch_size, &sampler, workers)
        );
        assert_eq!((loader.len(), all(&loader, 0).len()), (batches, batches));
        let mut seen: Vec<usize> = all(&loader, 0).into_iter().flatten().collect();
        assert_eq!(seen.is_sorted(), !shuffle);
        seen.sort_unstable();
        assert!(seen.into_iter().eq(0..100));
    }
}

#[test]
fn ranks_interleave_and_pad_drop_or_leave_the_tail() {
    let shares = |len, ranks, tail| -> Vec<Vec<usize>> {
        (0..ranks).map(|rank| shard(rank, ranks, false, tail).indices(len, 0, 0).unwrap()).collect()
    };
    assert_eq!(shares(5, 2, Tail::Pad), [[0, 2, 4], [1, 3, 0]]);
    assert_eq!(shares(2, 5, Tail::Pad), [[0], [1], [0], [1], [0]]);
    assert_eq!(shares(5, 2, Tail::Drop), [[0, 2], [1, 3]]);
    assert_eq!(shares(5, 2, Tail::Uneven), [vec![0, 2, 4], vec![1, 3]]);
    assert_eq!(shares(1, 3, Tail::Uneven), [vec![0], vec![], vec![]]);
    assert_eq!(shares(0, 2, Tail::Pad), [[0; 0]; 2]);
    assert!(Distributed::new(2, 2).is_err() && Distributed::new(0, 0).is_err());
}

#[test]
fn the_ranks_of_a_job_share_one_order_and_the_draws_of_one_process() {
    let pairs = |loader: &Loader<(usize, u64)>| -> Vec<(usize, u64)> {
        all(loader, 3)
            .into_iter()
            .flat_map(|(indices, draws)| indices.into_iter().zip(draws))
            .collect()
    };
    let shares = run_in_process(3, |job| {
        pairs(
            &build_dataloader(augmented(), DataloaderOptions { job, ..Default::default() })
                .unwrap(),
        )
    });
    let interleaved: Vec<_> = (0..30).map(|place| shares[place % 3][place / 3]).collect();
    assert_eq!(interleaved, pairs(&in_fours(augmented(), Sampler::Random, 0)));
}

#[test]
fn evaluation_counts_each_sample_once() {
    let totals = run_in_process(2, |job| {
        let sampler = Sampler::Distributed(Distributed::for_job(job).unwrap().for_evaluation());
        let seen = sampler.indices(5, 0, 0).unwrap();
        let right = seen.iter().filter(|&&index| index != 0).count();
        let mut counts = [right as i64, seen.len() as i64];
        job.all_sum(&mut counts).map(|()| counts)
    });
    assert_eq!(totals, [Ok([4, 5]), Ok([4, 5])]);
}

#[test]
fn weighted_draws_follow_their_weights() {
    let weights = vec![0.0, 1.0, 0.0, 3.0, 0.0];
    let sampler = Sampler::Weighted(Weighted::with_replacement(weights.clone(), 8000).unwrap());
    let drawn = sampler.indices(5, 1, 0).unwrap();
    let count = |index| drawn.iter().filter(|&&other| other == index).count();
    assert!(count(1).abs_diff(2000) < 150 && count(1) + count(3) == 8000);
    assert!(sampler.indices(6, 1, 0).is_err());

    let once = Sampler::Weighted(Weighted::without_replacement(weights.clone(), 2).unwrap());
    let orders: Vec<_> = (0..4000).map(|epoch| once.indices(5, 1, epoch).unwrap()).collect();
    assert!(orders.iter().all(|order| *order == [1, 3] || *order == [3, 1]));
    assert!(orders.iter().filter(|order| order[0] == 3).count().abs_diff(3000) < 110);
    assert!(Weighted::without_replacement(weights, 3).is_err());
    for bad in [vec![], vec![0.0], vec![1.0, -1.0], vec![f64::NAN], vec![f64::INFINITY]] {
        assert!(Weighted::with_replacement(bad, 1).is_err());
    }
}

#[test]
fn batches_are_the_same_for_any_worker_count_and_from_any_resumption() {
    let weighted = Sampler::Weighted(Weighted::with_replacement(vec![1.0; 30], 41).unwrap());
    for sampler in [Sampler::Sequential, Sampler::Random, weighted, shard(1, 4, true, Tail::Pad)] {
        let expected = all(&in_fours(augmented(), sampler.clone(), 0), 2);
        for workers in [0, 1, 3, 50] {
            let loader = in_fours(augmented(), sampler.clone(), workers);
            for taken in 0..=expected.len() {
                let mut epoch = loader.epoch(2);
                let mut batches: Vec<_> = epoch.by_ref().take(taken).map(Result::unwrap).collect();
                let rest = in_fours(augmented(), sampler.clone(), 2).resume(epoch.position());
                assert_eq!(rest.len(), expected.len() - taken);
                batches.extend(rest.map(Result::unwrap));
                assert_eq!(batches, expected);
            }
        }
    }
}

#[test]
fn draws_differ_by_sample_repeat_epoch_and_seed() {
    let twice = Arc::new(RepeatDataset::new(augmented(), 2).unwrap());
    let epoch = |seed, epoch| {
        let options = LoaderOptions { sampler: Sampler::Random, seed, ..Default::default() };
        all(&Loader::new(twice.clone(), options).unwrap(), epoch)
    };
    assert_eq!(distinct_draws(&[epoch(0, 0), epoch(0, 1), epoch(1, 0)].concat()), 180);
    let order = |seed, epoch| Sampler::Random.indices(30, seed, epoch).unwrap();
    assert!(order(0, 0) != order(0, 1) && order(0, 1) != order(1, 0));

    let weighted = Sampler::Weighted(Weighted::with_replacement(vec![1.0; 30], 99).unwrap());
    assert_eq!(distinct_draws(&all(&in_fours(augmented(), weighted, 2), 0)), 99);
}

#[test]
fn drop_last_leaves_out_only_a_short_batch() {
    let lens = |len, drop_last| -> Vec<usize> {
        let options = LoaderOptions { batch_size: 4, drop_last, ..Default::default() };
        all(&Loader::new(numbers(0..len), options).unwrap(), 0).iter().map(|b| b.len()).collect()
    };
    assert_eq!(lens(9, false), [4, 4, 1]);
    assert_eq!(lens(9, true), [4, 4]);
    assert_eq!(lens(8, true), [4, 4]);
    assert_eq!(lens(0, false), [0; 0]);
    assert!(
        Loader::new(numbers(0..1), LoaderOptions { batch_size: 0, ..Default::default() }).is_err()
    );
}

#[test]
fn a_bad_sample_or_a_panic_is_an_error_that_names_it_and_the_epoch_goes_on() {
    let dataset = Arc::new(Made(|index, _| match index {
        5 => Err(Error::other("bad row")),
        13 => panic!("unlucky"),
        _ => Ok(index),
    }));
    for workers in [0, 2] {
        let outcomes: Vec<_> =
            in_fours(dataset.clone(), Sampler::Sequential, workers).epoch(0).collect();
        let errors: Vec<_> =
            outcomes.iter().filter_map(|o| Some(o.as_ref().err()?.to_string())).collect();
        assert_eq!(errors, ["5.jpg: bad row", "13.jpg: panicked: unlucky"]);
        assert_eq!(outcomes[7].as_ref().unwrap(), array![28, 29]);
    }
}

#[test]
fn workers_run_ahead_as_far_as_the_bound_and_stop_when_dropped() {
    static LOADED: AtomicUsize = AtomicUsize::new(0);
    let dataset = Arc::new(Made(|_, _| Ok(LOADED.fetch_add(1, Ordering::SeqCst))));
    let options = LoaderOptions { workers: 2, prefetch: 3, ..Default::default() };
    let mut epoch = Loader::new(dataset, options).unwrap().epoch(0);
    epoch.next();
    let pause = || std::thread::sleep(std::time::Duration::from_millis(20));
    (0..3000).take_while(|_| LOADED.load(Ordering::SeqCst) < 7).for_each(|_| pause());
    pause();
    drop(epoch);
    assert_eq!(LOADED.load(Ordering::SeqCst), 1 + 2 * 3);
}

#[test]
fn arrays_stack_beside_their_labels_or_name_the_shapes() {
    let pairs = InMemory(vec![(array![1.0, 2.0], 7u8), (array![3.0, 4.0], 8)]);
    let batches = all(&in_fours(Arc::new(pairs), Sampler::Sequential, 1), 0);
    assert_eq!(batches, [(array![[1.0, 2.0], [3.0, 4.0]], array![7, 8])]);
    let ragged = Arc::new(InMemory(vec![array![1], array![2, 3]]));
    let error = in_fours(ragged, Sampler::Sequential, 1).epoch(0).next().unwrap().unwrap_err();
    assert!(
        error.to_string().ends_with("sample 0: cannot stack the shapes [1] and [2]"),
        "{error}"
    );
}
