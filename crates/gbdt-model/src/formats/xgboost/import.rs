//! From XGBoost's document to a model.

use std::collections::BTreeSet;

use boskage_tensor_core::Kind;

use super::document::{Booster, Document, Forest, Learner, Number, NumberList, TreeArrays};
use super::{damaged, dictionaries, objective};
use crate::formats::{imported_schema, unsupported};
use crate::{Absent, NARROW_COLUMNS, Objective, Positions};
use crate::{CategorySet, Link, ModelError, ModelParts, Node, Origin, Rule, Side, Split, Tree};

/// Outputs cost memory but need no bytes in the file. A count above this is accepted only if there
/// are trees for that many.
const MAX_OUTPUTS_WITHOUT_TREES: usize = 1 << 16;

pub(in crate::formats) fn import(bytes: &[u8]) -> Result<ModelParts, ModelError> {
    parts_of(Document::parse(bytes)?)
}

pub(super) fn parts_of(document: Document) -> Result<ModelParts, ModelError> {
    let (before_1_3_3, before_3_4) = (document.predates([1, 3, 3]), document.predates([3, 4, 0]));
    let hint = ": this JSON has no \"learner\"; write the file with save_model";
    let Learner {
        attributes,
        feature_names,
        feature_types,
        gradient_booster,
        learner_model_param: settings,
        objective,
    } = document.learner.ok_or(ModelError::UnknownFormat { hint })?;

    let mut forest = forest(gradient_booster)?;
    let features: usize = settings.require("num_feature")?;
    let classes: usize = settings.get("num_class")?.unwrap_or(0);
    let outputs = classes.max(settings.get("num_target")?.unwrap_or(1)).max(1);
    let listed = [feature_names.len(), feature_types.len(), forest.cats.enc.len()];
    if listed.iter().any(|&count| count != 0 && count != features) {
        return Err(damaged(format!("its lists of features do not all have {features} entries")));
    }
    let mut rounds = rounds(&mut forest, outputs)?;
    if outputs > MAX_OUTPUTS_WITHOUT_TREES.max(rounds.iter().flatten().map(Tree::width).sum()) {
        return Err(damaged(format!("its trees do not fit {outputs} outputs")));
    }

    // Only a model that lists its features pays for each of them.
    let is_wide = features > NARROW_COLUMNS && listed == [0; 3];
    let positions = is_wide.then(|| renumber_used(&mut rounds, features));
    let mut kinds = vec![Kind::Number; positions.as_ref().map_or(features, |at| at.columns.len())];
    let declared = (0..feature_types.len()).filter(|&feature| feature_types[feature] == "c");
    let splits = rounds.iter().flatten().flat_map(Tree::splits);
    let split_on = splits.filter(|split| matches!(split.rule, Rule::OneOf(_)));
    for feature in declared.chain(split_on.map(|split| split.feature as usize)) {
        if let Some(kind) = kinds.get_mut(feature) {
            *kind = Kind::Code;
        }
    }
    for (kind, dictionary) in kinds.iter_mut().zip(&forest.cats.enc) {
        if let Some(names) = dictionaries::read(dictionary, before_3_4)? {
            *kind = Kind::Category(names);
        }
    }

    let named = objective;
    let objective = objective::read(&named, outputs)?;
    let took_logit = objective == Objective::LogitRaw && before_1_3_3;
    let link = if took_logit { Link::Sigmoid } else { objective.link() };
    let NumberList(mut scores) = settings.require("base_score")?;
    if scores.len() == 1 {
        scores.resize(outputs, scores[0]);
    }
    if scores.len() != outputs {
        return Err(damaged(format!("base_score has {} values, not {outputs}", scores.len())));
    }
    let intercepts = scores.into_iter().map(|score| objective::intercept(link, score)).collect();

    let names = match &positions {
        Some(positions) => positions.columns.iter().map(u32::to_string).collect(),
        None => feature_names,
    };
    let mut parts = ModelParts::new(imported_schema(names, kinds), objective, intercepts);
    parts.settings = objective::read_settings(&named, &parts.objective);
    // Attributes are free text, so one that is not the number of a round is ignored.
    let best: Option<usize> = attributes.get("best_iteration").ok().flatten();
    parts.best_rounds = best.map(|best| best.saturating_add(1)).filter(|&best| best < rounds.len());
    // Sorting would put quantiles that were asked for out of order under the wrong levels.
    if matches!(&parts.objective, Objective::Quantile { alphas } if !alphas.is_sorted()) {
        parts.link = Link::Identity;
    }
    parts =
        ModelParts { rounds, positions, absent: Absent::Missing, origin: Origin::Xgboost, ..parts };
    parts.check()?;
    parts.drop_unused_inputs();
    Ok(parts)
}

/// The columns that the splits use, which then test their places among them.
fn renumber_used(rounds: &mut [Vec<Tree>], width: usize) -> Positions {
    let splits = rounds.iter().flatten().flat_map(Tree::splits);
    let columns = Vec::from_iter(BTreeSet::from_iter(splits.map(|split| split.feature)));
    let nodes = rounds.iter_mut().flatten().flat_map(|tree| &mut tree.nodes);
    for split in nodes.filter_map(|node| node.split.as_mut()) {
        split.feature = columns.partition_point(|&column| column < split.feature) as u32;
    }
    Positions { columns, width }
}

fn forest(booster: Booster) -> Result<Forest, ModelError> {
    let mut found = match (booster.name.as_str(), booster.gbtree, booster.model) {
        ("dart", Some(inner), _) => forest(*inner)?,
        ("gbtree" | "dart", _, model) => model.ok_or_else(|| damaged("it has no trees"))?,
        (name, ..) => return Err(unsupported(format!("XGBoost's booster {name:?}"))),
    };
    found.weight_drop = booster.weight_drop.or(found.weight_drop).filter(|all| !all.is_empty());
    Ok(found)
}

