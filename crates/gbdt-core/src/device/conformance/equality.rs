//! The promise of one model: a device's file equals the CPU's, byte for byte.

use boskage_tensor_core::collective::run_in_process;

use super::{Sample, Shape, fit, with_settings};
use crate::device::Device;
use crate::{Absent, Cpu, Dataset, Fit, Objective, Params, ParamsBuilder, Trainer};

/// XGBoost's defaults and the sample's objective, changed by settings like `eta=0.1 max_depth=3`.
pub(super) fn params(sample: &Sample, settings: &str) -> ParamsBuilder {
    with_settings(Params::xgboost().objective(sample.objective.clone()), settings)
}

pub(super) fn assert_same(found: &Fit, expected: &Fit, case: &str) {
    let mut trees = found.model.trees().zip(expected.model.trees()).enumerate();
    if let Some((index, (found, expected))) = trees.find(|(_, (found, expected))| found != expected)
    {
        let nodes = found.nodes.iter().zip(&expected.nodes).enumerate().find(|(_, (a, b))| a != b);
        panic!("{case}: tree {index} differs; the first node, found and expected: {nodes:?}");
    }
    assert!(found.model.to_bytes() == expected.model.to_bytes(), "{case}: the files differ");
    assert_eq!(format!("{:?}", found.history), format!("{:?}", expected.history), "{case}");
}

/// Three rounds under settings like `eta=0.1 max_depth=3` give the CPU's model and history.
pub fn assert_same_as_cpu(device: &dyn Device, sample: &Sample, settings: &str) {
    let train = |device, rows: &Dataset<'_>| fit(device, params(sample, settings), rows, 3);
    let rows = sample.dataset();
    let case = format!("{:?} with {settings:?}", sample.features.dim());
    assert_same(&train(device, &rows), &train(&Cpu::new(), &rows), &case);
}

const VECTOR_LEAVES: &str = "multi_strategy=multi_output_tree";

const GROWTH_OPTIONS: [&str; 19] = [
    "",
    "max_depth=10 min_child_weight=0 lambda=0",
    "grow_policy=lossguide max_depth=0 max_leaves=40",
    "max_leaves=11 gamma=0.5 ignored_features=3,9",
    "max_bin=2",
    "max_bin=1024",
    "alpha=2 lambda=30 max_delta_step=0.2",
    "subsample=0.6 colsample_bytree=0.7 colsample_bylevel=0.7 colsample_bynode=0.7 seed=3",
    "subsample=0.3 sampling_method=gradient_based num_parallel_tree=2",
    "monotone_constraints=8:1,9:-1,10:1,11:-1",
    "interaction_constraints=[[0,8,9],[1,2,9,10]]",
    "max_cat_to_onehot=100",
    "max_cat_to_onehot=1 max_cat_threshold=5 cat_smooth=10",
    "max_cat_threshold=1000 min_child_weight=6",
    "unseen_with_bulk=true max_depth=8 subsample=0.7",
    "unseen_with_bulk=true max_cat_to_onehot=100",
    "min_child_samples=40 subsample=0.8",
    "feature_weights=0:5,8:0.2,9:0 colsample_bytree=0.8 colsample_bynode=0.5",
    "unseen_with_bulk=true max_cat_threshold=3 grow_policy=lossguide max_leaves=30",
];

/// Every growth option, on numbers and categories with gaps.
pub fn growth_options_match_the_cpu(device: &dyn Device) {
    let sample = Sample::new(Shape::Mixed, 1).weighted();
    GROWTH_OPTIONS.iter().for_each(|settings| assert_same_as_cpu(device, &sample, settings));
}

/// Every objective that a device evaluates, with one output and several.
pub fn objectives_match_the_cpu(device: &dyn Device) {
    let amounts = Sample::new(Shape::Mixed, 2).weighted();
    for objective in [
        "reg:squaredlogerror",
        "reg:pseudohubererror huber_slope=0.7",
        "reg:squaredlogerror scale_free=true",
        "reg:pseudohubererror huber_slope=1e-4 scale_free=true",
        "reg:absoluteerror",
        "reg:quantileerror quantile_alpha=0.2,0.9",
        "count:poisson",
        "reg:gamma",
        "reg:tweedie",
    ] {
        assert_same_as_cpu(device, &amounts, &format!("max_depth=4 objective={objective}"));
    }
    let classes = Sample::new(Shape::Binary, 2).offset();
    for settings in
        ["", "scale_pos_weight=3", "objective=binary:hinge", "objective=binary:logitraw"]
    {
        assert_same_as_cpu(device, &classes, settings);
    }
    assert_same_as_cpu(device, &Sample::new(Shape::Classes, 2).weighted().offset(), "max_depth=3");
    assert_same_as_cpu(device, &Sample::new(Shape::Targets, 2).offset(), "max_depth=3");
}

