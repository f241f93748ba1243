//! Metrics of how well each query's rows are ordered.

use std::f64::consts::LN_2;

use boskage_tensor_core::math::{exp, ln};
use serde::{Deserialize, Serialize};

use crate::curves::{Integral, Shape};
use crate::error::{mismatch_unless, require};
use crate::input::{Block, Domain, Domains, Width};
use crate::sort::key_of;
use crate::stored::checked_serde;
use crate::tally::WeightedMean;
use crate::{Batch, Error, Metric};

/// The mean of a score over queries, in constant memory.
///
/// Queries are the batch's [`groups`](Batch::groups) or, if there are none, the rows of a matrix.
/// Labels are relevance grades; where a score needs yes or no, any grade above 0 is relevant. A
/// query weighs the mean of its rows' weights. Tied rows keep their order unless a score says
/// otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
#[must_use]
pub struct Ranking {
    score: QueryScore,
    k: Option<usize>,
    when_none_relevant: Option<f64>,
    queries: WeightedMean,
}
checked_serde!(Ranking);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum QueryScore {
    NdcgLinear,
    NdcgExponential,
    AveragePrecision,
    ReciprocalRank,
    Precision,
    Auc,
    PrAuc,
}

impl Ranking {
    /// NDCG whose gain is the grade, with tied rows sharing their gains, as in scikit-learn.
    pub fn ndcg_linear() -> Self {
        Self::new(QueryScore::NdcgLinear)
    }

    /// NDCG whose gain is 2^grade - 1, for grades up to 31, as in XGBoost.
    pub fn ndcg_exponential() -> Self {
        Self::new(QueryScore::NdcgExponential)
    }

    /// Mean average precision. At `k`, a query's sum is divided by the lesser of `k` and the
    /// number of its relevant rows.
    pub fn map() -> Self {
        Self::new(QueryScore::AveragePrecision)
    }

    /// Mean reciprocal rank of the first relevant row.
    pub fn mrr() -> Self {
        Self::new(QueryScore::ReciprocalRank)
    }

    /// The share of the top `k` rows, or of all, that are relevant.
    pub fn precision() -> Self {
        Self::new(QueryScore::Precision)
    }

    /// The share of pairs with unequal grades that are in order, a tie counting half.
    pub fn auc() -> Self {
        Self::new(QueryScore::Auc)
    }

    /// [`Area::pr_auc`](crate::Area::pr_auc) within each query.
    pub fn pr_auc() -> Self {
        Self::new(QueryScore::PrAuc)
    }

    /// A fresh metric that scores only each query's top `k` rows.
    ///
    /// # Errors
    /// When `k` is 0.
    pub fn at(self, k: usize) -> Result<Self, Error> {
        Self { k: Some(k), ..self.fresh() }.checked()
    }

    /// A fresh metric in which a query whose score is 0/0 gets this one, and is not left out.
    /// scikit-learn gives 0 and XGBoost 1.
    ///
    /// # Errors
    /// Unless the score is from 0 to 1.
    pub fn when_none_relevant(self, score: f64) -> Result<Self, Error> {
        Self { when_none_relevant: Some(score), ..self.fresh() }.checked()
    }

    fn new(score: QueryScore) -> Self {
        Self { score, k: None, when_none_relevant: None, queries: WeightedMean::default() }
    }

    fn checked(self) -> Result<Self, Error> {
        require(self.k != Some(0), "k", 0, "at least 1")?;
        let score = self.when_none_relevant.unwrap_or_default();
        require((0.0..=1.0).contains(&score), "the score", score, "from 0 to 1").map(|()| self)
    }

    pub(crate) fn fits(&self, other: &Self) -> bool {
        self.fresh() == other.fresh()
    }
}

impl Metric for Ranking {
    type Input<'a> = Batch<'a>;
    type Output = f64;

    fn fresh(&self) -> Self {
        Self { queries: WeightedMean::default(), ..*self }
    }

    fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let Some(rows) = batch.rows()? else { return Ok(()) };
        rows.width.require_paired()?;
        let ends: Vec<usize> = match rows.group_sizes {
            Some(sizes) => {
                rows.width.require(rows.width == Width::SINGLE, "one of each")?;
                let mut end = 0;
                Vec::from_iter(sizes.iter().map(|size| {
                    end += size;
                    end
                }))
            }
            None if rows.width.labels > 1 => (1..=rows.count).collect(),
            None => return Err(Error::NeedsGroups),
        };
        let span = |query: usize| ends[..query].last().map_or(0, |&start| start)..ends[query];
        let labels = match self.score {
            QueryScore::NdcgExponential => Domain::new(0.0, 31.0, "a grade from 0 to 31"),
            _ => Domain::NOT_NEGATIVE,
        };
        let domains = Domains { predictions: Domain::ANY, labels };
        let start = || (WeightedMean::default(), Query::default());
        let parts =
            rows.fold_spans(ends.len(), &span, domains, start, |(mean, query), block| {
                let score = query.score(block, self.score, self.k);
                let score = if score.is_nan() { self.when_none_relevant } else { Some(score) };
                let weight = block.weights.map_or(1.0, |w| w.iter().sum::<f64>() / w.len() as f64);
                score.into_iter().for_each(|score| mean.add(score, weight));
                Ok(())
            })?;
        parts.iter().for_each(|(mean, _)| self.queries.merge(mean));
        Ok(())
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        mismatch_unless(self.fits(other)).map(|()| self.queries.merge(&other.queries))
    }

    fn compute(&self) -> f64 {
        self.queries.value()
    }
}

