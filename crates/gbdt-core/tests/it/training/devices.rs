//! The conformance suite on the CPU device in each of its forms, and the promise of one model.

use boskage_gbdt_core::device::conformance::{self, Sample, Shape, as_table, uniform};
use boskage_gbdt_core::model::Tree;
use boskage_gbdt_core::{Absent, Cpu, Dataset, GrowPolicy, Params, Trainer};

use boskage_tensor_core::collective::run_in_process;
use boskage_tensor_core::random::Key;
use ndarray::ShapeBuilder;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::naive::Naive;
use crate::common::{builder, train, xgboost};

mod naive_device {
    boskage_gbdt_core::conformance_tests!(device = crate::training::naive::Naive);
}

mod many_pages {
    boskage_gbdt_core::conformance_tests!(device = boskage_gbdt_core::Cpu::new().page_rows(97));
}

#[test]
fn every_instruction_set_gives_the_same_model() {
    for cpu in Cpu::instruction_sets() {
        conformance::growth_options_match_the_cpu(&cpu);
        conformance::objectives_match_the_cpu(&cpu);
        conformance::vector_leaves_match_the_cpu(&cpu);
        conformance::outliers_match_the_cpu(&cpu);
    }
}

#[test]
fn running_out_of_histograms_does_not_change_the_model() {
    for bytes in [0, 200_000] {
        let cpu = Cpu::new().histogram_bytes(bytes);
        conformance::growth_options_match_the_cpu(&cpu);
        conformance::ranks_match_one_process(&cpu);
    }
}

/// More rows than a page or a sample of the cuts holds, and more mass than narrow cells do.
#[test]
fn threads_ranks_and_forms_do_not_change_a_large_model() {
    let mut x = uniform((140_000, 5), 0.0, 1.0, Key::new(0));
    x.column_mut(3).mapv_inplace(|value| (value * 9.0).floor());
    x.column_mut(4).mapv_inplace(|value| f32::from(value < 3e-5));
    let y = x.map_axis(ndarray::Axis(1), |r| r[0] * r[1] + r[3] % 2.0 + 500.0 * r[4]);
    let rows = Dataset::new(&x, &y).categorical(&[3]);
    let model = train("nthread=1", &rows, 2);
    let splits_on_rare_flag = |tree: &Tree| tree.splits().any(|s| s.feature == 4);
    assert!(model.trees().all(splits_on_rare_flag), "a value that the sample missed lost its bin");

    let expected = model.to_bytes();
    for threads in [2, 3, 16] {
        assert!(train(&format!("nthread={threads}"), &rows, 2).to_bytes() == expected);
    }
    let params = xgboost("nthread=1");
    let naive = Trainer::new(&params).device(&Naive).fit(&rows, 2).unwrap();
    assert!(naive.model.to_bytes() == expected);
    let ranks = run_in_process(2, |job| {
        let own = rows.take(&Vec::from_iter([0..1_000, 1_000..140_000][job.rank()].clone()))?;
        Trainer::new(&params).collective(job).fit(&own, 2)
    });
    assert!(ranks.into_iter().all(|fit| fit.unwrap().model.to_bytes() == expected));

    let mut by_column = ndarray::Array2::zeros(x.dim().f());
    by_column.assign(&x);
    let table = as_table(x.view());
    for other in [Dataset::new(&by_column, &y), Dataset::new(&table, &y)] {
        assert!(train("", &other.categorical(&[3]), 2).to_bytes() == expected);
    }
}

