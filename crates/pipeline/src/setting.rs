//! The options that messages recommend. Each front end spells them in its own way: as flags in the
//! command, and as keyword arguments in Python.

pub use boskage_datasets::table::Setting;
use boskage_gbdt_core::Absent;
use boskage_gbdt_core::model::Format;
use boskage_gbdt_core::task::{Effort, Scheme};
use boskage_tensor_core::cell::Decimal;

/// Writes a [`Setting`] as a front end's users would type it.
pub type Spell<'a> = &'a dyn Fn(&Setting) -> String;

pub(crate) fn option(name: &'static str) -> Setting {
    Setting { name, value: None }
}

pub(crate) fn option_with(name: &'static str, value: impl ToString) -> Setting {
    Setting { name, value: Some(value.to_string()) }
}

/// An option's value that users pick by name. Every front end takes the same names.
pub trait Choice: Copy + Send + Sync + 'static {
    /// Each value under its name. A value may have several.
    const NAMES: &'static [(&'static str, Self)];

    /// The value of this name, if there is one.
    fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(own, _)| *own == name).map(|&(_, value)| value)
    }
}

impl Choice for Effort {
    const NAMES: &[(&str, Self)] =
        &[("low", Self::Low), ("medium", Self::Medium), ("high", Self::High)];
}

impl Choice for Scheme {
    const NAMES: &[(&str, Self)] = &[
        ("random", Self::Random),
        ("stratified", Self::Stratified),
        ("group", Self::ByGroup),
        ("time", Self::ByTime),
    ];
}

impl Choice for Absent {
    const NAMES: &[(&str, Self)] = &[("zero", Self::Zero), ("missing", Self::Missing)];
}

/// The formats that restrict what training may choose.
impl Choice for Format {
    const NAMES: &[(&str, Self)] = &[("xgboost", Self::XgboostJson), ("onnx", Self::Onnx)];
}

impl Choice for Decimal {
    const NAMES: &[(&str, Self)] =
        &[("point", Self::Point), ("comma", Self::Comma), (".", Self::Point), (",", Self::Comma)];
}
