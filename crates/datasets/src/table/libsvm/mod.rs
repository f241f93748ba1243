//! LIBSVM files, which stay sparse. An index is its column, whether the file counts from 0 or 1.
//! Time and memory follow the entries, whatever their indices.

mod parse;
mod queries;

use boskage_tensor_core::{Batch, Csr, Field, Kind, Schema, Table};

use self::parse::{Filter, SparseRows};
use self::queries::Queries;
use super::block::{Block, BlockReader};
use super::columns::Precision;
use super::error::{Error, ErrorKind, Fault, MAX_BROKEN_ROWS};
use super::locator::RowLocator;
use super::note::Note;
use super::place::Offset;
use super::reader::TableReader;
use super::waves::Waves;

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
    label: Field,
    keeps_exact_labels: bool,
    queries: Queries,
    extra: usize,
}

pub fn read(locator: &RowLocator, options: &TableReader) -> Result<(Table, Csr, Vec<Note>), Error> {
    let mut all = SparseRows::default();
    let survey = Survey::take(locator, options, |rows| all.append(rows))?;
    let (table, sparse) = survey.assemble(all, 0).map_err(|fault| locator.error(fault))?;
    Ok((table, sparse, survey.notes()))
}

/// The first few rows that cannot be read.
pub fn broken_rows(locator: &RowLocator, options: &TableReader) -> Vec<Error> {
    let Ok(filter) = Filter::new(options) else { return Vec::new() };
    let (mut reader, mut block) = (BlockReader::new(&locator.files), Block::default());
    let mut faults = Vec::new();
    while faults.len() < MAX_BROKEN_ROWS && reader.fill(&mut block).unwrap_or(false) {
        faults.extend(block.split(&locator.files));
        faults.extend(SparseRows::default().push_all(&block, &filter).take(MAX_BROKEN_ROWS));
    }
    faults.into_iter().take(MAX_BROKEN_ROWS).map(|fault| locator.error(fault)).collect()
}

impl Survey {
    /// Reads every row, and shows them to `visit` in order.
    pub fn take(
        locator: &RowLocator,
        options: &TableReader,
        visit: impl FnMut(&SparseRows),
    ) -> Result<Self, Error> {
        Self::try_take(locator, options, visit).map_err(|fault| locator.error(fault))
    }

    fn try_take(
        locator: &RowLocator,
        options: &TableReader,
        mut visit: impl FnMut(&SparseRows),
    ) -> Result<Self, Fault> {
        let filter = Filter::new(options)?;
        let mut survey = Self {
            columns: filter.columns.unwrap_or(0),
            entries: 0,
            block_rows: Vec::new(),
            label: Field::new(LABEL, Kind::Number),
            keeps_exact_labels: false,
            queries: Queries::default(),
            extra: 0,
        };
        let mut waves = Waves::new(BlockReader::new(&locator.files), options);
        let mut file_rows = vec![0; locator.files.len()];
        let mut precision = Precision::new(true, true, 0);
        while let (blocks @ [_, ..], parsed) =
            waves.next(|block, rows: &mut SparseRows| rows.fill(block, &filter))?
        {
            for (block, rows) in blocks.iter().zip(parsed) {
                survey.columns = survey.columns.max(rows.width);
                survey.entries += rows.values.len();
                survey.extra += rows.extra;
                survey.block_rows.push(block.rows());
                survey.queries.add_qids(block, &rows.qids)?;
                file_rows[block.file()] += block.rows();
                precision.add(&rows.labels);
                visit(rows);
            }
        }
        survey.queries.finish(&locator.files, &file_rows)?;
        survey.label.notation.markers = options.markers.clone();
        survey.label.coding = precision.coding();
        survey.keeps_exact_labels = precision.keeps_exact(&survey.label.coding);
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
        locator: &'a RowLocator,
        options: &'a TableReader,
        first_block: usize,
    ) -> Result<impl FnMut() -> Result<Option<Batch>, Fault> + Send + 'a, Fault> {
        let filter = Filter::new(options)?;
        let mut waves = Waves::new(BlockReader::new(&locator.files), options);
        waves.skip_blocks(first_block)?;
        let mut next_row: usize = self.block_rows[..first_block].iter().sum();
        Ok(move || {
            let (_, parsed) =
                waves.next(|block, rows: &mut SparseRows| rows.fill(block, &filter))?;
            let mut all = SparseRows::default();
            parsed.iter().for_each(|rows| all.append(rows));
            let (table, sparse) = self.assemble(all, next_row)?;
            next_row += table.rows();
            Ok((!parsed.is_empty()).then_some(Batch { table, sparse: Some(sparse) }))
        })
    }

    fn table(&self, labels: Vec<f64>, first_row: usize) -> Table {
        let rows = first_row..first_row + labels.len();
        let mut table = match self.keeps_exact_labels {
            true => Table::builder().exact(self.label.clone(), labels),
            false => Table::builder().field(
                self.label.clone(),
                Vec::from_iter(labels.iter().map(|&label| label as f32)),
            ),
        };
        if self.queries() > 0 {
            table = table.column(QUERY, Kind::Code, self.queries.codes(rows));
        }
        table.build().expect("both columns have a value a row")
    }

    fn assemble(&self, rows: SparseRows, first_row: usize) -> Result<(Table, Csr), Fault> {
        let SparseRows { labels, ends: mut offsets, indices, values, .. } = rows;
        offsets.insert(0, 0);
        let sparse = Csr::new(offsets, indices, values, self.columns)
            .map_err(|_| Fault::new(Offset::whole(0), ErrorKind::Changed))?;
        Ok((self.table(labels, first_row), sparse))
    }
}
