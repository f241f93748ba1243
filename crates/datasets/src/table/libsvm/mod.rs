//! LIBSVM files, which stay sparse. An index is its column, whether the file counts from 0 or 1.

mod parse;
mod queries;

use boskage_tensor_core::{Csr, Kind, Schema, Table};
pub use parse::{Rows, recognises};

use self::parse::Filter;
use self::queries::Queries;
use super::error::Fault;
use super::origin::Mark;
use super::part::Source;
use super::stream::Replay;
use super::waves::Waves;
use super::{Chunk, Error, ErrorKind, Note, TableFiles};

/// The column that holds a LIBSVM file's labels.
pub const LABEL: &str = "label";

/// The column that holds its queries, from `qid:` or a `.query` file, numbered from 0.
pub const QUERY: &str = "qid";

/// What one pass over the files has learnt.
#[derive(Clone, Debug)]
pub struct Survey {
    pub columns: usize,
    pub entries: usize,
    pub block_rows: Vec<usize>,
    queries: Queries,
    extra: usize,
}

pub fn read(files: &TableFiles) -> Result<(Table, Csr, Vec<Note>), Error> {
    let mut all = Rows::default();
    let survey = Survey::take(files, |rows| all.append(rows))?;
    let (table, sparse) = survey.assemble(all, 0).map_err(|fault| files.origin.error(fault))?;
    Ok((table, sparse, survey.notes()))
}

fn filter(files: &TableFiles) -> Result<Filter<'_>, Fault> {
    let options = &files.options;
    let unknown = |name: &String, hint: &str| {
        let problem = ErrorKind::NoSuchColumn { name: name.clone(), hint: hint.to_owned() };
        Fault::new(Mark::whole(0), problem)
    };
    if let Some(name) = options.keep.first() {
        return Err(unknown(name, "a LIBSVM file has none to keep"));
    }
    let index = |name: &String| name.parse().map_err(|_| unknown(name, "LIBSVM has only indices"));
    let dropped = options.drop.iter().map(index).collect::<Result<_, _>>()?;
    let columns = options.schema.as_ref().map(Schema::len);
    Ok(Filter { columns, dropped, markers: &options.markers })
}

impl Survey {
    /// Reads every row, and shows them to `visit` in order.
    pub fn take(files: &TableFiles, visit: impl FnMut(&Rows)) -> Result<Self, Error> {
        Self::try_take(files, visit).map_err(|fault| files.origin.error(fault))
    }

    fn try_take(files: &TableFiles, mut visit: impl FnMut(&Rows)) -> Result<Self, Fault> {
        let (parts, filter) = (&files.origin.parts, filter(files)?);
        let (columns, queries) = (filter.columns.unwrap_or(0), Queries::default());
        let mut survey = Self { columns, entries: 0, block_rows: Vec::new(), queries, extra: 0 };
        let (mut waves, mut part_rows) =
            (Waves::new(Source::new(parts), &files.options), vec![0; parts.len()]);
        while let (blocks @ [_, ..], pieces) =
            waves.next(|b, rows: &mut Rows| rows.fill(b, &filter))?
        {
            for (block, rows) in blocks.iter().zip(pieces) {
                survey.columns = survey.columns.max(rows.width);
                survey.entries += rows.values.len();
                survey.extra += rows.extra;
                survey.block_rows.push(block.rows());
                survey.queries.add_qids(block, &rows.qids)?;
                part_rows[block.part()] += block.rows();
                visit(rows);
            }
        }
        survey.queries.finish(parts, &part_rows)?;
        Ok(survey)
    }

    pub fn queries(&self) -> usize {
        self.queries.count()
    }

    pub fn schema(&self) -> Schema {
        self.table(Vec::new(), 0).schema().clone()
    }

    pub fn notes(&self) -> Vec<Note> {
        let note = Note::ExtraEntries { entries: self.extra, columns: self.columns };
        Vec::from_iter((self.extra > 0).then_some(note))
    }

    /// Gives the rows from a block on, a wave a call.
    pub fn replay<'a>(
        &'a self,
        files: &'a TableFiles,
        first_block: usize,
    ) -> Result<Replay<'a>, Fault> {
        let (filter, mut waves) =
            (filter(files)?, Waves::new(Source::new(&files.origin.parts), &files.options));
        waves.skip_blocks(first_block)?;
        let mut next_row: usize = self.block_rows[..first_block].iter().sum();
        Ok(Box::new(move || {
            let (_, pieces) = waves.next(|block, rows: &mut Rows| rows.fill(block, &filter))?;
            let (mut all, first_row) = (Rows::default(), next_row);
            pieces.iter().for_each(|rows| all.append(rows));
            next_row += all.labels.len();
            let (table, sparse) = self.assemble(all, first_row)?;
            let chunk = Chunk { table, sparse: Some(sparse), kept: Vec::new() };
            Ok((!pieces.is_empty()).then_some((chunk, next_row - first_row)))
        }))
    }

    fn table(&self, labels: Vec<f32>, first_row: usize) -> Table {
        let rows = first_row..first_row + labels.len();
        let mut table = Table::builder().numbers(LABEL, labels);
        if self.queries() > 0 {
            table = table.column(QUERY, Kind::Code, self.queries.codes(rows));
        }
        table.build().expect("both columns have a value a row")
    }

    fn assemble(&self, rows: Rows, first_row: usize) -> Result<(Table, Csr), Fault> {
        let Rows { labels, ends: mut offsets, indices, values, .. } = rows;
        offsets.insert(0, 0);
        let sparse = Csr::new(offsets, indices, values, self.columns)
            .map_err(|_| Fault::new(Mark::whole(0), ErrorKind::Changed))?;
        Ok((self.table(labels, first_row), sparse))
    }
}
