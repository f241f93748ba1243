//! The options that messages recommend, which each front end spells in its own way.

pub use boskage_datasets::table::Setting;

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
