//! Parameters as names and text: for command lines, other languages and serde.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{FeatureRef, Params, ParamsBuilder, Settings, foreign};
use crate::{Error, Result};

/// The key under which serde keeps whose defaults the parameters start from.
const PRESET: &str = "preset";

/// One entry of the table of parameters; see [`Params::describe`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ParamInfo {
    /// Its own name.
    pub name: &'static str,
    /// Other names that set it.
    pub aliases: &'static [&'static str],
    /// What it does, in a sentence or two.
    pub description: &'static str,
    /// Whether its value can change the trees, unlike a device, a thread count or a metric.
    pub shapes_model: bool,
}

impl ParamInfo {
    /// The parameter of this name or alias, in any case and with hyphens for underscores.
    ///
    /// # Errors
    /// When there is none. The error suggests the nearest.
    pub fn find(name: &str) -> Result<&'static Self> {
        let name = name.trim().to_lowercase().replace('-', "_");
        let names = |info: &Self| info.aliases.iter().copied().chain([info.name]);
        if let Some(info) = Settings::TABLE.iter().find(|info| names(info).any(|own| own == name)) {
            return Ok(info);
        }
        if let Some(advice) = foreign::advice(&name) {
            return Err(Error::ForeignParam { option: foreign::option(&name), name, advice });
        }
        let likeness = |known: &&str| strsim::normalized_damerau_levenshtein(known, &name);
        let known = Settings::TABLE.iter().flat_map(names);
        let nearest = known.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or("");
        Err(Error::UnknownParam { name, nearest })
    }
}

impl ParamsBuilder {
    /// Sets a parameter by its name or an alias, from text.
    ///
    /// # Errors
    /// When there is no such parameter, or the text is not a value of its type.
    pub fn set(mut self, name: &str, value: impl ToString) -> Result<Self> {
        self.settings.set(ParamInfo::find(name)?.name, value.to_string().trim())?;
        Ok(self)
    }

    /// [`set`](Self::set) for each pair in turn. The last value of a parameter holds, except that
    /// repeating `eval_metric` adds to it, as in XGBoost.
    ///
    /// # Errors
    /// As `set`.
    pub fn set_all(
        mut self,
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl ToString)>,
    ) -> Result<Self> {
        let mut metrics = Vec::new();
        for (name, value) in pairs {
            let name = ParamInfo::find(name.as_ref())?.name;
            self = self.set(name, value)?;
            if name == "eval_metric" {
                metrics.append(&mut self.settings.eval_metric);
                self.settings.eval_metric.clone_from(&metrics);
            }
        }
        Ok(self)
    }
}

impl Params {
    /// Every parameter, with its aliases and what it does.
    pub fn describe() -> &'static [ParamInfo] {
        Settings::TABLE
    }

    /// A parameter's value, given or default, as the text that [`ParamsBuilder::set`] reads. It is
    /// `None` if training is left to decide it.
    ///
    /// # Errors
    /// When there is no such parameter.
    pub fn get(&self, name: &str) -> Result<Option<String>> {
        Ok(self.settings.with_objective_values().get(ParamInfo::find(name)?.name))
    }

    /// The parameters that were set, by their own names, in the order of [`Params::describe`].
    pub fn given(&self) -> Vec<(&'static str, String)> {
        let settings = self.settings.with_objective_values();
        let names = Settings::TABLE.iter().map(|info| info.name);
        let given = names.filter(|name| settings.is_given(name));
        given.filter_map(|name| Some((name, settings.get(name)?))).collect()
    }
}

/// Parameters are equal if they start from the same defaults and set the same values.
impl PartialEq for Params {
    fn eq(&self, other: &Self) -> bool {
        self.are_ours() == other.are_ours() && self.given() == other.given()
    }
}

/// A map of `preset` (`boskage` or `xgboost`) and of the [given](Params::given) values as text.
impl Serialize for Params {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let preset = if self.are_ours() { "boskage" } else { "xgboost" };
        let mut entries = vec![(PRESET, preset.to_owned())];
        entries.extend(self.given());
        serializer.collect_map(entries)
    }
}

/// From a map of names or aliases. A format that people write may also give numbers, booleans and
/// lists. The values are checked, and `preset` may be left out.
impl<'de> Deserialize<'de> for Params {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut entries: BTreeMap<String, String> = if deserializer.is_human_readable() {
            let values = BTreeMap::<String, Written>::deserialize(deserializer)?;
            values.into_iter().map(|(name, value)| (name, value.text(false))).collect()
        } else {
            BTreeMap::deserialize(deserializer)?
        };
        let builder = match entries.remove(PRESET).as_deref() {
            None | Some("boskage") => Self::builder(),
            Some("xgboost") => Self::xgboost(),
            Some(other) => return Err(de::Error::unknown_variant(other, &["boskage", "xgboost"])),
        };
        builder.set_all(entries).and_then(ParamsBuilder::build).map_err(de::Error::custom)
    }
}

/// A value as people write it in JSON or TOML.
#[derive(Deserialize)]
#[serde(untagged, expecting = "text, a number, a boolean or a list")]
enum Written {
    Bool(bool),
    Count(u64),
    Number(f64),
    Text(String),
    List(Vec<Written>),
}

impl Written {
    /// Text in a list is quoted, because it may hold a comma.
    fn text(self, is_in_list: bool) -> String {
        match self {
            Self::Bool(value) => value.to_string(),
            Self::Count(value) => value.to_string(),
            Self::Number(value) => value.to_string(),
            Self::Text(text) if is_in_list => FeatureRef::Name(text).to_string(),
            Self::Text(text) => text,
            Self::List(items) => {
                let items = Vec::from_iter(items.into_iter().map(|item| item.text(true)));
                format!("[{}]", items.join(","))
            }
        }
    }
}
