//! Rows whose cells are given by name.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::boundary::Result;

/// Names and cells in their given order. A map would hide a name that comes twice.
pub struct NamedRow<K, V>(pub Vec<(K, V)>);

pub type JsonRow = NamedRow<String, Value>;

/// The one row of a JSON object.
pub fn json_row(json: &str) -> Result<JsonRow> {
    parse(json)
}

/// The rows of a JSON object, or of an array of them.
pub fn json_rows(json: &str) -> Result<Vec<JsonRow>> {
    if json.trim_start().starts_with('[') { parse(json) } else { Ok(vec![json_row(json)?]) }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    Ok(serde_json::from_str(json).map_err(|fault| format!("cannot read the JSON: {fault}"))?)
}

impl<K: Serialize, V: Serialize> Serialize for NamedRow<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, cell)| (name, cell)))
    }
}

impl<'de> Deserialize<'de> for JsonRow {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for JsonRow {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with a value for each column")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> std::result::Result<Self, M::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
