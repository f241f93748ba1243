//! Keeps an unusual last day, such as a holiday, from setting the level of a whole forecast.
//!
//! Trees treat every future time like the last that they trained on. Held-out rows cannot warn of
//! that, since the last fit ends on a later day than any trial did. So the finished model's partial
//! dependence on the time is checked, and a jump at its very end is pruned away.

use crate::model::{Rule, Split, Tree};
use crate::task::{Task, Trained, Warning};
use crate::{Model, Result};

const SAMPLE_ROWS: usize = 1 << 14;
/// The distinct times are divided into about this many steps.
const STEPS: usize = 128;
/// A change that has lasted for more steps than this is believed.
const MOST_UNUSUAL_STEPS: usize = 2;
/// A jump is unusual if it is this many times the range of the level over the steps before it,
const UNUSUAL_JUMP: f64 = 2.0;
const STEPS_BEFORE: usize = 12;
/// and at least this share of the standard deviation of the margins.
const LEAST_JUMP: f64 = 0.1;

/// If the model's level jumps at the very end of the task's times, makes later times score like
/// those just before the jump, and adds a warning.
pub(super) fn discount_unusual_end(task: &Task<'_>, trained: &mut Trained) -> Result<()> {
    let model = &trained.model;
    let Some(column) = task.timeline().map(|timeline| timeline.column.clone()) else {
        return Ok(());
    };
    let Some(feature) = model.schema().position(&column).map(|at| at as u32) else { return Ok(()) };
    let sample = task.sample(SAMPLE_ROWS, 0)?;
    let mut times = model.encode(sample.dataset.features(), &[feature])?.row(0).to_vec();
    times.retain(|time| !time.is_nan());
    times.sort_unstable_by(|a, b| b.total_cmp(a));
    times.dedup();
    // From the latest time back. The first stands for the future.
    let steps = times.iter().copied().step_by(times.len().div_ceil(STEPS).max(1));
    let mut steps = Vec::from_iter(steps.take(1 + MOST_UNUSUAL_STEPS + STEPS_BEFORE));
    if steps.len() <= MOST_UNUSUAL_STEPS + STEPS_BEFORE {
        return Ok(());
    }
    steps[0] = f32::MAX;

    let levels = Vec::from_iter(steps.iter().map(|&time| partial_dependence(model, feature, time)));
    let deviations = sample.margins(model)?.mapv(f64::from).std_axis(ndarray::Axis(0), 0.0);
    let is_unusual = |back: usize, output: usize| {
        let before = || levels[back..=back + STEPS_BEFORE].iter().map(|level| level[output]);
        let range = before().fold(f64::MIN, f64::max) - before().fold(f64::MAX, f64::min);
        let jump = (levels[0][output] - levels[back][output]).abs();
        jump > (UNUSUAL_JUMP * range).max(LEAST_JUMP * deviations[output])
    };
    let is_before_jump = |&back: &usize| (0..model.outputs()).any(|at| is_unusual(back, at));
    let Some(back) = (1..=MOST_UNUSUAL_STEPS).find(is_before_jump) else { return Ok(()) };

    let is_later = |split: &Split| {
        split.feature == feature && matches!(split.rule, Rule::Below(time) if time > steps[back])
    };
    let mut parts = model.parts().clone();
    parts.rounds.iter_mut().flatten().for_each(|tree| *tree = always_left(tree, is_later));
    trained.model = Model::new(parts)?;
    trained.warnings.push(Warning::UnusualEnd { column });
    Ok(())
}

/// What the trees add to each output at this value of a feature, averaged over the other features.
fn partial_dependence(model: &Model, feature: u32, value: f32) -> Vec<f64> {
    let mut sums = vec![0.0; model.outputs()];
    for tree in model.trees().filter(|tree| tree.splits().any(|split| split.feature == feature)) {
        let mut open = vec![(0, 1.0)];
        while let Some((at, share)) = open.pop() {
            match &tree.nodes[at].split {
                None => {
                    let leaf = sums[tree.outputs()].iter_mut().zip(tree.values(at));
                    leaf.for_each(|(sum, &value)| *sum += share * f64::from(value));
                }
                Some(split) if split.feature == feature => {
                    open.push((split.child(split.side(value)), share));
                }
                Some(split) => open.extend([split.left, split.right].map(|child| {
                    let part = tree.nodes[child as usize].cover / tree.nodes[at].cover;
                    (child as usize, share * f64::from(part))
                })),
            }
        }
    }
    sums
}

/// The tree with each of some splits replaced by its left subtree, which takes over its cover.
fn always_left(tree: &Tree, is_removed: impl Fn(&Split) -> bool) -> Tree {
    let mut pruned = Tree::new(tree.output, Vec::new());
    let mut order = vec![(0, 1.0)];
    while let Some(&(mut at, mut scale)) = order.get(pruned.nodes.len()) {
        while let Some(split) = tree.nodes[at].split.as_ref().filter(|split| is_removed(split)) {
            scale *= tree.nodes[at].cover / tree.nodes[split.left as usize].cover;
            at = split.left as usize;
        }
        let mut node = tree.nodes[at].clone();
        node.cover *= scale;
        if let Some(split) = &mut node.split {
            order.extend([split.left, split.right].map(|child| (child as usize, scale)));
            (split.left, split.right) = (order.len() as u32 - 2, order.len() as u32 - 1);
        }
        pruned.nodes.push(node);
        pruned.vectors.extend(tree.vectors.get(at).cloned());
    }
    pruned
}
