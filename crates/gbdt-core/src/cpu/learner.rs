//! Answers the growth loop, with each stage spread over pages or tasks.

use ndarray::Array2;
use rayon::prelude::*;

use super::blocks::BlockRows;
use super::branch::Branch;
use super::gather::Gathered;
use super::gradients::PagePairs;
use super::histograms::{Histograms, Kept};
use super::route::Router;
use super::scattered::warm;
use super::scorer::CpuScorer;
use super::tasks::Source;
use super::{Pages, parallel};
use crate::Result;
use crate::device::{
    BinnedTree, Build, Candidate, Expansion, GradientProbe, Gradients, Job, Learner, NodeId, Pair,
    Scorer, Search, Sum, TreePlan, plan_builds,
};
use crate::model::Side;

/// Each twin holds some 20 bytes a row. Together they may have this many rows, and from there on
/// one tree keeps all threads busy anyway.
const TWINS_ROWS: usize = 1 << 21;

pub(super) struct CpuLearner<'a> {
    job: Job<'a>,
    scorer: CpuScorer<'a>,
    /// Beside the scorer's pages.
    pages: Vec<PageState<'a>>,
    histograms: Histograms<'a>,
    scale: Pair,
}

/// Neighbours belong to different threads, so they share no cache line.
#[repr(align(128))]
struct PageState<'a> {
    blocks: &'a [BlockRows],
    pairs: PagePairs,
    gathered: Gathered,
}

impl<'a> CpuLearner<'a> {
    pub(super) fn new(matrix: &'a Pages, job: Job<'a>) -> Result<Self> {
        Self::with(CpuScorer::new(matrix, job.start), job, matrix.histogram_bytes)
    }

    fn with(scorer: CpuScorer<'a>, job: Job<'a>, histogram_bytes: usize) -> Result<Self> {
        let (matrix, scale) = (scorer.matrix, Pair::default());
        let blocks = matrix.blocks();
        let pages = matrix.pages.par_iter().map(|page| {
            let blocks = page.blocks_for(blocks)?;
            Ok(PageState { blocks, pairs: PagePairs::default(), gathered: Gathered::default() })
        });
        let histograms = Histograms::new(job, matrix, histogram_bytes)?;
        Ok(Self { job, scorer, pages: pages.collect::<Result<_>>()?, histograms, scale })
    }

    fn each_page(&mut self) -> impl Iterator<Item = (&mut Router<'a>, &mut PageState<'a>)> {
        self.scorer.routers.iter_mut().zip(&mut self.pages)
    }

    /// Makes these nodes the shares of every page.
    fn gather(&mut self, nodes: &[NodeId]) {
        let (simd, scale) = (self.scorer.matrix.simd, self.scale);
        parallel::for_each(self.each_page(), |(router, PageState { pairs, gathered, .. })| {
            gathered.clear();
            if nodes.len() > 2 {
                warm(pairs.sampled(), nodes.iter().map(|&node| router.span(node).len()).sum());
            }
            simd.run(
                #[inline(always)]
                || {
                    for &node in nodes {
                        gathered.add(router.order(), router.span(node), pairs.sampled(), scale);
                    }
                },
            );
        });
    }

    fn search(&mut self, builds: &[Build<'_, Kept>]) -> Result<Vec<(NodeId, Candidate)>> {
        let pages = self.scorer.routers.iter().zip(&self.pages);
        let sources = pages.map(|(router, PageState { blocks, gathered, .. })| Source {
            page: router.page,
            order: router.order(),
            gathered,
            blocks,
        });
        self.histograms.search(builds, &sources.collect::<Vec<_>>())
    }

    /// For each expansion, the child with fewer rows over all ranks.
    fn smaller_sides(&self, batch: &[Expansion]) -> Result<Vec<Side>> {
        let rows = |node| {
            self.scorer.routers.iter().map(|router| router.span(node).len() as i64).sum::<i64>()
        };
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

    fn margins(&mut self) -> Result<Array2<f32>> {
        self.scorer.margins()
    }
}

impl Learner for CpuLearner<'_> {
    fn gradients(&mut self, source: Gradients<'_>, output: usize) -> Result<GradientProbe> {
        let (simd, job) = (self.scorer.matrix.simd, self.job);
        let surveys = parallel::map(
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
        Ok(surveys.fold(GradientProbe::default(), GradientProbe::join))
    }

    fn begin_tree(&mut self, plan: &TreePlan) -> Result<Sum> {
        self.scale = plan.scale;
        self.histograms.begin_tree(plan);
        let (simd, first_row) = (self.scorer.matrix.simd, self.job.first_row);
        let totals =
            parallel::map(self.each_page(), |(router, PageState { pairs, gathered, .. })| {
                simd.run(
                    #[inline(always)]
                    || {
                        router.reset();
                        if let Some(left_out) =
                            pairs.sample(plan.sample, first_row + router.page.rows.start as u64)
                        {
                            router.leave_out(left_out);
                        }
                        gathered.clear();
                        gathered.add(router.order(), router.span(0), pairs.sampled(), plan.scale);
                        gathered.share(0, router.order()).total()
                    },
                )
            });
        Ok(totals.fold(Sum::default(), |a, b| a + b))
    }

    fn search_root(&mut self, search: &Search) -> Result<Option<Candidate>> {
        let root = Build { node: 0, total: search.total, search: Some(search), sibling: None };
        Ok(self.search(&[root])?.pop().map(|(_, best)| best))
    }

    fn expand(&mut self, batch: &[Expansion]) -> Result<Vec<[Option<Candidate>; 2]>> {
        let cuts = &self.scorer.matrix.cuts;
        let splits = batch.iter().map(|e| Branch::new(e.parent, &e.split, e.left, cuts));
        let mut splits: Vec<_> = splits.collect();
        splits.sort_by_key(Branch::feature);
        parallel::map(&mut self.scorer.routers, |router| router.split(&splits))
            .collect::<Result<()>>()?;

        let mut builds = Vec::with_capacity(2 * batch.len());
        for (expansion, smaller) in batch.iter().zip(self.smaller_sides(batch)?) {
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

    fn twin<'t>(&self) -> Result<Option<Box<dyn Learner + 't>>>
    where
        Self: 't,
    {
        let (matrix, threads) = (self.scorer.matrix, rayon::current_num_threads());
        // Ranks must ask their questions in one order, and a memory limit allows for no twin.
        let is_bound = self.job.collective.ranks() > 1 || matrix.step_bytes < usize::MAX;
        if is_bound || matrix.rows() * threads > TWINS_ROWS {
            return Ok(None);
        }
        let twin = Self::with(self.scorer.twin(), self.job, matrix.histogram_bytes / threads)?;
        Ok(Some(Box::new(twin)))
    }
}
