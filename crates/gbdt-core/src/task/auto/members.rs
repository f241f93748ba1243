//! The variations of the best model that are tried as members of an ensemble.

use super::columns::{Columns, pairs};
use super::configuration::Configuration;
use super::derive::{Directions, Recipe};
use crate::model::Operation;
use crate::task::Effort;

/// How a member differs from the best single model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variation {
    /// Each tree sees a third of the features.
    FewToATree,
    /// Each node sees a few of them.
    FewToANode,
    /// Each node sees a few features, which have an eighth of the usual bins.
    CoarseBins,
    /// Trees three times as large, of very few bins.
    LargeAndCoarse,
    /// Learnt directions beside the columns.
    Directions(Directions),
    /// Learnt directions, with few features for each node.
    FewDirections(Directions),
    /// Twice as many directions, in place of the numeric columns.
    OnlyDirections,
    /// Sums, differences, products and ratios of the best numbers.
    Pairs,
    /// Differences and ratios of more numbers, of which each node sees a few.
    ManyPairs,
    /// A ridge model's score.
    LinearScore,
    /// Target encodings of pairs of the best categories and codes, however few their values.
    Crosses,
}

/// In the order of what each added to an average, over 28 real tables.
const MEDIUM: &[Variation] = &[
    Variation::Directions(Directions::Sparse),
    Variation::FewToATree,
    Variation::OnlyDirections,
    Variation::FewDirections(Directions::Local),
    Variation::Pairs,
    Variation::CoarseBins,
    Variation::LinearScore,
    Variation::Crosses,
];
const HIGH: &[Variation] = &[
    Variation::Directions(Directions::Dense),
    Variation::ManyPairs,
    Variation::FewToANode,
    Variation::LargeAndCoarse,
    Variation::Directions(Directions::Whitened),
    Variation::Directions(Directions::Local),
    Variation::FewDirections(Directions::Sparse),
];

/// The share of the features that a node sees, if it is to see few.
const FEW: f64 = 0.12;
/// Pairs are made of this many numbers, or of more; and crosses of as many columns.
const PAIRED: usize = 6;
const MORE_PAIRED: usize = 10;

impl Variation {
    pub(super) fn tried_at(effort: Effort) -> Vec<Self> {
        match effort {
            Effort::Low => Vec::new(),
            Effort::Medium => MEDIUM.to_vec(),
            Effort::High => [MEDIUM, HIGH].concat(),
        }
    }

    /// What the summary calls such a member.
    fn name(self) -> &'static str {
        match self {
            Self::FewToATree | Self::FewToANode => "few features",
            Self::CoarseBins | Self::LargeAndCoarse => "coarse bins",
            Self::Directions(_) | Self::FewDirections(_) | Self::OnlyDirections => "directions",
            Self::Pairs | Self::ManyPairs => "pairs",
            Self::LinearScore => "linear score",
            Self::Crosses => "crosses",
        }
    }

    /// The varied configuration, unless the table or the given parameters rule it out. `columns` is
    /// empty if no features may be derived.
    pub(super) fn of(
        self,
        best: &Configuration,
        columns: &Columns,
        outputs: usize,
        seed: u64,
    ) -> Option<Configuration> {
        let (params, numbers) = (&best.params, &columns.numbers[..]);
        let leaves = params.settings.max_leaves;
        let directions = |how, part: u64| {
            let recipe = Recipe::Directions(numbers.to_vec(), how, seed.wrapping_add(part << 32));
            (numbers.len() > 1).then_some(recipe)
        };
        let combined = |most: usize, operations: &[Operation]| {
            let all = pairs(&numbers[..numbers.len().min(most)]);
            let all =
                all.flat_map(|pair| operations.iter().map(move |&own| Recipe::Pair(pair, own)));
            Some(Vec::from_iter(all)).filter(|all| !all.is_empty())
        };
        let few_to_a_node = |share| params.sampling_features(1.0, share);
        let or_all = |few: Option<_>| few.unwrap_or_else(|| params.clone());
        // A tree of one feature can learn no interaction.
        let two_features = 2.0 / best.schema.len() as f64;
        let (params, derived) = match self {
            Self::FewToATree => {
                let params = params.sampling_features(two_features.clamp(0.3, 1.0), 1.0)?;
                (params.with_leaves(leaves.max(16)), vec![])
            }
            Self::FewToANode => (few_to_a_node(0.15)?, vec![]),
            Self::CoarseBins => {
                (few_to_a_node(0.2)?.with_bins(32).with_leaves(leaves.max(16)), vec![])
            }
            Self::LargeAndCoarse => {
                (few_to_a_node(0.3)?.with_bins(12).with_leaves((3 * leaves).min(250)), vec![])
            }
            Self::Directions(how) => (params.clone(), vec![directions(how, 0)?]),
            Self::FewDirections(how) => (or_all(few_to_a_node(FEW)), vec![directions(how, 0)?]),
            Self::OnlyDirections => {
                let [first, second] = [0, 1].map(|part| directions(Directions::Whitened, part));
                (or_all(few_to_a_node(FEW)), vec![first?, second?])
            }
            Self::Pairs => (params.clone(), combined(PAIRED, &Operation::ALL)?),
            Self::ManyPairs => {
                let operations = [Operation::Difference, Operation::Ratio];
                (or_all(few_to_a_node(FEW)), combined(MORE_PAIRED, &operations)?)
            }
            Self::LinearScore if columns.linear.len() > 1 => {
                (params.clone(), vec![Recipe::Ridge(columns.linear.clone())])
            }
            // Each class would add a feature for every pair.
            Self::Crosses if best.crosses.is_empty() && outputs <= 2 => (params.clone(), vec![]),
            Self::LinearScore | Self::Crosses => return None,
        };
        let mut config = Configuration { params: params.with_seed(seed), ..best.clone() };
        config.derived.extend(derived);
        config.variation = Some(self.name());
        if self == Self::OnlyDirections {
            config.hidden.extend(numbers.iter().map(|&at| at as usize));
        } else if self == Self::Crosses {
            let crossed = &columns.discrete[..columns.discrete.len().min(PAIRED)];
            let crosses = pairs(crossed).take(params.settings.max_crosses);
            config.crosses = crosses.map(|pair| pair.map(|at| at as usize)).collect();
            config.crosses.first()?;
        }
        Some(config)
    }
}
