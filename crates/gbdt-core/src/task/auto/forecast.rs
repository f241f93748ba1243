//! What a forecast needs, given that trees treat every future time like the last that they saw.
//!
//! The search asks whether the [`Clocks`] help at all. If they stay, an unusual last day, such as a
//! holiday, could still set the level of the whole forecast. Held-out rows cannot warn of that,
//! since the last fit ends on a later day than any trial did. So the finished model's partial
//! dependence on the clocks is checked, and a jump at its very end is pruned away.

use ndarray::Axis;

use crate::model::{Side, Split, Tree};
use crate::task::{Task, Trained, Warning};
use crate::{Features, Model, Result};

const SAMPLE_ROWS: usize = 1 << 14;
/// A feature of fewer values, such as a flag, may follow the time by chance.
const FEWEST_CLOCK_VALUES: usize = 8;
/// The distinct times are divided into about this many steps.
const STEPS: usize = 128;
/// A change that has lasted for more steps than this is believed.
const MOST_UNUSUAL_STEPS: usize = 2;
/// A jump is unusual if it is this many times the range of the level over the steps before it,
const UNUSUAL_JUMP: f64 = 2.0;
const STEPS_BEFORE: usize = 12;
/// and at least this share of the standard deviation of the margins.
const LEAST_JUMP: f64 = 0.1;

/// The features that only tell the time: the time column itself, and any other that rises or falls
/// with it, such as a decimal year or a week counter.
pub(super) struct Clocks {
    /// Each one's position, and its value at each distinct time of the sample, the latest first.
    features: Vec<(usize, Vec<f32>)>,
    sample: Task<'static>,
}

impl Clocks {
    /// `None` if the task has no time column, or no such feature.
    pub(super) fn of(task: &Task<'_>) -> Result<Option<Self>> {
        let is_sparse = matches!(task.dataset.features(), Features::Sparse(_));
        let Some(timeline) = task.timeline().filter(|_| !is_sparse) else { return Ok(None) };
        let sample = task.sample(SAMPLE_ROWS, 0)?;
        let times = sample.times().expect("a sample keeps its times");
        let mut order = Vec::from_iter(0..times.len());
        order.sort_by(|&a, &b| times[b].total_cmp(&times[a]));
        let mut features = Vec::new();
        for (at, field) in task.dataset.schema()?.fields().iter().enumerate() {
            let values = sample.feature(at);
            let ties = || order.chunk_by(|&a, &b| times[a] == times[b]);
            let by_time = Vec::from_iter(ties().map(|tied| values[tied[0]]));
            let is_clock = !field.kind.is_categorical()
                && (by_time.is_sorted() || by_time.iter().rev().is_sorted())
                && by_time.chunk_by(|a, b| a == b).count() >= FEWEST_CLOCK_VALUES
                && ties().all(|tied| tied.iter().all(|&row| values[row] == values[tied[0]]));
            if is_clock || field.name == timeline.column {
                features.push((at, by_time));
            }
        }
        Ok((!features.is_empty()).then_some(Self { features, sample }))
    }

    pub(super) fn positions(&self) -> Vec<usize> {
        self.features.iter().map(|&(at, _)| at).collect()
    }

    /// Where a split on a clock sends the time that is `back` steps before the future.
    fn side(&self, split: &Split, back: usize) -> Option<Side> {
        let (_, values) = self.features.iter().find(|(at, _)| *at == split.feature as usize)?;
        let future = f32::MAX.copysign(values[0] - values[values.len() - 1]);
        Some(split.side(if back == 0 {
            future
        } else {
            values[back * values.len().div_ceil(STEPS)]
        }))
    }
}

/// If the model's level jumps at the very end of the task's times, makes later times score like
/// those just before the jump, and adds a warning. The model must have all the task's features.
pub(super) fn discount_unusual_end(task: &Task<'_>, trained: &mut Trained) -> Result<()> {
    let (model, steps) = (&trained.model, MOST_UNUSUAL_STEPS + STEPS_BEFORE);
    let clocks = Clocks::of(task)?.filter(|clocks| clocks.features[0].1.len() > steps);
    let Some((clocks, timeline)) = clocks.zip(task.timeline()) else { return Ok(()) };
    let level = |back| partial_dependence(model, |split| clocks.side(split, back));
    let levels = Vec::from_iter((0..=steps).map(level));
    let deviations = clocks.sample.margins(model)?.mapv(f64::from).std_axis(Axis(0), 0.0);
    let is_unusual = |back: usize, output: usize| {
        let before = || levels[back..=back + STEPS_BEFORE].iter().map(|level| level[output]);
        let range = before().fold(f64::MIN, f64::max) - before().fold(f64::MAX, f64::min);
        let jump = (levels[0][output] - levels[back][output]).abs();
        jump > (UNUSUAL_JUMP * range).max(LEAST_JUMP * deviations[output])
    };
    let is_before_jump = |&back: &usize| (0..model.outputs()).any(|at| is_unusual(back, at));
    let Some(back) = (1..=MOST_UNUSUAL_STEPS).find(is_before_jump) else { return Ok(()) };

    let forced = |split: &Split| {
        clocks.side(split, back).filter(|&before| clocks.side(split, 0) != Some(before))
    };
    let mut parts = model.parts().clone();
    parts.rounds.iter_mut().flatten().for_each(|tree| *tree = pruned(tree, forced));
    trained.model = Model::new(parts)?;
    trained.warnings.push(Warning::UnusualEnd { column: timeline.column.clone() });
    Ok(())
}

/// What the trees add to each output if some splits take a `forced` side, averaged over the others.
fn partial_dependence(model: &Model, forced: impl Fn(&Split) -> Option<Side>) -> Vec<f64> {
    let mut sums = vec![0.0; model.outputs()];
    for tree in model.trees() {
        let mut open = vec![(0, 1.0)];
        while let Some((at, share)) = open.pop() {
            let Some(split) = &tree.nodes[at].split else {
                let leaf = sums[tree.outputs()].iter_mut().zip(tree.values(at));
                leaf.for_each(|(sum, &value)| *sum += share * f64::from(value));
                continue;
            };
            match forced(split) {
                Some(side) => open.push((split.child(side), share)),
                None => open.extend([Side::Left, Side::Right].map(|side| {
                    let part = tree.nodes[split.child(side)].cover / tree.nodes[at].cover;
                    (split.child(side), share * f64::from(part))
                })),
            }
        }
    }
    sums
}

/// The tree with each split that has a `forced` side replaced by that subtree, which takes over its
/// cover.
fn pruned(tree: &Tree, forced: impl Fn(&Split) -> Option<Side>) -> Tree {
    let mut pruned = Tree::new(tree.output, Vec::new());
    let mut order = vec![(0, 1.0)];
    while let Some(&(mut at, mut scale)) = order.get(pruned.nodes.len()) {
        while let Some(split) = &tree.nodes[at].split
            && let Some(side) = forced(split)
        {
            scale *= tree.nodes[at].cover / tree.nodes[split.child(side)].cover;
            at = split.child(side);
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
