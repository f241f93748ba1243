//! Seeded tables for the suite, in the shapes of XGBoost's updater tests and some awkward others.

use boskage_tensor_core::random::Key;
use boskage_tensor_core::{Csr, Schema, Table};
use ndarray::{Array2, ArrayView2, Axis};

use crate::data::table_of_array;
use crate::{Absent, AftDistribution, Dataset, Objective, RankGain, objective};

/// The kinds of table that [`Sample::new`] makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// 20,640 rows of 8 continuous features, some skewed; one target.
    Tall,
    /// 1,797 rows of 64 small counts; ten classes.
    Classes,
    /// 569 rows of 30 continuous features; two classes.
    Binary,
    /// 128 rows of 100 features; three targets.
    Targets,
    /// 2,000 rows of 100 features, three cells in four missing; one target.
    Gaps,
    /// No rows of 100 features.
    Empty,
    /// 3,001 rows of numbers, flags, constants and categories, with gaps; one positive target.
    Mixed,
    /// 1,503 compressed rows of 300 features, a few of them dense; two classes.
    Sparse(Absent),
}

impl Shape {
    /// The six of XGBoost's updater tests.
    pub const UPSTREAM: [Self; 6] =
        [Self::Tall, Self::Classes, Self::Binary, Self::Targets, Self::Gaps, Self::Empty];
}

/// A table and its targets.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the fields are those of a data set")]
pub struct Sample {
    pub features: Array2<f32>,
    pub labels: Array2<f32>,
    pub objective: Objective,
    pub categorical: Vec<usize>,
    pub weights: Option<Vec<f32>>,
    pub base_margins: Option<Array2<f32>>,
    pub groups: Option<Vec<usize>>,
    /// The features again, compressed, to be used in their place.
    pub sparse: Option<(Csr, Absent)>,
}

/// Uniform numbers from `low` to `high`.
pub fn uniform(shape: (usize, usize), low: f32, high: f32, key: Key) -> Array2<f32> {
    let draw = |(row, column): (usize, usize)| key.child(column as u64).unit(row as u64) as f32;
    Array2::from_shape_fn(shape, |cell| low + (high - low) * draw(cell))
}

/// The array as a table, whose columns are named by their numbers.
pub fn as_table(array: ArrayView2<'_, f32>) -> Table {
    table_of_array(array, &Schema::numbered(array.ncols())).expect("each column has a name")
}

/// The array as a sparse matrix that leaves out every `absent` value.
pub fn as_sparse(array: ArrayView2<'_, f32>, absent: Absent) -> Csr {
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in array.rows() {
        let stored = (0..).zip(row).filter(|(_, x)| x.to_bits() != absent.value().to_bits());
        stored.for_each(|(column, &value)| (columns.push(column), values.push(value)).0);
        offsets.push(values.len());
    }
    Csr::new(offsets, columns, values, array.ncols()).expect("the entries were listed in order")
}

