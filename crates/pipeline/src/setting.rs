//! The options that messages recommend, which each front end spells in its own way.

use std::fmt;

/// An option that a message names, perhaps with a value for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// The option's name, in snake case.
    pub name: &'static str,
    /// The value to give it.
    pub value: Option<String>,
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        self.value.iter().try_for_each(|value| write!(f, "={value}"))
    }
}

/// Writes a [`Setting`] as a front end's users would type it.
pub type Spell<'a> = &'a dyn Fn(&Setting) -> String;

/// An option's name as `spell` writes it.
pub(crate) fn option(spell: Spell<'_>, name: &'static str) -> String {
    spell(&Setting { name, value: None })
}

/// An option with a value, as `spell` writes it.
pub(crate) fn option_with(spell: Spell<'_>, name: &'static str, value: impl ToString) -> String {
    spell(&Setting { name, value: Some(value.to_string()) })
}
