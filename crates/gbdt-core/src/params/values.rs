//! The types of parameter values, and how they are spelt as text.

use boskage_metrics::NamedMetric;
use boskage_tensor_core::Schema;

use crate::{AftDistribution, Error, Objective, objective};

/// Which leaf is split next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrowPolicy {
    /// The one nearest the root.
    DepthWise,
    /// The one that gains most.
    LossGuide,
}

/// How `subsample` chooses rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sampling {
    /// All are equally likely.
    Uniform,
    /// Rows with large gradients are likelier, and are weighted to make up for it.
    GradientBased,
}

/// Which pairs of a query's rows a ranker learns from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PairMethod {
    /// Each of the rows now on top, with every other.
    TopK,
    /// Each row, with some drawn from those of another grade.
    Mean,
}

/// Which trees DART drops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DropSampling {
    /// All are equally likely.
    Uniform,
    /// Heavier trees are likelier.
    Weighted,
}

/// What a new tree weighs under DART.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DropScaling {
    /// As much as one of the dropped trees.
    Tree,
    /// As much as all of them together.
    Forest,
}

/// The way in which predictions may follow a feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Monotone {
    /// They never rise as it rises.
    Decreasing = -1,
    /// Any way.
    Free = 0,
    /// They never fall as it rises.
    Increasing = 1,
}

/// A feature's column name or, if no column has that name, its position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FeatureRef(String);

impl From<&str> for FeatureRef {
    fn from(name: &str) -> Self {
        Self(name.to_owned())
    }
}

impl From<usize> for FeatureRef {
    fn from(position: usize) -> Self {
        Self(position.to_string())
    }
}

