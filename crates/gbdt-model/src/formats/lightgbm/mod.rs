//! LightGBM's text model: a header, a block for each tree, parameters, and pandas' dictionaries.

mod dictionaries;
mod objective;
mod thresholds;
mod tree;

use std::collections::HashMap;
use std::str::FromStr;

use boskage_tensor_core::Kind;

use super::imported_schema;
use crate::{ModelError, ModelParts, Origin, Tree};
use tree::TreeReader;

pub(super) fn import(bytes: &[u8]) -> Result<ModelParts, ModelError> {
    let text = str::from_utf8(bytes).map_err(damaged)?;
    let (body, tail) =
        text.split_once("\nend of trees").ok_or_else(|| damaged("it is cut short"))?;
    // The dictionaries come last, and a model that has lost them would score wrongly.
    if tail.contains("\nparameters:") != tail.contains("\nend of parameters") {
        return Err(damaged("it is cut short"));
    }
    let mut blocks = body.split("\nTree=").map(Block::new);
    let header = blocks.next().expect("a split has a first part");

    let features = header.one::<usize>("max_feature_idx")?.saturating_add(1);
    let mut names: Vec<String> = header.list("feature_names", features)?;
    let ranges: Vec<String> = header.list("feature_infos", features)?;
    if names.iter().enumerate().all(|(at, name)| *name == format!("Column_{at}")) {
        names.clear();
    }

    let blocks: Vec<Block<'_>> = blocks.collect();
    let outputs: usize = header.one("num_tree_per_iteration")?;
    let listed = header.0.get("tree_sizes").map(|sizes| sizes.split_ascii_whitespace().count());
    if listed.is_some_and(|listed| listed != blocks.len())
        || !(1..=blocks.len().max(1)).contains(&outputs)
        || !blocks.len().is_multiple_of(outputs)
    {
        return Err(damaged(format!("its header does not match its {} trees", blocks.len())));
    }
    // A random forest is the mean of its trees, so they make one round between them.
    let averaged = header.0.contains_key("average_output");
    let scale = if averaged { outputs as f64 / blocks.len() as f64 } else { 1.0 };
    let mut reader = TreeReader::new(features, scale);
    let mut rounds: Vec<Vec<Tree>> = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        let tree = reader.read(block, (index % outputs) as u32).map_err(|error| match error {
            ModelError::Damaged { reason, .. } => damaged(format!("tree {index}: {reason}")),
            other => other,
        })?;
        match rounds.last_mut() {
            Some(round) if averaged || tree.output > 0 => round.push(tree),
            _ => rounds.push(vec![tree]),
        }
    }

    let kinds: Vec<Kind> = dictionaries::kinds(&ranges, tail)?;
    let (objective, link) = objective::read(header.0.get("objective").copied(), outputs, tail)?;
    let mut parts = ModelParts {
        rounds,
        link,
        origin: Origin::Lightgbm,
        zero_is_missing: reader.zero_is_missing()?,
        ..ModelParts::new(imported_schema(names, kinds), objective, vec![0.0; outputs])
    };
    thresholds::keep(&mut parts, &reader.thresholds, &ranges);
    parts.check()?;
    parts.drop_unused_inputs();
    Ok(parts)
}

/// Lines of `key=value`.
struct Block<'a>(HashMap<&'a str, &'a str>);

impl<'a> Block<'a> {
    fn new(text: &'a str) -> Self {
        let lines = text.lines().map(|line| line.trim_end_matches('\r'));
        Self(lines.map(|line| line.split_once('=').unwrap_or((line, ""))).collect())
    }

    /// The values of a line, which may be absent if there should be none.
    fn list<T: FromStr>(&self, key: &str, count: usize) -> Result<Vec<T>, ModelError> {
        let items = self.0.get(key).unwrap_or(&"").split(' ').filter(|item| !item.is_empty());
        let parse = |item: &str| item.parse().map_err(|_| damaged(format!("{key} holds {item:?}")));
        let values: Vec<T> = items.map(parse).collect::<Result<_, _>>()?;
        if values.len() != count {
            return Err(damaged(format!("{key} has {} values, not {count}", values.len())));
        }
        Ok(values)
    }

    /// As [`Block::list`], for the statistics that a file may leave out.
    fn list_or_zeros(&self, key: &str, count: usize) -> Result<Vec<f32>, ModelError> {
        if self.0.contains_key(key) { self.list(key, count) } else { Ok(vec![0.0; count]) }
    }

    fn one<T: FromStr>(&self, key: &str) -> Result<T, ModelError> {
        Ok(self.list(key, 1)?.remove(0))
    }
}

/// A training parameter, from the `[name: value]` lines after the trees.
fn parameter<'a>(tail: &'a str, name: &str) -> Option<&'a str> {
    let start = format!("[{name}: ");
    tail.lines().find_map(|line| line.strip_prefix(&start)?.trim_end().strip_suffix(']'))
}

fn damaged(reason: impl ToString) -> ModelError {
    ModelError::Damaged { format: "LightGBM", reason: reason.to_string() }
}
