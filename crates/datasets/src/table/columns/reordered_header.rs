//! Files that were joined end to end although their columns stand in different orders.
//!
//! Among numbers the second header is a stray word. Among text it would pass for a row, and the
//! rows below it would be read into the wrong columns.

use super::column::Column;
use super::plan::Plan;
use super::select::Reading;
use crate::table::error::{ErrorKind, Fault};
use crate::table::waves::Waves;

/// Refuses a row that holds the columns' names. It is looked for only if each column has one of them.
pub fn check<S>(reading: Reading<'_>, plan: &Plan, columns: &[Column<S>]) -> Result<(), Fault> {
    let names = || reading.files()[0].names.iter();
    let has_name = |at: usize| {
        let (dictionary, notation) = (&columns[at].dictionary, &plan.columns[at].notation);
        names().any(|name| dictionary.contains(name) || notation.find_word(name).is_some())
    };
    // Short dictionaries come first, because a long one may have to be searched from end to end.
    let mut order = Vec::from_iter(0..columns.len());
    order.sort_by_key(|&at| columns[at].dictionary.names().len());
    if columns.len() < 2 || !order.into_iter().all(has_name) {
        return Ok(());
    }
    let mut waves = Waves::new(reading.blocks(), reading.options);
    loop {
        let (blocks, _) = waves.next(|block, ()| {
            let Some(layout) = reading.files()[block.file()].layout() else { return Ok(()) };
            let mut header = layout.repeatable_names.clone();
            header.sort_unstable();
            let is_header = |&row: &usize| {
                let cell = |column| block.cells(column).get(row, &mut String::new()).to_owned();
                let mut cells = Vec::from_iter((0..header.len()).map(cell));
                cells.sort_unstable();
                !cells.is_empty() && cells == header
            };
            let row = (0..block.rows()).find(is_header);
            row.map_or(Ok(()), |row| Err(Fault::new(block.offset(row), ErrorKind::ReorderedHeader)))
        })?;
        if blocks.is_empty() {
            return Ok(());
        }
    }
}
