//! One training on the card. Rows, gradients, margins and histograms all stay there.

mod evaluator;
mod gradients;
mod margins;
mod pool;
mod step;
pub(crate) mod table;
mod tiling;

use std::collections::HashMap;

use boskage_gbdt_core::Result;
use boskage_gbdt_core::device::{
    self, BinnedTree, Candidate, Expansion, GradientProbe, Gradients, Job, NodeId, RowSample,
    Scorer, Search, SplitRules, Sum, TreePlan, plan_builds,
};
use boskage_gbdt_core::model::Side;
use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::Ranks;
use ndarray::Array2;

use crate::driver::{Buffer, launch};
use crate::kernels::records::*;
use crate::kernels::route::TURNS;
use crate::kernels::sample::{list_sample, sum_sample};
use crate::matrix::Matrix;
use evaluator::SplitEvaluator;
use gradients::RowGradients;
pub(crate) use margins::Margins;
use pool::HistogramPool;
use step::Step;
use table::{WordTable, record};
use tiling::Tiling;

/// The most nodes that one step divides, which keeps its grids within every driver's limit.
const MAX_EXPANSIONS: usize = 4096;

pub(crate) struct Learner<'a> {
    margins: Margins<'a>,
    pairs: RowGradients,
    evaluator: SplitEvaluator,
    pool: HistogramPool,
    tiling: Tiling,
    /// Each page's row lists, in two halves: children are listed in the half that the parent is not.
    orders: Vec<Buffer>,
    /// By page, then node.
    lists: Vec<Vec<RowList>>,
    /// The tree's [`RowSampling`], then for each page the [`Division`] that draws its sample.
    sampling: Buffer,
    table: Buffer,
    smoothing: f64,
    first_row: u64,
    rules: &'a SplitRules,
    collective: &'a dyn Collective,
}

/// A node's rows within one page's order buffer.
#[derive(Clone, Copy, Default)]
struct RowList {
    from: u32,
    rows: u32,
}

impl<'a> Learner<'a> {
    pub fn new(matrix: &'a Matrix, job: Job<'a>) -> Result<Self> {
        let Matrix { card, layout, pages, .. } = matrix;
        let mut margins = Margins::new(matrix, job.start)?;
        let pairs = RowGradients::new(&mut margins, &job)?;
        let evaluator = SplitEvaluator::new(&mut margins.queue, matrix, job.rules)?;
        let orders =
            pages.iter().map(|page| card.buffer::<u32>("the row lists", 2 * page.rows.len()));
        let orders = orders.collect::<Result<_, _>>()?;

        let bytes = (card.free_bytes()? / 2).min(card.specs().buffer_bytes);
        let per_node = layout.bins * size_of::<Sum>()
            + 2 * evaluator.request_bytes()
            + pages.len() * size_of::<Division>();
        let most =
            Ranks(job.collective).gather(&[bytes / per_node])?.into_iter().min().unwrap_or(0);
        Ok(Self {
            pool: HistogramPool::new(card, layout.bins, most)?,
            tiling: Tiling::new(layout, card.specs()),
            lists: vec![Vec::new(); pages.len()],
            sampling: card.buffer::<u32>("a tree's sample", 0)?,
            table: card.buffer::<u32>("a step's table", 0)?,
            smoothing: 0.0,
            first_row: job.first_row,
            rules: job.rules,
            collective: job.collective,
            margins,
            pairs,
            evaluator,
            orders,
        })
    }

    /// Adds an expansion to a step.
    fn plan(&mut self, step: &mut Step, expansion: &Expansion) {
        let feature = expansion.split.feature;
        let rule = step.table.rule(&expansion.split.rule);
        let pages = &self.margins.matrix.pages;
        step.left_children.push(expansion.left);
        for ((divisions, lists), page) in step.divisions.iter_mut().zip(&self.lists).zip(pages) {
            let RowList { from, rows } = lists[expansion.parent];
            let half = page.rows.len() as u32;
            let to = match from {
                _ if from == UNLISTED as u32 => 0,
                _ if from < half => from + half,
                _ => from - half,
            };
            divisions.push(Division { from, to, rows, feature, rule, ..Division::default() });
        }

        // The child with fewer rows is the cheaper to build, but only the hessians are known for all
        // pages and ranks.
        let card_picks_side = pages.len() == 1 && self.collective.ranks() == 1;
        let [left, right] = expansion.totals;
        let cheaper = if left.hess <= right.hess { Side::Left } else { Side::Right };
        let mut parent = self.pool.take_kept(expansion.parent);
        for build in plan_builds(expansion, cheaper, &mut parent) {
            let subtracts = build.sibling.is_some();
            let side =
                if subtracts && card_picks_side { SMALLER } else { build.node - expansion.left };
            let parent = build.sibling.map(|(.., slot)| slot);
            step.build(side, self.pool.take_free(), parent, expansion.totals);
            let own = build.search.map(|search| (build.node, search));
            for (node, search) in own.into_iter().chain(build.sibling.map(|(a, b, _)| (a, b))) {
                step.search(node, search, self.smoothing);
            }
        }
        parent.into_iter().for_each(|unused| self.pool.release(unused));
    }
}

