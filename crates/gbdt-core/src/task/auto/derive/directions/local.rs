//! The slopes of ridge models, each fitted to the neighbours of a random row.

use boskage_tensor_core::random::Key;
use boskage_tensor_core::simd::vectorised;

use super::super::ridge;
use super::{Sample, WIDTH, add};

/// Rows are neighbours in this many of the first [`AMONG_FIRST`] inputs, which matter most.
const AXES: usize = 3;
const AMONG_FIRST: usize = 10;
const FEWEST_NEIGHBOURS: usize = 200;
const PENALTY_PER_ROW: f64 = 0.003;

/// Each input's slope in each model.
pub(super) fn slopes(sample: &Sample, key: Key) -> Vec<[f32; WIDTH]> {
    let all: [Vec<f32>; WIDTH] = std::array::from_fn(|at| one_slope(sample, key.child(at as u64)));
    (0..sample.inputs[0].len()).map(|input| all.each_ref().map(|own| own[input])).collect()
}

fn one_slope(sample: &Sample, key: Key) -> Vec<f32> {
    let (rows, inputs) = (sample.inputs.len(), sample.inputs[0].len());
    let centre = key.below(0, rows as u64) as usize;
    let targets = &sample.targets[centre];
    let own_class = targets.iter().position(|&own| sample.are_classes && own == 1.0);
    let target = own_class.unwrap_or(key.below(1, targets.len() as u64) as usize);
    let near = neighbours(sample, centre, key);

    let width = inputs + 1;
    let values = |row: usize| sample.inputs[row].iter().chain([&sample.targets[row][target]]);
    let weight: f32 = near.iter().map(|&row| sample.weights[row]).sum();
    let mut means = vec![0.0; width];
    for &row in &near {
        let share = sample.weights[row] / weight;
        means.iter_mut().zip(values(row)).for_each(|(mean, value)| *mean += share * value);
    }
    let (mut products, mut centred) = (vec![0.0; inputs * width], Vec::new());
    for &row in &near {
        centred.clear();
        centred.extend(values(row).zip(&means).map(|(value, mean)| value - mean));
        vectorised(
            #[inline(always)]
            || {
                for (at, line) in products.chunks_exact_mut(width).enumerate() {
                    add(&mut line[at..], sample.weights[row] * centred[at], &centred[at..]);
                }
            },
        );
    }
    let mut products = Vec::from_iter(products.into_iter().map(f64::from));
    (0..inputs).for_each(|at| products[at * width + at] += PENALTY_PER_ROW * f64::from(weight));
    ridge::solve(products, inputs, 1)
}

/// From a half to a sixteenth of the rows, ascending.
fn neighbours(sample: &Sample, centre: usize, key: Key) -> Vec<usize> {
    let (rows, centre) = (sample.inputs.len(), &sample.inputs[centre]);
    let mut axes = Vec::from_iter(0..centre.len().min(AMONG_FIRST));
    key.child(0).shuffle(&mut axes);
    axes.truncate(AXES);
    let distance = |row: &Vec<f32>| {
        let gaps = axes.iter().map(|&axis| row[axis] - centre[axis]);
        gaps.map(|gap| gap * gap).sum::<f32>().to_bits()
    };
    let mut nearest = Vec::from_iter(sample.inputs.iter().map(distance).zip(0..));
    let count = (rows >> (1 + key.below(2, 4))).max(FEWEST_NEIGHBOURS).min(rows);
    nearest.select_nth_unstable(count - 1);
    let mut near = Vec::from_iter(nearest[..count].iter().map(|&(_, row)| row));
    near.sort_unstable();
    near
}
