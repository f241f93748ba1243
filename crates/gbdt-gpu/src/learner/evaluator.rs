//! Searching finished histograms, and reading the answers.

use boskage_gbdt_core::device::{Bin, BinRule, BinSplit, Candidate, SplitRules};
use boskage_gbdt_core::model::Side;

use super::table::record;
use crate::driver::{Buffer, Queue, launch};
use crate::error::Result;
use crate::kernels::histogram::add_absent;
use crate::kernels::records::{BestSplit, HAS_MISSING, ONE_HOT, ORDERED, SORTED, Splittable};
use crate::kernels::scan::{choose, scan};
use crate::matrix::Matrix;

/// Planes to launch for each processor: enough to fill it several times over.
const PLANES: usize = 128;

pub(super) struct SplitEvaluator {
    splittables: Vec<Splittable>,
    on_card: Buffer,
    bests: Buffer,
    scratch: Buffer,
    /// One request's share of `scratch`.
    scratch_len: usize,
    max_set: usize,
    /// The most words that a categorical feature's bins take at a bit each; 0 if there is none.
    category_words: usize,
}

impl SplitEvaluator {
    pub fn new(queue: &mut Queue, matrix: &Matrix, rules: &SplitRules) -> Result<Self> {
        let mut splittables = Vec::new();
        let mut scratch_len = 0;
        let mut max_set = 0;
        for (index, feature) in
            matrix.layout.features.iter().enumerate().filter(|(_, it)| it.bins > 1)
        {
            let values = feature.bins as usize - 1;
            let (method, listed) = match feature.categorical {
                0 => (ORDERED, 0),
                _ if values < rules.max_one_hot => (ONE_HOT, 0),
                // Picking out the two ends pays only when it leaves most categories unsorted.
                _ if values / 4 > rules.max_set => (SORTED, 2 * rules.max_set),
                _ => (SORTED, values),
            };
            let padded = listed.next_power_of_two();
            splittables.push(Splittable {
                feature: index as u32,
                first: feature.first,
                bins: feature.bins,
                method: method as u32,
                direction: rules.directions[index].into(),
                scratch: scratch_len as u32,
                listed: listed as u32,
                padded: padded as u32,
            });
            if method == SORTED {
                scratch_len += padded.max(values);
                max_set = max_set.max(values.min(rules.max_set));
            }
        }
        let categorical = splittables.iter().filter(|it| it.method != ORDERED as u32);
        let category_words = categorical.map(|it| it.bins.div_ceil(32) as usize).max().unwrap_or(0);
        Ok(Self {
            on_card: queue.upload("the features", &splittables)?,
            bests: matrix.card.buffer::<BestSplit>("the candidate splits", 0)?,
            scratch: matrix.card.buffer::<u64>("the sorted categories", 0)?,
            category_words,
            splittables,
            scratch_len,
            max_set,
        })
    }

    /// Whether no feature varies.
    pub fn is_idle(&self) -> bool {
        self.splittables.is_empty()
    }

    /// What one request needs on the card beside its histogram.
    pub fn request_bytes(&self) -> usize {
        8 * self.scratch_len + 4 * self.answer_words()
    }

    pub fn answer_words(&self) -> usize {
        BestSplit::WORDS + self.max_set + self.category_words
    }

    /// Completes the histograms of a sparse matrix's `count` builds.
    pub fn add_absent(
        &self,
        queue: &mut Queue,
        matrix: &Matrix,
        [table, sums]: [&Buffer; 2],
        builds: usize,
        count: usize,
    ) -> Result<()> {
        launch!(
            queue, add_absent, self.grid(queue, count), matrix.card.specs().plane,
            reads [&matrix.features, &self.on_card, table], writes [sums],
            scalars [builds, self.splittables.len()],
        )
    }

    /// Answers the `count` requests at `requests` in `table`, from `answers` on.
    pub fn answer(
        &mut self,
        queue: &mut Queue,
        [table, sums]: [&Buffer; 2],
        requests: usize,
        count: usize,
        answers: usize,
    ) -> Result<()> {
        let grid = self.grid(queue, count);
        let plane = queue.card().specs().plane;
        queue.reserve::<BestSplit>("the candidate splits", &mut self.bests, grid[0] * count)?;
        queue.reserve::<u64>(
            "the sorted categories",
            &mut self.scratch,
            self.scratch_len * count,
        )?;
        launch!(
            queue, scan, grid, plane,
            reads [&self.on_card, table], writes [sums, &self.scratch, &self.bests],
            scalars [requests, self.splittables.len(), self.scratch_len, self.max_set],
            constants [(self.category_words > 0).into()],
        )?;
        launch!(
            queue, choose, [1, count], plane,
            reads [&self.on_card, &self.scratch, &self.bests, sums], writes [table],
            scalars [
                requests, answers, self.answer_words(), grid[0], self.scratch_len, self.max_set
            ],
        )
    }

    fn grid(&self, queue: &Queue, rows: usize) -> [usize; 2] {
        let wanted = (PLANES * queue.card().specs().processors).div_ceil(rows);
        let features_each = self.splittables.len().div_ceil(wanted);
        [self.splittables.len().div_ceil(features_each), rows]
    }

    /// Turns an answer's rank back into its split; the scan kernels define the ranks.
    pub fn candidate(&self, words: &[u32]) -> Option<Candidate> {
        let BestSplit { score, rank, place, left } = record(words);
        let Splittable { feature, bins, method, .. } =
            self.splittables[(place as usize).checked_sub(1)?];
        let filled = &words[BestSplit::WORDS + self.max_set..];
        let is_filled = |bin: usize| filled[bin / 32] >> (bin % 32) & 1 == 1;
        let (has_missing, has_category) = match method as usize {
            ORDERED => (rank & HAS_MISSING as u32 != 0, Vec::new()),
            _ => (is_filled(0), (1..bins as usize).map(is_filled).collect()),
        };
        let rank = rank & !(HAS_MISSING as u32);
        let (bin, second_way) = match method as usize {
            ONE_HOT => ((rank / 2) as Bin, rank % 2 == 1),
            _ => ((rank % bins) as Bin, rank >= bins),
        };
        let rule = match (method as usize, second_way) {
            (ORDERED, false) => BinRule::AtMost { bin, missing: Side::Right },
            (ORDERED, true) => BinRule::AtMost { bin, missing: Side::Left },
            (ONE_HOT, false) => BinRule::OneOf(vec![bin]),
            (ONE_HOT, true) => {
                BinRule::OneOf((1..=(bins - 1) as Bin).filter(|&it| it != bin).collect())
            }
            _ => {
                let members = &words[BestSplit::WORDS..][..=usize::from(bin)];
                let mut members: Vec<_> = members.iter().map(|&member| member as Bin).collect();
                members.sort_unstable();
                BinRule::OneOf(members)
            }
        };
        Some(Candidate {
            score,
            split: BinSplit { feature, rule },
            left,
            has_missing,
            has_category,
        })
    }
}
