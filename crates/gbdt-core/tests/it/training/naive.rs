//! A device that follows the seam's documentation to the letter, one row and one candidate at a
//! time. It is the oracle for every fast path of the CPU device.

use std::sync::Arc;

use boskage_gbdt_core::device::*;
use boskage_gbdt_core::model::Side;
use boskage_gbdt_core::{Features, Result, formulas};
use ndarray::{Array2, ArrayView2};

pub struct Naive;

struct Bins {
    bins: Array2<Bin>,
    cuts: Arc<Cuts>,
}

struct State<'a> {
    matrix: &'a Bins,
    margins: Array2<f32>,
    job: Option<Job<'a>>,
    round_start: Array2<f32>,
    pairs: Vec<Pair>,
    smoothing: f64,
    /// Each node's sampled rows with their units.
    nodes: Vec<Vec<(usize, Sum)>>,
}

impl Device for Naive {
    fn is_gpu(&self) -> bool {
        false
    }

    fn bin(&self, features: Features<'_>, cuts: &Arc<Cuts>) -> Result<Box<dyn Matrix>> {
        let value = |row: usize, column: usize| match features {
            Features::Dense(array) => array[[row, column]],
            Features::Table(table) => table.values(column)[row],
            Features::Sparse(matrix) => {
                let (columns, values) = matrix.row(row);
                columns.binary_search(&(column as u32)).map_or(cuts.absent.value(), |at| values[at])
            }
        };
        let shape = (features.rows(), features.columns());
        let bins = Array2::from_shape_fn(shape, |(r, c)| cuts.features[c].bin(value(r, c)));
        Ok(Box::new(Bins { bins, cuts: Arc::clone(cuts) }))
    }
}

impl Bins {
    fn state<'a>(&'a self, start: ArrayView2<'_, f32>, job: Option<Job<'a>>) -> Box<State<'a>> {
        let margins = Array2::from_shape_fn(start.dim(), |cell| start[cell]);
        let (round_start, pairs, nodes) = Default::default();
        Box::new(State { matrix: self, margins, job, round_start, pairs, smoothing: 0.0, nodes })
    }

    fn goes_right(&self, split: &BinSplit, row: usize) -> bool {
        goes_right(&split.rule, self.bins[[row, split.feature as usize]])
    }

    fn leaf(&self, tree: &BinnedTree, row: usize) -> NodeId {
        let mut node = 0;
        while let Some((split, left)) = &tree[node].branch {
            node = left + usize::from(self.goes_right(split, row));
        }
        node
    }
}

fn goes_right(rule: &BinRule, bin: Bin) -> bool {
    match rule {
        BinRule::AtMost { missing, .. } if bin == 0 => *missing == Side::Right,
        BinRule::AtMost { bin: last, .. } => bin > *last,
        BinRule::OneOf(bins) => bins.binary_search(&bin).is_ok(),
    }
}

impl Matrix for Bins {
    fn scorer(&self, start: ArrayView2<'_, f32>) -> Result<Box<dyn Scorer + '_>> {
        Ok(self.state(start, None))
    }

    fn learner<'a>(&'a self, job: Job<'a>) -> Result<Box<dyn Learner + 'a>> {
        Ok(self.state(job.start, Some(job)))
    }
}

impl Scorer for State<'_> {
    fn add_tree(&mut self, tree: &BinnedTree, output: usize) -> Result<()> {
        for (row, margin) in self.margins.column_mut(output).iter_mut().enumerate() {
            *margin += tree[self.matrix.leaf(tree, row)].value;
        }
        Ok(())
    }

    fn find_leaves(&mut self, tree: &BinnedTree) -> Result<Vec<NodeId>> {
        Ok((0..self.margins.nrows()).map(|row| self.matrix.leaf(tree, row)).collect())
    }

    fn margins(&mut self) -> Result<Array2<f32>> {
        Ok(self.margins.clone())
    }
}

