//! Named columns, and the tables that they make.

use std::sync::Arc;

use boskage_pipeline::table::TableReader;
use boskage_pipeline::{Model, Note, TrainOptions};
use boskage_tensor_core::cell::{Markers, trim};
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::table::Buffer;
use boskage_tensor_core::{Kind, Table, TableBuilder};
use foldhash::HashSet;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyList;
use rayon::prelude::*;

use super::arrow::{self, Chunks};
use super::column::{Column, Usage};
use super::{borrowed, objects, shares};
use crate::error::OrRaise;

/// The columns of a pandas, polars or Arrow frame, or of an array of objects. Clones share them.
#[derive(Clone)]
pub struct Frame {
    names: Arc<[String]>,
    sources: Arc<[Source]>,
    rows: usize,
}

/// A column as it came. What needs no Python is left for the threads to convert.
enum Source {
    Ready(Column),
    Integers(Buffer<i64>),
    Arrow(Chunks),
    /// The model has no use for it.
    Skipped,
}

impl Frame {
    pub(super) fn of_arrow(source: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (rows, mut columns) = arrow::read(source)?;
        // pandas stores an unnamed row index as a column, which the user's table does not have.
        columns.retain(|(name, _)| !name.starts_with("__index_level_"));
        let (names, chunks): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        Ok(Self {
            names: names.into(),
            sources: chunks.into_iter().map(Source::Arrow).collect(),
            rows,
        })
    }

