//! Answers the tree loop, with each stage spread over pages or tasks.

use std::borrow::Cow;

use ndarray::Array2;
use rayon::prelude::*;

use super::blocks::BlockRows;
use super::branch::Branch;
use super::gather::GatheredGradients;
use super::gradients::PageGradients;
use super::histograms::{CachedHistogram, HistogramCache};
use super::matrix::CpuMatrix;
use super::partition::RowPartitioner;
use super::scattered::preload;
use super::scorer::CpuScorer;
use super::task::PageInput;
use crate::Result;
use crate::device::{
    BinnedTree, Build, Candidate, Expansion, GradientProbe, Gradients, Job, Learner, NodeId, Pair,
    Scorer, Search, Sum, TreePlan, plan_builds,
};
use crate::model::Side;
use crate::parallel;

/// Each fork holds some 20 bytes a row. Together they may have this many rows, and from there on
/// one tree keeps all threads busy anyway.
const MAX_FORKED_ROWS: usize = 1 << 21;

pub(super) struct CpuLearner<'a> {
    job: Job<'a>,
    scorer: CpuScorer<'a>,
    /// In the order of the scorer's pages.
    pages: Vec<PageState<'a>>,
    histograms: HistogramCache<'a>,
    scale: Pair,
}

/// Neighbours belong to different threads, so they share no cache line.
#[repr(align(128))]
struct PageState<'a> {
    blocks: &'a [BlockRows],
    pairs: PageGradients,
    gathered: GatheredGradients,
}

impl<'a> CpuLearner<'a> {
    pub(super) fn new(matrix: &'a CpuMatrix, job: Job<'a>) -> Result<Self> {
        Self::with(CpuScorer::new(matrix, job.start), job, matrix.histogram_bytes)
    }

    fn with(scorer: CpuScorer<'a>, job: Job<'a>, histogram_bytes: usize) -> Result<Self> {
        let matrix = scorer.matrix;
        let blocks = matrix.blocks();
        let pages = matrix.pages.par_iter().map(|page| {
            let blocks = page.blocks_for(blocks)?;
            Ok(PageState {
                blocks,
                pairs: PageGradients::default(),
                gathered: GatheredGradients::default(),
            })
        });
        let histograms = HistogramCache::new(job, matrix, histogram_bytes)?;
        Ok(Self {
            job,
            scorer,
            pages: pages.collect::<Result<_>>()?,
            histograms,
            scale: Pair::default(),
        })
    }

    fn each_page(&mut self) -> impl Iterator<Item = (&mut RowPartitioner<'a>, &mut PageState<'a>)> {
        self.scorer.partitioners.iter_mut().zip(&mut self.pages)
    }

    /// Gathers these nodes' gradients in every page.
    fn gather(&mut self, nodes: &[NodeId]) {
        let simd = self.scorer.matrix.simd;
        let scale = self.scale;
        parallel::for_each(self.each_page(), |(partitioner, PageState { pairs, gathered, .. })| {
            gathered.clear();
            if nodes.len() > 2 {
                preload(
                    pairs.sampled(),
                    nodes.iter().map(|&node| partitioner.span(node).len()).sum(),
                );
            }
            simd.run(
                #[inline(always)]
                || {
                    for &node in nodes {
                        gathered.add(
                            partitioner.order(),
                            partitioner.span(node),
                            pairs.sampled(),
                            scale,
                        );
                    }
                },
            );
        });
    }

    fn search(
        &mut self,
        builds: &[Build<'_, CachedHistogram>],
    ) -> Result<Vec<(NodeId, Candidate)>> {
        let pages = self.scorer.partitioners.iter().zip(&self.pages);
        let inputs = pages.map(|(partitioner, PageState { blocks, gathered, .. })| PageInput {
            page: partitioner.page,
            order: partitioner.order(),
            gathered,
            blocks,
        });
        self.histograms.search(builds, &inputs.collect::<Vec<_>>())
    }

    /// Raises the least hessian of each node's children to what `min_rows` asks.
    fn apply_min_rows(&self, mut searches: Vec<(NodeId, &mut Search)>) -> Result<()> {
        let mut rows: Vec<i64> = searches.iter().map(|&(node, _)| self.rows_in(node)).collect();
        self.job.collective.all_sum(&mut rows)?;
        for ((_, search), rows) in searches.iter_mut().zip(rows) {
            search.penalty.min_hess =
                self.job.rules.min_hess(search.penalty.min_hess, search.total, rows as u64);
        }
        Ok(())
    }

    /// This rank's sampled rows in a node.
    fn rows_in(&self, node: NodeId) -> i64 {
        self.scorer.partitioners.iter().map(|partitioner| partitioner.span(node).len() as i64).sum()
    }

    /// For each expansion, the child with fewer rows over all ranks.
    fn smaller_sides(&self, batch: &[Expansion]) -> Result<Vec<Side>> {
        let rows = |node| self.rows_in(node);
        let mut excess: Vec<i64> = batch.iter().map(|e| rows(e.left) - rows(e.left + 1)).collect();
        self.job.collective.all_sum(&mut excess)?;
        Ok(excess
            .into_iter()
            .map(|excess| if excess > 0 { Side::Right } else { Side::Left })
            .collect())
    }
}

impl Scorer for CpuLearner<'_> {
    fn add_tree(&mut self, tree: &BinnedTree, output: usize) -> Result<()> {
        self.scorer.add_tree(tree, output)
    }

