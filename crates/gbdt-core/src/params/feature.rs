//! How a parameter names a feature.

use std::fmt;

use boskage_tensor_core::Schema;

use crate::Error;

/// A feature, by name or by position. A `&str` converts to a name and a `usize` to a position.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FeatureRef {
    /// The column of this name. As text it stands in quotes.
    Name(String),
    /// The feature at this position, from 0, whatever its name. As text it is `position(3)`.
    Position(usize),
    /// Text that a user typed: the column of that name or, if there is none, that position.
    Typed(String),
}

impl From<&str> for FeatureRef {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<String> for FeatureRef {
    fn from(name: String) -> Self {
        Self::Name(name)
    }
}

impl From<usize> for FeatureRef {
    fn from(position: usize) -> Self {
        Self::Position(position)
    }
}

impl FeatureRef {
    /// Reads what [`Display`](fmt::Display) writes.
    pub(super) fn parse(text: &str) -> Self {
        let inside = |open: &str, close: &str| text.strip_prefix(open)?.strip_suffix(close);
        let quoted = |quote: &str| Some(inside(quote, quote)?.replace(&quote.repeat(2), quote));
        let position = inside("position(", ")").and_then(|number| number.parse().ok());
        let name = quoted("\"").or_else(|| quoted("'"));
        let certain = name.map(Self::Name).or(position.map(Self::Position));
        certain.unwrap_or_else(|| Self::Typed(text.to_owned()))
    }

    pub(crate) fn find(&self, schema: &Schema) -> Result<usize, Error> {
        let (found, name) = match self {
            Self::Name(name) => (schema.position(name), name.clone()),
            Self::Position(position) => (Some(*position), position.to_string()),
            Self::Typed(text) => (schema.position(text).or(text.parse().ok()), text.clone()),
        };
        found.filter(|&position| position < schema.len()).ok_or(Error::NoSuchFeature { name })
    }
}

impl fmt::Display for FeatureRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, "\"{}\"", name.replace('"', "\"\"")),
            Self::Position(position) => write!(f, "position({position})"),
            Self::Typed(text) => f.write_str(text),
        }
    }
}
