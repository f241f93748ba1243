//! The exact numbers, moments and texts of one row, kept until all its cells have come.

use std::fmt::Write;
use std::ops::Range;

use boskage_tensor_core::Kind;
use boskage_tensor_core::cell::{Cell, Encoder};

#[derive(Default)]
pub(super) struct Originals {
    /// By input.
    cells: Vec<Option<Original>>,
    texts: String,
}

#[derive(Clone)]
enum Original {
    Cell(Cell<'static>),
    Text(Range<usize>),
}

impl Originals {
    /// Lends `work` this thread's buffer, emptied.
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static BUFFER: std::cell::Cell<Originals> = std::cell::Cell::default());
        let mut originals = BUFFER.take();
        originals.cells.clear();
        originals.texts.clear();
        let result = work(&mut originals);
        BUFFER.set(originals);
        result
    }

    /// Keeps a cell that its encoder has accepted.
    pub fn set(&mut self, input: usize, encoder: &Encoder, cell: Cell<'_>) {
        let mut spell = |value: &dyn std::fmt::Display| {
            let start = self.texts.len();
            write!(self.texts, "{value}").expect("a string takes any text");
            Original::Text(start..self.texts.len())
        };
        let original = match (&encoder.field().kind, cell) {
            (Kind::Timestamp { .. }, _) => {
                Original::Cell(encoder.days(cell).map_or(Cell::Missing, Cell::Days))
            }
            (Kind::Number, _) => {
                Original::Cell(encoder.number(cell).map_or(Cell::Missing, Cell::Number))
            }
            (_, Cell::Text(text)) => spell(&text),
            (_, Cell::Number(number)) if !number.is_nan() => spell(&number),
            (_, Cell::Integer(number)) => spell(&number),
            (_, Cell::Bool(truth)) => spell(&truth),
            _ => Original::Cell(Cell::Missing),
        };
        self.cells.resize(self.cells.len().max(input + 1), None);
        self.cells[input] = Some(original);
    }

    pub fn get(&self, input: usize) -> Option<Cell<'_>> {
        Some(match self.cells.get(input)?.as_ref()? {
            Original::Cell(cell) => *cell,
            Original::Text(span) => Cell::Text(&self.texts[span.clone()]),
        })
    }
}
