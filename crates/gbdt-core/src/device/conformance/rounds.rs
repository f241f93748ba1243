//! The promise of one model, where the host takes part in a round: gradients that it works out,
//! leaves that it refits, trees that it drops, and margins from an earlier model.

use boskage_tensor_core::collective::run_in_process;

use super::equality::{assert_same, params};
use super::{Sample, Shape, fit};
use crate::device::Device;
use crate::{Absent, Cpu, Trainer};

const ROUNDS: usize = 4;

/// Settings whose trainings cannot be cut in two without changing the model.
const UNBROKEN: [&str; 3] = ["rate_drop", "one_drop", "lambdarank_unbiased"];

fn cases() -> Vec<(Sample, &'static str)> {
    let amounts = || Sample::new(Shape::Mixed, 7).weighted();
    let mut flags = Sample::new(Shape::Targets, 7).weighted();
    flags.labels.mapv_inplace(|label| f32::from(label > 0.5));
    let mut complete = Sample::new(Shape::Sparse(Absent::Zero), 7);
    complete.features.mapv_inplace(|value| if value.is_nan() { 0.0 } else { value });
    // A gap on the last rank alone must keep every rank from sending missing values with zero.
    let mut one_gap = complete.clone();
    one_gap.features[[1500, 0]] = f32::NAN;
    vec![
        (amounts(), "objective=reg:quantileerror quantile_alpha=0.1,0.7 subsample=0.7"),
        (amounts(), "objective=reg:absoluteerror monotone_constraints=9:1 num_parallel_tree=2"),
        (amounts().offset(), "objective=reg:absoluteerror grow_policy=lossguide max_leaves=7"),
        (amounts(), "objective=reg:pseudohubererror"),
        (amounts().censored(), ""),
        (amounts().bounded(), "aft_loss_distribution=extreme"),
        (amounts().ranked(5), "lambdarank_num_pair_per_sample=8"),
        (amounts().ranked(2), "objective=rank:map lambdarank_unbiased=true"),
        (amounts().ranked(3), "objective=rank:pairwise lambdarank_pair_method=mean"),
        (flags, "objective=binary:logistic scale_pos_weight=3"),
        (amounts(), "rate_drop=0.5 sample_type=weighted subsample=0.8 skip_drop=0.1"),
        (amounts(), "objective=reg:absoluteerror one_drop=true normalize_type=forest"),
        (complete.compressed(Absent::Zero), ""),
        (one_gap.compressed(Absent::Zero), ""),
    ]
}

/// Each such option gives the CPU's model: in one go, on three ranks, and in two halves.
pub fn host_steps_match_the_cpu(device: &dyn Device) {
    for (sample, settings) in cases() {
        let case = format!("{} {settings}", sample.objective.name());
        let (all, builder) = (sample.dataset(), params(&sample, settings).max_depth(3));
        let expected = fit(&Cpu::new(), builder.clone().threads(3), &all, ROUNDS);
        assert_same(&fit(device, builder.clone(), &all, ROUNDS), &expected, &case);

        let params = builder.threads(1).build().expect("they are valid");
        let halved = !UNBROKEN.iter().any(|name| settings.contains(name));
        let ends = [0, all.rows() / 3, all.rows() / 3, all.rows()];
        for found in run_in_process(3, |job| {
            let rows = all.take(&Vec::from_iter(ends[job.rank()]..ends[job.rank() + 1]))?;
            let trainer = || Trainer::new(&params).device(device).collective(job);
            let first = trainer().fit(&rows, if halved { ROUNDS / 2 } else { 0 })?.model;
            trainer().continuing(&first).watch("train", &rows).fit(&rows, ROUNDS - first.rounds())
        }) {
            let (found, mut expected) = (found.expect("training works"), expected.clone());
            expected.history[0].values.drain(..ROUNDS - found.history[0].values.len());
            assert_same(&found, &expected, &format!("{case} on three ranks"));
        }
    }
}