fn rounds(forest: &mut Forest, outputs: usize) -> Result<Vec<Vec<Tree>>, ModelError> {
    let count: usize = forest.gbtree_model_param.require("num_trees")?;
    let weights = forest.weight_drop.as_ref();
    forest.trees.sort_by_key(|tree| tree.id);
    if !forest.trees.iter().map(|tree| tree.id).eq(0..count)
        || forest.tree_info.len() != count
        || weights.is_some_and(|weights| weights.len() != count)
    {
        return Err(damaged(format!("it declares {count} trees, which its lists do not match")));
    }
    let bounds = match forest.iteration_indptr.take() {
        Some(bounds) => bounds,
        None => {
            let parallel: usize = forest.gbtree_model_param.get("num_parallel_tree")?.unwrap_or(1);
            (0..count).step_by(parallel.max(1).saturating_mul(outputs)).chain([count]).collect()
        }
    };
    if bounds.first() != Some(&0) || bounds.last() != Some(&count) || !bounds.is_sorted() {
        return Err(damaged("iteration_indptr does not span the trees"));
    }
    let round = |ends: &[usize]| {
        let tree = |id: usize| {
            let weight = weights.map_or(1.0, |weights| weights[id]);
            read_tree(&forest.trees[id], forest.tree_info[id], weight)
        };
        (ends[0]..ends[1]).map(tree).collect()
    };
    bounds.windows(2).map(round).collect()
}

fn read_tree(arrays: &TreeArrays, output: u32, weight: f32) -> Result<Tree, ModelError> {
    let broken = |what: &str| damaged(format!("tree {}: {what}", arrays.id));
    let count: usize = arrays.tree_param.require("num_nodes")?;
    let lengths = [
        Some(arrays.left_children.len()),
        Some(arrays.right_children.len()),
        Some(arrays.split_indices.len()),
        Some(arrays.split_conditions.len()),
        Some(arrays.default_left.len()),
        arrays.split_type.as_ref().map(Vec::len),
        arrays.loss_changes.as_ref().map(Vec::len),
        arrays.sum_hessian.as_ref().map(Vec::len),
    ];
    if count == 0 || lengths.iter().flatten().any(|&length| length != count) {
        return Err(broken(&format!("it declares {count} nodes, which its lists do not match")));
    }
    let mut nodes = structure(arrays).ok_or_else(|| broken("its category lists disagree"))?;

    let width: usize = arrays.tree_param.get("size_leaf_vector")?.unwrap_or(1).max(1);
    let leaves = nodes.iter_mut().enumerate().filter(|(_, node)| node.split.is_none());
    if width == 1 {
        leaves.for_each(|(at, node)| node.value = weight * arrays.split_conditions[at].0);
        return Ok(Tree::new(output, nodes));
    }
    let all = arrays.leaf_weights.as_ref().unwrap_or(&arrays.base_weights);
    // Leaves that shared a vector would let a small file ask for a great deal of memory.
    let mut unclaimed = Vec::from_iter(all.chunks_exact(width).map(Some));
    let mut vectors = vec![Vec::new(); count];
    for (at, _) in leaves {
        let row = arrays.leaf_weights.as_ref().map_or(at, |_| arrays.right_children[at] as usize);
        let vector = unclaimed.get_mut(row).and_then(Option::take);
        let vector = vector.ok_or_else(|| broken("a leaf has no values"))?;
        vectors[at] = vector.iter().map(|value| weight * value.0).collect();
    }
    Ok(Tree { output: 0, nodes, vectors })
}

/// The nodes without their values. Pruned nodes are leaves that nothing leads to.
fn structure(arrays: &TreeArrays) -> Option<Vec<Node>> {
    let mut sets = category_sets(arrays)?;
    let or_zero =
        |list: &Option<Vec<Number>>, at: usize| list.as_ref().map_or(0.0, |all| all[at].0);
    let mut nodes = Vec::with_capacity(sets.len());
    for (at, &left) in arrays.left_children.iter().enumerate() {
        let mut node = Node { split: None, value: 0.0, cover: or_zero(&arrays.sum_hessian, at) };
        if left != -1 {
            let rule = match (arrays.split_type.as_ref().map_or(0, |all| all[at]), sets[at].take())
            {
                (0, None) => Rule::Below(arrays.split_conditions[at].0),
                (1, Some(set)) => Rule::OneOf(set),
                _ => return None,
            };
            node.split = Some(Split {
                feature: arrays.split_indices[at],
                rule,
                missing: if arrays.default_left[at].0 == 0.0 { Side::Right } else { Side::Left },
                left: left.cast_unsigned(),
                right: arrays.right_children[at].cast_unsigned(),
                gain: or_zero(&arrays.loss_changes, at),
            });
        }
        nodes.push(node);
    }
    Some(nodes)
}

fn category_sets(arrays: &TreeArrays) -> Option<Vec<Option<CategorySet>>> {
    let mut sets = vec![None; arrays.left_children.len()];
    // Overlapping segments would let a small file ask for a great deal of work.
    let mut unclaimed = arrays.categories.len();
    for (entry, &node) in arrays.categories_nodes.iter().enumerate() {
        let size = *arrays.categories_sizes.get(entry)?;
        unclaimed = unclaimed.checked_sub(size)?;
        let codes =
            arrays.categories.get(*arrays.categories_segments.get(entry)?..)?.get(..size)?;
        *sets.get_mut(node)? = Some(codes.iter().copied().collect());
    }
    Some(sets)
}