/// Buffers that one query after another is scored in.
#[derive(Default)]
struct Query {
    /// Each row's key and grade, from the best score down.
    ranked: Vec<(u64, f64)>,
    /// The grades above 0, from the greatest down.
    ideal: Vec<f64>,
    /// 1 / log2(2 + place), for as many places as were needed so far.
    discounts: Vec<f64>,
}

impl Query {
    fn score(&mut self, block: &Block<'_>, score: QueryScore, k: Option<usize>) -> f64 {
        self.ranked.clear();
        self.ranked
            .extend(block.predictions.iter().zip(block.labels).map(|(&p, &y)| (key_of(p), y)));
        self.ranked.sort_by_key(|&(key, _)| key);
        let shown = &self.ranked[..k.unwrap_or(usize::MAX).min(self.ranked.len())];
        let relevant = block.labels.iter().filter(|&&grade| grade > 0.0).count();
        let mut places =
            (1u32..).zip(shown).filter(|(_, row)| row.1 > 0.0).map(|(at, _)| f64::from(at));
        match score {
            QueryScore::NdcgLinear => self.ndcg(shown.len(), |grade| grade, true),
            QueryScore::NdcgExponential => self.ndcg(shown.len(), exponential_gain, false),
            QueryScore::AveragePrecision => {
                let precisions = (1u32..).zip(places).map(|(hits, place)| f64::from(hits) / place);
                precisions.sum::<f64>() / relevant.min(shown.len()) as f64
            }
            QueryScore::ReciprocalRank if relevant == 0 => f64::NAN,
            QueryScore::ReciprocalRank => places.next().map_or(0.0, f64::recip),
            QueryScore::Precision => places.count() as f64 / shown.len() as f64,
            QueryScore::Auc => concordance(shown),
            QueryScore::PrAuc => pr_auc(shown),
        }
    }

    fn ndcg(&mut self, shown: usize, gain: fn(f64) -> f64, share_ties: bool) -> f64 {
        let known = self.discounts.len();
        self.discounts.extend((known..shown).map(|place| LN_2 / ln(place as f64 + 2.0)));
        let mut discounts = self.discounts[..shown].iter();
        self.ideal.clear();
        self.ideal.extend(self.ranked.iter().map(|row| row.1).filter(|&grade| grade > 0.0));
        self.ideal.sort_unstable_by_key(|&grade| key_of(grade));
        let best: f64 = self.ideal.iter().zip(discounts.clone()).map(|(&y, d)| gain(y) * d).sum();

        let mut total = 0.0;
        for tied in self.ranked.chunk_by(|a, b| share_ties && a.0 == b.0).take(shown) {
            let mean_gain = tied.iter().map(|row| gain(row.1)).sum::<f64>() / tied.len() as f64;
            total += mean_gain * discounts.by_ref().take(tied.len()).sum::<f64>();
        }
        total / best
    }
}

fn exponential_gain(grade: f64) -> f64 {
    let whole = grade as u32;
    if f64::from(whole) == grade { f64::from((1u32 << whole) - 1) } else { exp(grade * LN_2) - 1.0 }
}

fn pr_auc(ranked: &[(u64, f64)]) -> f64 {
    let mut integral = Integral::new(Shape::PrecisionInterpolated);
    let mut rows = 0;
    let mut relevant = 0;
    for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
        rows += tied.len();
        relevant += tied.iter().filter(|row| row.1 > 0.0).count();
        integral.extend(relevant as f64, (rows - relevant) as f64);
    }
    integral.area()
}

/// Counts pairs with a Fenwick tree over the grades, so a long query is not quadratic.
fn concordance(ranked: &[(u64, f64)]) -> f64 {
    let mut grades: Vec<u64> = ranked.iter().map(|row| key_of(row.1)).collect();
    grades.sort_unstable();
    let pairs = |rows: usize| rows * rows.saturating_sub(1) / 2;
    let equal_pairs: usize = grades.chunk_by(|a, b| a == b).map(|equal| pairs(equal.len())).sum();
    grades.dedup();
    let level = |row: &(u64, f64)| grades.partition_point(|&better| better < key_of(row.1));

    let mut tree = vec![0i64; grades.len() + 1];
    let better_than = |tree: &[i64], level: usize| -> i64 {
        let nodes = std::iter::successors(Some(level), |&at| (at > 0).then(|| at & (at - 1)));
        nodes.map(|at| tree[at]).sum()
    };
    // Pairs in order less pairs out of order; those with tied scores are neither.
    let mut balance = 0;
    let mut ahead = 0;
    for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
        for level in tied.iter().map(level) {
            balance += better_than(&tree, level) - (ahead - better_than(&tree, level + 1));
        }
        for mut at in tied.iter().map(|row| level(row) + 1) {
            while at < tree.len() {
                tree[at] += 1;
                at += at & at.wrapping_neg();
            }
        }
        ahead += tied.len() as i64;
    }
    0.5 + 0.5 * balance as f64 / (pairs(ranked.len()) - equal_pairs) as f64
}
