//! The options that messages suggest, as values, so that each front end can spell them its own way.

use std::fmt;

/// An option that settles an error or overrides a guess.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// Its name in snake case, such as `missing` or `no_header`.
    pub name: &'static str,
    /// The value to give it, if the message has one to suggest.
    pub value: Option<String>,
}

impl Setting {
    pub(super) fn named(name: &'static str) -> Self {
        Self { name, value: None }
    }

    pub(super) fn with(name: &'static str, value: &str) -> Self {
        Self { name, value: Some(value.to_owned()) }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "{}={value}", self.name),
            None => f.write_str(self.name),
        }
    }
}
