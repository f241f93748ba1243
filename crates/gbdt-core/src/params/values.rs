//! The types of parameter values, and how they are spelt as text.

use boskage_metrics::NamedMetric;

use super::{FeatureRef, objective};
use crate::{AftDistribution, Objective};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Booster {
    Trees,
    Dart,
}

/// How trees serve several classes, targets or quantiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MultiStrategy {
    /// Each output has trees of its own.
    OneOutputPerTree,
    /// Vector leaves: the outputs share each tree, whose leaves hold a value for every one.
    MultiOutputTree,
}

/// XGBoost's `process_type`, of which only the default exists here.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct GrowNewTrees;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TreeMethod {
    Hist,
    GpuHist,
}

/// The interface through which a graphics card is to be driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GpuApi {
    /// NVIDIA's own.
    Cuda,
    /// Any maker's.
    Vulkan,
}

impl std::fmt::Display for GpuApi {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if *self == Self::Cuda { "CUDA" } else { "Vulkan" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DeviceName {
    Cpu,
    Gpu(Option<usize>),
    Vulkan(Option<usize>),
}

/// A value that can be read from text and written as text.
pub(super) trait Value: Sized {
    /// The error says what was expected.
    fn parse(text: &str) -> Result<Self, String>;

    /// What `parse` reads back as this value; `None` if there is no value.
    fn text(&self) -> Option<String>;
}

macro_rules! from_str {
    ($($type:ty => $expected:literal),*) => {$(
        impl Value for $type {
            fn parse(text: &str) -> Result<Self, String> {
                text.parse().map_err(|_| $expected.to_owned())
            }

            fn text(&self) -> Option<String> {
                Some(self.to_string())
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
    ($($type:ty = $names:expr;)*) => {$(
        impl Value for $type {
            fn parse(text: &str) -> Result<Self, String> {
                one_of(text, $names)
            }

            fn text(&self) -> Option<String> {
                let own = $names.into_iter().find(|(_, value)| value == self);
                own.map(|(name, _)| name.to_owned())
            }
        }
    )*};
}

named! {
    bool = [("true", true), ("false", false), ("1", true), ("0", false)];
    GrowPolicy = [("depthwise", Self::DepthWise), ("lossguide", Self::LossGuide)];
    Sampling = [("uniform", Self::Uniform), ("gradient_based", Self::GradientBased)];
    Monotone = [("1", Self::Increasing), ("+1", Self::Increasing), ("0", Self::Free), ("-1", Self::Decreasing)];
    PairMethod = [("topk", Self::TopK), ("mean", Self::Mean)];
    DropSampling = [("uniform", Self::Uniform), ("weighted", Self::Weighted)];
    DropScaling = [("tree", Self::Tree), ("forest", Self::Forest)];
    Booster = [("gbtree", Self::Trees), ("dart", Self::Dart)];
    MultiStrategy = [("one_output_per_tree", Self::OneOutputPerTree), ("multi_output_tree", Self::MultiOutputTree)];
    GrowNewTrees = [("default", Self)];
    GpuApi = [("cuda", Self::Cuda), ("vulkan", Self::Vulkan)];
    TreeMethod = [("hist", Self::Hist), ("auto", Self::Hist), ("gpu_hist", Self::GpuHist)];
    AftDistribution = Self::NAMES;
}

impl Value for Objective {
    fn parse(text: &str) -> Result<Self, String> {
        let aliases = [
            ("reg:linear", Self::SquaredError),
            ("multi:softmax", Self::Softmax { classes: 0 }),
            ("custom", Self::Custom),
        ];
        let named = objective::built_in().map(|kind| (kind.name(), kind));
        one_of(text, named.into_iter().chain(aliases))
    }

    fn text(&self) -> Option<String> {
        Some(self.name().to_owned())
    }
}

impl Value for DeviceName {
    fn parse(text: &str) -> Result<Self, String> {
        let text = text.to_lowercase();
        let (kind, ordinal) = text.split_once(':').map_or((&*text, None), |(k, n)| (k, Some(n)));
        match (kind, ordinal.map(str::parse).transpose()) {
            ("cpu", Ok(None)) => Ok(Self::Cpu),
            ("gpu" | "cuda", Ok(ordinal)) => Ok(Self::Gpu(ordinal)),
            ("vulkan", Ok(ordinal)) => Ok(Self::Vulkan(ordinal)),
            _ => Err("cpu, gpu, gpu:N, cuda, cuda:N, vulkan or vulkan:N".to_owned()),
        }
    }

    fn text(&self) -> Option<String> {
        Some(match self {
            Self::Cpu => "cpu".to_owned(),
            Self::Gpu(None) => "gpu".to_owned(),
            Self::Gpu(Some(ordinal)) => format!("gpu:{ordinal}"),
            Self::Vulkan(None) => "vulkan".to_owned(),
            Self::Vulkan(Some(ordinal)) => format!("vulkan:{ordinal}"),
        })
    }
}

impl<T: Value> Value for Option<T> {
    fn parse(text: &str) -> Result<Self, String> {
        T::parse(text).map(Some)
    }

    fn text(&self) -> Option<String> {
        self.as_ref()?.text()
    }
}

/// The parts of `text` between the separators that stand outside quotes. A quote opens only at the
/// start of an item, so that `5" pipe` needs none.
fn split_outside_quotes(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut open_quote = None;
    let mut previous = ',';
    text.split(move |character: char| {
        let is_quote = matches!(character, '"' | '\'');
        match open_quote {
            Some(quote) if character == quote => open_quote = None,
            // A doubled quote closes and opens again.
            None if is_quote && (previous == character || ",[({".contains(previous)) => {
                open_quote = Some(character);
            }
            _ => {}
        }
        if !character.is_whitespace() {
            previous = character;
        }
        character == separator && open_quote.is_none()
    })
}

/// The items of `a,b`, `[a, b]`, `("a", "b")` and the like, with their quotes.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let inner = [('[', ']'), ('(', ')'), ('{', '}')]
        .into_iter()
        .find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close));
    split_outside_quotes(inner.unwrap_or(text), ',').map(str::trim).filter(|item| !item.is_empty())
}

fn unquoted(item: &str) -> &str {
    item.trim().trim_matches(['"', '\''])
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let items = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    Some(format!("[{}]", items.join(",")))
}

impl Value for Vec<f32> {
    fn parse(text: &str) -> Result<Self, String> {
        items(text).map(unquoted).map(f32::parse).collect()
    }

    fn text(&self) -> Option<String> {
        list(self)
    }
}

impl Value for Vec<FeatureRef> {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(items(text).map(FeatureRef::parse).collect())
    }

    fn text(&self) -> Option<String> {
        list(self)
    }
}

impl Value for Vec<NamedMetric> {
    fn parse(text: &str) -> Result<Self, String> {
        let metric = |name| unquoted(name).parse().map_err(|error| format!("metrics; {error}"));
        items(text).map(metric).collect()
    }

