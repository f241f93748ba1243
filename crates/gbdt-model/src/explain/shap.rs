//! SHAP values of a whole model for a block of rows. The mathematics is in [`super::path`].

use std::collections::BTreeMap;
use std::ops::Range;

use super::pairs::Pairs;
use super::path::{Lanes, Path, ROWS};
use super::quadrature::gauss_legendre;
use super::tour::{Edge, Tour};
use crate::score::{Block, Start};
use crate::{Derived, Model, ModelError, Tree, parallel};
use boskage_tensor_core::simd::Simd;

pub(super) struct Explainer<'m> {
    tours: Vec<Tour<'m>>,
    /// The quadrature rules that the trees need, by their number of points.
    rules: BTreeMap<usize, Vec<(f32, f32)>>,
    /// The inputs that each feature stands for with their shares, and how many inputs there are.
    sources: Vec<Vec<(usize, f32)>>,
    inputs: usize,
    /// The features that some split uses or is credited to, ascending.
    used: Vec<usize>,
    /// Each used feature's position among them.
    positions: Vec<usize>,
    /// What the trees add to each output on average.
    means: Vec<f64>,
}

/// A block's SHAP values, by output and used input.
pub(super) struct Credits<'e> {
    used: &'e [usize],
    values: Vec<Lanes>,
}

impl Credits<'_> {
    /// One row's values for one output.
    pub fn of(&self, row: usize, output: usize) -> impl Iterator<Item = (usize, f32)> {
        let values = self.used.iter().zip(&self.values[output * self.used.len()..]);
        values.map(move |(&feature, values)| (feature, values.0[row]))
    }

    /// For each output and feature, the sum of the first rows' absolute values.
    pub fn absolute_totals(&self, rows: usize) -> Vec<(usize, f64)> {
        let total = |values: &Lanes| values.0[..rows].iter().map(|v| f64::from(v.abs())).sum();
        let values = self.used.iter().cycle().zip(&self.values);
        values.map(|(&feature, values)| (feature, total(values))).collect()
    }
}

impl<'m> Explainer<'m> {
    pub fn new(model: &'m Model, trees: Range<usize>) -> Result<Self, ModelError> {
        let trees: Vec<&Tree> = model.trees().take(trees.end).skip(trees.start).collect();
        let (parts, sources) = (model.parts(), model.parts().sources());
        // The players of the Shapley game. A feature that is derived from one input counts as that
        // input, as in an export. The features of a derivation from several are one player, except
        // that each weighted sum is its own, since it divides its credit differently.
        let mut players = Vec::from_iter(0..parts.schema.len());
        for (derived, features) in parts.derived_features() {
            match (derived, &derived.sources()[..]) {
                (_, &[only]) => players[features].fill(only as usize),
                (Derived::Linear(_), _) => {}
                _ => players[features.clone()].fill(features.start),
            }
        }
        let tours: Vec<Tour<'m>> = parallel::map(&trees, |tree| Tour::new(tree, &players))
            .into_iter()
            .collect::<Result<_, _>>()?;
        let mut positions = vec![usize::MAX; players.len()];
        for feature in trees.iter().flat_map(|tree| tree.splits()).map(|s| s.feature as usize) {
            let involved = [feature, players[feature]]
                .into_iter()
                .chain(sources[feature].iter().map(|&(source, _)| source));
            involved.for_each(|feature| positions[feature] = 0);
        }
        let used: Vec<usize> = (0..positions.len()).filter(|&f| positions[f] == 0).collect();
        used.iter().enumerate().for_each(|(at, &feature)| positions[feature] = at);

        let (mut rules, mut means) = (BTreeMap::new(), vec![0.0; model.outputs()]);
        for tour in &tours {
            rules.entry(points(tour)).or_insert_with_key(|&count| gauss_legendre(count));
            means[tour.output..].iter_mut().zip(&tour.means).for_each(|(sum, mean)| *sum += mean);
        }
        Ok(Self { tours, rules, sources, inputs: parts.inputs(), used, positions, means })
    }

