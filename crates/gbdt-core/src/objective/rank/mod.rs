//! LambdaMART (Burges, 2010): each pair of a query's rows pulls the better one up, in proportion
//! to what swapping them is worth.
//!
//! Invariant: a query's gradients depend on its own rows and their global numbers alone, so they
//! are the same on any thread or rank.

mod bias;
mod list;

use std::f64::consts::LN_2;
use std::ops::Range;

use boskage_tensor_core::math::{ln, ln_1p, pow};
use boskage_tensor_core::random::Key;
use boskage_tensor_core::simd::vectorised;
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::source::{HostLoss, LossInputs, first_column};
use crate::device::Pair;
use crate::params::Settings;
use crate::{Error, PairMethod, RankGain, Result};
use bias::{ByRole, PositionBias};
use list::{Query, RankedList};

/// How many positions get a bias of their own when pairs are drawn at random.
const BIASED_POSITIONS: usize = 32;

pub(super) struct Ranker<'a> {
    gain: RankGain,
    settings: &'a Settings,
    rows: LossInputs<'a>,
    /// The rows and weight of each query that has any.
    queries: Vec<(Range<usize>, f32)>,
    /// Each row's part in the best score of its query.
    gains: Vec<f32>,
    /// Each query's rows from the highest label down, numbered within it.
    by_label: Vec<usize>,
    discounts: Vec<f32>,
    bias: Option<PositionBias>,
}

impl<'a> Ranker<'a> {
    pub(super) fn new(
        gain: RankGain,
        settings: &'a Settings,
        rows: LossInputs<'a>,
    ) -> Result<Self> {
        let sizes = rows.targets.groups().ok_or(Error::NeedsGroups)?;
        let longest = sizes.iter().copied().max().unwrap_or(0);
        let mut ranker = Self {
            gain,
            settings,
            rows,
            queries: weighted_queries(sizes, rows)?,
            gains: Vec::with_capacity(rows.span.len),
            by_label: Vec::with_capacity(rows.span.len),
            discounts: discounts(longest),
            bias: None,
        };
        for at in 0..ranker.queries.len() {
            ranker.add_query(&rows.labels[0][ranker.queries[at].0.clone()]);
        }
        if settings.lambdarank_unbiased {
            let longest = rows.ranks.gather(&[longest])?.into_iter().max();
            let positions = settings.top_rows().unwrap_or(BIASED_POSITIONS);
            let positions = positions.min(longest.unwrap_or(0)).max(1);
            ranker.bias = Some(PositionBias::new(positions, settings.lambdarank_bias_norm));
        }
        Ok(ranker)
    }

    /// Appends the next query's gains and order of labels.
    fn add_query(&mut self, labels: &[f32]) {
        let mut order: Vec<usize> = (0..labels.len()).collect();
        order.sort_by(|&a, &b| (labels[b] + 0.0).total_cmp(&(labels[a] + 0.0)));
        let gain = |label: f32| match self.gain {
            RankGain::Ndcg if self.settings.ndcg_exp_gain => pow(2.0, label.into()) - 1.0,
            RankGain::Ndcg | RankGain::Map => label.into(),
            RankGain::Pairwise => 0.0,
        };
        let gains: Vec<f64> = labels.iter().copied().map(gain).collect();
        let best: f64 = if self.gain == RankGain::Ndcg {
            let top = order.iter().take(self.settings.top_rows().unwrap_or(usize::MAX));
            top.zip(&self.discounts).map(|(&row, &discount)| gains[row] * f64::from(discount)).sum()
        } else {
            gains.iter().sum()
        };
        self.gains
            .extend(gains.iter().map(|gain| if best > 0.0 { (gain / best) as f32 } else { 0.0 }));
        self.by_label.append(&mut order);
    }

    /// Calls `pair` with the places of each pair of a sorted query.
    fn each_pair(
        &self,
        rows: Range<usize>,
        list: &mut RankedList,
        key: Key,
        mut pair: impl FnMut(&mut RankedList, usize, usize),
    ) {
        let size = rows.len();
        if let Some(top) = self.settings.top_rows() {
            for a in 0..top.min(size) {
                (a + 1..size).for_each(|b| pair(list, a, b));
            }
            return;
        }
        let mut places = vec![0; size];
        (0..size).for_each(|place| places[list.row(place)] = place);
        let first_row = (self.rows.span.first + rows.start) as u64;
        let labels = &self.rows.labels[0][rows.clone()];
        let by_label = &self.by_label[rows];
        let mut better = 0;
        for peers in by_label.chunk_by(|&a, &b| labels[a] == labels[b]) {
            let others = size - peers.len();
            for &row in peers.iter().filter(|_| others > 0) {
                let key = key.child(first_row + row as u64);
                for draw in 0..self.settings.pairs_per_row() {
                    let other = key.below(draw as u64, others as u64) as usize;
                    let other = by_label[if other < better { other } else { other + peers.len() }];
                    pair(list, places[row], places[other]);
                }
            }
            better += peers.len();
        }
    }

