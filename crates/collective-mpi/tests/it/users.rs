//! The crates that take a collective give over MPI what they give in one process.

use boskage_datasets::loader::{Distributed, Sampler};
use boskage_gbdt_core::device::conformance::{Sample, Shape, as_table, with_settings};
use boskage_gbdt_core::{Cpu, Dataset, MemoryLimit, Params, Streamed, Trainer};
use boskage_metrics::{Area, Batch, Collection, Mean, Metric, Scores};
use boskage_tensor_core::Collective;
use boskage_tensor_core::batch::share;
use boskage_tensor_core::collective::gather_values;
use boskage_tensor_core::random::Key;

use super::{Outcome, passes_on_ranks};

#[test]
#[ignore = "needs Open MPI"]
fn the_sampler_deals_each_sample_once_and_metrics_count_them_all() {
    const SAMPLES: usize = 100;
    passes_on_ranks(3, |job| {
        let shard = Distributed::for_job(job)?;
        let dealt = |epoch| Sampler::Distributed(shard).indices(SAMPLES, 7, epoch);
        assert_ne!(dealt(0)?, dealt(1)?);
        let mut all = gather_values(job, &dealt(1)?)?.concat();
        assert_eq!(all.len(), 102, "the shares are padded to one length");
        all.sort_unstable();
        all.dedup();
        assert!(all.into_iter().eq(0..SAMPLES));

        let metrics = |samples: Vec<usize>| {
            let scores = Vec::from_iter(samples.iter().map(|&at| Key::new(0).unit(at as u64)));
            let labels = Vec::from_iter(samples.iter().map(|at| at % 3 == 0));
            let mut metrics = Collection::new()
                .with("auc", Area::roc_auc())?
                .with("loss", Mean::log_loss(Scores::Probabilities))?;
            metrics.update(&Batch::new(&scores, &labels)).map(|()| metrics)
        };
        let own = metrics(Sampler::Distributed(shard.for_evaluation()).indices(SAMPLES, 7, 0)?)?;
        let expected = metrics((0..SAMPLES).collect())?.compute();
        assert_ne!(own.compute(), expected);
        assert_eq!(own.synced(job)?.compute(), expected);
        Ok(())
    });
}

fn trains_the_model_of_one_process(job: &dyn Collective) -> Outcome {
    const GROUP: usize = 10;
    for (shape, settings) in [
        (Shape::Mixed, "subsample=0.6 colsample_bynode=0.5"),
        (Shape::Mixed, "grow_policy=lossguide max_depth=0 max_leaves=12"),
        (Shape::Classes, "objective=multi:softprob max_depth=2"),
        (Shape::Binary, "objective=rank:ndcg"),
    ] {
        let sample = Sample::new(shape, 1);
        let params = with_settings(Params::xgboost(), settings).threads(1).build()?;
        let table = as_table(sample.features.view());
        let part = |all: Dataset<'_>, groups: std::ops::Range<usize>| {
            let rows = Vec::from_iter(GROUP * groups.start..GROUP * groups.end);
            let all = all.categorical(&sample.categorical);
            let sizes = settings.contains("rank").then(|| vec![GROUP; groups.len()]);
            all.take(&rows).map(|rows| sizes.into_iter().fold(rows, Dataset::groups))
        };
        let groups = table.rows() / GROUP;
        let all = part(Dataset::new(&table, &sample.labels), 0..groups)?;
        let expected = Trainer::new(&params).fit(&all, 2)?.model.to_bytes();

        let streamed = Dataset::streamed(Streamed::new(table.clone())?, &sample.labels);
        let own = part(streamed, share(groups, job.rank(), job.ranks()))?;
        for (page_rows, is_on_disk) in [(37, true), (256, true), (5000, true), (100, false)] {
            let cpu = Cpu::new().page_rows(page_rows);
            let mut trainer = Trainer::new(&params).device(&cpu).collective(job);
            if is_on_disk {
                trainer = trainer.memory_limit(MemoryLimit::new(1 << 30).spilling_all());
            }
            let found = trainer.fit(&own, 2)?.model.to_bytes();
            assert!(found == expected, "{settings} in pages of {page_rows}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs Open MPI"]
fn two_ranks_train_one_model_in_pages_of_any_size() {
    passes_on_ranks(2, |job| trains_the_model_of_one_process(job));
}

#[test]
#[ignore = "needs Open MPI"]
fn three_ranks_train_one_model_in_pages_of_any_size() {
    passes_on_ranks(3, |job| trains_the_model_of_one_process(job));
}
