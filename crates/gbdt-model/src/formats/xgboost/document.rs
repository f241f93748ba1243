//! The parts of XGBoost's document that scoring needs, for every release since 1.0.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};

use super::{damaged, ubjson};
use crate::ModelError;

#[derive(Deserialize)]
pub(super) struct Document {
    pub learner: Option<Learner>,
    #[serde(default)]
    pub version: serde_json::Value,
}

#[derive(Deserialize)]
pub(super) struct Learner {
    #[serde(default)]
    pub attributes: Settings,
    #[serde(default)]
    pub feature_names: Vec<String>,
    #[serde(default)]
    pub feature_types: Vec<String>,
    pub gradient_booster: Booster,
    pub learner_model_param: Settings,
    pub objective: NamedObjective,
}

#[derive(Deserialize)]
pub(super) struct NamedObjective {
    pub name: String,
    /// Blocks of settings, whose names vary with the release.
    #[serde(flatten)]
    pub blocks: serde_json::Map<String, serde_json::Value>,
}

/// DART's weights are beside `gbtree` up to 3.2, beside `model` in 3.3 and inside it from 3.4.
#[derive(Deserialize)]
pub(super) struct Booster {
    pub name: String,
    pub model: Option<Forest>,
    pub gbtree: Option<Box<Booster>>,
    pub weight_drop: Option<Vec<f32>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Forest {
    pub gbtree_model_param: Settings,
    pub trees: Vec<TreeArrays>,
    pub tree_info: Vec<u32>,
    pub iteration_indptr: Option<Vec<usize>>,
    pub weight_drop: Option<Vec<f32>>,
    pub cats: Dictionaries,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Dictionaries {
    pub enc: Vec<Dictionary>,
}

/// Strings as offsets into signed bytes or, with no offsets, integers.
#[derive(Deserialize)]
pub(super) struct Dictionary {
    pub offsets: Option<Vec<usize>>,
    #[serde(rename = "type")]
    pub integer_type: Option<u8>,
    pub values: Vec<i64>,
}

#[derive(Deserialize)]
pub(super) struct TreeArrays {
    pub id: usize,
    pub tree_param: Settings,
    pub left_children: Vec<i32>,
    pub right_children: Vec<i32>,
    pub split_indices: Vec<u32>,
    pub split_conditions: Vec<Number>,
    pub default_left: Vec<Number>,
    pub base_weights: Vec<Number>,
    pub leaf_weights: Option<Vec<Number>>,
    pub loss_changes: Option<Vec<Number>>,
    pub sum_hessian: Option<Vec<Number>>,
    pub split_type: Option<Vec<u8>>,
    #[serde(default)]
    pub categories: Vec<u32>,
    #[serde(default)]
    pub categories_nodes: Vec<usize>,
    #[serde(default)]
    pub categories_segments: Vec<usize>,
    #[serde(default)]
    pub categories_sizes: Vec<usize>,
}

/// A block whose values are all strings, numbers included.
#[derive(Default, Deserialize)]
pub(super) struct Settings(pub HashMap<String, String>);

impl Settings {
    pub fn get<T: FromStr>(&self, name: &str) -> Result<Option<T>, ModelError> {
        let parse =
            |text: &String| text.parse().map_err(|_| damaged(format!("{name} is {text:?}")));
        self.0.get(name).map(parse).transpose()
    }

    pub fn require<T: FromStr>(&self, name: &str) -> Result<T, ModelError> {
        self.get(name)?.ok_or_else(|| damaged(format!("{name} is absent")))
    }
}

/// One number, or several in brackets, inside a string.
pub(super) struct NumberList(pub Vec<f32>);

impl FromStr for NumberList {
    type Err = std::num::ParseFloatError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let items = text.trim_matches(['[', ']', '(', ')', ',', ' ']).split(',');
        items.map(|item| item.trim().parse()).collect::<Result<_, _>>().map(Self)
    }
}

/// A number, a boolean (`default_left` before 1.6), or the name of a value that is not finite.
#[derive(Clone, Copy)]
pub(super) struct Number(pub f32);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(0.0))
    }
}

impl Visitor<'_> for Number {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number")
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self, E> {
        Ok(Self(value as f32))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self, E> {
        Ok(Self(value as f32))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self, E> {
        Ok(Self(value as f32))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self, E> {
        Ok(Self(f32::from(value)))
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Self, E> {
        name.parse().map(Self).map_err(|_| E::invalid_value(de::Unexpected::Str(name), &self))
    }
}

impl Document {
    /// Reads either spelling from bytes that start with `{`.
    pub fn parse(bytes: &[u8]) -> Result<Self, ModelError> {
        match bytes.get(1) {
            Some(b'L' | b'l' | b'I' | b'U' | b'i' | b'#') => ubjson::read(bytes).map_err(damaged),
            _ => serde_json::from_slice(&quote_non_finite(bytes)).map_err(damaged),
        }
    }

    /// Whether the release that wrote it is older than this one.
    pub fn predates(&self, release: [u64; 3]) -> bool {
        serde_json::from_value(self.version.clone()).is_ok_and(|own: [u64; 3]| own < release)
    }
}

/// XGBoost writes a bare `NaN`, `Infinity` or `-Infinity`, which JSON does not allow.
fn quote_non_finite(text: &[u8]) -> Vec<u8> {
    let mut quoted = Vec::with_capacity(text.len());
    let (mut copied, mut at, mut in_string) = (0, 0, false);
    while let Some(&byte) = text.get(at) {
        match byte {
            b'\\' => at += 1,
            b'"' => in_string = !in_string,
            b'N' | b'I' if !in_string => {
                let start = at - usize::from(text[..at].ends_with(b"-"));
                let end = at + text[at..].iter().take_while(|b| b.is_ascii_alphabetic()).count();
                quoted.extend([&text[copied..start], b"\"", &text[start..end], b"\""].concat());
                (copied, at) = (end, end - 1);
            }
            _ => {}
        }
        at += 1;
    }
    quoted.extend(&text[copied..]);
    quoted
}