/// Labels and weights that outgrow 32-bit sums, in few rows and in many.
pub fn outliers_match_the_cpu(device: &dyn Device) {
    let mut sample = Sample::new(Shape::Mixed, 3).weighted();
    sample.labels[[17, 0]] = 1e7;
    sample.weights.iter_mut().for_each(|weights| weights[2900] = 1e7);
    assert_same_as_cpu(device, &sample, "");
    assert_same_as_cpu(device, &sample, "max_bin=600 subsample=0.5 sampling_method=gradient_based");

    let mut sample = Sample::new(Shape::Tall, 3);
    sample.labels.iter_mut().step_by(15).for_each(|label| *label *= 3e3);
    assert_same_as_cpu(device, &sample, "");
}

/// Row counts around the sizes of vectors, thread groups and chunks.
pub fn ragged_sizes_match_the_cpu(device: &dyn Device) {
    let sample = Sample::new(Shape::Mixed, 4);
    for rows in [1, 2, 7, 31, 33, 257, 1025, 2049] {
        let rows = sample.dataset().take(&Vec::from_iter(0..rows)).expect("the rows are valid");
        let train = |device| fit(device, params(&sample, "max_depth=4"), &rows, 2);
        assert_same(&train(device), &train(&Cpu::new()), &format!("{} rows", rows.rows()));
    }
}

/// Sparse matrices under both meanings of an absent entry, and a dense one that is mostly gaps.
pub fn sparse_rows_match_the_cpu(device: &dyn Device) {
    for absent in [Absent::Zero, Absent::Missing] {
        let sample = Sample::new(Shape::Sparse(absent), 5);
        assert_same_as_cpu(device, &sample, "min_child_weight=0.2");
        assert_same_as_cpu(device, &sample, "max_bin=600 subsample=0.7 colsample_bytree=0.5");
        assert_same_as_cpu(device, &Sample::new(Shape::Mixed, 5).compressed(absent), "max_depth=4");
    }
    assert_same_as_cpu(device, &Sample::new(Shape::Gaps, 5), "max_depth=4");
}

/// Vector leaves, for classes, targets and quantiles.
pub fn vector_leaves_match_the_cpu(device: &dyn Device) {
    let mut many = Sample::new(Shape::Binary, 8);
    many.objective = Objective::Softmax { classes: 1100 };
    many.labels.iter_mut().zip(0..).for_each(|(label, row)| *label += (row % 1099) as f32);
    let quantiles = "objective=reg:quantileerror quantile_alpha=0.2,0.9";
    for (sample, settings) in [
        (Sample::new(Shape::Classes, 8).weighted().offset(), GROWTH_OPTIONS[8]),
        (Sample::new(Shape::Targets, 8).offset(), GROWTH_OPTIONS[7]),
        (Sample::new(Shape::Mixed, 8), quantiles),
        (Sample::new(Shape::Sparse(Absent::Zero), 8), "objective=multi:softprob max_depth=3"),
        (many, "scale_free=true max_depth=2"),
    ] {
        assert_same_as_cpu(device, &sample, &format!("{VECTOR_LEAVES} {settings}"));
    }
}

/// Three ranks, one of them empty, each get the model of one process.
pub fn ranks_match_one_process(device: &dyn Device) {
    let mut outlier = Sample::new(Shape::Mixed, 6).weighted();
    outlier.labels[[5, 0]] = 1e7;
    for (sample, settings) in [
        (outlier, GROWTH_OPTIONS[7]),
        (
            Sample::new(Shape::Mixed, 6),
            "objective=reg:absoluteerror max_depth=4 min_child_samples=150",
        ),
        (
            Sample::new(Shape::Mixed, 7),
            "objective=reg:squaredlogerror scale_free=true unseen_with_bulk=true",
        ),
        (Sample::new(Shape::Classes, 6).offset(), "grow_policy=lossguide max_leaves=6"),
        (Sample::new(Shape::Sparse(Absent::Zero), 6), GROWTH_OPTIONS[8]),
        (Sample::new(Shape::Classes, 6).weighted(), VECTOR_LEAVES),
        (Sample::new(Shape::Targets, 6), VECTOR_LEAVES),
    ] {
        let all = sample.dataset();
        let expected = fit(&Cpu::new(), params(&sample, settings), &all, 3);
        let params = params(&sample, settings).threads(1).build().expect("they are valid");
        let ends = [0, all.rows() / 3, all.rows() / 3, all.rows()];
        for found in run_in_process(3, |job| {
            let rows = all.take(&Vec::from_iter(ends[job.rank()]..ends[job.rank() + 1]))?;
            Trainer::new(&params).device(device).collective(job).watch("train", &rows).fit(&rows, 3)
        }) {
            assert_same(&found.expect("training works"), &expected, settings);
        }
    }
}