/// Outputs grow side by side on several threads, and short rounds switch to one thread and back.
#[test]
fn threads_do_not_change_a_model_of_several_outputs() {
    for (shape, settings) in [
        (Shape::Classes, "objective=multi:softprob max_depth=3 num_parallel_tree=2 subsample=0.8"),
        (Shape::Classes, "objective=multi:softprob max_depth=2 rate_drop=0.2 booster=dart"),
        (Shape::Targets, "objective=reg:absoluteerror max_depth=2"),
        (Shape::Classes, "objective=multi:softprob max_depth=3 multi_strategy=multi_output_tree"),
    ] {
        let sample = Sample::new(shape, 1);
        let rows = sample.dataset();
        let fit = |threads| {
            let params = builder(settings).threads(threads).build().unwrap();
            let cpu = Cpu::new().page_rows(300);
            let fit = Trainer::new(&params).device(&cpu).watch("train", &rows).fit(&rows, 12);
            fit.map(|fit| (fit.model.to_bytes(), fit.history)).unwrap()
        };
        let alone = fit(1);
        assert!(fit(2) == alone && fit(5) == alone, "{settings}");
    }
}

/// A node adds only the features that it or a node below it may use.
#[test]
fn features_left_out_of_a_node_do_not_change_the_model() {
    let limits = "colsample_bytree=0.9 colsample_bylevel=0.8 colsample_bynode=0.5 max_depth=7 \
                  interaction_constraints=[[0,2,4,6,8,9,10],[1,3,5,7,9,10,11]]";
    for bins in [16, 256, 600] {
        let settings = format!("max_bin={bins} {limits}");
        conformance::assert_same_as_cpu(&Naive, &Sample::new(Shape::Mixed, 7), &settings);
    }
}

#[test]
fn more_bins_than_one_block_can_number_do_not_change_the_model() {
    let features = uniform((5_000, 16), 0.0, 1.0, Key::new(0));
    let labels = features.sum_axis(ndarray::Axis(1)).insert_axis(ndarray::Axis(1));
    let sample = Sample::of(features, labels, boskage_gbdt_core::Objective::SquaredError);
    conformance::assert_same_as_cpu(&Naive, &sample, "max_bin=5000 max_depth=2");
}

#[test]
fn a_sparse_matrix_grows_the_trees_of_its_dense_twin() {
    for absent in [Absent::Zero, Absent::Missing] {
        let sparse = Sample::new(Shape::Sparse(absent), 0);
        let dense = Sample { sparse: None, ..sparse.clone() };
        let [sparse, dense] =
            [&sparse, &dense].map(|s| train("min_child_weight=0", &s.dataset(), 3));
        assert!(sparse.trees().eq(dense.trees()));
        assert_eq!(sparse.parts().absent, absent);
    }
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn training_loss_never_rises(
        shape in prop::sample::select(&Shape::UPSTREAM[..]),
        (weighted, offset, loss_guided, single_precision) in any::<(bool, bool, bool, bool)>(),
        (depth, leaves, bins, seed) in (0..=11usize, 0..=256usize, 2..=1024usize, 0..=10u64),
        (min_child_weight, by_tree, by_level) in (0.5..2.0, 0.5..1.0, 0.5..1.0),
        rounds in 1..=20usize,
    ) {
        prop_assume!(depth > 0 || (leaves > 0 && loss_guided));
        let params = Params::xgboost()
            .grow_policy(if loss_guided { GrowPolicy::LossGuide } else { GrowPolicy::DepthWise })
            .max_depth(depth)
            .max_leaves(leaves)
            .max_bin(bins)
            .min_child_weight(min_child_weight)
            .colsample_bytree(by_tree)
            .colsample_bylevel(by_level)
            .seed(seed)
            .set("single_precision_histogram", single_precision)?;
        let sample = Sample::new(shape, seed);
        let sample = if weighted { sample.weighted() } else { sample };
        let sample = if offset { sample.offset() } else { sample };
        conformance::loss_never_rises(&Cpu::new(), &sample, params, rounds);
    }

    #[test]
    fn categories_behave(
        shape in (10..=400usize, 3..=8usize),
        rounds in 1..=2usize,
        categories in 4..=7usize,
    ) {
        conformance::category_behaviour(&Cpu::new(), shape, categories, rounds);
    }
}
