//! A last row of totals, which would outweigh all the others in training.

use super::select::{Reading, Type};
use crate::table::block::Block;
use crate::table::error::{ErrorKind, Fault};
use crate::table::file::DataFile;
use crate::table::note::Note;
use crate::table::place::Offset;

/// For each file of which a row has been seen, its last row so far if that is headed "Total".
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Totals(Vec<Option<Option<Offset>>>);

impl Totals {
    pub fn new(reading: Reading<'_>) -> Self {
        Self(vec![None; reading.files().len()])
    }

    /// Looks at a file's next block.
    pub fn watch(&mut self, files: &[DataFile], block: &Block) {
        if block.rows() > 0 && files[block.file()].layout().is_some_and(|layout| layout.width > 1) {
            self.0[block.file()] = Some(last_row(block));
        }
    }

    /// Adds what was seen of the rows that follow.
    pub fn merge(&mut self, later: Self) {
        self.0.iter_mut().zip(later.0).for_each(|(own, later)| *own = later.or(*own));
    }

    fn rows(&self) -> impl Iterator<Item = &Offset> {
        self.0.iter().flatten().flatten()
    }

    /// Under a schema such a row does no harm, and a first column that is named as categories may
    /// well have one called "Total".
    pub fn faults(&self, reading: Reading<'_>) -> impl Iterator<Item = Fault> {
        let is_named = move |file: usize| {
            let mut columns =
                reading.selection.columns.iter().zip(&reading.selection.positions[file]);
            columns.any(|(column, &at)| at == 0 && column.given == Some(Type::Category))
        };
        self.rows().filter(move |row| reading.options.schema.is_none() && !is_named(row.file)).map(
            move |&row| {
                let column = reading.files()[row.file].names[0].clone();
                Fault::new(row, ErrorKind::Totals { column })
            },
        )
    }

    pub fn notes(&self, reading: Reading<'_>) -> impl Iterator<Item = Note> {
        self.rows().map(move |&row| Note::Totals { place: reading.locator.place(row) })
    }
}

/// The last row, if it is headed "Total" and that is no category which other rows have too.
fn last_row(block: &Block) -> Option<Offset> {
    let (last, headings) = (block.rows().checked_sub(1)?, block.cells(0));
    let is_total = |row| {
        let heading = headings.get(row, &mut String::new()).to_lowercase();
        matches!(heading.trim_end_matches(':'), "total" | "totals" | "grand total" | "sum")
    };
    (is_total(last) && !(0..last).any(is_total)).then(|| block.offset(last))
}
