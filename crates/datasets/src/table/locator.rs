//! From a row or a byte back to a line of the user's file.
//!
//! Nothing counts lines while reading. A message is rare, and replays the file to find its line.

use std::io::Read;
use std::sync::Arc;

use super::block::{Block, BlockReader};
use super::error::{Error, ErrorKind, Fault};
use super::file::DataFile;
use super::input::line_after;
use super::place::{Offset, Place};

/// The files that a table came from, for messages about its rows.
#[derive(Clone, Debug)]
pub struct RowLocator {
    pub(super) files: Arc<[DataFile]>,
}

impl RowLocator {
    /// Where a row, counted from 0, stands in its file. This reads the files up to that row.
    pub fn locate(&self, row: usize) -> Place {
        match self.find(row) {
            Ok(Some(offset)) => self.place(offset),
            _ => Place { row: Some(row as u64 + 1), ..self.place(Offset::whole(0)) },
        }
    }

    fn find(&self, mut row: usize) -> Result<Option<Offset>, Fault> {
        let mut reader = BlockReader::new(&self.files);
        let mut block = Block::default();
        while reader.fill(&mut block)? {
            block.split(&self.files);
            match row.checked_sub(block.rows()) {
                Some(rest) => row = rest,
                None => return Ok(Some(block.offset(row))),
            }
        }
        Ok(None)
    }

    pub(super) fn place(&self, offset: Offset) -> Place {
        let file = &self.files[offset.file];
        let mut place = Place::file(&file.input.name);
        if let Some(position) = offset.position {
            if file.has_lines() {
                place.line = file.text().and_then(|text| line_after(text.take(position))).ok();
            } else {
                place.row = Some(position + 1);
            }
        }
        place
    }

    pub(super) fn error(&self, fault: Fault) -> Error {
        let has_place = !matches!(*fault.problem, ErrorKind::Job(_));
        Error::new(has_place.then(|| self.place(fault.offset)), fault.column, *fault.problem)
    }
}
