//! Random models and rows with every feature that scoring must get right, for property tests.

use boskage_tensor_core::random::Key;
use boskage_tensor_core::{Csr, Field, Kind, Schema};
use ndarray::{Array2, ArrayView1};

use crate::{Absent, Derived, Linear, Objective, Operation, Term};
use crate::{Model, ModelParts, Node, Origin, Rule, Side, Split, Tree};

/// Codes on both sides of each boundary of a word, and of the table of buckets.
const CODES: [u32; 12] = [0, 1, 2, 3, 31, 32, 63, 64, 65_535, 65_536, 70_000, (1 << 24) - 1];

pub(crate) struct Draws {
    key: Key,
    count: u64,
    /// Numbers are multiples of `1 / fineness`, so that values often equal thresholds.
    fineness: usize,
}

impl Draws {
    pub fn new(seed: u64) -> Self {
        Self { key: Key::new(seed), count: 0, fineness: [1, 4, 30, 400][seed as usize % 4] }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.count += 1;
        self.key.below(self.count, bound as u64) as usize
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    fn number(&mut self, extremes: &[f32]) -> f32 {
        match self.below(20) {
            0 => self.pick(extremes),
            _ => self.below(2 * self.fineness + 1) as f32 / self.fineness as f32 - 1.0,
        }
    }

    /// Every third feature is categorical. Trees have up to `leaves` leaves.
    pub fn model(&mut self, features: usize, rounds: usize, leaves: usize) -> Model {
        let kind = |at| if at % 3 == 2 { Kind::Code } else { Kind::Number };
        let fields = (0..features).map(|at| Field::new(format!("f{at}"), kind(at)));
        let outputs = self.pick(&[1, 1, 3]);
        let intercepts = (0..outputs).map(|_| self.number(&[0.1])).collect();
        let schema = Schema::new(fields.collect());
        let mut parts = ModelParts::new(schema, Objective::SquaredError, intercepts);
        parts.absent = self.pick(&[Absent::Zero, Absent::Missing]);
        if self.below(4) == 0 {
            (parts.origin, parts.zero_is_missing) = (Origin::Lightgbm, vec![0]);
        }
        for _ in 0..rounds {
            if outputs > 1 && self.below(2) == 0 {
                let leaves = 1 + self.below(leaves);
                parts.rounds.push(vec![self.vector_tree(outputs, features, leaves)]);
                continue;
            }
            let round = (0..outputs).map(|output| {
                let leaves = 1 + self.below(leaves);
                self.tree(output, features, leaves)
            });
            parts.rounds.push(round.collect());
        }
        Model::new(parts).unwrap()
    }

    fn vector_tree(&mut self, outputs: u32, features: usize, leaves: usize) -> Tree {
        let tree = self.tree(0, features, leaves);
        let vector = |node: &Node| {
            let width = if node.split.is_none() { outputs } else { 0 };
            (0..width).map(|_| self.below(2001) as f32 / 1e3 - 1.0).collect()
        };
        Tree { vectors: tree.nodes.iter().map(vector).collect(), ..tree }
    }

    /// The same trees, whose last two features, which must be numbers, are now derived from the
    /// first three.
    pub fn deriving(&mut self, model: &Model) -> Model {
        let mut parts = model.parts().clone();
        (parts.origin, parts.zero_is_missing) = (Origin::Boskage, Vec::new());
        let mut term =
            |source, level| Term { source, level, centre: self.number(&[0.0]), scale: 3.0 };
        let terms = vec![term(1, None), term(2, Some(1)), term(0, None)];
        let weights = (0..3).map(|_| self.number(&[0.0])).collect();
        parts.derived = vec![
            Derived::Pair {
                sources: [1, 0],
                operation: self.pick(&Operation::ALL),
                first_share: 0.5,
            },
            Derived::Linear(Linear { terms, width: 1, weights }),
        ];
        Model::new(parts).unwrap()
    }

    fn tree(&mut self, output: u32, features: usize, leaves: usize) -> Tree {
        let mut nodes = vec![Node { split: None, value: 0.25, cover: 1024.0 }];
        let mut open = vec![0];
        for _ in 1..leaves {
            let at: usize = open.swap_remove(self.below(open.len()));
            let feature = self.below(features);
            let rule = if feature % 3 == 2 && self.below(10) > 0 {
                let odds = 1 + self.below(5);
                Rule::OneOf(CODES.into_iter().filter(|_| self.below(odds) == odds / 2).collect())
            } else {
                Rule::Below(self.number(&[f32::INFINITY, f32::NEG_INFINITY, -0.0, f32::MAX]))
            };
            let (a, b) = (nodes.len() as u32, nodes.len() as u32 + 1);
            let (left, right) = self.pick(&[(a, b), (b, a)]);
            let missing = self.pick(&[Side::Left, Side::Right]);
            nodes[at].split =
                Some(Split { feature: feature as u32, rule, missing, left, right, gain: 1.0 });
            let (cover, share) = (nodes[at].cover, self.pick(&[0.0, 0.001, 0.25, 0.5, 0.5, 0.7]));
            for cover in [cover * share, cover * (1.0 - share)] {
                open.push(nodes.len());
                nodes.push(Node { split: None, value: self.below(2001) as f32 / 1e3 - 1.0, cover });
            }
        }
        Tree::new(output, nodes)
    }

    pub fn rows(&mut self, rows: usize, features: usize) -> Array2<f32> {
        let missing = self.pick(&[f32::NAN, -f32::NAN, 0.5]);
        Array2::from_shape_fn((rows, features), |(_, feature)| match self.below(8) {
            0 => missing,
            1 => 0.0,
            2 if feature % 3 == 2 => self.pick(&[-1.0, -0.5, 2.5, 33.0, 69_999.0, 1e10]),
            _ if feature % 3 == 2 => self.pick(&CODES) as f32,
            _ => self.number(&[f32::MAX, f32::MIN, -0.0, 1e-40, -1e-40]),
        })
    }
}

/// The matrix without the entries that the model takes an absent one for.
pub(crate) fn sparse(model: &Model, x: &Array2<f32>) -> Csr {
    let (mut offsets, mut columns, mut values) = (vec![0], vec![], vec![]);
    for row in x.rows() {
        for (column, &value) in (0..).zip(row) {
            if value.to_bits() != model.parts().absent.value().to_bits() {
                columns.push(column);
                values.push(value);
            }
        }
        offsets.push(values.len());
    }
    Csr::new(offsets, columns, values, x.ncols()).unwrap()
}

/// The rows beside the features that [`Draws::deriving`] adds, each computed as it is documented.
pub(crate) fn with_derived_columns(model: &Model, x: &Array2<f32>) -> Array2<f32> {
    let [Derived::Pair { operation, .. }, Derived::Linear(linear)] = &model.parts().derived[..]
    else {
        panic!("the model is not from `deriving`");
    };
    Array2::from_shape_fn((x.nrows(), x.ncols() + 2), |(row, feature)| {
        let (a, b) = (x[[row, 1]], x[[row, 0]]);
        let part = |(term, &weight): (&Term, &f32)| {
            let given = f64::from(x[[row, term.source as usize]]);
            let value = term.level.map_or(given, |level| f64::from(given == f64::from(level)));
            let z = ((value - f64::from(term.centre)) * f64::from(term.scale)).clamp(-5.0, 5.0);
            if given.is_nan() { 0.0 } else { z * f64::from(weight) }
        };
        match feature.checked_sub(x.ncols()) {
            None => x[[row, feature]],
            Some(0) => {
                let value = [a + b, a - b, a * b, a / b][*operation as usize];
                if value.is_infinite() { f32::NAN } else { value }
            }
            Some(_) => linear.terms.iter().zip(&linear.weights).map(part).sum::<f64>() as f32,
        }
    })
}

/// The leaf by the plainest walk, against which every fast path is tested.
pub(crate) fn plain_leaf(model: &Model, tree: &Tree, row: ArrayView1<'_, f32>) -> usize {
    tree.leaf(|feature| model.parts().value_seen(feature, row[feature]))
}