impl State<'_> {
    fn pair(&self, loss: Loss, row: usize, output: usize) -> Pair {
        let job = self.job.unwrap();
        let label = job.labels.get(output).unwrap_or(&job.labels[0])[row];
        let margin = self.margins[[row, output]];
        let (grad, hess) = match loss {
            Loss::SquaredError => formulas::squared_error(margin, label),
            Loss::SquaredLogError => formulas::squared_log_error(margin, label),
            Loss::PseudoHuber { slope } => formulas::pseudo_huber(margin, label, slope),
            Loss::ScaleFreeLogError => formulas::scale_free_log_error(margin, label),
            Loss::ScaleFreeHuber { slope } => formulas::scale_free_huber(margin, label, slope),
            Loss::Quantile { alpha } => formulas::quantile(margin, label, alpha),
            Loss::Logistic => formulas::logistic(margin, label),
            Loss::Hinge => formulas::hinge(margin, label),
            Loss::Poisson { max_delta_step } => formulas::poisson(margin, label, max_delta_step),
            Loss::Tweedie { power } => formulas::tweedie(margin, label, power),
            Loss::Softmax => {
                let all = self.round_start.row(row);
                let top = all.iter().copied().fold(f32::MIN, f32::max);
                let total = all.iter().map(|margin| formulas::exp(margin - top)).sum();
                formulas::softmax(margin, label == output as f32, top, total)
            }
        };
        let weight = job.weights.map_or(1.0, |weights| weights[row]);
        Pair { grad: grad * weight, hess: hess * weight }
    }

    /// A feature's candidates in order, each with its left side.
    fn candidates(&self, feature: usize, sums: &[Sum], search: &Search) -> Vec<(BinRule, Sum)> {
        let (rules, bins) = (self.job.unwrap().rules, sums.len() as Bin);
        let (has_missing, mut all) = (sums[0] != Sum::default(), Vec::new());
        let mut right_set = |mut bins: Vec<Bin>| {
            bins.sort_unstable();
            let left = bins.iter().fold(search.total, |left, &bin| left - sums[usize::from(bin)]);
            all.push((BinRule::OneOf(bins), left));
        };
        if !self.matrix.cuts.features[feature].categorical {
            for (missing, first) in [(Side::Right, 1), (Side::Left, 0)] {
                let mut left = Sum::default();
                for bin in (first..bins - 1).filter(|_| has_missing || missing == Side::Right) {
                    left = left + sums[usize::from(bin)];
                    all.push((BinRule::AtMost { bin, missing }, left));
                }
            }
        } else if sums.len() - 1 < rules.max_one_hot {
            for bin in 1..bins {
                right_set(vec![bin]);
                if has_missing {
                    right_set((1..bins).filter(|&other| other != bin).collect());
                }
            }
        } else {
            let mut order: Vec<Bin> = (1..bins).collect();
            order.sort_by_cached_key(|&bin| {
                let Sum { grad, hess } = sums[usize::from(bin)];
                formulas::category_key(grad as f64, hess as f64, self.smoothing, &search.penalty)
            });
            let sizes = 1..=rules.max_set.min(order.len());
            sizes.clone().for_each(|size| right_set(order[..size].to_vec()));
            sizes.for_each(|size| right_set(order[order.len() - size..].to_vec()));
        }
        all
    }

    fn search(&self, node: NodeId, search: &Search) -> Result<Option<Candidate>> {
        let job = self.job.unwrap();
        let mut rows = [self.nodes[node].len() as i64];
        job.collective.all_sum(&mut rows)?;
        let min_hess = job.rules.min_hess(search.penalty.min_hess, search.total, rows[0] as u64);
        let penalty = formulas::Penalty { min_hess, ..search.penalty };
        let search = &Search { penalty, ..search.clone() };
        let mut best = None::<Candidate>;
        for (feature, cuts) in self.matrix.cuts.features.iter().enumerate() {
            let mut sums = vec![Sum::default(); cuts.bins()];
            for &(row, units) in &self.nodes[node] {
                let sum = &mut sums[usize::from(self.matrix.bins[[row, feature]])];
                *sum = *sum + units;
            }
            job.collective.all_sum(bytemuck::cast_slice_mut(&mut sums))?;
            assert_eq!(sums.iter().fold(Sum::default(), |a, &b| a + b), search.total);
            if !search.features.contains(feature as u32) {
                continue;
            }
            for (rule, left) in self.candidates(feature, &sums, search) {
                let (right, way) = (search.total - left, job.rules.directions[feature].into());
                let [a, b, c, d] = [left.grad, left.hess, right.grad, right.hess].map(|s| s as f64);
                let score = formulas::split_score(a, b, c, d, way, &search.penalty);
                if score > best.as_ref().map_or(search.floor, |best| best.score) {
                    let split = BinSplit { feature: feature as u32, rule };
                    let mut is_filled = sums.iter().map(|&sum| sum != Sum::default());
                    let has_missing = is_filled.next().unwrap();
                    let has_category = is_filled.filter(|_| cuts.categorical).collect();
                    best = Some(Candidate { score, split, left, has_missing, has_category });
                }
            }
        }
        Ok(best)
    }
}

