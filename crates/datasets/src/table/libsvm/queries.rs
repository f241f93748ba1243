//! Which query each row of a ranking file belongs to.

use std::collections::HashMap;
use std::path::Path;

use boskage_tensor_core::MAX_LEVELS;

use crate::table::block::Block;
use crate::table::error::{ErrorKind, Fault, excerpt};
use crate::table::file::DataFile;
use crate::table::place::Offset;
use crate::table::sidecar::{QUERY_SIZES, file_beside};

/// The rows' queries, numbered from 0 in order of appearance.
#[derive(Clone, Debug, Default)]
pub struct Queries {
    /// The first row of each run of rows with one query, and that query.
    runs: Vec<(usize, u32)>,
    /// A `qid` means the same query in every file.
    codes: HashMap<u64, u32>,
    with_qid: Option<bool>,
    rows: usize,
    count: usize,
}

fn fault(offset: Offset, reason: String) -> Fault {
    Fault::new(offset, ErrorKind::Queries { reason })
}

impl Queries {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn add_qids(&mut self, block: &Block, qids: &[Option<u64>]) -> Result<(), Fault> {
        let mut previous = None;
        for (row, &qid) in qids.iter().enumerate() {
            if *self.with_qid.get_or_insert(qid.is_some()) != qid.is_some() {
                let reason = "some rows have a qid and some do not; give one to all or none";
                return Err(fault(block.offset(row), reason.to_owned()));
            }
            if let Some(id) = qid.filter(|_| qid != previous) {
                let next = self.codes.len() as u32;
                self.runs.push((self.rows + row, *self.codes.entry(id).or_insert(next)));
            }
            previous = qid;
        }
        self.rows += qids.len();
        self.count = self.codes.len();
        Ok(())
    }

    /// Without `qid`s, takes the sizes of the queries from the file beside each file, if any.
    pub fn finish(&mut self, files: &[DataFile], file_rows: &[usize]) -> Result<(), Fault> {
        let beside = Vec::from_iter(files.iter().map(|file| file_beside(&file.input, QUERY_SIZES)));
        if self.count == 0 && beside.iter().any(Option::is_some) {
            let mut first_row = 0;
            for (file, (path, &rows)) in beside.iter().zip(file_rows).enumerate() {
                let fault = |reason| fault(Offset::whole(file), reason);
                let absent = || fault("the other files have a .query file; add one".to_owned());
                for size in read_sizes(path.as_ref().ok_or_else(absent)?, rows).map_err(fault)? {
                    self.runs.push((first_row, self.runs.len() as u32));
                    first_row += size;
                }
            }
            self.count = self.runs.len();
        }
        if self.count > MAX_LEVELS {
            let reason = format!("there are more than {MAX_LEVELS} queries; split the data");
            return Err(fault(Offset::whole(0), reason));
        }
        Ok(())
    }

    /// The query of each of these rows.
    pub fn codes(&self, rows: std::ops::Range<usize>) -> Vec<f32> {
        let mut run = self.runs.partition_point(|run| run.0 <= rows.start).saturating_sub(1);
        let code = |row| {
            run += usize::from(self.runs.get(run + 1).is_some_and(|next| next.0 <= row));
            self.runs[run].1 as f32
        };
        rows.map(code).collect()
    }
}

fn read_sizes(path: &Path, rows: usize) -> Result<Vec<usize>, String> {
    let name = path.display();
    let text =
        std::fs::read_to_string(path).map_err(|error| format!("cannot read {name}: {error}"))?;
    let mut sizes = Vec::new();
    for (at, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        for token in line.split_whitespace() {
            let size = token.parse::<u32>().map_err(|_| {
                format!("{name}, line {}: {:?} is not a number of rows", at + 1, excerpt(token))
            })?;
            sizes.extend((size > 0).then_some(size as usize));
        }
    }
    match sizes.iter().sum::<usize>() {
        sum if sum == rows => Ok(sizes),
        sum => Err(format!(
            "it has {rows} rows, but the sizes in {name} add up to {sum}; correct them"
        )),
    }
}
