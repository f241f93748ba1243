//! Ids that are too large to be category codes.

use boskage_tensor_core::cell::Coding;
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{Field, Kind, MAX_LEVELS, Schema, Table};

use super::{Features, Storage};
use crate::Result;

impl Storage<'_> {
    /// The table with large ids replaced by codes, if any of `columns` holds such ids.
    pub(super) fn with_coded_ids(
        &self,
        columns: &[usize],
        ranks: Ranks<'_>,
    ) -> Result<Option<Storage<'static>>> {
        let Features::Table(table) = self.features() else { return Ok(None) };
        // A stream is read only for ids that rounding would merge. Others are refused as codes.
        let is_in_memory = matches!(self, Self::InMemory(_));
        let is_suspect = |field: &Field| {
            field.kind == Kind::Number && (is_in_memory || field.coding != Coding::Plain)
        };
        let may_be_large = |&at: &usize| table.schema().fields().get(at).is_some_and(is_suspect);
        let columns = Vec::from_iter(columns.iter().copied().filter(may_be_large));
        let values = match self {
            _ if columns.is_empty() => return Ok(None),
            Self::InMemory(_) => table.select(columns.iter().copied()),
            Self::Streamed(rows) => {
                let header = table.select(columns.iter().copied());
                let read = rows.read(&Vec::from_iter(header.schema().names()));
                read.inspect_err(|error| ranks.abort(&error.to_string()))?
            }
        };
        let mut fields = table.schema().fields().to_vec();
        for (place, &at) in columns.iter().enumerate() {
            if let Some(coding) = coding_of_ids(&values, place, ranks)? {
                fields[at].coding = coding;
            }
        }
        if fields == table.schema().fields() {
            return Ok(None);
        }
        Ok(Some(self.aligned(&Schema::new(fields))?.into_owned()))
    }
}

/// Gives each id an odd code. The even ones between them are for ids that training never saw.
fn coding_of_ids(table: &Table, at: usize, ranks: Ranks<'_>) -> Result<Option<Coding>> {
    let exact = table.exact(at);
    let value = |row: usize| exact.map_or_else(|| table.values(at)[row].into(), |all| all[row]);
    let values = (0..table.rows()).map(value).filter(|value| !value.is_nan());
    let has_large = values.clone().any(|value| value >= MAX_LEVELS as f64);
    if !ranks.any(has_large)? || ranks.any(values.clone().any(|value| value.fract() != 0.0))? {
        return Ok(None);
    }
    let distinct = |mut ids: Vec<f64>| {
        ids.sort_unstable_by(f64::total_cmp);
        ids.dedup();
        ids
    };
    let mut edges = distinct(ranks.gather(&distinct(values.collect()))?);
    edges = edges.into_iter().flat_map(|id| [id, id.next_up()]).collect();
    edges.dedup();
    Ok(Some(Coding::Ranks(edges.into())))
}
