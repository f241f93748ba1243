//! JSON settings to typed values, with errors that give the place and the nearest known name.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::de::{self, DeserializeOwned, Visitor};
use serde_json::{Map, Value};

use super::{Error, Result};

/// The keys of one config object.
pub(crate) type Args = Map<String, Value>;

/// Reads a JSON config file.
///
/// # Errors
/// When the file cannot be read or is not JSON; the message gives the line and column.
pub fn read_config(path: impl AsRef<Path>) -> Result<Value> {
    let path = path.as_ref();
    serde_json::from_str(&read_text(path)?)
        .map_err(|error| Error::content(path, format!("not valid JSON: {error}")))
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| Error::io(path, cause))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Error::content(path, "not UTF-8 text; save it as UTF-8")),
    }
}

/// Splits a config object into its `type` and its other keys.
pub(crate) fn split_type(config: &Value, defaults: &Args) -> Result<(String, Args)> {
    let Value::Object(own) = config else {
        return Err(Error::config("", format!("expected an object with a `type`, not {config}")));
    };
    let mut args = defaults.clone();
    args.extend(own.clone());
    match args.remove("type") {
        Some(Value::String(name)) => Ok((name, args)),
        Some(other) => Err(Error::config("type", format!("expected a name, not {other}"))),
        None => {
            let keys = listed(own.keys().map(String::as_str));
            Err(Error::config("", format!("the key `type` is missing; the keys are: {keys}")))
        }
    }
}

/// Fills a struct from `args`, refusing keys that it has no field for.
pub(crate) fn parse<T: DeserializeOwned>(args: Args) -> Result<T> {
    let mut fields = None;
    let _ = T::deserialize(FieldNames(&mut fields));
    if let Some(fields) = fields
        && let Some(key) = args.keys().find(|key| !fields.contains(&key.as_str()))
    {
        return Err(Error::config("", unknown("key", key, fields.iter().copied())));
    }
    serde_path_to_error::deserialize(Value::Object(args)).map_err(|error| {
        let place = error.path().to_string();
        Error::config(place.trim_start_matches('.'), error.inner().to_string())
    })
}

/// Fails with an error about the setting `key` unless the condition holds.
pub(crate) fn require(holds: bool, key: &str, problem: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::config(key, problem)) }
}

/// Says that `name` is not among `known`, and what was probably meant.
pub(crate) fn unknown<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> String {
    let likeness = |other: &str| strsim::jaro(&name.to_lowercase(), &other.to_lowercase());
    let nearest = known.clone().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest.filter(|nearest| likeness(nearest) > 0.75) {
        Some(nearest) => format!("unknown {what} `{name}`; did you mean `{nearest}`?"),
        None => format!("unknown {what} `{name}`; the choices are: {}", listed(known)),
    }
}

/// The position of each class of `wanted` in `all`. A class that is unknown or repeats is an error.
pub(crate) fn class_positions(all: &[String], wanted: &[String]) -> Result<Vec<usize>> {
    let mut chosen = Vec::new();
    for name in wanted {
        let known = all.iter().map(String::as_str);
        let Some(class) = known.clone().position(|known| known == name) else {
            return Err(Error::config("classes", unknown("class", name, known)));
        };
        if chosen.contains(&class) {
            return Err(Error::config("classes", format!("`{name}` is listed twice")));
        }
        chosen.push(class);
    }
    Ok(chosen)
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let list = names.collect::<Vec<_>>().join(", ");
    if list.is_empty() { "none".to_owned() } else { list }
}

/// Builders by `type` name.
pub(crate) struct Types<B>(BTreeMap<String, B>);

impl<B> Types<B> {
    pub(crate) fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub(crate) fn insert(&mut self, name: &str, builder: B) -> Result<()> {
        if self.0.contains_key(name) {
            return Err(Error::config("", format!("the type `{name}` is already registered")));
        }
        self.0.insert(name.to_owned(), builder);
        Ok(())
    }

    pub(crate) fn get(&self, name: &str) -> Result<&B> {
        let known = self.0.keys().map(String::as_str);
        self.0.get(name).ok_or_else(|| Error::config("", unknown("type", name, known)))
    }
}

impl<B> fmt::Debug for Types<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// Learns a struct's field names, aliases included, from its derived `Deserialize`.
struct FieldNames<'a>(&'a mut Option<&'static [&'static str]>);

impl<'de> de::Deserializer<'de> for FieldNames<'_> {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("no value"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = Some(fields);
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
