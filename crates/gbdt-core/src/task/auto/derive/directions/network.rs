//! A network of one hidden layer, trained by Adam. Only its first layer is kept.

use boskage_tensor_core::math::exp;
use boskage_tensor_core::random::Key;
use boskage_tensor_core::simd::vectorised;

use super::{Sample, WIDTH, add};

const BATCH_ROWS: usize = 64;
const MOST_STEPS: usize = 2000;
const MOST_EPOCHS: usize = 40;
/// It falls evenly to zero.
const FIRST_RATE: f32 = 0.02;
/// The share of each new gradient in Adam's running mean, and in that of the squares.
const MEAN_SHARE: f32 = 0.1;
const SQUARE_SHARE: f32 = 0.01;
/// One heavy row must not throw the weights off.
const MOST_WEIGHT: f32 = 10.0;

/// A value for each hidden unit.
type Line = [f32; WIDTH];

/// The lines of a network: one for each input, the hidden units' biases, one for each output, and
/// the outputs' biases.
struct Layers<'a> {
    first: &'a mut [Line],
    hidden_biases: &'a mut Line,
    second: &'a mut [Line],
    output_biases: &'a mut Line,
}

impl<'a> Layers<'a> {
    fn of(lines: &'a mut [Line], inputs: usize) -> Self {
        let (first, [hidden_biases, second @ .., output_biases]) = lines.split_at_mut(inputs)
        else {
            unreachable!("a network has its two lines of biases")
        };
        Self { first, hidden_biases, second, output_biases }
    }
}

/// Each input's weight in each hidden unit. `decay` shrinks weights in proportion, and `lasso`
/// those of the first layer by an amount.
pub(super) fn first_layer(sample: &Sample, decay: f32, lasso: f32, key: Key) -> Vec<Line> {
    let (rows, inputs, outputs) =
        (sample.inputs.len(), sample.inputs[0].len(), sample.targets[0].len());
    let mut lines = initial(inputs, outputs, key.child(0));
    let [mut gradients, mut means, mut squares] = [(); 3].map(|()| vec![[0.0; WIDTH]; lines.len()]);
    let steps = MOST_STEPS.min(MOST_EPOCHS * rows / BATCH_ROWS);
    let (draws, mut unfilled) = (key.child(1), 1.0);
    for step in 0..steps {
        let rate = FIRST_RATE * (1.0 - step as f32 / steps as f32);
        unfilled *= 1.0 - SQUARE_SHARE;
        gradients.fill([0.0; WIDTH]);
        vectorised(
            #[inline(always)]
            || {
                let (network, mut sums) =
                    (Layers::of(&mut lines, inputs), Layers::of(&mut gradients, inputs));
                for draw in step * BATCH_ROWS..(step + 1) * BATCH_ROWS {
                    let row = draws.below(draw as u64, rows as u64) as usize;
                    add_gradient(&mut sums, &network, sample, row);
                }
                for (at, line) in lines.iter_mut().enumerate() {
                    let is_bias = at == inputs || at == inputs + 1 + outputs;
                    let kept = if is_bias { 1.0 } else { 1.0 - rate * decay };
                    let cut = if at < inputs { rate * lasso } else { 0.0 };
                    let (gradient, mean, square) =
                        (&gradients[at], &mut means[at], &mut squares[at]);
                    for unit in 0..WIDTH {
                        let own = gradient[unit];
                        mean[unit] += MEAN_SHARE * (own - mean[unit]);
                        square[unit] += SQUARE_SHARE * (own * own - square[unit]);
                        let size = (square[unit] / (1.0 - unfilled)).sqrt() + 1e-6;
                        let weight = kept * line[unit] - rate * mean[unit] / size;
                        line[unit] = weight - weight.max(-cut).min(cut);
                        // A dead unit's sums would decay into subnormal numbers, which are slow.
                        mean[unit] = if mean[unit].abs() < 1e-20 { 0.0 } else { mean[unit] };
                    }
                }
            },
        );
    }
    lines.truncate(inputs);
    lines
}

fn initial(inputs: usize, outputs: usize, key: Key) -> Vec<Line> {
    let line = |at: usize| {
        let bound = match at.checked_sub(inputs) {
            None => (0.75 / inputs as f32).sqrt(),
            Some(0) => 0.5,
            Some(later) if later <= outputs => (0.75 / WIDTH as f32).sqrt(),
            Some(_) => 0.0,
        };
        let draw = |unit: usize| key.unit((at * WIDTH + unit) as u64) as f32;
        std::array::from_fn(|unit| bound * (2.0 * draw(unit) - 1.0))
    };
    (0..inputs + outputs + 2).map(line).collect()
}

/// Of squared error, or of the log loss of a softmax in which all other classes have a margin of 0.
#[inline(always)]
fn add_gradient(sums: &mut Layers<'_>, network: &Layers<'_>, sample: &Sample, row: usize) {
    let (inputs, targets) = (&sample.inputs[row], &sample.targets[row]);
    let mut hidden = *network.hidden_biases;
    for (line, &value) in network.first.iter().zip(inputs) {
        add(&mut hidden, value, line);
    }
    hidden.iter_mut().for_each(|unit| *unit = unit.max(0.0));

    let mut outputs = *network.output_biases;
    let outputs = &mut outputs[..targets.len()];
    for (output, line) in outputs.iter_mut().zip(&*network.second) {
        *output += line.iter().zip(&hidden).map(|(weight, unit)| weight * unit).sum::<f32>();
    }
    if sample.are_classes {
        outputs.iter_mut().for_each(|own| *own = exp(f64::from(own.clamp(-20.0, 20.0))) as f32);
        let total = 1.0 + outputs.iter().sum::<f32>();
        outputs.iter_mut().for_each(|own| *own /= total);
    }

    let mut back = [0.0; WIDTH];
    for (at, (output, target)) in outputs.iter().zip(targets).enumerate() {
        let error = sample.weights[row].min(MOST_WEIGHT) * (output - target);
        sums.output_biases[at] += error;
        add(&mut sums.second[at], error, &hidden);
        add(&mut back, error, &network.second[at]);
    }
    back.iter_mut().zip(hidden).for_each(|(own, unit)| *own = if unit > 0.0 { *own } else { 0.0 });
    add(sums.hidden_biases, 1.0, &back);
    for (line, &value) in sums.first.iter_mut().zip(inputs) {
        add(line, value, &back);
        // With AVX-512 the compiler would vectorise across lines, by gathers, at a sixth of the speed.
        std::hint::black_box(());
    }
}
