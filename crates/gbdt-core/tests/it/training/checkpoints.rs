//! Resuming from whatever a kill leaves of a checkpoint.

use std::fs;
use std::path::Path;

use boskage_gbdt_core::device::conformance::{Sample, Shape};
use boskage_gbdt_core::task::{Plan, Roles, Task};
use boskage_gbdt_core::{Checkpoint, Dataset, Error, Trainer};
use boskage_tensor_core::collective::run_in_process;
use boskage_tensor_core::random::Key;

use crate::common::{builder, xgboost};

const ROUNDS: usize = 6;

/// The model and history, and how many rounds were replayed.
fn fit(settings: &str, rows: &Dataset<'_>, path: Option<&Path>) -> Result<(String, usize), Error> {
    let params = builder(&format!("max_depth=3 {settings}")).build()?;
    let checkpoint = path.map(Checkpoint::new);
    let trainer = Trainer::new(&params).watch("train", rows);
    let fit = checkpoint.iter().fold(trainer, Trainer::checkpoint).fit(rows, ROUNDS)?;
    let found = checkpoint.as_ref().map_or(0, Checkpoint::rounds_found);
    Ok((format!("{:?} {:?}", fit.model.to_bytes(), fit.history), found))
}

#[test]
fn a_file_cut_or_damaged_anywhere_resumes_to_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("checkpoint");
    let (mixed, binary) = (Sample::new(Shape::Mixed, 0), Sample::new(Shape::Binary, 0));
    let queries = binary.dataset().groups(vec![100, 69, 1, 399]);
    for (settings, rows) in [
        ("subsample=0.7 colsample_bynode=0.5 num_parallel_tree=2", mixed.dataset()),
        ("booster=dart rate_drop=0.5", mixed.dataset()),
        ("objective=reg:quantileerror quantile_alpha=0.2,0.8", mixed.dataset()),
        (
            "objective=multi:softprob multi_strategy=multi_output_tree num_parallel_tree=2",
            binary.dataset(),
        ),
        ("objective=rank:ndcg lambdarank_unbiased=true", queries),
    ] {
        let (expected, _) = fit(settings, &rows, None).unwrap();
        fs::write(&path, "").unwrap();
        assert!(fit(settings, &rows, Some(&path)).unwrap() == (expected.clone(), 0));
        assert!(fit(settings, &rows, Some(&path)).unwrap() == (expected.clone(), ROUNDS));
        let whole = fs::read(&path).unwrap();
        for case in 0..10 {
            let at = 21 + Key::new(case).below(0, whole.len() as u64 - 21) as usize;
            let mut left = whole.clone();
            match case {
                0 => left.truncate(5),
                1..6 => left.truncate(at),
                _ => left[at] ^= 1 << (case % 8),
            }
            fs::write(&path, left).unwrap();
            let (resumed, found) = fit(settings, &rows, Some(&path)).unwrap();
            assert!(resumed == expected && found < ROUNDS, "{settings}, case {case}");
            assert!(fs::read(&path).unwrap() == whole);
        }
    }
}

#[test]
fn a_file_of_another_training_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (path, sample) = (folder.path().join("checkpoint"), Sample::new(Shape::Binary, 0));
    let refused = |settings, sample: &Sample| {
        let before = fs::read(&path).unwrap();
        let outcome = fit(settings, &sample.dataset(), Some(&path));
        assert!(matches!(outcome, Err(Error::Checkpoint { .. })));
        assert!(fs::read(&path).unwrap() == before);
    };
    fit("", &sample.dataset(), Some(&path)).unwrap();
    refused("eta=0.2", &sample);
    refused("", &sample.clone().weighted());
    let mut edited = sample.clone();
    edited.features[[100, 3]] += 1e-3;
    refused("", &edited);
    assert_eq!(fit("nthread=1", &sample.dataset(), Some(&path)).unwrap().1, ROUNDS);

    fs::write(&path, "somebody's notes").unwrap();
    refused("", &sample);
}

#[test]
fn a_plan_of_two_fits_resumes_on_other_ranks() {
    let folder = tempfile::tempdir().unwrap();
    let (path, sample) = (folder.path().join("checkpoint"), Sample::new(Shape::Binary, 0));
    let task = Task::new(&sample.features, &Roles::label("0"), None).unwrap();
    let params = xgboost("max_depth=2");
    let train = |ranks| {
        let mut results = run_in_process(ranks, |job| {
            let checkpoint = Checkpoint::new(&path);
            let (collective, checkpoint) = (Some(job), Some(&checkpoint));
            let plan = Plan {
                rounds: Some(8),
                early_stopping: Some(3),
                collective,
                checkpoint,
                ..Plan::default()
            };
            let trained = task.train(&params, &plan).unwrap();
            (trained.model.to_bytes(), checkpoint.unwrap().rounds_found())
        });
        results.swap_remove(0)
    };
    let (expected, _) = train(1);
    let whole = fs::read(&path).unwrap();
    for (ranks, len) in [(2, whole.len() / 4), (3, whole.len() - 1)] {
        fs::write(&path, &whole[..len]).unwrap();
        let (resumed, found) = train(ranks);
        assert!(resumed == expected && found > 0);
    }
}
