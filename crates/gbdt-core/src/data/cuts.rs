//! The boundaries between each feature's bins.
//!
//! Invariant: bin 0 of every feature is for missing values, whether or not training saw any.

use super::Absent;

/// A value's place among its feature's cuts.
pub type Bin = u16;

/// The most bins that a feature's values can have, beside the missing bin.
pub const MAX_BINS: usize = Bin::MAX as usize;

/// How one feature's values become bins.
#[derive(Clone, Debug, PartialEq)]
pub struct FeatureCuts {
    /// Ascending. Numeric: the least value of bins 1, 2 and so on, starting at `f32::MIN`.
    /// Categorical: their codes. Empty if the feature never varies, so that no split can use it.
    pub edges: Vec<f32>,
    /// Whether a value must equal an edge; any other counts as missing.
    pub categorical: bool,
    /// False only if no training row on any rank is in the missing bin.
    pub has_missing: bool,
    /// The fullest bin in a sample of all ranks' rows.
    pub common_bin: Bin,
    /// Its share of that sample.
    pub common_share: f32,
}

impl FeatureCuts {
    /// The number of bins, the missing one included.
    pub fn bins(&self) -> usize {
        self.edges.len() + 1
    }

    /// The bin of one value.
    pub fn bin(&self, value: f32) -> Bin {
        self.settle(value, self.edges.partition_point(|&edge| edge <= value))
    }

    /// The bin of a value that reaches the first `reached` edges.
    #[inline(always)]
    pub(crate) fn settle(&self, value: f32, reached: usize) -> Bin {
        let unseen = self.categorical && self.edges.get(reached.wrapping_sub(1)) != Some(&value);
        if unseen { 0 } else { reached as Bin }
    }
}

/// The cuts of every feature; the same on all ranks.
#[derive(Clone, Debug, PartialEq)]
pub struct Cuts {
    /// By column.
    pub features: Vec<FeatureCuts>,
    /// The value of an entry that a sparse row lacks.
    pub absent: Absent,
}