impl Learner for State<'_> {
    fn gradients(&mut self, source: Gradients<'_>, output: usize) -> Result<GradientProbe> {
        if output == 0 {
            self.round_start = self.margins.clone();
        }
        self.pairs = match source {
            Gradients::Given(pairs) => pairs.to_vec(),
            Gradients::Of(loss) => {
                (0..self.margins.nrows()).map(|row| self.pair(loss, row, output)).collect()
            }
        };
        let largest =
            |part: fn(&Pair) -> f32| self.pairs.iter().map(|p| part(p).abs()).fold(0.0, f32::max);
        let probes = self.job.unwrap().probes.iter().map(|&row| self.pairs[row]).collect();
        Ok(GradientProbe {
            largest: Pair { grad: largest(|p| p.grad), hess: largest(|p| p.hess) },
            probes,
        })
    }

    fn begin_tree(&mut self, plan: &TreePlan) -> Result<Sum> {
        let sampled = self.pairs.iter().enumerate().filter_map(|(row, &Pair { grad, hess })| {
            let (key, chance, divisor) = match plan.sample {
                RowSample::All => (0, 1.0, 1.0),
                RowSample::Uniform { key, chance } => (key, chance, 1.0),
                RowSample::ByGradient { key, hess_factor, threshold } => {
                    let chance = formulas::keep_chance(grad, hess, hess_factor, threshold);
                    (key, chance, chance)
                }
            };
            let global_row = self.job.unwrap().first_row as u32 + row as u32;
            (formulas::row_draw(key, global_row) < chance).then(|| {
                let grad = formulas::grad_units(grad / divisor, plan.scale.grad) as i64;
                let hess = formulas::hess_units(hess / divisor, plan.scale.hess) as i64;
                assert!(grad.abs().max(hess) as f64 <= plan.largest_units);
                (row, Sum { grad, hess })
            })
        });
        (self.nodes, self.smoothing) = (vec![sampled.collect()], plan.category_smoothing);
        Ok(self.nodes[0].iter().fold(Sum::default(), |sum, &(_, units)| sum + units))
    }

    fn search_root(&mut self, search: &Search) -> Result<Option<Candidate>> {
        self.search(0, search)
    }

    fn expand(&mut self, batch: &[Expansion]) -> Result<Vec<[Option<Candidate>; 2]>> {
        let expand = |Expansion { parent, split, left, searches, .. }: &Expansion| {
            self.nodes.resize(left + 2, Vec::new());
            (self.nodes[left + 1], self.nodes[*left]) = self.nodes[*parent]
                .iter()
                .partition(|(row, _)| self.matrix.goes_right(split, *row));
            let search = |side: usize| {
                searches[side].as_ref().map_or(Ok(None), |s| self.search(left + side, s))
            };
            Ok([search(0)?, search(1)?])
        };
        batch.iter().map(expand).collect()
    }

    fn leaves(&mut self, tree: &BinnedTree) -> Result<Vec<NodeId>> {
        self.find_leaves(tree)
    }

    fn finish_tree(&mut self, tree: &BinnedTree, output: usize) -> Result<()> {
        self.add_tree(tree, output)
    }
}