    fn find_leaves(&mut self, tree: &BinnedTree) -> Result<Vec<NodeId>> {
        self.scorer.find_leaves(tree)
    }

    fn margins(&mut self) -> Result<Array2<f32>> {
        self.scorer.margins()
    }
}

impl Learner for CpuLearner<'_> {
    fn gradients(&mut self, source: Gradients<'_>, output: usize) -> Result<GradientProbe> {
        let simd = self.scorer.matrix.simd;
        let job = self.job;
        let probes = parallel::map(
            self.scorer.matrix.pages.iter().zip(&*self.scorer.margins).zip(&mut self.pages),
            |((page, margins), PageState { pairs, .. })| {
                let rows = &page.rows;
                let largest = simd.run(
                    #[inline(always)]
                    || pairs.compute(source, output, margins, rows.clone(), &job),
                );
                let [first, end] =
                    [rows.start, rows.end].map(|row| job.probes.partition_point(|&p| p < row));
                let probes =
                    job.probes[first..end].iter().map(|probe| pairs.computed()[probe - rows.start]);
                GradientProbe { largest, probes: probes.collect() }
            },
        );
        Ok(probes.fold(GradientProbe::default(), GradientProbe::join))
    }

    fn begin_tree(&mut self, plan: &TreePlan) -> Result<Sum> {
        self.scale = plan.scale;
        self.histograms.begin_tree(plan);
        let simd = self.scorer.matrix.simd;
        let first_row = self.job.first_row;
        let totals =
            parallel::map(self.each_page(), |(partitioner, PageState { pairs, gathered, .. })| {
                simd.run(
                    #[inline(always)]
                    || {
                        partitioner.reset();
                        if let Some(unsampled) = pairs
                            .sample(plan.sample, first_row + partitioner.page.rows.start as u64)
                        {
                            partitioner.set_aside_unsampled(unsampled);
                        }
                        gathered.clear();
                        gathered.add(
                            partitioner.order(),
                            partitioner.span(0),
                            pairs.sampled(),
                            plan.scale,
                        );
                        gathered.node_rows(0, partitioner.order()).total()
                    },
                )
            });
        Ok(totals.fold(Sum::default(), |a, b| a + b))
    }

    fn search_root(&mut self, search: &Search) -> Result<Option<Candidate>> {
        let mut search = Cow::Borrowed(search);
        if self.job.rules.min_rows > 0 {
            self.apply_min_rows(vec![(0, search.to_mut())])?;
        }
        let root = Build { node: 0, total: search.total, search: Some(&search), sibling: None };
        Ok(self.search(&[root])?.pop().map(|(_, best)| best))
    }

    fn expand(&mut self, batch: &[Expansion]) -> Result<Vec<[Option<Candidate>; 2]>> {
        let cuts = &self.scorer.matrix.cuts;
        let splits = batch.iter().map(|e| Branch::new(e.parent, &e.split, e.left, cuts));
        let mut splits: Vec<_> = splits.collect();
        splits.sort_by_key(Branch::feature);
        parallel::map(&mut self.scorer.partitioners, |partitioner| partitioner.split(&splits))
            .collect::<Result<()>>()?;

        let mut batch = Cow::Borrowed(batch);
        if self.job.rules.min_rows > 0 {
            let children =
                batch.to_mut().iter_mut().flat_map(|it| (it.left..).zip(&mut it.searches));
            let searches = children.filter_map(|(node, search)| Some((node, search.as_mut()?)));
            self.apply_min_rows(searches.collect())?;
        }

        let mut builds = Vec::with_capacity(2 * batch.len());
        for (expansion, smaller) in batch.iter().zip(self.smaller_sides(&batch)?) {
            let mut parent = self.histograms.take(expansion.parent);
            builds.extend(plan_builds(expansion, smaller, &mut parent));
            parent.into_iter().for_each(|unused| self.histograms.release(unused));
        }
        self.gather(&builds.iter().map(|build| build.node).collect::<Vec<_>>());

        let mut answers = vec![[None, None]; batch.len()];
        for (node, best) in self.search(&builds)? {
            let at = batch.partition_point(|expansion| expansion.left <= node) - 1;
            answers[at][node - batch[at].left] = Some(best);
        }
        Ok(answers)
    }

    fn leaves(&mut self, tree: &BinnedTree) -> Result<Vec<NodeId>> {
        self.scorer.leaves(tree)
    }

    fn finish_tree(&mut self, tree: &BinnedTree, output: usize) -> Result<()> {
        self.scorer.add_leaves(tree, output, true)
    }

    fn fork<'t>(&self) -> Result<Option<Box<dyn Learner + 't>>>
    where
        Self: 't,
    {
        let matrix = self.scorer.matrix;
        let threads = rayon::current_num_threads();
        // Ranks must make their all-reduces in one order, and a memory limit does not count forks.
        let is_ruled_out = self.job.collective.ranks() > 1 || matrix.step_bytes < usize::MAX;
        if is_ruled_out || matrix.rows() * threads > MAX_FORKED_ROWS {
            return Ok(None);
        }
        let fork = Self::with(self.scorer.fork(), self.job, matrix.histogram_bytes / threads)?;
        Ok(Some(Box::new(fork)))
    }
}
