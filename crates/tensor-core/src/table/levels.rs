//! The names of a column's categories.

use std::fmt;
use std::ops::{Index, Range};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The names of a column's categories; a name's position is its code. Clones share the names.
///
/// ```
/// use boskage_tensor_core::Levels;
///
/// let levels = Levels::from_iter(["Lima", "Oslo"]);
/// assert_eq!((levels.len(), &levels[1], levels.get(2)), (2, "Oslo", None));
/// ```
#[derive(Clone, Default)]
pub struct Levels(Arc<Storage>);

/// A column of free text has a level for each row, so the names share one allocation, and are
/// sorted without being moved.
#[derive(Default)]
struct Storage {
    text: String,
    spans: Vec<Range<usize>>,
}

impl Levels {
    /// The levels that these byte ranges of `text` spell. Reading a level panics if its range does
    /// not lie on character boundaries of `text`.
    pub fn from_spans(text: String, spans: Vec<Range<usize>>) -> Self {
        Self(Arc::new(Storage { text, spans }))
    }

    /// The number of levels.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.spans.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.spans.is_empty()
    }

    /// The name of the level with this code, if there is one.
    #[inline]
    pub fn get(&self, code: usize) -> Option<&str> {
        (code < self.len()).then(|| &self[code])
    }

    /// The names, in the order of their codes.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator + Clone {
        (0..self.len()).map(|code| &self[code])
    }

    /// A copy of the names.
    pub fn to_vec(&self) -> Vec<String> {
        self.iter().map(String::from).collect()
    }
}

impl Index<usize> for Levels {
    type Output = str;

    #[inline]
    fn index(&self, code: usize) -> &str {
        &self.0.text[self.0.spans[code].clone()]
    }
}

impl<S: AsRef<str>> FromIterator<S> for Levels {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut text = String::new();
        let spans = names.into_iter().map(|name| {
            let start = text.len();
            text.push_str(name.as_ref());
            start..text.len()
        });
        let spans = spans.collect();
        Self::from_spans(text, spans)
    }
}

impl From<Vec<String>> for Levels {
    fn from(names: Vec<String>) -> Self {
        Self::from_iter(names)
    }
}

impl<const N: usize> From<[String; N]> for Levels {
    fn from(names: [String; N]) -> Self {
        Self::from_iter(names)
    }
}

/// Levels are serialised as the sequence of their names.
impl Serialize for Levels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Levels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<String>::deserialize(deserializer).map(Self::from)
    }
}

impl PartialEq for Levels {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.len() == other.len() && self.iter().eq(other.iter()))
    }
}

impl Eq for Levels {}

impl fmt::Debug for Levels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_are_equal_by_their_names_wherever_those_lie() {
        let scattered = Levels::from_spans("b-éa".into(), vec![4..5, 0..1, 1..1, 2..4]);
        assert_eq!(scattered, Levels::from_iter(["a", "b", "", "é"]));
        assert_ne!(scattered, Levels::from_iter(["ab", "", "", "é"]));
    }
}