impl Scorer for Learner<'_> {
    fn add_tree(&mut self, tree: &BinnedTree, output: usize) -> Result<()> {
        self.margins.add_tree(tree, output)
    }

    fn find_leaves(&mut self, tree: &BinnedTree) -> Result<Vec<NodeId>> {
        device::Learner::leaves(self, tree)
    }

    fn margins(&mut self) -> Result<Array2<f32>> {
        self.margins.margins()
    }
}

impl device::Learner for Learner<'_> {
    fn gradients(&mut self, source: Gradients<'_>, output: usize) -> Result<GradientProbe> {
        Ok(self.pairs.set(&mut self.margins, source, output)?)
    }

    fn begin_tree(&mut self, plan: &TreePlan) -> Result<Sum> {
        self.pool.clear();
        self.smoothing = plan.category_smoothing;
        let Margins { queue, matrix: Matrix { card, pages, .. }, .. } = &mut self.margins;
        let mut table = WordTable::default();
        table.push(&[sampling(plan)]);
        for page in pages {
            table.push(&[Division { rows: page.rows.len() as u32, ..Division::default() }]);
        }
        queue.replace("a tree's sample", &mut self.sampling, &table.words)?;

        let sampling = &self.sampling;
        let threads = card.specs().threads;
        for (index, page) in pages.iter().enumerate() {
            let pairs = self.pairs.of_page(index);
            let rows = page.rows.len();
            let first_row = (self.first_row + page.rows.start as u64) as u32 as usize;
            launch!(
                queue, sum_sample, card.grid_over(rows), threads,
                reads [pairs, sampling], writes [sampling], scalars [rows, first_row],
            )?;
            if plan.sample != RowSample::All {
                launch!(
                    queue, list_sample, [rows.div_ceil(TURNS * threads), 1], threads,
                    reads [pairs, sampling], writes [sampling, &self.orders[index]],
                    scalars [RowSampling::WORDS + index * Division::WORDS, first_row],
                )?;
            }
        }
        queue.read(sampling, 0, &mut table.words)?;

        let drawn =
            table.words[RowSampling::WORDS..].chunks(Division::WORDS).map(record::<Division>);
        for (lists, Division { rows, lefts, .. }) in self.lists.iter_mut().zip(drawn) {
            lists.clear();
            lists.push(match plan.sample {
                RowSample::All => RowList { from: UNLISTED as u32, rows },
                _ => RowList { from: 0, rows: lefts },
            });
        }
        let [grad, hess] = record::<RowSampling>(&table.words).total;
        Ok(Sum { grad, hess })
    }

    fn search_root(&mut self, search: &Search) -> Result<Option<Candidate>> {
        if self.evaluator.is_idle() {
            return Ok(None);
        }
        let mut step = Step::new(self.lists.len());
        step.left_children.push(0);
        for (divisions, lists) in step.divisions.iter_mut().zip(&self.lists) {
            divisions.push(Division {
                to: lists[0].from,
                lefts: lists[0].rows,
                ..Division::default()
            });
        }
        step.build(LEFT, self.pool.take_free(), None, [search.total, Sum::default()]);
        step.search(0, search, self.smoothing);
        Ok(self.run(step, false)?.pop().and_then(|(_, best)| best))
    }

    fn expand(&mut self, batch: &[Expansion]) -> Result<Vec<[Option<Candidate>; 2]>> {
        let mut answers = HashMap::with_capacity(2 * batch.len());
        let mut rest = batch;
        while !rest.is_empty() {
            let wanted = &rest[..rest.len().min(MAX_EXPANSIONS)];
            self.pool.reserve(&mut self.margins.queue, wanted.iter().map(|it| it.parent))?;
            let mut step = Step::new(self.lists.len());
            for expansion in wanted {
                if !self.pool.can_expand(expansion.parent) {
                    break;
                }
                self.plan(&mut step, expansion);
            }
            rest = &rest[step.left_children.len()..];
            answers.extend(self.run(step, true)?);
        }
        let mut best = |node: NodeId| answers.remove(&node).flatten();
        Ok(batch.iter().map(|expansion| [best(expansion.left), best(expansion.left + 1)]).collect())
    }

    fn leaves(&mut self, tree: &BinnedTree) -> Result<Vec<NodeId>> {
        // The tree is grown, so its row lists are free.
        Ok(self.margins.leaves(tree, &self.orders.iter().collect::<Vec<_>>())?)
    }

    fn finish_tree(&mut self, tree: &BinnedTree, output: usize) -> Result<()> {
        self.margins.add_tree(tree, output)
    }
}

fn sampling(plan: &TreePlan) -> RowSampling {
    let (sample, key, threshold, hess_factor) = match plan.sample {
        RowSample::All => (EVERY_ROW, 0, 0.0, 0.0),
        RowSample::Uniform { key, chance } => (UNIFORM, key, chance, 0.0),
        RowSample::ByGradient { key, hess_factor, threshold } => {
            (BY_GRADIENT, key, threshold, hess_factor)
        }
    };
    let grad_scale = plan.scale.grad;
    let hess_scale = plan.scale.hess;
    let sample = sample as u32;
    RowSampling { total: [0; 2], grad_scale, hess_scale, sample, key, threshold, hess_factor }
}
