//! One `Tree=` block. Inner nodes keep their numbers, and the leaves follow them.

use super::{Block, damaged};
use crate::formats::unsupported;
use crate::inputs::strict_threshold;
use crate::{CategorySet, ModelError, Node, Rule, Side, Split, Tree};

/// The bits of `decision_type`.
const CATEGORICAL: u8 = 1;
const DEFAULT_LEFT: u8 = 2;
const ZERO_IS_MISSING: u8 = 4;
const NAN_IS_MISSING: u8 = 8;

/// Reads trees, and gathers what they say about each feature.
pub(super) struct TreeReader {
    leaf_scale: f64,
    /// Whether some split takes a feature's zero for missing, and whether some split must not.
    zeros: Vec<(bool, bool)>,
    /// The `f64` threshold of every numeric split so far, in the order of the trees and their nodes.
    pub thresholds: Vec<f64>,
}

impl TreeReader {
    pub fn new(features: usize, leaf_scale: f64) -> Self {
        Self { leaf_scale, zeros: vec![(false, false); features], thresholds: Vec::new() }
    }

    pub fn read(&mut self, block: &Block<'_>, output: u32) -> Result<Tree, ModelError> {
        if block.0.get("is_linear").is_some_and(|&linear| linear != "0") {
            return Err(unsupported("a LightGBM model with linear trees (linear_tree)"));
        }
        let leaves: usize = block.one("num_leaves")?;
        let values: Vec<f64> = block.list("leaf_value", leaves)?;
        let inner = leaves.checked_sub(1).ok_or_else(|| damaged("it has no leaves"))?;
        // LightGBM's SHAP values weigh branches by their rows, not their hessians.
        let mut covers = block.list_or_zeros("internal_count", inner)?;
        covers.extend(if inner == 0 {
            vec![0.0]
        } else {
            block.list_or_zeros("leaf_count", leaves)?
        });

        let splits = self.splits(block, inner)?.into_iter().map(|split| (Some(split), 0.0));
        let leaves = values.into_iter().map(|value| (None, (value * self.leaf_scale) as f32));
        let node = |((split, value), cover)| Node { split, value, cover };
        Ok(Tree::new(output, splits.chain(leaves).zip(covers).map(node).collect()))
    }

    fn splits(&mut self, block: &Block<'_>, count: usize) -> Result<Vec<Split>, ModelError> {
        let features: Vec<u32> = block.list("split_feature", count)?;
        let gains = block.list_or_zeros("split_gain", count)?;
        let thresholds: Vec<f64> = block.list("threshold", count)?;
        let decisions: Vec<u8> = block.list("decision_type", count)?;
        let children = |key| -> Result<Vec<u32>, ModelError> {
            let position = |child: i32| match usize::try_from(child) {
                Ok(inner) if inner < count => Ok(inner as u32),
                Ok(_) => Err(damaged(format!("{key} holds {child}, but it has {count} splits"))),
                Err(_) => Ok((count as u32).saturating_add(!child as u32)),
            };
            block.list(key, count)?.into_iter().map(position).collect()
        };
        let (lefts, rights) = (children("left_child")?, children("right_child")?);
        let mut sets = category_sets(block)?;

        let split = |at: usize| {
            let (feature, gain, left, right) = (features[at], gains[at], lefts[at], rights[at]);
            if decisions[at] & CATEGORICAL == 0 {
                let (rule, missing) = self.numeric(feature, thresholds[at], decisions[at])?;
                return Ok(Split { feature, rule, missing, left, right, gain });
            }
            let set = sets.get_mut(thresholds[at] as usize).and_then(Option::take);
            let rule = Rule::OneOf(set.ok_or_else(|| damaged("a split has no categories"))?);
            // LightGBM sends members left and all else right, which is the opposite of our rule.
            Ok(Split { feature, rule, missing: Side::Left, left: right, right: left, gain })
        };
        (0..count).map(split).collect()
    }

    fn numeric(
        &mut self,
        feature: u32,
        at_most: f64,
        bits: u8,
    ) -> Result<(Rule, Side), ModelError> {
        let threshold = strict_threshold(at_most);
        self.thresholds.push(at_most);
        let side = |left: bool| if left { Side::Left } else { Side::Right };
        let (of_zero, default) = (side(0.0 < threshold), side(bits & DEFAULT_LEFT != 0));
        // With neither bit, LightGBM reads NaN as zero.
        let missing =
            if bits & (ZERO_IS_MISSING | NAN_IS_MISSING) == 0 { of_zero } else { default };
        let (needed, forbidden) = (self.zeros.get_mut(feature as usize))
            .ok_or_else(|| damaged(format!("there is no feature {feature}")))?;
        *(if bits & ZERO_IS_MISSING == 0 { forbidden } else { needed }) |= missing != of_zero;
        Ok((Rule::Below(threshold), missing))
    }

    /// The features whose zeros are missing.
    pub fn zero_is_missing(&self) -> Result<Vec<u32>, ModelError> {
        if self.zeros.contains(&(true, true)) {
            return Err(unsupported("a LightGBM model with zero_as_missing in only some trees"));
        }
        let features = (0..).zip(&self.zeros).filter(|(_, (needed, _))| *needed);
        Ok(features.map(|(feature, _)| feature).collect())
    }
}

/// The tree's sets, each of which one split takes.
fn category_sets(block: &Block<'_>) -> Result<Vec<Option<CategorySet>>, ModelError> {
    let count: usize = block.one("num_cat")?;
    if count == 0 {
        return Ok(Vec::new());
    }
    let bounds: Vec<usize> = block.list("cat_boundaries", count.saturating_add(1))?;
    let words: Vec<u32> = block.list("cat_threshold", bounds[count])?;
    if !bounds.is_sorted() {
        return Err(damaged("cat_boundaries does not ascend"));
    }
    let set = |ends: &[usize]| Some(CategorySet::from_words(&words[ends[0]..ends[1]]));
    Ok(bounds.windows(2).map(set).collect())
}