impl FeatureRef {
    pub(crate) fn find(&self, schema: &Schema) -> Result<usize, Error> {
        let by_position = || self.0.parse().ok().filter(|&position| position < schema.len());
        let found = schema.position(&self.0).or_else(by_position);
        found.ok_or_else(|| Error::NoSuchFeature { name: self.0.clone() })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Booster {
    Trees,
    Dart,
}

/// XGBoost's `multi_strategy`, of which only the default exists here.
#[derive(Clone, Copy, Debug)]
pub(super) struct OneOutputPerTree;

/// XGBoost's `process_type`, of which only the default exists here.
#[derive(Clone, Copy, Debug)]
pub(super) struct GrowNewTrees;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TreeMethod {
    Hist,
    GpuHist,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DeviceName {
    Cpu,
    Gpu(Option<usize>),
}

/// A value that can be read from text. The error says what was expected.
pub(super) trait Value: Sized {
    fn parse(text: &str) -> Result<Self, String>;
}

macro_rules! from_str {
    ($($type:ty => $expected:literal),*) => {$(
        impl Value for $type {
            fn parse(text: &str) -> Result<Self, String> {
                text.parse().map_err(|_| $expected.to_owned())
            }
        }
    )*};
}

from_str!(
    f32 => "a number", f64 => "a number", i32 => "a whole number", String => "text",
    u8 => "a small whole number", u64 => "a whole number from 0", usize => "a whole number from 0"
);

fn one_of<T>(
    text: &str,
    choices: impl IntoIterator<Item = (&'static str, T)>,
) -> Result<T, String> {
    let (names, mut values): (Vec<_>, Vec<_>) = choices.into_iter().unzip();
    let found = names.iter().position(|name| name.eq_ignore_ascii_case(text));
    found.map(|at| values.swap_remove(at)).ok_or_else(|| format!("one of {}", names.join(", ")))
}

macro_rules! named {
    ($($type:ty { $($name:literal => $value:expr),* })*) => {$(
        impl Value for $type {
            fn parse(text: &str) -> Result<Self, String> {
                one_of(text, [$(($name, $value)),*])
            }
        }
    )*};
}

named! {
    bool { "true" => true, "false" => false, "1" => true, "0" => false }
    GrowPolicy { "depthwise" => Self::DepthWise, "lossguide" => Self::LossGuide }
    Sampling { "uniform" => Self::Uniform, "gradient_based" => Self::GradientBased }
    Monotone { "1" => Self::Increasing, "+1" => Self::Increasing, "0" => Self::Free, "-1" => Self::Decreasing }
    PairMethod { "topk" => Self::TopK, "mean" => Self::Mean }
    DropSampling { "uniform" => Self::Uniform, "weighted" => Self::Weighted }
    DropScaling { "tree" => Self::Tree, "forest" => Self::Forest }
    Booster { "gbtree" => Self::Trees, "dart" => Self::Dart }
    OneOutputPerTree { "one_output_per_tree" => Self }
    GrowNewTrees { "default" => Self }
    TreeMethod { "hist" => Self::Hist, "auto" => Self::Hist, "gpu_hist" => Self::GpuHist }
    AftDistribution { "normal" => Self::Normal, "logistic" => Self::Logistic, "extreme" => Self::Extreme }
}

impl Value for Objective {
    fn parse(text: &str) -> Result<Self, String> {
        let aliases =
            [("reg:linear", Self::SquaredError), ("multi:softmax", Self::Softmax { classes: 0 })];
        one_of(
            text,
            objective::built_in().map(|kind| (kind.name(), kind)).into_iter().chain(aliases),
        )
    }
}

impl Value for DeviceName {
    fn parse(text: &str) -> Result<Self, String> {
        let text = text.to_lowercase();
        let (kind, ordinal) = text.split_once(':').map_or((&*text, None), |(k, n)| (k, Some(n)));
        match (kind, ordinal.map(str::parse).transpose()) {
            ("cpu", Ok(None)) => Ok(Self::Cpu),
            ("gpu" | "cuda", Ok(ordinal)) => Ok(Self::Gpu(ordinal)),
            _ => Err("cpu, gpu, gpu:N, cuda or cuda:N".to_owned()),
        }
    }
}

impl<T: Value> Value for Option<T> {
    fn parse(text: &str) -> Result<Self, String> {
        T::parse(text).map(Some)
    }
}

/// The items of `a,b`, `[a, b]`, `("a", "b")` and the like.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let inner = [('[', ']'), ('(', ')'), ('{', '}')]
        .into_iter()
        .find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close));
    inner.unwrap_or(text).split(',').map(unquoted).filter(|item| !item.is_empty())
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

impl Value for Vec<f32> {
    fn parse(text: &str) -> Result<Self, String> {
        items(text).map(f32::parse).collect()
    }
}

impl Value for Vec<FeatureRef> {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(items(text).map(FeatureRef::from).collect())
    }
}

impl Value for Vec<NamedMetric> {
    fn parse(text: &str) -> Result<Self, String> {
        items(text).map(|name| name.parse().map_err(|error| format!("metrics; {error}"))).collect()
    }
}

/// `(1,0,-1)` by position, or `age:1,debt:-1` by name.
impl Value for Vec<(FeatureRef, Monotone)> {
    fn parse(text: &str) -> Result<Self, String> {
        let constraint = |(position, item): (usize, &str)| {
            let (feature, way) = match item.rsplit_once([':', '=']) {
                Some((name, way)) => (unquoted(name).into(), way.trim()),
                None => (position.into(), item),
            };
            Ok((
                feature,
                Monotone::parse(way).map_err(|_| "a list like (1,0,-1) or age:1,debt:-1")?,
            ))
        };
        items(text).enumerate().map(constraint).collect()
    }
}

/// `[[0,1],[2,3]]` or `[[age,sex],[city]]`.
impl Value for Vec<Vec<FeatureRef>> {
    fn parse(text: &str) -> Result<Self, String> {
        let expected = "groups like [[0,1],[2,3]] or [[age,sex],[city]]";
        let inner =
            text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).ok_or(expected)?;
        let groups = inner.split(']').map(|group| group.trim_start_matches([',', ' ']));
        let members = |group: &str| {
            Ok(items(group.strip_prefix('[').ok_or(expected)?).map(FeatureRef::from).collect())
        };
        groups.filter(|group| !group.is_empty()).map(members).collect()
    }
}
