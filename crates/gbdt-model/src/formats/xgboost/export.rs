//! From a model to the document of XGBoost 3.1 and later.

use super::splits::expressible;
use super::value::{Value, integers, object, text};
use super::{dictionaries, inputs, objective};
use crate::formats::unsupported;
use crate::{Kind, Link, Model, ModelError, ModelParts, Node, Objective, Rule, Side, Split, Tree};

/// XGBoost's parent of the root.
const NO_PARENT: i32 = i32::MAX;

pub(in crate::formats) fn export(model: &Model) -> Result<Value, ModelError> {
    let parts = model.parts();
    let refuse = |what: &str| unsupported(format!("writing {what} as an XGBoost model"));
    inputs::check_precision(model)?;
    if !parts.zero_is_missing.is_empty() {
        return Err(refuse("a LightGBM model with zero_as_missing"));
    }
    let objective = match parts.link {
        link if link == parts.objective.link() => &parts.objective,
        Link::Identity => &Objective::SquaredError,
        Link::Sigmoid => &Objective::Logistic,
        Link::Exp => &Objective::Gamma,
        link => return Err(refuse(&format!("a model with the link {link:?}"))),
    };
    let (base_score, rounds) = with_scalar_base_score(parts);
    let (classes, targets) = match objective {
        Objective::Softmax { classes } => (*classes, 1),
        _ => (0, model.outputs()),
    };
    let settings = object([
        ("base_score", text(base_score)),
        ("boost_from_average", text(0)),
        ("num_class", text(classes)),
        ("num_feature", text(model.width())),
        ("num_target", text(targets)),
    ]);

    let (names, kinds) = (inputs::names(model)?, inputs::kinds(model)?);
    let types = kinds.iter().map(|kind| text(if kind.is_categorical() { "c" } else { "float" }));
    let best = parts.best_rounds.map(|best| ("best_iteration", text(best.saturating_sub(1))));
    let booster = object([("name", text("gbtree")), ("model", forest(model, &rounds, &kinds))]);
    let learner = object([
        ("attributes", object(best)),
        ("feature_names", Value::List(names.iter().map(text).collect())),
        ("feature_types", Value::List(types.collect())),
        ("gradient_booster", booster),
        ("learner_model_param", settings),
        ("objective", objective::write(objective, &parts.settings)),
    ]);
    Ok(object([("learner", learner), ("version", integers([3, 4, 0]))]))
}

/// One `base_score` for all outputs, which is all that releases before 3.1 read, and trees that
/// make up the rest of each intercept.
fn with_scalar_base_score(parts: &ModelParts) -> (f32, Vec<Vec<Tree>>) {
    let are_alike = parts.intercepts.iter().all(|&intercept| intercept == parts.intercepts[0]);
    let shared =
        if are_alike && !parts.adds_intercept_to_offset { parts.intercepts[0] } else { 0.0 };
    let base_score = objective::base_score(parts.link, shared);
    let mut rounds = of_one_kind(&parts.rounds);
    // Base margins replace the intercepts here and `base_score` there, so the trees must stay.
    if parts.columns.offset.is_some() && !parts.adds_intercept_to_offset {
        return (base_score, rounds);
    }

    // A probability near 1 cannot carry its margin exactly, nor an `f32` every origin.
    let carried = objective::intercept(parts.link, base_score);
    let mut rests = Vec::from_iter(parts.intercepts.iter().map(|intercept| intercept - carried));
    for (rest, &origin) in rests.iter_mut().zip(&parts.label_origins) {
        *rest += (origin - f64::from(origin as f32)) as f32;
    }
    for tree in rounds.iter_mut().flatten() {
        let own = &mut rests[tree.outputs()];
        tree.values_mut().zip(own.iter().cycle()).for_each(|(value, rest)| *value += rest);
        own.fill(0.0);
    }
    // XGBoost sums in `f32`, so small leaves would vanish if a large origin came before them.
    for (rest, &origin) in rests.iter_mut().zip(&parts.label_origins) {
        *rest += origin as f32;
    }
    if rests.iter().any(|&rest| rest != 0.0) {
        let nodes = vec![Node { split: None, value: 0.0, cover: 1.0 }];
        let constant = Tree { output: 0, nodes, vectors: vec![rests] };
        let are_vectors = rounds.iter().flatten().any(|tree| tree.width() > 1);
        rounds.push(if are_vectors { vec![constant] } else { constant.per_output().collect() });
    }
    (base_score, rounds)
}

/// In XGBoost's models all leaves are vectors or none is.
fn of_one_kind(rounds: &[Vec<Tree>]) -> Vec<Vec<Tree>> {
    if rounds.iter().flatten().all(|tree| tree.width() > 1) {
        return rounds.to_vec();
    }
    rounds.iter().map(|round| round.iter().flat_map(Tree::per_output).collect()).collect()
}

