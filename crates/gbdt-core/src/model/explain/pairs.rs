//! A block's interaction values, for just the pairs of features that share a path.

use super::path::Lanes;

pub(super) struct Pairs {
    /// The side of a square: the features and the bias.
    width: usize,
    /// For each cell of a row's squares, one more than its position in `credits`, or 0.
    positions: Vec<u32>,
    credits: Vec<Lanes>,
    /// Beside each credit, its two cells.
    cells: Vec<[usize; 2]>,
}

impl Pairs {
    pub fn new(outputs: usize, width: usize) -> Self {
        Self { width, positions: vec![0; outputs * width * width], credits: vec![], cells: vec![] }
    }

    #[inline(always)]
    pub fn credit(&mut self, output: usize, a: usize, b: usize) -> &mut Lanes {
        let cell = |line, column| (output * self.width + line) * self.width + column;
        let position = &mut self.positions[cell(a.min(b), a.max(b))];
        if *position == 0 {
            self.credits.push(Lanes::ZERO);
            self.cells.push([cell(a, b), cell(b, a)]);
            *position = self.credits.len() as u32;
        }
        &mut self.credits[*position as usize - 1]
    }

    /// Copies the credits to both halves of each row's squares.
    pub fn write(&self, squares: &mut [f32]) {
        for (row, squares) in squares.chunks_mut(self.positions.len()).enumerate() {
            for (credit, cells) in self.credits.iter().zip(&self.cells) {
                cells.iter().for_each(|&cell| squares[cell] = credit.0[row]);
            }
        }
    }
}
