//! One way in which rows name a model's columns, matched once.

use boskage_tensor_core::table::Names;
use foldhash::{HashMap, HashSet};

use super::Stop;
use crate::ModelError;

#[derive(Debug)]
pub(super) struct Header {
    /// The first row's names, each with its slot. Rows in the same order need only a comparison.
    in_order: Vec<(String, Option<usize>)>,
    /// The slots again, for rows in another order.
    by_name: HashMap<String, usize>,
    /// The model's own names that this header spells otherwise. Where a row has one, it comes first.
    respelt: HashSet<String>,
}

impl Header {
    /// Matches a row's names to the `wanted` ones, which are in the order of the slots.
    pub fn new(names: Vec<String>, wanted: &[&str]) -> Result<Self, ModelError> {
        let index = Names::new(names.iter().map(String::as_str));
        let (mut by_name, mut respelt) = (HashMap::default(), HashSet::default());
        for (slot, found) in index.find_all(wanted.iter().copied()).into_iter().enumerate() {
            let column = wanted[slot];
            let name = match found {
                Some(position) => &names[position],
                None if index.matches(column).len() > 1 => return Err(named_twice(column)),
                None => return Err(ModelError::AbsentCell { column: column.to_owned() }),
            };
            by_name.insert(name.clone(), slot);
            respelt.extend((name != column).then(|| column.to_owned()));
        }
        let with_slot = |name: &String| (name.clone(), by_name.get(name).copied());
        Ok(Self { in_order: names.iter().map(with_slot).collect(), by_name, respelt })
    }

    /// The slot of the name that a row has at this position.
    #[inline]
    pub fn slot(&self, position: usize, name: &str) -> Result<Option<usize>, Stop> {
        match self.in_order.get(position) {
            Some((known, slot)) if known == name => Ok(*slot),
            _ => match self.by_name.get(name) {
                None if self.respelt.contains(name) => Err(Stop::OtherHeader),
                slot => Ok(slot.copied()),
            },
        }
    }
}

pub(super) fn named_twice(column: &str) -> ModelError {
    ModelError::Row { reason: format!("it names the column {column:?} twice") }
}
