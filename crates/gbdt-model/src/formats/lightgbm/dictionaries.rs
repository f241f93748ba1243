//! Which features are categories, and their names.
//!
//! LightGBM's Python package lists a dictionary for each categorical column of the data frame, in
//! order, without saying which columns those were.

use boskage_tensor_core::Kind;
use serde_json::Value;

use super::{damaged, parameter};
use crate::ModelError;
use crate::formats::unsupported;

/// The kind of each feature, given its `feature_infos` entry and the text after the trees.
pub(super) fn kinds(ranges: &[String], tail: &str) -> Result<Vec<Kind>, ModelError> {
    let is_codes = |range: &String| !range.starts_with('[') && range != "none";
    let mut kinds: Vec<Kind> = ranges
        .iter()
        .map(|range| if is_codes(range) { Kind::Code } else { Kind::Number })
        .collect();
    // A constant column has the range `none`, and only this list shows that it is a category.
    let declared = parameter(tail, "categorical_feature").unwrap_or("").split(',');
    for feature in declared.filter_map(|feature| feature.parse::<usize>().ok()) {
        if ranges.get(feature).is_some_and(|range| range == "none") {
            kinds[feature] = Kind::Code;
        }
    }

    let line = tail.lines().find_map(|line| line.strip_prefix("pandas_categorical:"));
    let lists: Option<Vec<Vec<Value>>> =
        serde_json::from_str(line.unwrap_or("null")).map_err(damaged)?;
    let lists = lists.unwrap_or_default();
    let fits = |feature: usize, list: &[Value]| could_be_codes(&ranges[feature], list.len());
    let coded: Vec<usize> = (0..kinds.len()).filter(|&at| kinds[at] == Kind::Code).collect();
    // An ordered pandas category is trained on as a number, so any feature may own a dictionary.
    let all: Vec<usize> = (0..kinds.len()).collect();
    match only_match(&coded, &lists, fits).or_else(|| only_match(&all, &lists, fits)) {
        Some(owners) => {
            for (feature, list) in owners.into_iter().zip(&lists) {
                kinds[feature] = Kind::Category(list.iter().map(name).collect());
            }
        }
        // Names are then refused at scoring, whereas numbers would silently be taken for codes.
        None if lists.iter().flatten().all(Value::is_string) => {}
        None => {
            return Err(unsupported(
                "a LightGBM model whose numeric pandas categories could belong to several columns",
            ));
        }
    }
    Ok(kinds)
}

/// The features that own the lists, if there is just one way to pair them in order.
fn only_match(
    features: &[usize],
    lists: &[Vec<Value>],
    fits: impl Fn(usize, &[Value]) -> bool,
) -> Option<Vec<usize>> {
    let (mut ahead, mut behind) = (features.iter().copied(), features.iter().copied());
    let earliest: Vec<usize> =
        lists.iter().map(|list| ahead.find(|&at| fits(at, list))).collect::<Option<_>>()?;
    let latest = lists.iter().rev().map(|list| behind.rfind(|&at| fits(at, list)));
    latest.eq(earliest.iter().rev().copied().map(Some)).then_some(earliest)
}

/// Whether `[low:high]` or `a:b:c` holds only codes of a dictionary this long, or -1 for missing.
fn could_be_codes(range: &str, length: usize) -> bool {
    let is_code = |item: &str| item.parse().is_ok_and(|code| (-1..length as i64).contains(&code));
    range == "none" || range.trim_matches(['[', ']']).split(':').all(is_code)
}

fn name(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