    /// From the names, the number of rows, and a function that gives the column at a position.
    pub(super) fn of_columns(parts: &Bound<'_, PyAny>, model: Option<&Model>) -> PyResult<Self> {
        let (names, rows, column): (Vec<String>, usize, Bound<'_, PyAny>) = parts.extract()?;
        let mut is_wanted = vec![model.is_none(); names.len()];
        for (at, _) in model.map(|model| columns_for(model, &names)).unwrap_or_default() {
            is_wanted[at] = true;
        }
        let source = |(at, is_wanted)| match is_wanted {
            true => Source::new(&column.call1((at,))?),
            false => Ok(Source::Skipped),
        };
        let sources = is_wanted.into_iter().enumerate().map(source).collect::<PyResult<_>>()?;
        Ok(Self { names: names.into(), sources, rows })
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Every column, with no guesses. Declared categories keep the frame's order.
    pub(super) fn as_given(&self, ranks: Ranks<'_>) -> PyResult<Table> {
        let usage = Usage { needs_coding: true, ..Usage::default() };
        self.table((0..self.names.len()).map(|at| (at, usage)).collect(), ranks)
    }

    /// The columns that a model needs, for it to read by its own rules.
    pub fn for_model(&self, model: &Model) -> PyResult<Table> {
        self.table(columns_for(model, &self.names), Ranks::default())
    }

    /// The same, with the column that weighted the model's training if the frame has it.
    pub fn for_evaluation(&self, model: &Model) -> PyResult<Table> {
        let mut columns = columns_for(model, &self.names);
        let weight = model.parts().columns.weight.as_ref();
        let weight = self.names.iter().position(|name| Some(name) == weight);
        let weight = weight.filter(|at| columns.iter().all(|(taken, _)| taken != at));
        columns.extend(weight.map(|at| (at, Usage::default())));
        self.table(columns, Ranks::default())
    }

    /// The table that a Parquet file of these columns would give. The options lose the columns that
    /// are dropped here, and gain those that are found to be categorical.
    pub fn for_training(
        &self,
        options: &mut TrainOptions,
        tell: &dyn Fn(Note),
        ranks: Ranks<'_>,
    ) -> PyResult<Table> {
        let mut columns = self.columns(&self.kept(options), ranks)?;
        if columns.is_empty() {
            return Err(PyValueError::new_err("every column is dropped; keep one to learn from"));
        }
        let time = options.time.clone();
        options.drop.retain(|name| !self.names.contains(name) || Some(name) == time.as_ref());
        options
            .text
            .retain(|name| columns.iter().any(|own| own.0 == name) || !self.names.contains(name));
        let (mut others, mut texts, mut categories) = (Vec::new(), Vec::new(), Vec::new());
        for (at, (name, column, usage)) in columns.iter_mut().enumerate() {
            if !usage.ids_are_categories && column.holds_close_ids(ranks).or_raise()? {
                usage.ids_are_categories = true;
                options.categorical.push((*name).to_owned());
            }
            match column {
                Column::Texts(..) => texts.push(at),
                Column::Categories(..) => categories.push(at),
                _ => others.push(at),
            }
        }

        // Only the reader knows which texts are categories, and so need the levels of all ranks.
        let given = build(columns, |column| !matches!(column, Column::Texts(..)), ranks)?;
        let mut joined = given.select(others.iter().copied());
        for (positions, are_declared) in [(&texts, false), (&categories, true)] {
            if !positions.is_empty() {
                let part = given.select(positions.iter().copied());
                let read = reader(&part, options, are_declared)
                    .read_shared_texts(&part, ranks.0)
                    .or_raise()?;
                read.notes.into_iter().map(Note::Reading).for_each(tell);
                joined = joined.beside(&read.table).or_raise()?;
            }
        }
        let mut order = Vec::from_iter([others, texts, categories].concat().into_iter().zip(0..));
        order.sort_unstable();
        Ok(joined.select(order.into_iter().map(|(_, at)| at)))
    }

    /// The columns as they are, to be read by the rules that training finds.
    pub fn for_validation(&self, options: &TrainOptions, ranks: Ranks<'_>) -> PyResult<Table> {
        self.table(self.kept(options), ranks)
    }

    /// The columns that training needs.
    fn kept(&self, options: &TrainOptions) -> Vec<(usize, Usage)> {
        let is_kept =
            |name: &String| !options.drop.contains(name) || options.time.as_ref() == Some(name);
        let usage = |name| Usage {
            bools_are_categories: true,
            ids_are_categories: options.categorical.contains(name),
            needs_coding: true,
        };
        let kept = self.names.iter().enumerate().filter(|(_, name)| is_kept(name));
        kept.map(|(at, name)| (at, usage(name))).collect()
    }

    fn table(&self, columns: Vec<(usize, Usage)>, ranks: Ranks<'_>) -> PyResult<Table> {
        build(self.columns(&columns, ranks)?, |_| true, ranks)
    }

    fn columns(
        &self,
        wanted: &[(usize, Usage)],
        ranks: Ranks<'_>,
    ) -> PyResult<Vec<(&str, Column, Usage)>> {
        let convert = |&(at, usage): &(usize, Usage)| {
            let name = self.names[at].as_str();
            Ok((name, self.sources[at].to_column(name, self.rows)?, usage))
        };
        let columns = map(wanted, self.rows, convert).into_iter();
        if ranks.is_alone() {
            return columns.collect();
        }
        shares::check_names(&self.names, ranks)?;
        let agree = |(name, column, usage): (_, Column, _)| {
            Ok((name, column.in_common_type(name, ranks)?, usage))
        };
        columns.map(|column| column.and_then(agree)).collect()
    }
}

/// The reader of some columns of text. A declared category is a real value even if it looks like a
/// missing marker, unless the options say that it is one.
fn reader(texts: &Table, options: &TrainOptions, are_declared: bool) -> TableReader {
    let names = HashSet::from_iter(texts.schema().names());
    let is_here = |name: &String| names.contains(name.as_str());
    let mut reading = options.reading.clone();
    reading.numeric.retain(is_here);
    if !are_declared {
        return reading.reader().categorical(
            options.categorical.iter().chain(&options.text).filter(|name| is_here(name)),
        );
    }
    let usual = Markers::default();
    let levels = texts.schema().fields().iter().flat_map(|field| field.kind.levels().iter());
    let is_kept =
        |level: &&str| usual.is_missing(level) && !reading.missing.iter().any(|own| own == level);
    let kept = levels.map(trim).filter(is_kept);
    reading.reader().not_missing(kept).categorical(texts.schema().names())
}

/// Builds a table. On several ranks, each share gets the codings of all rows, and the columns for
/// which `shares_levels` holds get the categories of all rows too.
fn build(
    mut columns: Vec<(&str, Column, Usage)>,
    shares_levels: impl Fn(&Column) -> bool,
    ranks: Ranks<'_>,
) -> PyResult<Table> {
    for (_, column, usage) in columns.iter_mut().filter(|_| !ranks.is_alone()) {
        usage.needs_coding = false;
        if shares_levels(column) {
            *column = column.clone().with_common_levels(*usage, ranks)?;
        }
    }
    let rows = columns.first().map_or(0, |(_, column, _)| column.len());
    let encoded = map(&columns, rows, |(name, column, usage)| {
        column.clone().add_to(Table::builder(), name, *usage)
    });
    let table =
        encoded.into_iter().fold(Table::builder(), TableBuilder::append).build().or_raise()?;
    if ranks.is_alone() { Ok(table) } else { shares::with_common_rules(&table, ranks) }
}

/// Works on each column, on all of a job's threads if the columns are long.
fn map<T: Sync, R: Send>(columns: &[T], rows: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const LONG: usize = 1 << 12;
    match rows >= LONG && rayon::current_thread_index().is_some() {
        true => columns.par_iter().map(&work).collect(),
        false => columns.iter().map(work).collect(),
    }
}

/// The positions of a model's inputs and offset. If the model cannot pick them out by name, that is
/// all of them, which it then takes by position or lists in its error.
fn columns_for(model: &Model, names: &[String]) -> Vec<(usize, Usage)> {
    let found = model.match_header(names);
    let takes_all = found.by_position || found.columns.contains(&None);
    let numbers = Usage::default();
    let mut usages = vec![takes_all.then_some(numbers); names.len()];
    if let Some(at) =
        names.iter().position(|name| Some(name) == model.parts().columns.offset.as_ref())
    {
        usages[at] = Some(numbers);
    }
    for (field, at) in model.schema().fields().iter().zip(found.columns) {
        let (Kind::Category(levels), Some(at)) = (&field.kind, at) else {
            at.into_iter().for_each(|at| usages[at] = Some(numbers));
            continue;
        };
        // Levels such as 0 and 1 match booleans by their numbers.
        let bools_are_categories =
            field.is_free_text() || !levels.iter().all(|level| level.parse::<f64>().is_ok());
        usages[at] = Some(Usage { bools_are_categories, ids_are_categories: true, ..numbers });
    }
    usages.into_iter().enumerate().filter_map(|(at, usage)| Some((at, usage?))).collect()
}

impl Source {
    /// From a list of objects, or a form and its values as `_data.py` describes them.
    fn new(description: &Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(objects) = description.cast::<PyList>() {
            return objects::column(objects).map(Self::Ready);
        }
        let (form, values): (String, Bound<'_, PyAny>) = description.extract()?;
        Ok(Self::Ready(match form.as_str() {
            "arrow" => match <[_; 1]>::try_from(arrow::read(&values)?.1) {
                Ok([(_, chunks)]) => return Ok(Self::Arrow(chunks)),
                Err(_) => {
                    return Err(PyTypeError::new_err("a column of structs must be flattened"));
                }
            },
            "integers" => return borrowed::vector(&values).map(Self::Integers),
            "floats" => Column::Floats(borrowed::vector(&values)?),
            "doubles" => Column::Doubles(borrowed::vector(&values)?),
            "bools" => Column::Bools(borrowed::vector(&values)?),
            "days" => Column::Days(borrowed::vector(&values)?),
            _ => {
                let levels = Self::new(&values.get_item(0)?)?.to_column("", 0)?;
                let codes = borrowed::vector::<i32>(&values.get_item(1)?)?;
                Column::of_categories([(levels, codes.iter().map(|&code| code.try_into().ok()))])
            }
        }))
    }

    fn to_column(&self, name: &str, rows: usize) -> PyResult<Column> {
        match self {
            Self::Ready(column) => Ok(column.clone()),
            Self::Integers(values) => Ok(Column::of_integers(values.iter().copied().map(Some))),
            Self::Arrow(chunks) => chunks.to_column(name),
            Self::Skipped => Ok(Column::Floats(vec![f32::NAN; rows].into())),
        }
    }
}
