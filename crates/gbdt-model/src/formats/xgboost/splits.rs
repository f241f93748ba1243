//! Splits that XGBoost can hold, and that send every row where ours do.

use crate::{CategorySet, Kind, ModelParts, Origin, Rule, Side, Split};

/// `above` gives the exported splits on the way to this one, each with the side that leads here.
pub(super) fn expressible<'a>(
    parts: &ModelParts,
    split: &Split,
    above: impl Iterator<Item = (&'a Split, Side)>,
) -> Split {
    let kind = &parts.schema.fields()[split.feature as usize].kind;
    let split = Split { feature: parts.column_of(split.feature), ..split.clone() };
    // XGBoost has no empty set and JSON has no infinity, but no finite value is below `MIN`.
    let all_left = |split: &Split| flipped(split, Rule::Below(f32::MIN));
    match &split.rule {
        Rule::Below(f32::INFINITY) => all_left(&split),
        Rule::Below(threshold) => {
            let origin = if let &Kind::Timestamp { origin } = kind { origin as f32 } else { 0.0 };
            Split { rule: Rule::Below((threshold + origin).max(f32::MIN)), ..split }
        }
        Rule::OneOf(set) => {
            let tests = above.filter(|(other, _)| other.feature == split.feature);
            let tests = Vec::from_iter(tests.filter_map(|(other, side)| match &other.rule {
                Rule::OneOf(set) => Some((set, side == Side::Right)),
                Rule::Below(_) => None,
            }));
            let unseen_goes_right = split.missing == Side::Right && parts.origin != Origin::Xgboost;
            let levels = match kind {
                Kind::Category(names) if unseen_goes_right => Some(names.len() as u32),
                _ => None,
            };
            match shortest(&split, set, &tests, levels) {
                split if split.rule == Rule::OneOf(CategorySet::default()) => all_left(&split),
                split => split,
            }
        }
    }
}

/// The split with as few codes listed as will do, since XGBoost spells each one out at each split.
///
/// Only codes that pass the earlier `tests` of the feature, each a set and whether they must be in
/// it, come here. An unseen code is in no set. It is to go right if the number of `levels` is given.
fn shortest(
    split: &Split,
    set: &CategorySet,
    tests: &[(&CategorySet, bool)],
    levels: Option<u32>,
) -> Split {
    let comes_here = |&code: &u32| tests.iter().all(|&(set, is_in)| set.contains(code) == is_in);
    let goes_left = |code: &u32| !set.contains(*code) && comes_here(code);
    let members: CategorySet = set.iter().filter(comes_here).collect();
    let others: Option<CategorySet> = match tests.iter().find(|(_, is_in)| *is_in) {
        // No unseen code comes here, so either side may be listed.
        Some((within, _)) => Some(within.iter().filter(goes_left).collect::<CategorySet>())
            .filter(|others| others.len() < members.len()),
        None => levels.map(|levels| (0..levels).filter(goes_left).collect()),
    };
    match others {
        Some(others) => flipped(split, Rule::OneOf(others)),
        None => Split { rule: Rule::OneOf(members), ..*split },
    }
}

/// The split with its children exchanged, under a rule that gives the opposite answers.
fn flipped(split: &Split, rule: Rule) -> Split {
    let missing = if split.missing == Side::Left { Side::Right } else { Side::Left };
    Split { rule, missing, left: split.right, right: split.left, ..*split }
}
