//! The unit of histogram work: one node and one block of features.

use super::active::{ActiveBlock, InputMask};
use super::blocks::BlockRows;
use super::column::PageRow;
use super::gather::{GatheredGradients, NodeRows};
use super::page::Page;
use crate::device::{Candidate, FeatureSet, Search, Sum};

/// What a step reads of one page.
#[derive(Clone, Copy)]
pub(super) struct PageInput<'a> {
    pub(super) page: &'a Page,
    pub(super) order: &'a [PageRow],
    /// A node for each build.
    pub(super) gathered: &'a GatheredGradients,
    /// Empty if the page is stored.
    pub(super) blocks: &'a [BlockRows],
}

impl<'a> PageInput<'a> {
    pub(super) fn node_rows(&self, build: usize) -> NodeRows<'a> {
        self.gathered.node_rows(build, self.order)
    }
}

pub(super) struct BuildTask<'a> {
    pub(super) build: usize,
    pub(super) block: usize,
    pub(super) total: Sum,
    /// Of the built node and of its sibling.
    pub(super) searches: [Option<&'a Search>; 2],
    /// The features whose sums either has a use for, now or further down.
    pub(super) wanted: &'a FeatureSet,
    /// About how many of the node's rows this rank has.
    pub(super) rows: usize,
    /// Where to keep the node's cells, if they are kept.
    pub(super) own_cells: Option<&'a mut [i64]>,
    /// The parent's cells, which subtraction turns into the sibling's.
    pub(super) parent_cells: Option<&'a mut [i64]>,
    pub(super) is_narrow: bool,
    pub(super) parent_is_narrow: bool,
}

impl BuildTask<'_> {
    pub(super) fn inputs(&self, active: &ActiveBlock) -> InputMask {
        active.inputs(self.wanted)
    }
}

/// The best splits of a built node and of its sibling.
pub(super) type BestSplits = [Option<Candidate>; 2];