    /// Sets `list` to the lambdas of one query's rows.
    #[inline(always)]
    fn compute_lambdas(
        &self,
        rows: Range<usize>,
        margins: &[f32],
        key: Key,
        list: &mut RankedList,
        costs: &mut [ByRole],
    ) {
        let [margins, labels, gains] =
            [margins, self.rows.labels[0], &self.gains].map(|all| &all[rows.clone()]);
        let by_gap = self.settings.lambdarank_score_normalization;
        list.sort(Query { margins, labels, gains }, self.gain, &self.discounts, by_gap);
        match (&self.bias, self.settings.top_rows()) {
            (None, Some(top)) => list.pair_top(top),
            (None, None) => self.each_pair(rows, list, key, |list, a, b| list.pair(a, b, 1.0)),
            (Some(bias), _) => self.each_pair(rows, list, key, |list, a, b| {
                let places = list.better_first(a, b);
                let cost = list.cost(places[0], places[1]);
                list.pair(a, b, bias.weigh(places.map(|place| list.row(place)), cost, costs));
            }),
        }
    }

    /// Keeps a query with many pairs from outweighing the others.
    fn normaliser(&self, list: &RankedList) -> f32 {
        if !self.settings.lambdarank_normalization {
            return 1.0;
        }
        if self.settings.lambdarank_pair_method == PairMethod::Mean {
            return 1.0 / self.settings.pairs_per_row() as f32;
        }
        let magnitude: f64 = list.lambdas.iter().map(|lambda| f64::from(lambda.magnitude)).sum();
        if magnitude > 0.0 { (ln_1p(magnitude) / (LN_2 * magnitude)) as f32 } else { 1.0 }
    }
}

impl HostLoss for Ranker<'_> {
    fn fill(
        &mut self,
        margins: ArrayView2<'_, f32>,
        key: Key,
        mut pairs: &mut [Pair],
    ) -> Result<()> {
        let margins = first_column(margins);
        let mut costs = vec![[0.0; 2]; if self.bias.is_some() { pairs.len() } else { 0 }];
        let mut later_costs = &mut costs[..];
        let share_out = |(rows, _): &(Range<usize>, f32)| {
            let own_pairs = pairs.split_off_mut(..rows.len()).unwrap_or_default();
            (own_pairs, later_costs.split_off_mut(..rows.len()).unwrap_or_default())
        };
        let shares: Vec<_> = self.queries.iter().map(share_out).collect();
        let queries = self.queries.par_iter().zip(shares);
        queries.for_each_init(RankedList::default, |list, ((rows, weight), (pairs, costs))| {
            vectorised(
                #[inline(always)]
                || self.compute_lambdas(rows.clone(), margins, key, list, costs),
            );
            let factor = weight * self.normaliser(list);
            for (place, lambda) in list.lambdas.iter().enumerate() {
                pairs[list.row(place)] =
                    Pair { grad: lambda.grad * factor, hess: lambda.hess * factor };
            }
        });
        let Some(bias) = &mut self.bias else { return Ok(()) };
        bias.update(self.queries.iter().cloned(), &costs, self.rows.ranks.0)
    }
}

/// NDCG's discount of each place.
fn discounts(places: usize) -> Vec<f32> {
    (0..places).map(|place| (LN_2 / ln(place as f64 + 2.0)) as f32).collect()
}

/// A query weighs the mean of its rows' weights, scaled so that the job's queries average 1.
fn weighted_queries(sizes: &[usize], rows: LossInputs<'_>) -> Result<Vec<(Range<usize>, f32)>> {
    let mut end = 0;
    let span = |&size: &usize| {
        end += size;
        end - size..end
    };
    let spans = sizes.iter().filter(|&&size| size > 0).map(span);
    let Some(weights) = rows.weights.of(0) else { return Ok(spans.map(|s| (s, 1.0)).collect()) };

    let mean = |span: Range<usize>| {
        let sum: f64 = weights[span.clone()].iter().copied().map(f64::from).sum();
        (sum / span.len() as f64, span)
    };
    let queries: Vec<_> = spans.map(mean).collect();
    let total = rows.ranks.sum(queries.iter().map(|(weight, _)| *weight))?;
    let scale = rows.ranks.count(queries.len())? as f64 / total;
    Ok(queries.into_iter().map(|(weight, span)| (span, (weight * scale) as f32)).collect())
}