    /// The bias of each row and output.
    pub fn biases(&self, start: &Start<'_>, block: &Block<'_>) -> Vec<f32> {
        let mut biases = vec![0.0; block.len() * self.means.len()];
        start.fill(block.rows.start, &mut biases);
        let mut means = self.means.clone();
        means.iter_mut().zip(start.origins()).for_each(|(mean, origin)| *mean += origin);
        for (bias, mean) in biases.iter_mut().zip(means.iter().cycle()) {
            *bias = (f64::from(*bias) + mean) as f32;
        }
        biases
    }

    /// The block's SHAP values. With `squares`, rows by outputs by features + 1 by features + 1,
    /// it also adds the interactions off their diagonals.
    pub fn explain(&self, block: &Block<'_>, squares: Option<&mut [f32]>) -> Credits<'_> {
        let mut columns = vec![[0.0; ROWS]; self.used.len()];
        block.copy_columns(&self.used, &mut columns);
        let mut values = vec![Lanes::ZERO; self.means.len() * self.used.len()];
        let mut path = Path::default();
        let simd = Simd::detect();
        let mut pairs = squares.is_some().then(|| Pairs::new(self.means.len(), self.sources.len()));
        for tour in &self.tours {
            let values = &mut values[tour.output * self.used.len()..];
            path.start(tour, &self.rules[&points(tour)]);
            simd.run(
                #[inline(always)]
                || {
                    for (at, edge) in tour.edges.iter().enumerate() {
                        path.descend(edge, &columns[self.positions[edge.split.feature as usize]]);
                        if tour.means.len() > 1 {
                            self.credit_vector(&path, edge, values, pairs.as_mut());
                            continue;
                        }
                        let next_level = tour.edges.get(at + 1).map_or(1, |next| next.level);
                        for level in (next_level..=edge.level).rev() {
                            if let Some(pairs) = &mut pairs {
                                path.credit_pairs(level, tour.output, pairs);
                            }
                            path.ascend(level, &mut values[self.positions[path.feature(level)]]);
                        }
                    }
                },
            );
        }
        if let Some((pairs, squares)) = pairs.zip(squares) {
            pairs.write(squares, self.inputs + 1, &self.sources);
        }
        self.of_inputs(values)
    }

    /// Credits the path down to `edge`, if that leads to a leaf, with the leaf's vector.
    #[inline(always)]
    fn credit_vector(
        &self,
        path: &Path<'_>,
        edge: &Edge<'_>,
        values: &mut [Lanes],
        mut pairs: Option<&mut Pairs>,
    ) {
        if edge.leaf.is_empty() {
            return;
        }
        for level in 1..=edge.level {
            let (feature, unit) = (path.feature(level), path.unit_credit(edge.level, level, None));
            for (values, &value) in values.chunks_mut(self.used.len()).zip(edge.leaf) {
                values[self.positions[feature]].add_multiple(value, &unit);
            }
            let Some(pairs) = &mut pairs else { continue };
            for upper in (1..level).filter(|&upper| path.feature(upper) != feature) {
                let unit = path.unit_credit(edge.level, level, Some(upper));
                for (output, &value) in edge.leaf.iter().enumerate() {
                    pairs.credit(output, feature, path.feature(upper)).add_multiple(value, &unit);
                }
            }
        }
    }

    /// Divides what each derived feature earned among its inputs.
    fn of_inputs(&self, mut values: Vec<Lanes>) -> Credits<'_> {
        let inputs = self.used.partition_point(|&feature| feature < self.inputs);
        if inputs < self.used.len() {
            for values in values.chunks_mut(self.used.len()) {
                for (at, &feature) in self.used.iter().enumerate().skip(inputs) {
                    let (earned, sources) = (values[at], &self.sources[feature]);
                    for &(source, share) in sources {
                        let own = values[self.positions[source]].0.iter_mut().zip(earned.0);
                        own.for_each(|(own, earned)| *own += earned * share);
                    }
                }
            }
            values =
                values.chunks(self.used.len()).flat_map(|all| &all[..inputs]).copied().collect();
        }
        Credits { used: &self.used[..inputs], values }
    }
}

/// A path of `d` features gives a polynomial of degree `d - 1`.
fn points(tour: &Tour<'_>) -> usize {
    tour.features.div_ceil(2)
}