    fn text(&self) -> Option<String> {
        list(self)
    }
}

/// A value for some features: `(1,0,-1)` by position, or `age:1,debt:-1` by name.
fn by_feature<T: Value>(text: &str, expected: &str) -> Result<Vec<(FeatureRef, T)>, String> {
    let entry = |(position, item): (usize, &str)| {
        // A whole item may stand in quotes, as in `["age:1"]`.
        let item = if item.ends_with(['"', '\'']) { unquoted(item) } else { item };
        let (feature, value) = match item.rsplit_once([':', '=']) {
            Some((name, value)) => (FeatureRef::parse(name.trim()), value.trim()),
            None => (position.into(), item),
        };
        Ok((feature, T::parse(value).map_err(|_| expected)?))
    };
    items(text).enumerate().map(entry).collect()
}

impl Value for Vec<(FeatureRef, Monotone)> {
    fn parse(text: &str) -> Result<Self, String> {
        by_feature(text, "a list like (1,0,-1) or age:1,debt:-1")
    }

    fn text(&self) -> Option<String> {
        list(self.iter().map(|(feature, way)| format!("{feature}:{}", *way as i8)))
    }
}

impl Value for Vec<(FeatureRef, f32)> {
    fn parse(text: &str) -> Result<Self, String> {
        by_feature(text, "a list like (1,0.5,2) or age:2,debt:0.5")
    }

    fn text(&self) -> Option<String> {
        list(self.iter().map(|(feature, weight)| format!("{feature}:{weight}")))
    }
}

/// `[[0,1],[2,3]]` or `[[age,sex],[city]]`.
impl Value for Vec<Vec<FeatureRef>> {
    fn parse(text: &str) -> Result<Self, String> {
        let expected = "groups like [[0,1],[2,3]] or [[age,sex],[city]]";
        let inner =
            text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).ok_or(expected)?;
        let groups = split_outside_quotes(inner, ']');
        let groups = groups.map(|group| group.trim_start_matches([',', ' ']));
        let members = |group: &str| Value::parse(group.strip_prefix('[').ok_or(expected)?);
        groups.filter(|group| !group.is_empty()).map(members).collect()
    }

    fn text(&self) -> Option<String> {
        list(self.iter().filter_map(list))
    }
}