fn forest(model: &Model, rounds: &[Vec<Tree>], kinds: &[&Kind]) -> Value {
    let trees = rounds.iter().flatten().enumerate().map(|(id, tree)| tree_arrays(model, id, tree));
    let trees: Vec<Value> = trees.collect();
    let ends = rounds.iter().scan(0, |end, round| {
        *end += round.len();
        Some(*end)
    });
    let first_round = rounds.iter().take(1).flatten();
    let parallel = (first_round.map(Tree::width).sum::<usize>() / model.outputs()).max(1);
    let counts = [("num_parallel_tree", text(parallel)), ("num_trees", text(trees.len()))];
    object([
        ("cats", dictionaries::write(kinds)),
        ("gbtree_model_param", object(counts)),
        ("iteration_indptr", integers([0].into_iter().chain(ends))),
        ("tree_info", integers(rounds.iter().flatten().map(|tree| tree.output as usize))),
        ("trees", Value::List(trees)),
    ])
}

/// Numbers the nodes breadth first, since XGBoost takes a right child to follow the left one.
fn tree_arrays(model: &Model, id: usize, tree: &Tree) -> Value {
    let parts = model.parts();
    let (mut order, mut parents) = (vec![0], vec![NO_PARENT]);
    let mut splits: Vec<Option<Split>> = Vec::new();
    while let Some(&at) = order.get(splits.len()) {
        let split = tree.nodes[at].split.as_ref().map(|split| {
            let upwards = std::iter::successors(Some(splits.len()), |&at| {
                parents.get(at).map(|&up| up as usize)
            });
            let above = upwards.take_while(|&at| at > 0).filter_map(|at| {
                let parent = splits[parents[at] as usize].as_ref()?;
                Some((parent, if parent.left as usize == at { Side::Left } else { Side::Right }))
            });
            let (split, left) = (expressible(parts, split, above), order.len() as u32);
            order.extend([split.left as usize, split.right as usize]);
            parents.extend([splits.len() as i32; 2]);
            Split { left, right: left + 1, ..split }
        });
        splits.push(split);
    }

    let nodes = Vec::from_iter(order.iter().map(|&at| &tree.nodes[at]));
    let (mut codes, mut owners, mut starts, mut sizes) = (vec![], vec![], vec![], vec![]);
    let mut conditions = Vec::new();
    for (at, (node, split)) in nodes.iter().zip(&splits).enumerate() {
        conditions.push(match split.as_ref().map(|split| &split.rule) {
            None => node.value,
            Some(Rule::Below(threshold)) => *threshold,
            Some(Rule::OneOf(set)) => {
                owners.push(at as i32);
                starts.push(codes.len() as i64);
                sizes.push(set.len() as i64);
                codes.extend(set.iter().map(u32::cast_signed));
                0.0
            }
        });
    }
    let zeros = vec![0.0; tree.width()];
    let weights = order.iter().zip(&splits);
    let weights = weights.flat_map(|(&at, s)| if s.is_none() { tree.values(at) } else { &zeros });
    let is_set = |split: &Split| matches!(split.rule, Rule::OneOf(_)).into();
    let gain = |split: &Split| if split.gain.is_finite() { split.gain } else { 0.0 };
    let settings = object([
        ("num_deleted", text(0)),
        ("num_feature", text(model.width())),
        ("num_nodes", text(nodes.len())),
        ("size_leaf_vector", text(tree.width())),
    ]);
    let mut right_children = column(&splits, -1, |split| split.right as i32);
    let leaf_weights = (tree.width() > 1).then(|| {
        // In place of a right child, a leaf has the number of its vector.
        let leaves = right_children.iter_mut().filter(|child| **child < 0);
        leaves.zip(0..).for_each(|(child, number)| *child = number);
        let values = order.iter().flat_map(|&at| tree.values(at));
        ("leaf_weights", Value::F32s(values.copied().collect()))
    });
    let arrays = [
        ("id", Value::Integer(id as i64)),
        ("tree_param", settings),
        ("parents", Value::I32s(parents)),
        ("left_children", Value::I32s(column(&splits, -1, |split| split.left as i32))),
        ("right_children", Value::I32s(right_children)),
        ("split_indices", Value::I32s(column(&splits, 0, |split| split.feature as i32))),
        ("split_type", Value::U8s(column(&splits, 0, is_set))),
        ("default_left", Value::U8s(column(&splits, 0, |s| (s.missing == Side::Left).into()))),
        ("loss_changes", Value::F32s(column(&splits, 0.0, gain))),
        ("sum_hessian", Value::F32s(nodes.iter().map(|node| node.cover).collect())),
        ("base_weights", Value::F32s(weights.copied().collect())),
        ("split_conditions", Value::F32s(conditions)),
        ("categories", Value::I32s(codes)),
        ("categories_nodes", Value::I32s(owners)),
        ("categories_segments", Value::I64s(starts)),
        ("categories_sizes", Value::I64s(sizes)),
    ];
    object(arrays.into_iter().chain(leaf_weights))
}

fn column<T: Copy>(splits: &[Option<Split>], at_leaf: T, field: impl Fn(&Split) -> T) -> Vec<T> {
    splits.iter().map(|split| split.as_ref().map_or(at_leaf, &field)).collect()
}