impl Sample {
    /// The table of this shape and seed.
    pub fn new(shape: Shape, seed: u64) -> Self {
        let key = Key::new(seed);
        let (size, targets) = match shape {
            Shape::Tall => ((20_640, 8), 1),
            Shape::Classes => ((1_797, 64), 10),
            Shape::Binary => ((569, 30), 1),
            Shape::Targets => ((128, 100), 3),
            Shape::Gaps => ((2_000, 100), 1),
            Shape::Empty => ((0, 100), 1),
            Shape::Mixed => ((3_001, 12), 1),
            Shape::Sparse(_) => ((1_503, 300), 1),
        };
        let (drawn, gaps) =
            (uniform(size, -1.0, 1.0, key.child(0)), uniform(size, 0.0, 1.0, key.child(1)));
        let features =
            Array2::from_shape_fn(size, |cell| value(shape, cell.1, drawn[cell], gaps[cell]));

        let bent =
            features.mapv(|x| if x.is_nan() { 0.7 } else { x % 3.0 / (1.0 + (x % 3.0).abs()) });
        let slopes = uniform((size.1, targets), -1.0, 1.0, key.child(2));
        let mut signal = uniform((size.0, targets), -0.3, 0.3, key.child(3));
        for ((row, target), sum) in signal.indexed_iter_mut() {
            *sum +=
                bent.row(row).iter().zip(slopes.column(target)).map(|(x, s)| x * s).sum::<f32>();
        }
        if let Some(means) = signal.mean_axis(Axis(0)) {
            signal -= &means;
        }
        let (objective, labels) = match shape {
            Shape::Classes => {
                let class = |row: ndarray::ArrayView1<'_, f32>| {
                    (0..targets).max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap_or(0) as f32
                };
                (
                    Objective::Softmax { classes: targets },
                    signal.map_axis(Axis(1), class).insert_axis(Axis(1)),
                )
            }
            Shape::Binary | Shape::Sparse(_) => {
                (Objective::Logistic, signal.mapv(|s| f32::from(s > 0.0)))
            }
            Shape::Mixed => (Objective::SquaredError, signal.mapv(|s| 0.1 + s * s)),
            _ => (Objective::SquaredError, signal),
        };
        let categorical = if shape == Shape::Mixed { vec![0, 1, 2, 3] } else { Vec::new() };
        let sample = Self { categorical, ..Self::of(features, labels, objective) };
        if let Shape::Sparse(absent) = shape { sample.compressed(absent) } else { sample }
    }

    /// Numeric features and their labels, and nothing more.
    pub fn of(features: Array2<f32>, labels: Array2<f32>, objective: Objective) -> Self {
        let (categorical, weights, base_margins, groups, sparse) = Default::default();
        Self { features, labels, objective, categorical, weights, base_margins, groups, sparse }
    }

    /// With positive labels cut into `grades`, and in queries that end at every hundredth row.
    #[must_use]
    pub fn ranked(self, grades: usize) -> Self {
        let rows = self.labels.nrows();
        let mut groups = [1, 7, 45, 20, 27].repeat(rows / 100);
        groups.push(rows % 100);
        let labels = self.labels.mapv(|y| (y / (y + 1.0) * grades as f32).floor());
        Self { labels, objective: Objective::Rank(RankGain::Ndcg), groups: Some(groups), ..self }
    }

    /// With positive labels as Cox's times: many tied, and every third censored.
    #[must_use]
    pub fn censored(mut self) -> Self {
        self.labels.mapv_inplace(|time| (20.0 * time).ceil());
        self.labels.iter_mut().step_by(3).for_each(|time| *time = -*time);
        Self { objective: Objective::Cox, ..self }
    }

    /// With positive labels as survival times: known, or bounded on one side or both.
    #[must_use]
    pub fn bounded(self) -> Self {
        let factors = [[1.0, 1.0], [0.5, f32::INFINITY], [0.0, 2.0], [0.8, 1.5]];
        let bound = |(row, side): (usize, usize)| self.labels[[row, 0]] * factors[row % 4][side];
        let objective = Objective::Aft { distribution: AftDistribution::Normal, scale: 1.0 };
        Self { labels: Array2::from_shape_fn((self.labels.nrows(), 2), bound), objective, ..self }
    }

    /// With row weights from 0.1 to 2.
    #[must_use]
    pub fn weighted(self) -> Self {
        let weights = uniform((self.features.nrows(), 1), 0.1, 2.0, Key::new(4));
        Self { weights: Some(weights.into_iter().collect()), ..self }
    }

    /// With base margins from 0.5 to 1.
    #[must_use]
    pub fn offset(self) -> Self {
        let shape =
            (self.features.nrows(), objective::outputs(&self.objective, self.labels.ncols()));
        Self { base_margins: Some(uniform(shape, 0.5, 1.0, Key::new(5))), ..self }
    }

    /// With the features as a sparse matrix that leaves out every `absent` value.
    #[must_use]
    pub fn compressed(self, absent: Absent) -> Self {
        Self { sparse: Some((as_sparse(self.features.view(), absent), absent)), ..self }
    }

    /// Borrows it for training.
    pub fn dataset(&self) -> Dataset<'_> {
        let mut rows = match &self.sparse {
            Some((matrix, absent)) => Dataset::new(matrix, &self.labels).absent(*absent),
            None => Dataset::new(&self.features, &self.labels),
        };
        if let Some(weights) = &self.weights {
            rows = rows.weights(weights);
        }
        if let Some(margins) = &self.base_margins {
            rows = rows.base_margins(margins);
        }
        if let Some(groups) = &self.groups {
            rows = rows.groups(groups);
        }
        rows.categorical(&self.categorical)
    }
}

/// One cell, from a number between -1 and 1 and another between 0 and 1 that decides on gaps.
fn value(shape: Shape, column: usize, drawn: f32, gap: f32) -> f32 {
    let whole = |count: f32| (drawn * drawn * count).floor();
    match (shape, column) {
        (Shape::Tall, 0..3) => 1.0 / (1.01 - drawn),
        (Shape::Classes, _) => {
            if gap < column as f32 / 64.0 {
                0.0
            } else {
                whole(17.0)
            }
        }
        (Shape::Gaps, _) if gap < 0.75 => f32::NAN,
        (Shape::Mixed, 0 | 2 | 4 | 6 | 8) if gap < 0.15 => f32::NAN,
        (Shape::Mixed, 0) => whole(3.0),
        (Shape::Mixed, 1) => whole(20.0) * 1000.0 + 1.0,
        (Shape::Mixed, 2) => whole(40.0),
        (Shape::Mixed, 3) => whole(700.0),
        (Shape::Mixed, 4 | 5) => whole(2.0),
        (Shape::Mixed, 6 | 7) => 1.0,
        (Shape::Sparse(_), _) if gap < 0.001 => f32::NAN,
        (Shape::Sparse(absent), _) if gap > 3.0 / (column + 1) as f32 => absent.value(),
        _ => drawn,
    }
}
