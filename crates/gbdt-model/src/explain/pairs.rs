//! A block's interaction values, for just the pairs of features that share a path.

use super::path::Lanes;

pub(super) struct Pairs {
    /// The number of features, derived ones included.
    features: usize,
    /// For each output and pair of features, one more than its position in `credits`, or 0.
    positions: Vec<u32>,
    credits: Vec<Lanes>,
    /// Beside each credit, its output and its two features.
    owners: Vec<[usize; 3]>,
}

impl Pairs {
    pub fn new(outputs: usize, features: usize) -> Self {
        let positions = vec![0; outputs * features * features];
        Self { features, positions, credits: vec![], owners: vec![] }
    }

    #[inline(always)]
    pub fn credit(&mut self, output: usize, a: usize, b: usize) -> &mut Lanes {
        let position =
            &mut self.positions[(output * self.features + a.min(b)) * self.features + a.max(b)];
        if *position == 0 {
            self.credits.push(Lanes::ZERO);
            self.owners.push([output, a, b]);
            *position = self.credits.len() as u32;
        }
        &mut self.credits[*position as usize - 1]
    }

    /// Adds the credits to both halves of each row's squares, which are `width` a side. `sources`
    /// are the inputs that each feature stands for, with their shares.
    pub fn write(&self, squares: &mut [f32], width: usize, sources: &[Vec<(usize, f32)>]) {
        let outputs = self.positions.len() / (self.features * self.features).max(1);
        for (credit, &[output, a, b]) in self.credits.iter().zip(&self.owners) {
            let (a, b) = (&sources[a], &sources[b]);
            let cells = a.iter().flat_map(|&a| b.iter().map(move |&b| (a, b)));
            for ((a, of_a), (b, of_b)) in cells.filter(|(a, b)| a.0 != b.0) {
                let share = of_a * of_b;
                let own = squares.chunks_mut(width * width).skip(output).step_by(outputs);
                for (square, value) in own.zip(credit.0) {
                    square[a * width + b] += share * value;
                    square[b * width + a] += share * value;
                }
            }
        }
    }
}
